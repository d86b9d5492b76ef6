"""What the stored results come to, once the threshold, the towers and people's decisions are applied."""

from collections import Counter, defaultdict
from typing import NamedTuple

import numpy as np

from insulator_yolo.inspection.inputs.tower_list import Tower
from insulator_yolo.inspection.records import (
    CONFIRMED,
    HAS_MISSED_DEFECT,
    INSPECTED,
    NOT_REACHED,
    PARTLY_INSPECTED,
    THERMAL,
    UNREVIEWED,
    Box,
    Finding,
    Place,
    Result,
    Shot,
    corners_of,
)
from insulator_yolo.inspection.reviewed import standing_decisions, with_reviewed
from insulator_yolo.inspection.search.geometry import owners
from insulator_yolo.inspection.search.quality import Verdict, judge_shot
from insulator_yolo.inspection.store import Decided, Store
from insulator_yolo.inspection.tower_status import TowerTally
from insulator_yolo.inspection.towers import Towers, aimed

UNSETTLED_ORDER = (
    "no positions: its subtitles do not say whether latitude or longitude is first, and no tower settles it. "
    "Pass --towers, or --srt-order lat,lon or lon,lat"
)


class Sighting(NamedTuple):
    """A finding as it is reported.

    Attributes:
        finding: The defect.
        review: `CONFIRMED`, `REJECTED` or `UNREVIEWED`.
        string: The one that it is on, if any.
    """

    finding: Finding
    review: str
    string: Box | None


class Located(NamedTuple):
    """A shot and its tower.

    Attributes:
        shot: With its place settled.
        tower: The tower's name, or an empty one.
        distance: How many metres lie between them.
    """

    shot: Shot
    tower: str
    distance: float | None


class View(NamedTuple):
    """A photo, or a video's frame that shows a finding best.

    Attributes:
        id: Of its picture and of a reviewer's mark on it. It is empty if it has no sighting.
        file: The path of its photo or video, relative to the flight.
        digest: The SHA-256 of that file.
        size: Its upright width and height.
        second: Its time in the video.
        place: Of the range finder's target, or else of the camera.
        tower: Its tower's name, or an empty one.
        distance: How many metres it is from that tower.
        strings: All that it shows.
        sightings: Its defects.
        checked: Whether its boxes can serve as labels.
        earlier: The flight that it is from, if that is not the latest.
    """

    id: str
    file: str
    digest: str
    size: tuple[int, int]
    second: float | None
    place: Place
    tower: str
    distance: float | None
    strings: list[Box]
    sightings: list[Sighting]
    checked: bool
    earlier: str


