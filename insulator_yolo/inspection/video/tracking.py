"""Following strings and their defects through a video.

BoT-SORT follows the strings. A defect is too small to overlap itself from one sampled frame to the next, so it is
expected where the camera's motion, or the motion of its string, has taken it. Whatever hides a defect often spoils both
of those, so it is also looked for where its own speed would have taken it, and at its old place on a new string.
"""

from itertools import count
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment
from ultralytics.trackers.utils.gmc import GMC

from insulator_yolo.inspection.records import Box, Result, corners_of
from insulator_yolo.inspection.search.frame import Frame
from insulator_yolo.inspection.search.geometry import centres, owners, sides
from insulator_yolo.inspection.search.looks import WHOLLY_INSIDE
from insulator_yolo.inspection.video.defect_track import DefectTrack
from insulator_yolo.inspection.video.string_tracks import StringTracks
from insulator_yolo.runtime.overrides import only_warnings

MEMORY_SECONDS = 4  # for which an object that is not seen is still expected
MOTION_SIDE = 320  # pixels, at which the camera's motion is measured

# Distances between a defect and where a track expects it, in sizes of the defect.
MAX_DISTANCE = 0.9
OTHER_CLASS_PENALTY = 0.4
TRUST_BONUS = 1.0  # what a sure box and a well-founded track are forgiven


class _Scene(NamedTuple):
    """The present frame, with its strings as they are tracked."""

    second: float
    frame: Frame
    strings: list[Box]


class Tracker:
    """Takes a video's frames in order, and adds each of their defects to the video's result once."""

    def __init__(self, result: Result, rate: float, trusted_score: float) -> None:
        """Start with no tracks.

        Args:
            result: The video's, with its `content` set. It gets the findings and their pictures.
            rate: How many frames of each second will be seen.
            trusted_score: The lowest score that starts a string's track, or makes a defect's track a finding.
        """
        self._result = result
        self._trusted_score = trusted_score
        self._camera_motion = GMC(downscale=1)
        self._strings = StringTracks(trusted_score, memory_frames=MEMORY_SECONDS * rate)
        self._tracks: list[DefectTrack] = []
        self._track_numbers = count(1)

    def see(self, second: float, frame: Frame, strings: list[Box], defects: list[Box]) -> tuple[list[Box], list[Box]]:
        """Take the next frame.

        Args:
            second: Its time.
            frame: The picture.
            strings: All that the search found in it.
            defects: Likewise.

        Returns:
            The strings that have a track, and all the defects, each with its track's number.
        """
        warp = self._measure_motion(frame)
        strings = self._strings.follow(second, frame, strings, warp)
        for track in self._tracks:
            track.move_with_camera(warp)

        scene = _Scene(second, frame, strings)
        owner_indices = owners(corners_of(defects), corners_of(strings))
        on_strings = [None if i is None else strings[i] for i in owner_indices]
        matches = self._match(scene, defects, on_strings)
        for j, track in enumerate(self._tracks):
            if j not in matches.values() and track.share_in(frame) > WHOLLY_INSIDE:
                track.scores.append(0)

        numbered = []
        for i, (defect, string) in enumerate(zip(defects, on_strings)):
            track = self._tracks[matches[i]] if i in matches else self._start_track(second, defect, string)
            box = defect._replace(track=track.box.track)
            if box.score >= self._trusted_score and box.score > max(track.scores, default=0):
                track.keep_as_best(self._result.finding(second, box), frame)
            track.add_sighting(second, box, string)
            numbered.append(box)
        self._close_tracks(unseen_since=second - MEMORY_SECONDS)
        return strings, numbered

    def finish(self) -> None:
        """Close the tracks that are still open, and put the result's findings in order of time."""
        self._close_tracks(unseen_since=np.inf)
        self._result.findings.sort(key=lambda finding: (finding.second, -finding.box.score))

    def _measure_motion(self, frame: Frame) -> np.ndarray:
        """(2, 3): the affine map from the last frame's pixels to this one's."""
        scale = MOTION_SIDE / frame.size.max()
        small = np.asarray(frame.view(frame.whole, scale))
        with only_warnings():  # it warns of each frame without texture
            warp = self._camera_motion.apply(small)
        return warp / (1, 1, scale)

    def _start_track(self, second: float, defect: Box, string: Box | None) -> DefectTrack:
        box = defect._replace(track=next(self._track_numbers))
        track = DefectTrack(box, second, string, expected=np.array(box.corners))
        self._tracks.append(track)
        return track

    def _match(self, scene: _Scene, defects: list[Box], on_strings: list[Box | None]) -> dict[int, int]:
        """The index of the track that each defect continues, by the defect's index."""
        distances = np.empty((len(defects), len(self._tracks)))
        for i, (defect, string) in enumerate(zip(defects, on_strings)):
            for j, track in enumerate(self._tracks):
                distances[i, j] = self._distance(scene, track, defect, string)
        distances = distances.clip(max=2 * MAX_DISTANCE)
        is_near = distances < MAX_DISTANCE

        # A model often gives one defect a second, weaker box. Its track must not draw the good boxes from the first.
        scores = [defect.score for defect in defects]
        support = np.array([sum(track.scores) for track in self._tracks])
        trust = np.outer(scores, support / support.max(initial=1e-9)) ** 0.5
        costs = distances - TRUST_BONUS * trust * is_near
        pairs = zip(*linear_sum_assignment(costs))
        return {i: j for i, j in pairs if is_near[i, j]}

    def _distance(self, scene: _Scene, track: DefectTrack, defect: Box, string: Box | None) -> float:
        """How far a defect is from the nearest place where a track may be."""
        guesses = [centres(track.expected)]
        if track.is_hidden(scene.frame):
            guesses.append(track.coasted_to(scene.second))
        if string and self._may_be_its_string(scene, track, string):
            guesses.append(track.carried_by(string, scene.frame))

        corners = np.array(defect.corners)
        size = np.maximum(sides(corners), sides(track.expected))
        offsets = (centres(corners) - np.array(guesses)) / size  # (guesses, 2)
        distance = np.hypot(*offsets.T).min()
        if defect.name != track.box.name:
            distance += OTHER_CLASS_PENALTY
        return distance

    def _may_be_its_string(self, scene: _Scene, track: DefectTrack, string: Box) -> bool:
        """Whether this is the track's string, or one that has turned up since both were hidden."""
        if track.string is None:
            return False
        own_number = track.string.track
        if any(other.track == own_number for other in scene.strings):
            return string.track == own_number
        is_newer = self._strings.first_seen[string.track] > track.second
        return is_newer and track.is_hidden(scene.frame)

    def _close_tracks(self, unseen_since: float) -> None:
        still_open = []
        for track in self._tracks:
            if track.second >= unseen_since:
                still_open.append(track)
            elif finding := track.final_finding(self._trusted_score):
                self._result.findings.append(finding)
                self._result.pictures |= track.pictures
        self._tracks = still_open
