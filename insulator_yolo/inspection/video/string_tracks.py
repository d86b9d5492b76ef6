"""Following strings through a video, with Ultralytics' BoT-SORT."""

from types import SimpleNamespace

import numpy as np
from ultralytics.engine.results import Boxes as UltralyticsBoxes
from ultralytics.trackers import BOTSORT

from insulator_yolo.inspection.records import Box, corners_of
from insulator_yolo.inspection.search.frame import Frame
from insulator_yolo.inspection.search.geometry import sides
from insulator_yolo.runtime.boxes import Boxes

PADDING = 0.15  # of its length, added around a string for the tracker, so that a thin one still overlaps itself


class StringTracks:
    """Gives each string of a video one number.

    Attributes:
        first_seen: The second at which each track began, by its number.
    """

    def __init__(self, trusted_score: float, memory_frames: float) -> None:
        """Start with no tracks.

        Args:
            trusted_score: The lowest score that starts a track.
            memory_frames: For how many frames a string that is not seen is still expected.
        """
        options = SimpleNamespace(
            track_high_thresh=trusted_score,
            new_track_thresh=trusted_score,
            track_low_thresh=0.05,
            match_thresh=0.8,
            track_buffer=memory_frames,
            fuse_score=False,
            gmc_method=None,
            with_reid=False,
            proximity_thresh=0.5,
            appearance_thresh=0.8,
        )
        self._tracker = BOTSORT(options)
        self.first_seen: dict[int, float] = {}

    def follow(self, second: float, frame: Frame, strings: list[Box], warp: np.ndarray) -> list[Box]:
        """Take the next frame's strings.

        Args:
            second: The frame's time.
            frame: The picture.
            strings: All that the search found in it.
            warp: (2, 3): how the camera's motion has moved the picture since the last frame.

        Returns:
            Those that start or continue a track, with its number.
        """
        corners = corners_of(strings)
        lengths = sides(corners).max(axis=1, keepdims=True)
        padded = Boxes(
            corners=corners + PADDING * lengths * (-1, -1, 1, 1),
            scores=np.array([string.score for string in strings]),
            classes=np.zeros(len(strings), int),
        )
        width, height = frame.size
        tracker = self._tracker
        tracker.gmc = SimpleNamespace(method="measured", apply=lambda *_: warp)  # so that it is not measured twice
        tracker.update(UltralyticsBoxes(padded.to_rows(), (height, width)), warp)

        # Its own output leaves out a track's first frame.
        numbers = {}
        for track in tracker.tracked_stracks:
            if track.frame_id == tracker.frame_id:
                numbers[int(track.idx)] = track.track_id
                self.first_seen.setdefault(track.track_id, second)
        return [strings[i]._replace(track=numbers[i]) for i in sorted(numbers)]
