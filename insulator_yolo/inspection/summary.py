"""What the stored results come to, once the threshold, the towers and people's decisions are applied."""

from collections import Counter, defaultdict
from typing import NamedTuple

import numpy as np

from insulator_yolo.inspection.decisions.defects import SEVERITIES, Carried, Joined, join_defects
from insulator_yolo.inspection.decisions.log import CHECKED, VERDICT
from insulator_yolo.inspection.decisions.reviewed import Reviews, ShownString, Sighting
from insulator_yolo.inspection.decisions.towers import NamedTowers
from insulator_yolo.inspection.inputs.tower_list import Tower
from insulator_yolo.inspection.records import (
    CONFIRMED,
    DISPUTED,
    HAS_MISSED_DEFECT,
    INSPECTED,
    NOT_REACHED,
    OPEN,
    PARTLY_INSPECTED,
    REJECTED,
    THERMAL,
    UNREVIEWED,
    Box,
    Place,
    Result,
    Shot,
    corners_of,
)
from insulator_yolo.inspection.search.geometry import owners
from insulator_yolo.inspection.search.quality import Verdict, judge_shot
from insulator_yolo.inspection.store import Store
from insulator_yolo.inspection.structures.estimate import ESTIMATE_NOTE, Structures
from insulator_yolo.inspection.tower_status import TowerTally
from insulator_yolo.inspection.towers import Towers, aimed, distance_to

UNSETTLED_ORDER = (
    "no positions: its subtitles do not say whether latitude or longitude is first, and no tower settles it. "
    "Pass --towers, or --srt-order lat,lon or lon,lat"
)


class Located(NamedTuple):
    """A shot and its tower.

    Attributes:
        shot: With its place settled.
        tower: The tower's name, or an empty one.
        distance: How many metres lie between them.
        camera: The shot's place, whatever its range finder hit.
        unmoved: The name of the tower that it has if no reviewer moves it, or an empty one.
    """

    shot: Shot
    tower: str
    distance: float | None
    camera: Place
    unmoved: str


class View(NamedTuple):
    """A photo, or a video's frame that shows a finding or a string best.

    Attributes:
        ids: All that it has had, with the present one first. Its stored picture has one of them as its name.
        file: The path of its photo or video, relative to the flight.
        digest: The SHA-256 of that file.
        content: What the file is known by, whatever its name and tags.
        size: Its upright width and height.
        second: Its time in the video.
        place: Of the range finder's target, or else of the camera.
        camera: Of the camera.
        tower: Its tower's name, or an empty one.
        unmoved: Likewise, had no reviewer moved it.
        distance: How many metres it is from that tower.
        strings: Those that are reported.
        gallery: Its strings that have a strip, whatever their score or review.
        sightings: Its defects.
        has_missed_defect: Whether a reviewer has seen a defect in it that no one has drawn yet.
        seen_whole: Whether a reviewer has looked over the picture itself.
        earlier: The flight that it is from, if that is not the latest.
    """

    ids: tuple[str, ...]
    file: str
    digest: str
    content: str
    size: tuple[int, int]
    second: float | None
    place: Place
    camera: Place
    tower: str
    unmoved: str
    distance: float | None
    strings: list[Box]
    gallery: list[ShownString]
    sightings: list[Sighting]
    has_missed_defect: bool
    seen_whole: bool
    earlier: str

    @property
    def id(self) -> str:
        """The one by which new actions name it."""
        return self.ids[0]

    @property
    def checked(self) -> bool:
        """Whether its boxes can serve as labels: all its findings are decided, or it has none and was looked over."""
        if self.has_missed_defect or self.earlier:
            return False
        if self.sightings:
            return all(sighting.review in (CONFIRMED, REJECTED) for sighting in self.sightings)
        strings = [string for string in self.gallery if string.review != REJECTED]
        return all(string.is_checked for string in strings) if strings else self.seen_whole


