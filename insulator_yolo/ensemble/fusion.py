"""Weighted boxes fusion and the anomaly boost (AE-YOLO, section IV-E), as pure functions.

Corners are fractions of the picture's width and height.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch

from insulator_yolo.runtime.boxes import Boxes

IOU = 0.5
BOOST_PER_ANOMALY = 0.15
MAX_BOOST = 0.25
NEGLIGIBLE = 1e-6  # as a side or a score


class _Voter(NamedTuple):
    boxes: Boxes
    weight: float


def boost(anomaly: float) -> float:
    """Compute equation 10.

    Args:
        anomaly: A picture's anomaly score.

    Returns:
        The factor on its detections' scores, from 1 to 1.25.
    """
    return 1 + min(MAX_BOOST, BOOST_PER_ANOMALY * anomaly)


def mirror(boxes: Boxes) -> Boxes:
    """Flip detections from left to right.

    Args:
        boxes: Detections in a picture.

    Returns:
        The same, as they lie in the mirrored picture.
    """
    left, top, right, bottom = boxes.corners.T
    corners = np.column_stack([1 - right, top, 1 - left, bottom])
    return replace(boxes, corners=corners)


def fuse(passes: Sequence[Boxes], weights: Sequence[float], factor: float = 1.0) -> Boxes:
    """Make one list of detections from several passes over a picture.

    A fused score is the weighted mean of the passes' scores for that object, and a pass that missed it counts as 0.
    Plain WBF divides by the number of boxes, so weak duplicates dilute a strong box and strong ones push it past 1.
    Here each pass first loses its own duplicates, and the divisor is always the total weight.

    Args:
        passes: The detections of each pass.
        weights: The weight of each pass. One of 0 is left out.
        factor: What every score is multiplied by beforehand.

    Returns:
        The fused detections in fp32, best first.
    """
    from ensemble_boxes import weighted_boxes_fusion  # it loads numba, which opening a checkpoint should not

    voters = []
    for boxes, weight in zip(passes, weights, strict=True):
        if weight > 0:
            voters.append(_Voter(_boosted(_distinct(boxes), factor), weight))
    if not any(len(voter.boxes) for voter in voters):
        return Boxes.from_rows(np.zeros((0, 6), np.float32))
    voters.sort(key=_canonical_order)
    heaviest = voters[-1].weight

    corners, scores, classes = weighted_boxes_fusion(
        [voter.boxes.corners.tolist() for voter in voters],
        [voter.boxes.scores.tolist() for voter in voters],
        [voter.boxes.classes.tolist() for voter in voters],
        weights=[voter.weight / heaviest for voter in voters],
        iou_thr=IOU,
        allows_overflow=True,
    )
    return Boxes(
        corners=corners.clip(0, 1).astype(np.float32),
        scores=scores.clip(0, 1).astype(np.float32),
        classes=classes.astype(int),
    )


def among_voters(fused: Boxes, shares: np.ndarray) -> Boxes:
    """Make each fused score a mean over only the passes that have its class.

    Args:
        fused: What `fuse` gave.
        shares: For each class, those passes' share of the total weight.

    Returns:
        The detections with their new scores, best first.
    """
    scores = np.minimum(fused.scores / shares[fused.classes], 1)
    rescored = replace(fused, scores=scores.astype(fused.scores.dtype))
    return rescored.best_first()


def _canonical_order(voter: _Voter) -> tuple[float, bytes]:
    """WBF breaks ties by order, so the passes get one that does not depend on how they were given."""
    return voter.weight, voter.boxes.to_rows().tobytes()


def _distinct(boxes: Boxes) -> Boxes:
    """A pass's boxes inside the picture, without those that a better one of their class overlaps."""
    from torchvision.ops import nms

    corners = boxes.corners.astype(float).clip(0, 1)
    inside = Boxes(corners, boxes.scores.astype(float), boxes.classes)
    top_left, bottom_right = np.hsplit(corners, 2)
    has_area = (bottom_right - top_left > NEGLIGIBLE).all(1)
    inside = inside[has_area & (inside.scores > NEGLIGIBLE)]

    apart_by_class = inside.corners + 2 * inside.classes[:, None]  # so that boxes of two classes never overlap
    kept = nms(torch.from_numpy(apart_by_class), torch.from_numpy(inside.scores), IOU)
    return inside[kept.numpy()]


def _boosted(boxes: Boxes, factor: float) -> Boxes:
    return replace(boxes, scores=np.minimum(boxes.scores * factor, 1))
