"""What the stored results come to, once the threshold, the towers and people's decisions are applied."""

from collections import Counter, defaultdict
from typing import NamedTuple

import numpy as np

from insulator_yolo.inspection.inputs.tower_list import Tower
from insulator_yolo.inspection.records import (
    CONFIRMED,
    HAS_MISSED_DEFECT,
    INSPECTED,
    PARTLY,
    PENDING,
    THERMAL,
    UNREVIEWED,
    Box,
    Finding,
    Place,
    Result,
    Shot,
    corners_of,
)
from insulator_yolo.inspection.search.geometry import owners, same_defect
from insulator_yolo.inspection.search.quality import Verdict, judge_shot
from insulator_yolo.inspection.store import Decided, Store
from insulator_yolo.inspection.tower_status import TowerTally
from insulator_yolo.inspection.towers import Towers, aimed
from insulator_yolo.inspection.video.srt import swapped
from insulator_yolo.runtime.boxes import Boxes


class Sighting(NamedTuple):
    finding: Finding
    review: str
    string: Box | None


class Located(NamedTuple):
    """A shot, its tower's name, and how many metres lie between them. The name is empty if it has no tower."""

    shot: Shot
    tower: str
    distance: float | None


class View(NamedTuple):
    """A photo, or a video's frame that shows a finding best.

    Attributes:
        id: Of its picture and of a reviewer's mark on it. It is empty if it has no sighting.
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
        skipped: Each file that was not inspected whole, with the reason.
        remarks: Each video that lacks positions, with the reason.
        unusable: Each file whose strings are too poorly shown to judge, with the reason.
        lists: Files' names under `thermal`, `no insulator`, `no position` and `no tower`.
        notes: On the whole flight.
    """

    def __init__(self, store: Store) -> None:
        self.settings = settings = store.settings()
        self.decisions, self._marked_views = store.decisions(), store.marked_views()
        self.notes = settings["notes"] + settings.get("run_notes", [])
        self._towers = Towers([Tower(*row) for row in settings["towers"]], settings["radius"])
        self.towers = {tower.name: TowerTally(tower) for tower in self._towers.all}
        self.views: list[View] = []
        self.counts: Counter = Counter()
        self.skipped: list[tuple[str, str]] = []
        self.remarks: list[tuple[str, str]] = []
        self.unusable: list[tuple[str, str]] = []
        self.lists: dict[str, list[str]] = defaultdict(list)

        decided, in_flight, unfinished = store.decided_findings(), set(), False
        for result in store.results(settings["conf"]):
            self._add_file(result, decided.get(result.content, []))
            in_flight.add(result.content)
            unfinished |= result.status == PENDING
        for tally in self.towers.values():
            tally.unfinished = unfinished
        self._add_earlier(store, {content: decided[content] for content in decided if content not in in_flight})
        if self.towers and self.lists["no tower"] and not any(tally.files for tally in self.towers.values()):
            self.notes.append(
                f"No photo is within {settings['radius']:g} m of a tower. Check the list's signs and datum"
            )

    def towers_by_need(self) -> list[TowerTally]:
        return sorted(self.towers.values(), key=lambda tally: tally.need, reverse=True)

    def _add_file(self, result: Result, decided: list[Decided]) -> None:
        if result.status == THERMAL:
            self.lists["thermal"].append(result.name)
            return
        if result.status != INSPECTED:
            self.skipped.append((result.name, f"{result.status}: {result.message}"))
        elif result.message:
            self.remarks.append((result.name, result.message))
        shots = self._locate(result)
        self._count_at_towers(result, shots)
        if result.status not in (INSPECTED, PARTLY):
            return

        fresh = [finding for finding in result.findings if finding.box.score >= self.settings["conf"]]
        findings = _with_decided(fresh, decided)
        self._add_views(result, shots, findings)
        self.counts["photos" if shots[0].shot.second is None else "videos"] += 1
        if not findings and not any(located.shot.strings for located in shots):
            self.lists["no insulator"].append(result.name)
        elif fault := _best_verdict(shots).fault:
            self.unusable.append((result.name, fault))
        if not any(located.shot.place.source for located in shots):
            self.lists["no position"].append(result.name)
        elif self.towers and not any(located.tower for located in shots):
            self.lists["no tower"].append(result.name)

    def _count_at_towers(self, result: Result, shots: list[Located]) -> None:
        by_tower = defaultdict(list)
        for located in shots:
            if located.tower:
                by_tower[located.tower].append(located)
        for name, own in by_tower.items():
            self.towers[name].add_file(result.name, _best_verdict(own) if result.status == INSPECTED else None)

    def _add_earlier(self, store: Store, decided: dict[str, list[Decided]]) -> None:
        """Keep confirmed findings in sight, with their towers, even if the list has since been replaced."""
        former = Towers([Tower(*row) for row in self.settings.get("former_towers", [])], self.settings["radius"])
        for content, rows in decided.items():
            confirmed = [row.finding for row in _last_words(rows) if row.verdict == CONFIRMED]
            if confirmed and (seen := store.last_seen(content)):
                flight, result = seen
                shots = [
                    located if located.tower else Located(located.shot, *former.of(located.shot.place))
                    for located in self._locate(result)
                ]
                self._add_views(result, shots, confirmed, flight)
                self.counts["earlier"] += len(confirmed)
        if self.counts["earlier"]:
            self.notes.append(f"Confirmed sightings kept from earlier flights: {self.counts['earlier']}")

    def _add_views(self, result: Result, shots: list[Located], findings: list[Finding], earlier: str = "") -> None:
        """One for a photo, and for a video one for each frame that shows a finding best."""
        if shots[0].shot.second is None:
            self._add_view(result, shots[0], findings, earlier)
            return
        by_second = defaultdict(list)
        for finding in findings:
            by_second[finding.second or 0.0].append(finding)
        seconds = np.array([located.shot.second for located in shots])
        for second in sorted(by_second):
            nearest = shots[np.abs(seconds - second).argmin()]
            at_second = nearest._replace(shot=nearest.shot._replace(second=second))
            self._add_view(result, at_second, by_second[second], earlier)

    def _add_view(self, result: Result, located: Located, findings: list[Finding], earlier: str) -> None:
        shot, tower, distance = located
        on_strings = owners(corners_of([finding.box for finding in findings]), corners_of(shot.strings))
        sightings = [
            Sighting(finding, self._verdict(finding.id) or UNREVIEWED, None if i is None else shot.strings[i])
            for finding, i in zip(findings, on_strings)
        ]
        reviews = Counter(sighting.review for sighting in sightings)
        view_id = self._marked_views.get((result.content, shot.second), findings[0].view) if findings else ""
        missed = self._verdict(view_id) == HAS_MISSED_DEFECT
        checked = bool(findings) and not (reviews[UNREVIEWED] or missed or earlier)
        about = view_id, result.name, result.digest, result.size, shot.second, shot.place
        self.views.append(View(*about, tower, distance, shot.strings, sightings, checked, earlier))
        self.counts += reviews
        if tally := self.towers.get(tower):
            waiting = [sighting.finding.box.score for sighting in sightings if sighting.review == UNREVIEWED]
            tally.reviews += reviews
            tally.best = max([tally.best, *waiting])
            tally.missed |= missed
            tally.earlier += len(findings) if earlier else 0

    def _verdict(self, name: str) -> str:
        return self.decisions.get(name, ("",))[0]

    def _locate(self, result: Result) -> list[Located]:
        """A file's shots, with their places settled, and without the strings that are under the threshold."""
        located = []
        for shot in self._in_order(result):
            place = aimed(shot, self.settings["radius"])
            strings = [box for box in shot.strings if box.score >= self.settings["conf"]]
            located.append(Located(shot._replace(place=place, strings=strings), *self._towers.of(place)))
        return located

    def _in_order(self, result: Result) -> list[Shot]:
        """The shots, with the order of latitude and longitude settled, or without positions if it cannot be."""
        if not result.unordered:
            return result.shots
        places = [shot.place for shot in result.shots]
        orders = {"lat,lon": places, "lon,lat": list(map(swapped, places))}
        fitting = [order for order in orders if self._towers.near_any(orders[order])]
        if order := self.settings["srt_order"] or (fitting[0] if len(fitting) == 1 else None):
            return [shot._replace(place=place) for shot, place in zip(result.shots, orders[order])]
        reason = "its subtitles do not say whether latitude or longitude is first, and no tower settles it"
        self.remarks.append((result.name, f"no positions: {reason}. Pass --towers, or --srt-order lat,lon or lon,lat"))
        return [shot._replace(place=Place(time=shot.place.time)) for shot in result.shots]


