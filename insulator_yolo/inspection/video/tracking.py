"""Following strings and their defects through a video.

BoT-SORT follows the strings. A defect is too small to overlap itself from one sampled frame to the next, so it is
expected where the camera's motion, or the motion of its string, has taken it. Whatever hides a defect often spoils both
of those, so it is also looked for where its own speed would have taken it, and at its old place on a new string.
"""

from dataclasses import dataclass, field
from math import ceil
from types import SimpleNamespace

import numpy as np
from scipy.optimize import linear_sum_assignment
from ultralytics.engine.results import Boxes
from ultralytics.trackers import BOTSORT
from ultralytics.trackers.utils.gmc import GMC

from insulator_yolo.inspection.records import Box, Finding, Result, corners_of
from insulator_yolo.inspection.search.detection import CONFIDENT_SCORE as SURE
from insulator_yolo.inspection.search.frame import Frame
from insulator_yolo.inspection.search.geometry import centres, inside, owners, sides, touching
from insulator_yolo.runtime.overrides import only_warnings

MEMORY = 4  # seconds for which an object that is not seen is still expected
MOTION_SIDE = 320  # pixels, at which the camera's motion is measured
SPREAD = 0.15  # of its length, added around a string for the tracker, so that a thin one still overlaps itself
REACH, OTHER_CLASS = 0.9, 0.4  # in sizes of a defect: how far it may be from where it is expected, and a penalty
TRUST = 1.0  # the distance that a sure box and a well-founded track are forgiven
BEST_FRAMES = 5
EDGE = 0.01  # of a frame's long side. A box this near to its edge is taken to be cut by it.


@dataclass
class _Defect:
    number: int
    box: Box  # as last seen
    second: float
    expected: np.ndarray  # its corners in this frame, by the camera's motion
    string: Box | None
    speed: np.ndarray = field(default_factory=lambda: np.zeros(2))  # in pixels a second, when it was last seen
    scores: list[float] = field(default_factory=list)  # 0 for a frame that should have shown it
    best: Finding | None = None
    best_is_cut: bool = False
    pictures: dict[str, bytes] = field(default_factory=dict)