class Summary:
    """The latest flight, and the confirmed findings of pictures that are no longer in it.

    Attributes:
        settings: Of the latest run.
        log: All that reviewers have said.
        structures: Those that were estimated, if there is no tower list.
        named: Every tower that the folder has known.
        towers: By name, the tally of each listed tower or flown structure, and of any other that has a moved photo or
            a carried defect.
        severities: The most urgent first.
        carried: The defects that earlier inspections left open.
        defects: The physical ones, in any state.
        defect_ids: The id of each confirmed or disputed sighting's defect, by the sighting's.
        views: Every photo, and each frame that shows a finding or a string best.
        counts: Of `photos`, `videos`, sightings by their review, and those from `earlier` flights.
        skipped: Each file that was not inspected whole, with the reason.
        remarks: Each video that lacks positions, with the reason.
        unusable: Each file whose strings are too poorly shown to judge, with the reason.
        lists: Files' names under `thermal`, `no insulator`, `no position` and `no tower`.
        notes: On the whole flight.
    """

    def __init__(self, store: Store) -> None:
        """Go through all that is stored.

        Args:
            store: Of an inspection whose run has started.
        """
        self.settings = store.settings()
        self._store = store
        self._reviews = Reviews(store)
        self.log = self._reviews.log
        self._tower_list = self._stored_towers("towers")
        self.structures = Structures.from_json([] if self._tower_list.all else self.settings.get("structures", []))

        self.named = NamedTowers(store, self.log)
        self.carried = list(map(Carried._make, self.settings.get("carried", [])))
        self.severities: list[str] = self.settings.get("severities", list(SEVERITIES))

        self.towers: dict[str, TowerTally] = {}
        for tower_id in [site.id for site in self.named.sites.present] + [old.tower for old in self.carried]:
            self._add_tower(self.named.name(tower_id))
        self.views: list[View] = []
        self.counts: Counter = Counter()
        self.skipped: list[tuple[str, str]] = []
        self.remarks: list[tuple[str, str]] = []
        self.unusable: list[tuple[str, str]] = []
        self.lists: dict[str, list[str]] = defaultdict(list)
        self.notes = self.settings["notes"] + self.settings.get("run_notes", [])
        self.notes += self.settings.get("carried_notes", [])
        if self.structures.flown:
            self.notes.append(ESTIMATE_NOTE)

        in_flight = set()
        unfinished = False
        for result in store.results():
            self._add_file(result)
            in_flight.add(result.content)
            unfinished |= result.status == NOT_REACHED
        for tally in self.towers.values():
            tally.unfinished = unfinished
        self._add_earlier(in_flight)
        self._add_defects()

        no_tower_has_files = not any(tally.files for tally in self.towers.values())
        if self._tower_list.all and self.lists["no tower"] and no_tower_has_files:
            radius = self.settings["radius"]
            self.notes.append(f"No photo is within {radius:g} m of a tower. Check the list's signs and datum")

    @property
    def day(self) -> str:
        """That of the latest run."""
        return self.settings["date"].partition(" ")[0]

    def view_of(self, sighting: Sighting) -> View:
        """Return the picture that a sighting is in."""
        return self._views_by_finding[sighting.finding.id]

    def tower_of(self, defect: Joined) -> str:
        """Return the name of the tower of a defect's best picture that has one, or an empty name."""
        towers = [self.view_of(sighting).tower for sighting in defect.sightings]
        towers += [self.named.name(old.tower) for old in defect.carried]
        return next(filter(None, towers), "")

    def towers_by_need(self) -> list[TowerTally]:
        """Return the towers' tallies, with those that most need attention first."""
        return sorted(self.towers.values(), key=lambda tally: tally.need, reverse=True)

    def _stored_towers(self, setting: str) -> Towers:
        rows = self.settings.get(setting, [])
        return Towers(list(map(Tower._make, rows)), self.settings["radius"])

    def _add_tower(self, name: str) -> None:
        if name and name not in self.towers:
            self.towers[name] = TowerTally(self.named.by_name[name].tower._replace(name=name))

    def _add_defects(self) -> None:
        self._views_by_finding = {each.finding.id: view for view in reversed(self.views) for each in view.sightings}
        sightings = (sighting for view in self.views for sighting in view.sightings)
        self.defects = join_defects(sightings, self.carried, self.log, self.severities)
        self.defect_ids = {each.finding.id: defect.id for defect in self.defects for each in defect.sightings}
        for defect in self.defects:
            tally = self.towers.get(self.tower_of(defect))
            if tally and defect.state == OPEN and not defect.sightings:
                tally.carried += 1

    def _add_file(self, result: Result) -> None:
        if result.status == THERMAL:
            self.lists["thermal"].append(result.name)
            return
        if result.status != INSPECTED:
            self.skipped.append((result.name, f"{result.status}: {result.message}"))
        elif result.message:
            self.remarks.append((result.name, result.message))

        shots = self._settle(result)
        gallery = self._reviews.strings(result)
        shots = _without_rejected(shots, gallery)
        self._count_at_towers(result, shots)
        if result.status in (INSPECTED, PARTLY_INSPECTED):
            sightings = self._reviews.sightings(result)
            self._add_views(result, shots, sightings, gallery)
            self.counts["videos" if result.is_video else "photos"] += 1
            self._list_shortcomings(result.name, shots, sightings)

    def _list_shortcomings(self, name: str, shots: list[Located], sightings: list[Sighting]) -> None:
        """Note whether an inspected file lacks usable strings, a position or a tower."""
        has_string = any(located.shot.strings for located in shots)
        if not sightings and not has_string:
            self.lists["no insulator"].append(name)
        elif fault := _best_verdict(shots).fault:
            self.unusable.append((name, fault))

        has_position = any(located.shot.place.source for located in shots)
        has_tower = any(located.tower for located in shots)
        if not has_position:
            self.lists["no position"].append(name)
        elif self.towers and not has_tower:
            self.lists["no tower"].append(name)

    def _count_at_towers(self, result: Result, shots: list[Located]) -> None:
        by_tower = defaultdict(list)
        for located in shots:
            if located.tower:
                by_tower[located.tower].append(located)
        for tower, its_shots in by_tower.items():
            verdict = _best_verdict(its_shots) if result.status == INSPECTED else None
            self._add_tower(tower)
            self.towers[tower].add_file(result.name, verdict)

    def _add_earlier(self, in_flight: set[str]) -> None:
        """Keep confirmed findings in sight, with their towers, even if the list has since been replaced."""
        former_towers = self._stored_towers("former_towers")
        for content in self._reviews.contents_with_verdicts():
            last_seen = None if content in in_flight else self._store.last_seen(content)
            if last_seen is None:
                continue
            flight, result = last_seen
            shots = self._settle(result)
            confirmed = [each for each in self._reviews.sightings(result) if each.review in (CONFIRMED, DISPUTED)]
            if not confirmed:
                continue
            for i, located in enumerate(shots):
                if not located.tower:
                    listed_name, distance = former_towers.of(located.shot.place)
                    tower = self.named.name(self.named.sites.once_listed.get(listed_name))
                    shots[i] = located._replace(tower=tower, distance=distance, unmoved=tower)
            shots = _without_rejected(shots, self._reviews.strings(result))
            self._add_views(result, shots, confirmed, gallery=[], earlier=flight)
            self.counts["earlier"] += len(confirmed)
        if self.counts["earlier"]:
            self.notes.append(f"Confirmed sightings kept from earlier flights: {self.counts['earlier']}")

    def _add_views(
        self,
        result: Result,
        shots: list[Located],
        sightings: list[Sighting],
        gallery: list[ShownString],
        earlier: str = "",
    ) -> None:
        """Add one view for a photo, and for a video one for each frame that shows something best or has a mark."""
        stored_ids = defaultdict(list)
        for view_id, second in self._store.views_of(result.content).items():
            stored_ids[second].append(view_id)
        sightings_at = defaultdict(list)
        for sighting in sightings:
            sightings_at[sighting.finding.second].append(sighting)
        gallery_at = defaultdict(list)
        for string in gallery:
            gallery_at[string.strip.second].append(string)

        seconds: list = [None]
        if result.is_video:
            marked = [second for second, ids in stored_ids.items() if not earlier and self.log.value(ids, VERDICT)]
            seconds = sorted({*sightings_at, *gallery_at, *marked} - {None})  # type: ignore[type-var]
        shot_seconds = np.array([located.shot.second or 0 for located in shots])
        for second in seconds:
            # A reviewed finding may be from a run that sampled other frames.
            shot, tower, distance, camera, unmoved = shots[np.abs(shot_seconds - (second or 0)).argmin()]
            present_id = result.view(second)
            ids = tuple(sorted(stored_ids[second], key=lambda view_id: view_id != present_id))
            strings = _reported_strings(shot, gallery_at[second])
            view = View(
                ids=ids,
                file=result.name,
                digest=result.digest,
                content=result.content,
                size=result.size,
                second=second,
                place=shot.place,
                camera=camera,
                tower=tower,
                unmoved=unmoved,
                distance=distance,
                strings=strings,
                gallery=gallery_at[second],
                sightings=_on_strings(sightings_at[second], strings),
                has_missed_defect=self.log.value(ids, VERDICT) == HAS_MISSED_DEFECT,
                seen_whole=bool(self.log.value(ids, CHECKED)),
                earlier=earlier,
            )
            self._add_view(view)

    def _add_view(self, view: View) -> None:
        self.views.append(view)
        self.counts.update(sighting.review for sighting in view.sightings)
        if tally := self.towers.get(view.tower):
            tally.missed |= view.has_missed_defect
            for sighting in view.sightings:
                review = UNREVIEWED if sighting.review == DISPUTED else sighting.review  # both await a person
                tally.add_sighting(review, sighting.finding.box.score, is_earlier=bool(view.earlier))

    def _settle(self, result: Result) -> list[Located]:
        """Apply the latest threshold to a result, which may be stored with a lower one, and tie its shots to towers."""
        result.drop_below(self.settings["conf"])
        shots = self._with_axes_settled(result) if result.unordered else result.shots
        moved_to = "" if result.is_video else self.named.moved_to(result.content)
        ids_by_name = self.named.sites.listed or self.named.sites.estimated
        located = []
        for shot in shots:
            place = aimed(shot, self.settings["radius"])
            given_name, distance = self._tower_list.of(place) if self._tower_list.all else self.structures.of(shot)
            tower = self.named.name(ids_by_name.get(given_name))
            if moved_to:
                distance = distance_to(place, self.named.by_name[moved_to].position)
            located.append(Located(shot._replace(place=place), moved_to or tower, distance, shot.place, tower))
        return located

    def _with_axes_settled(self, result: Result) -> list[Shot]:
        """The shots with latitude and longitude the right way round, or without positions if that cannot be told."""
        as_written = [shot.place for shot in result.shots]
        places_by_order = {"lat,lon": as_written, "lon,lat": list(map(Place.swapped, as_written))}
        fitting = list(filter(self._tower_list.near_any, places_by_order.values()))
        if order := self.settings["srt_order"]:
            places = places_by_order[order]
        elif len(fitting) == 1:
            (places,) = fitting
        else:
            self.remarks.append((result.name, UNSETTLED_ORDER))
            places = [Place(time=place.time) for place in as_written]
        return [shot._replace(place=place) for shot, place in zip(result.shots, places)]


