"""One file's findings and strings, once the reviewers' actions are applied to them."""

from collections import defaultdict
from functools import partial
from typing import NamedTuple

import numpy as np

from insulator_yolo.files.digests import short_hash
from insulator_yolo.inspection.decisions.log import CHECKED, DRAWN, Log
from insulator_yolo.inspection.decisions.twins import Twins, edited, group_twins
from insulator_yolo.inspection.records import (
    CONFIRMED,
    DISPUTED,
    FINDING,
    REJECTED,
    STRING,
    Action,
    Box,
    Finding,
    Result,
    Shot,
    Strip,
    strip_region,
)
from insulator_yolo.inspection.store import Store

DRAWN_SCORE = 1.0
MAX_FRAME_GAP = 0.26  # seconds between two runs' frames of a video that show the same


class Sighting(NamedTuple):
    """A finding as it is reported.

    Attributes:
        finding: The defect, with its latest class and corners.
        review: `CONFIRMED`, `REJECTED`, `DISPUTED` or `UNREVIEWED`.
        string: The one that it is on, if any.
        ids: All that it has had. An action on any of them is about it.
        found: Its box before anyone changed it.
        added_by: Who drew it, if no model found it first.
    """

    finding: Finding
    review: str
    string: Box | None
    ids: tuple[str, ...]
    found: Box
    added_by: str

    @property
    def picture(self) -> str:
        """The name of its close crop."""
        return _picture_name(self.finding, self.found)


class ShownString(NamedTuple):
    """A string as the gallery shows it.

    Attributes:
        strip: With its latest corners.
        review: `CONFIRMED`, `REJECTED`, `DISPUTED` or `UNREVIEWED`: whether it is a string at all.
        ids: All that it has had.
        found: Its box before anyone changed it.
        added_by: Who drew it, if no model found it first.
        is_reported: Whether the outputs have it. They lack the rejected ones, and those below the threshold.
        is_checked: Whether a person has looked it over.
    """

    strip: Strip
    review: str
    ids: tuple[str, ...]
    found: Box
    added_by: str
    is_reported: bool
    is_checked: bool

    @property
    def picture(self) -> str:
        """The name of its strip's picture."""
        return _picture_name(self.strip, self.found)


class Reviews:
    """Applies an inspection's log to its files.

    Attributes:
        log: The reviewers' actions.
    """

    def __init__(self, store: Store) -> None:
        """Read the log.

        Args:
            store: Of an inspection whose run has started.
        """
        self.log = Log(store.actions())
        self._store = store
        self._conf = store.settings()["conf"]
        self._drawings: dict[str, list[Action]] = defaultdict(list)
        for subject in self.log.subjects():
            for drawing in self.log.standing([subject], DRAWN)[-1:]:
                if view := store.find(drawing.value["view"]):
                    _, content = view
                    self._drawings[content].append(drawing)

    def contents_with_verdicts(self) -> list[str]:
        """Return the content of each file, from any run, in which someone has confirmed or drawn something."""
        contents = set(self._drawings)
        for subject in {action.subject for action in self.log.actions if action.value == CONFIRMED}:
            if found := self._store.find(subject):
                _, content = found
                contents.add(content)
        return sorted(contents)

    def sightings(self, result: Result) -> list[Sighting]:
        """List a file's defects.

        Args:
            result: With the latest threshold applied.

        Returns:
            Each once, best first, and tied to no string. One that was decided on stands for its fresh twin.
        """
        others = self._store.other_findings(result.content, {finding.id for finding in result.findings})
        for subject, view, second, box in self._drawn(result, FINDING):
            others.append(Finding(subject, view, second, box, seen=1))
        trail = partial(_box_at, result.shots, "defects")

        sightings = []
        for twins in group_twins(result.findings, others, self.log, trail):
            shown = max(twins.members, key=lambda member: self.log.last_decided([member.id]))
            finding = shown._replace(box=self._edited(shown.box, twins, result))
            review = self.log.review(twins.ids)
            sightings.append(Sighting(finding, review, None, twins.ids, shown.box, self._added_by(shown.id)))
        return sorted(sightings, key=lambda sighting: -sighting.finding.box.score)

    def strings(self, result: Result) -> list[ShownString]:
        """List a file's strings.

        Args:
            result: With the latest threshold applied.

        Returns:
            Each once, with the latest run's first. Each has a number of its own as its `track`.
        """
        others = self._store.other_strips(result.content, {strip.id for strip in result.strips})
        for subject, view, second, box in self._drawn(result, STRING):
            others.append(Strip(subject, view, second, box, strip_region(box), hints=[]))
        trail = partial(_box_at, result.shots, "strings")
        last_track = _last_track(result)

        strings = []
        for twins in group_twins(result.strips, others, self.log, trail):
            found = twins.members[0]
            box = self._edited(found.box, twins, result)
            if not twins.fresh:
                last_track += 1
                box = box._replace(track=last_track)
            strip = found._replace(box=box)
            if box.corners != found.box.corners:
                strip = strip._replace(region=strip_region(box))

            review = self.log.review(twins.ids)
            is_sure = twins.fresh is not None and box.score >= self._conf
            is_reported = review in (CONFIRMED, DISPUTED) or (is_sure and review != REJECTED)
            is_checked = bool(self.log.value(twins.ids, CHECKED))
            added_by = self._added_by(found.id)
            strings.append(ShownString(strip, review, twins.ids, found.box, added_by, is_reported, is_checked))
        return strings

    def _drawn(self, result: Result, kind: str) -> list[tuple[str, str, float | None, Box]]:
        """The id, view, second and box of all of one kind that people have drawn in a file."""
        drawn = []
        for drawing in self._drawings.get(result.content, ()):
            if drawing.value["kind"] == kind:
                view = drawing.value["view"]
                second = self._store.views_of(result.content)[view]
                box = Box(drawing.value["name"], drawing.value["corners"], DRAWN_SCORE, track=0)
                drawn.append((drawing.subject, view, second, box))
        return drawn

    def _added_by(self, subject: str) -> str:
        drawings = self.log.standing([subject], DRAWN)
        return drawings[-1].author if drawings else ""

    def _edited(self, box: Box, twins: Twins, result: Result) -> Box:
        """The box with the reviewers' changes. One that a person placed is kept within the picture."""
        changed = edited(box, twins.ids, self.log)
        if changed.corners == box.corners and twins.fresh:
            return changed
        size = np.array(result.size, float)
        top_left = np.clip(changed.corners[:2], 0, size - 1)
        bottom_right = np.clip(changed.corners[2:], top_left + 1, size)
        return changed._replace(corners=[*top_left.tolist(), *bottom_right.tolist()])


def _picture_name(item: Finding | Strip, found: Box) -> str:
    """A box that was moved needs a new picture."""
    return item.id if item.box.corners == found.corners else short_hash(item.id, item.box.corners)


def _last_track(result: Result) -> int:
    tracks = [0] + [strip.box.track for strip in result.strips]
    for shot in result.shots:
        tracks += [string.track for string in shot.strings]
    return max(tracks)


def _box_at(shots: list[Shot], kind: str, track: int, second: float) -> Box | None:
    """Where one of the `strings` or `defects` is in the frame that is nearest to some second."""
    shot = min(shots, key=lambda shot: abs((shot.second or 0) - second))
    if abs((shot.second or 0) - second) > MAX_FRAME_GAP:
        return None
    return next((box for box in getattr(shot, kind) if box.track == track), None)
