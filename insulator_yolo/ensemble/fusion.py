"""Weighted boxes fusion and the anomaly boost (AE-YOLO, section IV-E), as pure functions.

Detections are (N, 6) arrays: left, top, right and bottom as fractions of the picture, then score and class.
"""

from collections.abc import Sequence

import numpy as np
import torch

IOU = 0.5


def boost(anomaly: float) -> float:
    """Equation 10."""
    return 1 + min(0.25, 0.15 * anomaly)


def mirror(detections: np.ndarray) -> np.ndarray:
    """The detections as they lie in the mirrored picture."""
    mirrored = detections.copy()
    mirrored[:, [0, 2]] = 1 - detections[:, [2, 0]]
    return mirrored


def fuse(passes: Sequence[np.ndarray], weights: Sequence[float], factor: float = 1.0) -> np.ndarray:
    """One list from several passes over a picture, best first, with every score multiplied by `factor` beforehand.

    A fused score is the weighted mean of the passes' scores for that object, and a pass that missed it counts as 0.
    Plain WBF divides by the number of boxes, so weak duplicates dilute a strong box and strong ones push it past 1.
    Here each pass first loses its own duplicates, and the divisor is always the total weight.
    """
    from ensemble_boxes import weighted_boxes_fusion  # it loads numba, which opening a checkpoint should not

    voters = [(_distinct(found, factor), weight) for found, weight in zip(passes, weights, strict=True) if weight > 0]
    voters.sort(key=lambda voter: (voter[1], voter[0].tobytes()))  # WBF breaks ties by order
    if not any(len(found) for found, _ in voters):
        return np.zeros((0, 6), np.float32)
    boxes, scores, classes = weighted_boxes_fusion(
        *([found[:, columns].tolist() for found, _ in voters] for columns in (slice(4), 4, 5)),
        weights=[weight / voters[-1][1] for _, weight in voters],
        iou_thr=IOU,
        allows_overflow=True,
    )
    return np.column_stack([boxes, scores, classes]).clip(0, [1, 1, 1, 1, 1, np.inf]).astype(np.float32)


def among_voters(fused: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Fused detections, best first, with each score a mean over only the passes that have its class.

    Args:
        fused: What `fuse` gave.
        shares: For each class, those passes' share of the total weight.
    """
    rescored = fused.copy()
    rescored[:, 4] = np.minimum(fused[:, 4] / shares[fused[:, 5].astype(int)], 1)
    return rescored[np.argsort(-rescored[:, 4], kind="stable")]


def _distinct(detections: np.ndarray, factor: float) -> np.ndarray:
    """A pass's boxes inside the picture, boosted, without those that a better one of their class overlaps."""
    from torchvision.ops import nms

    found = detections.astype(np.float64)
    found[:, :4] = found[:, :4].clip(0, 1)
    found = found[(found[:, 2:4] - found[:, :2] > 1e-6).all(1) & (found[:, 4] > 1e-6)]
    found = found[nms(torch.from_numpy(found[:, :4] + 2 * found[:, 5:]), torch.tensor(found[:, 4]), IOU).numpy()]
    found[:, 4] = np.minimum(found[:, 4] * factor, 1)
    return found
