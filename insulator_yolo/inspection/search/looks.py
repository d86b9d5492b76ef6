"""What one view of a frame shows, and what several views come to together. It needs neither picture nor model."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from insulator_yolo.inspection.search.geometry import SAME_STRING_IOU, best_of_each, centres, iou, same_defect, sides
from insulator_yolo.runtime.boxes import Boxes
from insulator_yolo.runtime.turned import TurnedBox

MATCHING_STRING_IOU = 0.2  # below this, a box in a close look is of another string
WHOLLY_INSIDE = 0.99  # of a box's reach from its centre

# Every confident string gets a close look, and so do the best few of the other candidates.
CONFIDENT_SCORE = 0.25
CANDIDATE_SCORE = 0.05
MAX_DOUBTFUL_STRINGS = 4


class String(NamedTuple):
    """A string that a search found.

    Attributes:
        corners: Its upright box.
        score: From 0 to 1.
        class_id: Among the detector's classes.
        turned: Its box along its axis, if that is known.
    """

    corners: np.ndarray
    score: float
    class_id: int
    turned: TurnedBox | None = None


class Look(NamedTuple):
    """What one view shows.

    Attributes:
        region: The part of the frame that the view covers.
        scale: The view's pixels for each of the frame's.
        strings: Those that the view's edges do not cut.
        defects: Likewise.
        cut_strings: Those that go on beyond the view.
    """

    region: TurnedBox
    scale: float
    strings: Boxes
    defects: Boxes
    cut_strings: Boxes

    def shows(self, corners: np.ndarray) -> np.ndarray:
        """Tell which of the frame's (N, 4) boxes lie wholly in the view."""
        middles = self.region.from_picture(centres(corners))
        reach = WHOLLY_INSIDE * (sides(corners) / 2) @ np.abs(self.region.directions).T
        far_corner = (self.region.length, self.region.thickness)
        return ((middles >= reach) & (middles + reach <= far_corner)).all(axis=1)


class RefinedString(NamedTuple):
    """A string after a close look.

    Attributes:
        box: Its one box.
        goes_on: Whether it has turned out longer than was thought, and than the view.
    """

    box: Boxes
    goes_on: bool = False


def worth_a_look(scores: np.ndarray) -> int:
    """Return how many of the best candidates for strings get a close look."""
    confident_count = np.count_nonzero(scores >= CONFIDENT_SCORE)
    candidate_count = np.count_nonzero(scores >= CANDIDATE_SCORE)
    return int(min(confident_count + MAX_DOUBTFUL_STRINGS, candidate_count))


def is_close_up(size: np.ndarray, lengths: np.ndarray, scores: np.ndarray) -> bool:
    """Tell whether one of a frame's confident strings is longer than half of its short side."""
    return bool((lengths[scores >= CONFIDENT_SCORE] > size.min() / 2).any())


def refine_string(far: Boxes, look: Look) -> RefinedString:
    """Combine a string's box in the overview with its box in a close look.

    Args:
        far: The string's one box in the overview.
        look: The close look at it.

    Returns:
        Its better box, with the mean of its two scores. A close look that misses it counts as 0.
    """
    seen = Boxes.joined([look.strings, look.cut_strings])
    overlaps = iou(far.corners, seen.corners)[0]
    may_match = (overlaps > MATCHING_STRING_IOU) & (seen.scores >= CANDIDATE_SCORE)
    if not may_match.any():
        return RefinedString(replace(far, scores=far.scores / 2))

    best = int((may_match * seen.scores * overlaps).argmax())
    near = seen[best]
    is_longer = sides(near.corners).max() > sides(far.corners).max()
    goes_on = bool(is_longer) and best >= len(look.strings)
    if overlaps[best] > SAME_STRING_IOU and not goes_on:
        corners = (near.corners + far.corners) / 2
    elif is_longer:  # the overview saw only a piece
        corners = near.corners
    else:  # the close look saw only a piece
        corners = far.corners
    box = replace(far, corners=corners, scores=(far.scores + near.scores) / 2)
    return RefinedString(box, goes_on)


def agreed_defects(looks: list[Look]) -> Boxes:
    """Let the views of a frame vote on its defects.

    A view's weight is its scale, so a sharp view outvotes a blurred one, but none has a veto: a model also misses
    defects that are magnified beyond what it was trained on.

    Args:
        looks: All the views of one frame.

    Returns:
        Each defect once, best first, with its mean box and its mean score in the views of its place. A miss is a 0.
    """
    scales = np.array([look.scale for look in looks])
    seen = Boxes.joined(look.defects for look in looks)
    look_of_box = np.repeat(np.arange(len(looks)), [len(look.defects) for look in looks])

    distinct = best_of_each(seen, same_defect)
    is_shown = np.array([look.shows(distinct.corners) for look in looks])  # (looks, defects)
    corners = np.empty_like(distinct.corners)
    scores = np.empty_like(distinct.scores)
    for i in range(len(distinct)):
        defect = distinct[i]
        twins = _twins_best_first(defect, seen)
        looks_that_saw, best_twins = np.unique(look_of_box[twins], return_index=True)
        votes = seen[twins[best_twins]]  # one from each of those looks

        has_vote = is_shown[:, i]
        has_vote[looks_that_saw] = True
        corners[i] = np.average(votes.corners, axis=0, weights=votes.scores)
        scores[i] = votes.scores @ scales[looks_that_saw] / scales[has_vote].sum()
    return best_of_each(Boxes(corners, scores, distinct.classes), same_defect)


def _twins_best_first(defect: Boxes, seen: Boxes) -> np.ndarray:
    """The indices of the boxes that show this one defect, and give it the same class."""
    is_twin = same_defect(defect, seen)[0] & (seen.classes == defect.classes)
    twins = np.flatnonzero(is_twin)
    return twins[np.argsort(-seen.scores[twins], kind="stable")]