def _best_verdict(shots: list[Located]) -> Verdict:
    """Of the shot with the most usable strings, or else of the one with the surest string."""
    pictures = [located.shot for located in shots]
    pictures.sort(key=lambda shot: max((box.score for box in shot.strings), default=0), reverse=True)
    return max(map(judge_shot, pictures), key=lambda verdict: verdict.usable_strings)


def _twins(some: list[Finding], others: list[Finding]) -> np.ndarray:
    """(some, others): whether two findings in one file are the same defect."""

    def rows(findings: list[Finding]) -> Boxes:
        classes = np.array([hash(f.box.name) for f in findings])
        return Boxes(corners_of([f.box for f in findings]), np.ones(len(findings)), classes)

    same_frame = np.equal.outer([f.second or 0 for f in some], [f.second or 0 for f in others])
    return same_defect(rows(some), rows(others)) & same_frame


def _last_words(decided: list[Decided]) -> list[Decided]:
    """One decision for each defect, which two models or two releases may have found under two ids."""
    findings = [row.finding for row in decided]
    overruled = np.tril(_twins(findings, findings), -1).any(1)  # by a later one, which comes first
    return [row for row, is_overruled in zip(decided, overruled) if row.verdict and not is_overruled]


def _with_decided(fresh: list[Finding], decided: list[Decided]) -> list[Finding]:
    """A reviewed finding stays, whatever a later model or threshold sees, and stands for its twin."""
    if not decided:
        return fresh
    reviewed = [row.finding for row in _last_words(decided)]
    is_known = _twins(fresh, reviewed).any(1)
    new = [finding for finding, known in zip(fresh, is_known) if not known]
    return sorted(reviewed + new, key=lambda finding: -finding.box.score)
