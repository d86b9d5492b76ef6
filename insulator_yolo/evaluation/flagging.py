"""What an inspector asks: which photos get flagged, and at what threshold enough of the defective ones do."""

import math

import numpy as np

from insulator_yolo.evaluation.bootstrap import Estimate, Resamples


def defective_pictures(truth: list[np.ndarray], defects: list[int]) -> np.ndarray:
    return np.array([np.isin(rows[:, 4], defects).any() for rows in truth])


def threshold_for(scores: np.ndarray, recall: float) -> float | None:
    """The highest threshold that at least this share of `scores` reach, or None if that takes a score of 0."""
    needed = math.ceil(recall * len(scores) - 1e-9)
    return float(np.sort(scores)[-needed]) or None if needed else None


def flagging(
    truth: list[np.ndarray],
    detections: list[np.ndarray],
    defects: list[int],
    resamples: Resamples,
    conf: float,
    recall: float,
) -> dict:
    """A picture is flagged if it has a defect box of any class, anywhere, that reaches the threshold."""
    defective = defective_pictures(truth, defects)
    best = np.array([rows[np.isin(rows[:, 5], defects), 4].max(initial=0) for rows in detections])

    def rates(threshold: float) -> dict:
        flagged = (best >= threshold) & (best > 0)
        caught = Estimate.of(resamples.share(flagged, defective))
        false = Estimate.of(100 * resamples.share(flagged, ~defective))
        return caught.as_json("defective_flagged") | false.as_json("false_alarms_per_100_healthy")

    threshold = threshold_for(best[defective], recall)
    wanted = {"recall": recall, "threshold": threshold} | (rates(threshold) if threshold else {})
    return {"defective": int(defective.sum()), "healthy": int((~defective).sum()), **rates(conf), "wanted": wanted}