def _without_rejected(shots: list[Located], gallery: list[ShownString]) -> list[Located]:
    """The shots without the strings that reviewers call false, which can clear no tower."""
    rejected = {string.strip.box.track for string in gallery if string.review == REJECTED}
    if not rejected:
        return shots
    kept = []
    for located in shots:
        strings = [string for string in located.shot.strings if string.track not in rejected]
        kept.append(located._replace(shot=located.shot._replace(strings=strings)))
    return kept


def _reported_strings(shot: Shot, gallery: list[ShownString]) -> list[Box]:
    """A view's strings as reviewers left them. In a video, it also shows some whose strips are from other frames."""
    strings = [string.strip.box for string in gallery if string.is_reported]
    tracks_with_strips = {string.strip.box.track for string in gallery}
    return strings + [string for string in shot.strings if string.track not in tracks_with_strips]


def _on_strings(sightings: list[Sighting], strings: list[Box]) -> list[Sighting]:
    if not sightings:
        return []
    defects = [sighting.finding.box for sighting in sightings]
    tied = []
    for sighting, owner in zip(sightings, owners(corners_of(defects), corners_of(strings))):
        tied.append(sighting._replace(string=None if owner is None else strings[owner]))
    return tied


def _best_verdict(shots: list[Located]) -> Verdict:
    """The verdict on the shot with the most usable strings, or else on the one with the surest string."""
    surest_first = sorted((located.shot for located in shots), key=_surest_string_score, reverse=True)
    verdicts = map(judge_shot, surest_first)
    return max(verdicts, key=lambda verdict: verdict.usable_strings)


def _surest_string_score(shot: Shot) -> float:
    return max((string.score for string in shot.strings), default=0)
