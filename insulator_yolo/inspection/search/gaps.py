"""Look again at each missing disc. A string's box says little of its discs' size, but a gap's box does."""

import math
from dataclasses import replace

import numpy as np

from insulator_yolo.inspection.search.frame import Frame
from insulator_yolo.inspection.search.geometry import centres, same_defect, sides
from insulator_yolo.inspection.search.looks import CANDIDATE_SCORE
from insulator_yolo.inspection.search.viewer import Viewer
from insulator_yolo.runtime.boxes import Boxes
from insulator_yolo.runtime.turned import TurnedBox

GAP_CLASS = "missing-disc"
GAP_SIDE, VIEW_SIDE = 32, 192  # in the pixels of a view
MAX_SCALE = 2.5
ANGLES = (0.5 * math.pi, 1.2 * math.pi)
MAX_GAPS = 12  # in one frame


def gap_scale(corners: np.ndarray) -> float:
    """Return the scale at which a gap with this box is looked at again."""
    return min(GAP_SIDE / sides(corners).max(), MAX_SCALE)


def with_gaps_rechecked(viewer: Viewer, frame: Frame, defects: Boxes) -> Boxes:
    """Let two small, turned views of each gap vote on it.

    Args:
        viewer: A detector that was trained on such views.
        frame: The picture.
        defects: What its search found, best first.

    Returns:
        The same boxes, best first. A gap's score is the mean of its first score and the lower of the two new ones.
    """
    is_gap = np.array([viewer.network.names[class_id] == GAP_CLASS for class_id in defects.classes], bool)
    scores = defects.scores.copy()
    for i in np.flatnonzero(is_gap & (scores >= CANDIDATE_SCORE))[:MAX_GAPS]:
        votes = [_score_when_turned(viewer, frame, defects[i], angle) for angle in ANGLES]
        scores[i] = (scores[i] + min(votes)) / 2
    return replace(defects, scores=scores).best_first()


def _score_when_turned(viewer: Viewer, frame: Frame, gap: Boxes, angle: float) -> float:
    (corners,) = gap.corners
    scale = gap_scale(corners)
    x, y = centres(corners)
    region = TurnedBox(x, y, VIEW_SIDE / scale, VIEW_SIDE / scale, angle)
    seen = viewer.look_along(frame, region, scale).defects
    return seen.scores[same_defect(gap, seen)[0]].max(initial=0)