class Tracker:
    """Adds each defect to `result` once. Its score is the mean over the better half of its frames, five at most."""

    def __init__(self, result: Result, conf: float, rate: float) -> None:
        self.result, self.conf, self.motion = result, conf, GMC(downscale=1)
        thresholds = dict(track_high_thresh=min(conf, SURE), new_track_thresh=min(conf, SURE), track_low_thresh=0.05)
        looks = dict(with_reid=False, proximity_thresh=0.5, appearance_thresh=0.8, gmc_method=None, fuse_score=False)
        self.strings = BOTSORT(SimpleNamespace(**thresholds, **looks, match_thresh=0.8, track_buffer=MEMORY * rate))
        self.defects: list[_Defect] = []
        self.count = 0
        self.first_seen: dict[int, float] = {}  # the second at which each string's track began

    def see(self, second: float, frame: Frame, strings: list[Box], defects: list[Box]) -> tuple[list[Box], list[Box]]:
        """The next frame's boxes, with the numbers of their tracks."""
        shrink = MOTION_SIDE / frame.size.max()
        with only_warnings():  # it warns of each frame without texture
            warp = self.motion.apply(np.asarray(frame.view(frame.whole, shrink))) / (1, 1, shrink)
        strings = self._follow_strings(frame, strings, warp)
        for seen in strings:
            self.first_seen.setdefault(seen.track, second)
        for old in self.defects:
            middle, half = warp @ (*centres(old.expected), 1), sides(old.expected) * np.hypot(*warp[0, :2]) / 2
            old.expected = np.concatenate([middle - half, middle + half])

        on = [None if i is None else strings[i] for i in owners(corners_of(defects), corners_of(strings))]
        matches = self._match(second, frame, strings, defects, on)
        for old in self.defects:
            if old.number not in matches.values() and inside(old.expected[None], frame.whole[None]) > 0.99:
                old.scores.append(0)
        by_number = {old.number: old for old in self.defects}
        for i, (box, string) in enumerate(zip(defects, on)):
            if i not in matches:
                self.count += 1
                self.defects.append(_Defect(self.count, box, second, np.zeros(4), string))
            track = by_number[matches[i]] if i in matches else self.defects[-1]
            defects[i] = self._note(track, box._replace(track=track.number), string, second, frame)
        self._close(second - MEMORY)
        return strings, defects

    def finish(self) -> None:
        self._close(np.inf)
        self.result.findings.sort(key=lambda finding: (finding.second, -finding.box.score))

    def _follow_strings(self, frame: Frame, strings: list[Box], warp: np.ndarray) -> list[Box]:
        corners = corners_of(strings)
        spread = corners + SPREAD * sides(corners).max(1, keepdims=True) * (-1, -1, 1, 1)
        rows = np.column_stack([spread, [box.score for box in strings], np.zeros(len(strings))])
        self.strings.gmc = SimpleNamespace(method="measured", apply=lambda *_: warp)
        self.strings.update(Boxes(rows, tuple(frame.size[::-1])), warp)
        # Its own output leaves out a track's first frame.
        numbers = {int(t.idx): t.track_id for t in self.strings.tracked_stracks if t.frame_id == self.strings.frame_id}
        return [box._replace(track=numbers[i]) for i, box in enumerate(strings) if i in numbers]

    def _match(
        self, second: float, frame: Frame, strings: list[Box], defects: list[Box], on: list[Box | None]
    ) -> dict[int, int]:
        """The number of the track that each defect continues, by its index."""
        costs = np.full((len(defects), len(self.defects)), 2 * REACH)
        for i, (corners, string) in enumerate(zip(corners_of(defects), on)):
            for j, old in enumerate(self.defects):
                guesses = [centres(old.expected)]
                if _is_hidden(old, frame):
                    guesses.append(centres(np.array(old.box.corners)) + old.speed * (second - old.second))
                if string and self._may_be_its_string(old, string, strings, frame):
                    guesses.append(_carried(old, string, frame))
                size = np.maximum(sides(corners), sides(old.expected))
                distance = min(np.hypot(*(centres(corners) - guess) / size) for guess in guesses)
                costs[i, j] = min(distance + OTHER_CLASS * (defects[i].name != old.box.name), 2 * REACH)
        # A model often gives one defect a second, weaker box. Its track must not draw the good boxes from the first.
        support = np.array([sum(old.scores) for old in self.defects])
        trust = np.outer([box.score for box in defects], support / support.max(initial=1e-9)) ** 0.5
        pairs = zip(*linear_sum_assignment(costs - TRUST * trust * (costs < REACH)))
        return {i: self.defects[j].number for i, j in pairs if costs[i, j] < REACH}

    def _may_be_its_string(self, old: _Defect, string: Box, strings: list[Box], frame: Frame) -> bool:
        """Whether this is the defect's string, or one that has turned up since both were hidden."""
        if old.string is None:
            return False
        if any(other.track == old.string.track for other in strings):
            return string.track == old.string.track
        return _is_hidden(old, frame) and self.first_seen[string.track] > old.second

    def _note(self, track: _Defect, box: Box, string: Box | None, second: float, frame: Frame) -> Box:
        if second > track.second:
            before, now = centres(corners_of([track.box, box]))
            track.speed = (now - before) / (second - track.second)
        track.box, track.second, track.expected, track.string = box, second, np.array(box.corners), string
        if box.score >= self.conf and box.score > max(track.scores, default=0):
            track.best = self.result.finding(second, box)
            track.best_is_cut = bool(_cut_sides(corners_of([box]), frame).any())
            track.pictures = frame.pictures([track.best])
        track.scores.append(box.score)
        return box

    def _close(self, before: float) -> None:
        for track in self.defects:
            if track.second < before and track.best:
                best = sorted(track.scores, reverse=True)[: min(ceil(len(track.scores) / 2), BEST_FRAMES)]
                box = track.best.box._replace(score=round(sum(best) / len(best), 4))
                # The stump of anything can look like a defect as it enters or leaves the picture.
                glimpsed = track.best_is_cut and sum(score >= min(self.conf, SURE) for score in track.scores) < 2
                if box.score >= self.conf and not glimpsed:
                    self.result.findings.append(track.best._replace(box=box, seen=sum(map(bool, track.scores))))
                    self.result.pictures |= track.pictures
        self.defects = [track for track in self.defects if track.second >= before]


def _cut_sides(boxes: np.ndarray, frame: Frame) -> np.ndarray:
    """(4,): the sides on which the frame's edge cuts any of the boxes."""
    return touching(boxes, frame.whole, EDGE * frame.size.max()).any(0)


def _is_hidden(defect: _Defect, frame: Frame) -> bool:
    """Whether the last frame failed to show it, though by the camera's motion it has not left the picture."""
    return defect.scores[-1] == 0 and inside(defect.expected[None], frame.whole[None]).item() > 0


def _carried(defect: _Defect, string: Box, frame: Frame) -> np.ndarray:
    """Where a defect is if it moved with its string. A side of the string's box at the frame's edge tells nothing."""
    both, was = corners_of([defect.string or string, string]), centres(np.array(defect.box.corners))
    free = ~_cut_sides(both, frame)
    point = centres(defect.expected)
    for axis in (0, 1):
        (low, high), (new_low, new_high) = both[:, axis::2]
        if free[axis::2].all():
            point[axis] = new_low + (was[axis] - low) / (high - low) * (new_high - new_low)
        elif free[axis::2].any():
            point[axis] = was[axis] + (new_low - low if free[axis] else new_high - high)
    return point
