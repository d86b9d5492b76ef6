"""What an inspector asks: which photos get flagged, and at what threshold enough of the defective ones do."""

import math

import numpy as np

from insulator_yolo.evaluation.bootstrap import Estimate, Resamples
from insulator_yolo.runtime.boxes import Boxes


def flagging(
    truth: list[np.ndarray],
    detections: list[np.ndarray],
    defects: list[int],
    resamples: Resamples,
    conf: float,
    recall: float,
) -> dict:
    """Score a model by whole pictures. One is flagged if any defect box, anywhere in it, reaches the threshold.

    Args:
        truth: Each picture's true boxes, as in `Split.truth`.
        detections: Each picture's detections, as `Split.detect` gives them.
        defects: The classes that are defects.
        resamples: For the intervals.
        conf: The threshold.
        recall: The share of the defective pictures for which a threshold is wanted.

    Returns:
        The counts of pictures and the rates at `conf`, with that other threshold and its rates under `wanted`.
    """
    defective = defective_pictures(truth, defects)
    healthy = ~defective
    best_scores = np.array([_best_defect_score(rows, defects) for rows in detections])

    def rates(threshold: float) -> dict:
        flagged = (best_scores >= threshold) & (best_scores > 0)
        caught = Estimate.of(resamples.share(flagged, defective))
        false_alarms = Estimate.of(100 * resamples.share(flagged, healthy))
        return caught.as_json("defective_flagged") | false_alarms.as_json("false_alarms_per_100_healthy")

    threshold = threshold_for(best_scores[defective], recall)
    wanted = {"recall": recall, "threshold": threshold}
    if threshold:
        wanted |= rates(threshold)
    return {
        "defective": int(defective.sum()),
        "healthy": int(healthy.sum()),
        **rates(conf),
        "wanted": wanted,
    }


def defective_pictures(truth: list[np.ndarray], defects: list[int]) -> np.ndarray:
    """Tell which pictures show a defect.

    Args:
        truth: Each picture's true boxes, as in `Split.truth`.
        defects: The classes that are defects.

    Returns:
        A mask of the pictures.
    """
    defective = []
    for rows in truth:
        *_corners, classes = rows.T
        defective.append(np.isin(classes, defects).any())
    return np.array(defective)


def threshold_for(scores: np.ndarray, recall: float) -> float | None:
    """Find the highest threshold that gives a recall.

    Args:
        scores: The score with which each thing was found, or 0 if it was missed.
        recall: The share of them that must reach the threshold.

    Returns:
        The threshold, or None if there is nothing to find or too much was missed.
    """
    needed = math.ceil(recall * len(scores) - 1e-9)  # rounding must not ask for one more
    if not needed:
        return None
    lowest_needed = float(np.sort(scores)[-needed])
    return lowest_needed or None


def _best_defect_score(rows: np.ndarray, defects: list[int]) -> float:
    found = Boxes.from_rows(rows)
    is_defect = np.isin(found.classes, defects)
    return found.scores[is_defect].max(initial=0)
