"""One defect, as it is followed through a video: where it should be next, and what its frames come to."""

from dataclasses import dataclass, field
from math import ceil

import numpy as np

from insulator_yolo.inspection.records import Box, Finding, corners_of
from insulator_yolo.inspection.search.frame import Frame
from insulator_yolo.inspection.search.geometry import centres, inside, sides, touching

MAX_SCORING_FRAMES = 5
CUT_REACH = 0.01  # of a frame's long side. A box this near to its edge is taken to be cut by it.


@dataclass
class DefectTrack:
    """A defect's history.

    Attributes:
        box: As it was last seen. Its `track` is this track's number.
        second: When it was last seen.
        string: The one that it was on then.
        expected: (4,): its corners in the present frame, going by the camera's motion.
        speed: (2,): in pixels a second, when it was last seen.
        scores: One for each frame that showed it, and a 0 for each that should have.
        best: The finding in the frame that shows it best.
        best_is_cut: Whether that frame's edge cuts it.
        pictures: The report's JPEGs of that finding.
    """

    box: Box
    second: float
    string: Box | None
    expected: np.ndarray
    speed: np.ndarray = field(default_factory=lambda: np.zeros(2))
    scores: list[float] = field(default_factory=list)
    best: Finding | None = None
    best_is_cut: bool = False
    pictures: dict[str, bytes] = field(default_factory=dict)

    @property
    def centre(self) -> np.ndarray:
        """(2,): where it was last seen."""
        return centres(np.array(self.box.corners))

    def move_with_camera(self, warp: np.ndarray) -> None:
        """Carry the expected box into the next frame.

        Args:
            warp: (2, 3): how the camera's motion has moved the picture.
        """
        x, y = centres(self.expected)
        centre = warp @ (x, y, 1)
        zoom = np.hypot(*warp[0, :2])
        half_size = sides(self.expected) * zoom / 2
        self.expected = np.concatenate([centre - half_size, centre + half_size])

    def add_sighting(self, second: float, box: Box, string: Box | None) -> None:
        """Continue the track.

        Args:
            second: The present frame's time.
            box: The defect in that frame, with this track's number.
            string: The one that it is on.
        """
        corners = np.array(box.corners)
        if second > self.second:
            self.speed = (centres(corners) - self.centre) / (second - self.second)
        self.box = box
        self.second = second
        self.string = string
        self.expected = corners
        self.scores.append(box.score)

    def keep_as_best(self, finding: Finding, frame: Frame) -> None:
        """Make a frame the one that the report shows.

        Args:
            finding: The defect in that frame.
            frame: The picture.
        """
        self.best = finding
        self.best_is_cut = bool(_cut_sides([finding.box], frame).any())
        self.pictures = frame.pictures([finding])

    def share_in(self, frame: Frame) -> float:
        """Return the share of the expected box that lies within this frame."""
        return inside(self.expected[None], frame.whole[None]).item()

    def is_hidden(self, frame: Frame) -> bool:
        """Return whether the last frame failed to show it, though it is still expected within this frame."""
        return self.scores[-1] == 0 and self.share_in(frame) > 0

    def coasted_to(self, second: float) -> np.ndarray:
        """Return its centre (2,) at this second, if it has kept its speed."""
        return self.centre + self.speed * (second - self.second)

    def carried_by(self, string: Box, frame: Frame) -> np.ndarray:
        """Work out where it is if it has moved with its string.

        Args:
            string: Its string in the present frame.
            frame: The picture. A side of the string's box that is at its edge tells nothing.

        Returns:
            (2,): its centre.
        """
        string_then_and_now = [self.string or string, string]
        old, new = corners_of(string_then_and_now)
        is_free = ~_cut_sides(string_then_and_now, frame)
        old_centre = self.centre
        centre = centres(self.expected)
        for axis in (0, 1):
            low, high = axis, axis + 2  # the two sides across this axis
            if is_free[low] and is_free[high]:
                share_along = (old_centre[axis] - old[low]) / (old[high] - old[low])
                centre[axis] = new[low] + share_along * (new[high] - new[low])
            elif is_free[low] or is_free[high]:
                side = low if is_free[low] else high
                centre[axis] = old_centre[axis] + (new[side] - old[side])
        return centre

    def final_finding(self, trusted_score: float) -> Finding | None:
        """Sum the track up. Its score is the mean over the better half of its frames, five at most.

        Args:
            trusted_score: The lowest score at which a frame counts as showing it.

        Returns:
            Its best finding with that score, or None if no frame showed it well.
        """
        if self.best is None:
            return None
        # The stump of anything can look like a defect as it enters or leaves the picture.
        trusted_frames = sum(score >= trusted_score for score in self.scores)
        if self.best_is_cut and trusted_frames < 2:
            return None
        count = min(ceil(len(self.scores) / 2), MAX_SCORING_FRAMES)
        best_scores = sorted(self.scores, reverse=True)[:count]
        box = self.best.box._replace(score=round(sum(best_scores) / count, 4))
        frames_seen = len(self.scores) - self.scores.count(0)
        return self.best._replace(box=box, seen=frames_seen)


def _cut_sides(boxes: list[Box], frame: Frame) -> np.ndarray:
    """(4,): the sides on which the frame's edge cuts any of the boxes."""
    reach = CUT_REACH * frame.size.max()
    return touching(corners_of(boxes), frame.whole, reach).any(axis=0)