class Summary:
    """The latest flight, and the confirmed findings of pictures that are no longer in it.

    Attributes:
        settings: Of the latest run.
        decisions: The last one on each finding or picture, by id.
        towers: Each tower's tally, by name.
        views: Every photo, and each frame that shows a finding best.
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
        self.decisions = store.decisions()
        self._marked_views = store.marked_views()
        self._tower_list = self._stored_towers("towers")

        self.towers = {tower.name: TowerTally(tower) for tower in self._tower_list.all}
        self.views: list[View] = []
        self.counts: Counter = Counter()
        self.skipped: list[tuple[str, str]] = []
        self.remarks: list[tuple[str, str]] = []
        self.unusable: list[tuple[str, str]] = []
        self.lists: dict[str, list[str]] = defaultdict(list)
        self.notes = self.settings["notes"] + self.settings.get("run_notes", [])

        decided = store.decided_findings()
        decided_elsewhere = dict(decided)
        unfinished = False
        for result in store.results():
            self._add_file(result, decided.get(result.content, []))
            decided_elsewhere.pop(result.content, None)
            unfinished |= result.status == NOT_REACHED
        for tally in self.towers.values():
            tally.unfinished = unfinished
        self._add_earlier(store, decided_elsewhere)

        no_tower_has_files = not any(tally.files for tally in self.towers.values())
        if self.towers and self.lists["no tower"] and no_tower_has_files:
            radius = self.settings["radius"]
            self.notes.append(f"No photo is within {radius:g} m of a tower. Check the list's signs and datum")

    def towers_by_need(self) -> list[TowerTally]:
        """Return the towers' tallies, with those that most need attention first."""
        return sorted(self.towers.values(), key=lambda tally: tally.need, reverse=True)

    def _stored_towers(self, setting: str) -> Towers:
        rows = self.settings.get(setting, [])
        return Towers(list(map(Tower._make, rows)), self.settings["radius"])

    def _add_file(self, result: Result, decided: list[Decided]) -> None:
        if result.status == THERMAL:
            self.lists["thermal"].append(result.name)
            return
        if result.status != INSPECTED:
            self.skipped.append((result.name, f"{result.status}: {result.message}"))
        elif result.message:
            self.remarks.append((result.name, result.message))

        shots = self._settle(result)
        self._count_at_towers(result, shots)
        if result.status in (INSPECTED, PARTLY_INSPECTED):
            findings = with_reviewed(result.findings, decided)
            self._add_views(result, shots, findings)
            self.counts["videos" if result.is_video else "photos"] += 1
            self._list_shortcomings(result.name, shots, findings)

    def _list_shortcomings(self, name: str, shots: list[Located], findings: list[Finding]) -> None:
        """Note whether an inspected file lacks usable strings, a position or a tower."""
        has_string = any(located.shot.strings for located in shots)
        if not findings and not has_string:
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
            self.towers[tower].add_file(result.name, verdict)

    def _add_earlier(self, store: Store, decided: dict[str, list[Decided]]) -> None:
        """Keep confirmed findings in sight, with their towers, even if the list has since been replaced."""
        former_towers = self._stored_towers("former_towers")
        for content, decisions in decided.items():
            standing = standing_decisions(decisions)
            confirmed = [finding for finding, verdict in standing if verdict == CONFIRMED]
            last_seen = store.last_seen(content) if confirmed else None
            if last_seen is None:
                continue
            flight, result = last_seen
            shots = self._settle(result)
            for i, (shot, tower, _) in enumerate(shots):
                if not tower:
                    shots[i] = Located(shot, *former_towers.of(shot.place))
            self._add_views(result, shots, confirmed, earlier=flight)
            self.counts["earlier"] += len(confirmed)
        if self.counts["earlier"]:
            self.notes.append(f"Confirmed sightings kept from earlier flights: {self.counts['earlier']}")

    def _add_views(self, result: Result, shots: list[Located], findings: list[Finding], earlier: str = "") -> None:
        """Add one view for a photo, and for a video one for each frame that shows a finding best."""
        if not result.is_video:
            self._add_view(result, shots[0], findings, earlier)
            return
        by_second = defaultdict(list)
        for finding in findings:
            by_second[finding.second or 0.0].append(finding)
        shot_seconds = np.array([located.shot.second for located in shots])
        for second in sorted(by_second):
            # A reviewed finding may be from a run that sampled other frames.
            nearest = shots[np.abs(shot_seconds - second).argmin()]
            shot = nearest.shot._replace(second=second)
            self._add_view(result, nearest._replace(shot=shot), by_second[second], earlier)

    def _add_view(self, result: Result, located: Located, findings: list[Finding], earlier: str) -> None:
        shot = located.shot
        sightings = self._sightings(findings, shot.strings)
        reviews = Counter(sighting.review for sighting in sightings)
        view_id = ""
        if findings:
            view_id = self._marked_views.get((result.content, shot.second), findings[0].view)
        has_missed_defect = self._verdict(view_id) == HAS_MISSED_DEFECT
        is_reviewed = bool(findings) and not reviews[UNREVIEWED]

        view = View(
            id=view_id,
            file=result.name,
            digest=result.digest,
            size=result.size,
            second=shot.second,
            place=shot.place,
            tower=located.tower,
            distance=located.distance,
            strings=shot.strings,
            sightings=sightings,
            checked=is_reviewed and not has_missed_defect and not earlier,
            earlier=earlier,
        )
        self.views.append(view)
        self.counts += reviews

        if tally := self.towers.get(located.tower):
            tally.missed |= has_missed_defect
            for finding, review, _ in sightings:
                tally.add_sighting(review, finding.box.score, is_earlier=bool(earlier))

    def _sightings(self, findings: list[Finding], strings: list[Box]) -> list[Sighting]:
        defects = [finding.box for finding in findings]
        sightings = []
        for finding, owner in zip(findings, owners(corners_of(defects), corners_of(strings))):
            review = self._verdict(finding.id) or UNREVIEWED
            string = None if owner is None else strings[owner]
            sightings.append(Sighting(finding, review, string))
        return sightings

    def _verdict(self, subject_id: str) -> str:
        decision = self.decisions.get(subject_id)
        return decision.verdict if decision else ""

    def _settle(self, result: Result) -> list[Located]:
        """Apply the latest threshold to a result, which may be stored with a lower one, and tie its shots to towers."""
        result.drop_below(self.settings["conf"])
        shots = self._with_axes_settled(result) if result.unordered else result.shots
        located = []
        for shot in shots:
            place = aimed(shot, self.settings["radius"])
            tower, distance = self._tower_list.of(place)
            located.append(Located(shot._replace(place=place), tower, distance))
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


def _best_verdict(shots: list[Located]) -> Verdict:
    """The verdict on the shot with the most usable strings, or else on the one with the surest string."""
    surest_first = sorted((located.shot for located in shots), key=_surest_string_score, reverse=True)
    verdicts = map(judge_shot, surest_first)
    return max(verdicts, key=lambda verdict: verdict.usable_strings)


def _surest_string_score(shot: Shot) -> float:
    return max((string.score for string in shot.strings), default=0)
