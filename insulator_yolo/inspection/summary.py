"""What the stored results come to, once the threshold, the towers and people's decisions are applied."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from insulator_yolo.inspection.geometry import owners, same_defect
from insulator_yolo.inspection.records import INSPECTED, PARTLY, THERMAL, Box, Finding, Place, Result, Shot, corners_of
from insulator_yolo.inspection.srt import swapped
from insulator_yolo.inspection.store import Store, file_id
from insulator_yolo.inspection.tower_list import Tower
from insulator_yolo.inspection.towers import Towers

CONFIRMED, REJECTED, UNREVIEWED, INCOMPLETE = "confirmed", "rejected", "unreviewed", "incomplete"


class Sighting(NamedTuple):
    finding: Finding
    review: str
    string: Box | None


class View(NamedTuple):
    """A photo, or a video's frame that shows a finding best. `checked` means that its boxes can serve as labels."""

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


@dataclass
class TowerTally:
    tower: Tower
    files: int = 0
    with_strings: int = 0
    reviews: Counter = field(default_factory=Counter)
    best: float = 0

    @property
    def need(self) -> tuple:
        """Confirmed sightings first, then the surest one that awaits review. Severity is each utility's to judge."""
        return self.reviews[CONFIRMED], self.best, self.reviews[UNREVIEWED], not self.with_strings


class Summary:
    """`skipped` and `remarks` are pairs of a file and a reason. `notes` concern the whole flight."""

    def __init__(self, store: Store) -> None:
        self.settings = settings = store.settings()
        self.decisions, self.notes = store.decisions(), list(settings["notes"])
        self._towers = Towers([Tower(*row) for row in settings["towers"]], settings["radius"])
        self.towers = {tower.name: TowerTally(tower) for tower in self._towers.all}
        self.views: list[View] = []
        self.counts: Counter = Counter()
        self.skipped: list[tuple[str, str]] = []
        self.remarks: list[tuple[str, str]] = []
        self.lists: dict[str, list[str]] = defaultdict(list)  # thermal, no insulator, no position and no tower
        decided = store.decided_findings()
        for result in store.results(settings["conf"]):
            if result.status == THERMAL:
                self.lists["thermal"].append(result.name)
            elif result.status != INSPECTED:
                self.skipped.append((result.name, f"{result.status}: {result.message}"))
            elif result.message:
                self.remarks.append((result.name, result.message))
            if result.status in (INSPECTED, PARTLY):
                self._add(result, decided.pop(file_id(result), []))
        if lost := sum(map(len, decided.values())):
            self.notes.append(f"{lost} reviewed findings are left out, since their files have changed or gone")
        if self.towers and self.lists["no tower"] and not any(tally.files for tally in self.towers.values()):
            self.notes.append(
                f"No photo is within {settings['radius']:g} m of a tower. Check the list's signs and datum"
            )

    def _add(self, result: Result, decided: list[Finding]) -> None:
        conf, is_video = self.settings["conf"], result.shots[0].second is not None
        shots = [
            shot._replace(strings=[box for box in shot.strings if box.score >= conf]) for shot in self._placed(result)
        ]
        towers = [self._towers.of(shot.place) for shot in shots]
        by_second = defaultdict(list)
        for finding in _with_decided([f for f in result.findings if f.box.score >= conf], decided):
            by_second[finding.second].append(finding)
        for second in sorted(by_second) if is_video else [None]:  # type: ignore[type-var]
            i = int(np.argmin([abs((shot.second or 0) - (second or 0)) for shot in shots]))
            self._add_view(result, shots[i]._replace(second=second), *towers[i], by_second[second])

        self.counts["videos" if is_video else "photos"] += 1
        for name in {name for name, _ in towers if name}:
            self.towers[name].files += 1
            self.towers[name].with_strings += any(shot.strings for shot, (own, _) in zip(shots, towers) if own == name)
        if not (any(by_second.values()) or any(shot.strings for shot in shots)):
            self.lists["no insulator"].append(result.name)
        if not any(shot.place.source for shot in shots):
            self.lists["no position"].append(result.name)
        elif self.towers and not any(name for name, _ in towers):
            self.lists["no tower"].append(result.name)

    def _add_view(
        self, result: Result, shot: Shot, tower: str, distance: float | None, findings: list[Finding]
    ) -> None:
        on = owners(corners_of([finding.box for finding in findings]), corners_of(shot.strings))
        sightings = [
            Sighting(finding, self._verdict(finding.id) or UNREVIEWED, None if i is None else shot.strings[i])
            for finding, i in zip(findings, on)
        ]
        reviews = Counter(sighting.review for sighting in sightings)
        checked = bool(findings) and not reviews[UNREVIEWED] and self._verdict(findings[0].view) != INCOMPLETE
        about = result.name, result.digest, result.size, shot.second, shot.place
        self.views.append(View(*about, tower, distance, shot.strings, sightings, checked))
        self.counts += reviews
        if tower:
            tally = self.towers[tower]
            tally.reviews += reviews
            tally.best = max([tally.best, *(s.finding.box.score for s in sightings if s.review == UNREVIEWED)])

    def _verdict(self, name: str) -> str:
        return self.decisions.get(name, ("",))[0]

    def _placed(self, result: Result) -> list[Shot]:
        """The shots, with the order of latitude and longitude settled, or without positions if it cannot be."""
        if not result.unordered:
            return result.shots
        places = [shot.place for shot in result.shots]
        orders = {"lat,lon": places, "lon,lat": list(map(swapped, places))}
        fitting = [order for order in orders if self._towers.near_any(orders[order])]
        if order := self.settings["srt_order"] or (fitting[0] if len(fitting) == 1 else None):
            return [shot._replace(place=place) for shot, place in zip(result.shots, orders[order])]
        reason = "its SRT file does not say whether latitude or longitude is first, and no tower settles it"
        self.remarks.append((result.name, f"no positions: {reason}. Pass --towers, or --srt-order lat,lon or lon,lat"))
        return [shot._replace(place=Place(time=shot.place.time)) for shot in result.shots]


def _with_decided(findings: list[Finding], decided: list[Finding]) -> list[Finding]:
    """A reviewed finding stays, whatever a later model or threshold sees, and stands for its twin."""
    if not decided:
        return findings

    def rows(some: list[Finding]) -> np.ndarray:
        return np.array([[*f.box.corners, hash(f.box.name) % 2**32] for f in some]).reshape(-1, 5)

    ids = {finding.id for finding in decided}
    fresh = [finding for finding in findings if finding.id not in ids]
    twins = same_defect(rows(fresh), rows(decided))
    fresh = [
        f for f, row in zip(fresh, twins) if not any(same and d.second == f.second for d, same in zip(decided, row))
    ]
    return sorted(decided + fresh, key=lambda finding: -finding.box.score)
