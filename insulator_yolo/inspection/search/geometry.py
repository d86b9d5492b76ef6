"""Where to look in a frame, and which boxes are one object.

Corners are left, top, right and bottom. A region is the corners of a part of a frame. A size is width and height.
"""

from collections.abc import Callable, Iterator
from itertools import product

import numpy as np

from insulator_yolo.runtime.boxes import Boxes
from insulator_yolo.runtime.turned import SIMILAR_THICKNESS

TILE_OVERLAP = 0.25
VIEW_STEP = 64  # views are multiples of this many pixels, since a runtime prepares anew for each size
EPSILON = 1e-9

SAME_STRING_IOU = 0.6
NESTED_STRING_SHARE = 0.8  # of one box that lies in the other
SAME_MARK_IOU = 0.7  # whatever the two classes
SAME_DEFECT_IOU = 0.4  # within one class
NESTED_DEFECT_SHARE = 0.7
ON_STRING_SHARE = 0.5  # of a defect's box that lies in its string's


def sides(corners: np.ndarray) -> np.ndarray:
    """Return the widths and heights (..., 2) of corners (..., 4)."""
    return corners[..., 2:4] - corners[..., :2]


def centres(corners: np.ndarray) -> np.ndarray:
    """Return the centres (..., 2) of corners (..., 4)."""
    return (corners[..., 2:4] + corners[..., :2]) / 2


def areas(corners: np.ndarray) -> np.ndarray:
    """Return the areas (...) of corners (..., 4)."""
    return sides(corners).prod(axis=-1)


def iou(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Measure how much boxes overlap.

    Args:
        first: (A, 4) corners.
        second: (B, 4) corners.

    Returns:
        (A, B): each pair's intersection over its union.
    """
    shared = _shared_areas(first, second)
    union = areas(first)[:, None] + areas(second) - shared
    return shared / union.clip(EPSILON)


def inside(inner: np.ndarray, outer: np.ndarray) -> np.ndarray:
    """Measure how much of some boxes lies in others.

    Args:
        inner: (A, 4) corners.
        outer: (B, 4) corners.

    Returns:
        (A, B): the share of each inner box's area that lies in each outer box.
    """
    inner_areas = areas(inner)[:, None]
    return _shared_areas(inner, outer) / inner_areas.clip(EPSILON)


def same_string(first: Boxes, second: Boxes) -> np.ndarray:
    """Tell which boxes show one string.

    A piece of a string fills its box's width. A distant string inside a diagonal one's box does not.

    Args:
        first: A boxes.
        second: B boxes.

    Returns:
        (A, B) booleans.
    """
    first_thickness = sides(first.corners).min(axis=1)
    second_thickness = sides(second.corners).min(axis=1)
    ratio = first_thickness[:, None] / second_thickness.clip(EPSILON)
    equally_thick = (ratio > SIMILAR_THICKNESS) & (ratio < 1 / SIMILAR_THICKNESS)
    nested = _nesting(first.corners, second.corners) > NESTED_STRING_SHARE
    overlapping = iou(first.corners, second.corners) > SAME_STRING_IOU
    return overlapping | (nested & equally_thick)


def same_defect(first: Boxes, second: Boxes) -> np.ndarray:
    """Tell which boxes show one defect. One mark is one defect, even if its class is in doubt.

    Args:
        first: A boxes.
        second: B boxes.

    Returns:
        (A, B) booleans.
    """
    overlap = iou(first.corners, second.corners)
    nested = _nesting(first.corners, second.corners) > NESTED_DEFECT_SHARE
    close = nested | (overlap > SAME_DEFECT_IOU)
    same_class = first.classes[:, None] == second.classes
    return (overlap > SAME_MARK_IOU) | (close & same_class)


def best_of_each(boxes: Boxes, same_object: Callable[[Boxes, Boxes], np.ndarray]) -> Boxes:
    """Keep the best box of each object.

    Args:
        boxes: In any order.
        same_object: `same_string` or `same_defect`.

    Returns:
        One box for each object, best first.
    """
    boxes = boxes.best_first()
    kept = []
    left = np.arange(len(boxes))
    while len(left):
        best, others = left[0], left[1:]
        kept.append(best)
        is_twin = same_object(boxes[best], boxes[others])[0]
        left = others[~is_twin]
    return boxes[kept]


def owners(defects: np.ndarray, strings: np.ndarray) -> list[int | None]:
    """Find the string that each defect is on: the smallest whose box holds most of it.

    Args:
        defects: (D, 4) corners.
        strings: (S, 4) corners.

    Returns:
        For each defect, the index of its string, or None.
    """
    string_areas = areas(strings)
    found: list[int | None] = []
    for holds_it in inside(defects, strings) > ON_STRING_SHARE:
        holders = np.flatnonzero(holds_it).tolist()
        found.append(min(holders, key=lambda i: string_areas[i], default=None))
    return found


def touching(corners: np.ndarray, region: np.ndarray, reach: float) -> np.ndarray:
    """Tell which sides of some boxes are at the edges of a region.

    Args:
        corners: (N, 4).
        region: (4,).
        reach: The distance in pixels below which a side touches an edge.

    Returns:
        (N, 4) booleans, for left, top, right and bottom.
    """
    gaps = (corners - region) * (1, 1, -1, -1)
    return gaps < reach


def tiles(size: np.ndarray, side: float) -> Iterator[np.ndarray]:
    """Cover a frame with overlapping regions.

    Args:
        size: The frame's.
        side: The most that a tile may measure each way.

    Yields:
        Regions of equal size, evenly spaced.
    """
    extent = np.minimum(size, side)
    spare = size - extent
    longest_step = side * (1 - TILE_OVERLAP)
    columns, rows = np.ceil(spare / longest_step - 1e-6).astype(int) + 1
    lefts = np.linspace(0, spare[0], columns)
    tops = np.linspace(0, spare[1], rows)
    for top_left in product(lefts, tops):
        yield np.concatenate([top_left, top_left + extent])


def region_around(corners: np.ndarray, size: np.ndarray, scale: float, margin: float) -> np.ndarray:
    """Choose the part of a frame for a close look at a box.

    Args:
        corners: (4,): the box.
        size: The frame's.
        scale: The view's pixels for each of the frame's.
        margin: The least room to each side of the box, in the view's pixels.

    Returns:
        A region within the frame.
    """
    least_view_size = sides(corners) * scale + 2 * margin
    view_size = np.ceil(least_view_size / VIEW_STEP) * VIEW_STEP
    return centred_region(corners, np.minimum(view_size / scale, size), size)


def centred_region(corners: np.ndarray, extent: np.ndarray | float, size: np.ndarray) -> np.ndarray:
    """Centre a region on a box, as nearly as the frame's edges allow.

    Args:
        corners: (4,): the box.
        extent: The region's size, or its side if it is square.
        size: The frame's.

    Returns:
        A region within the frame.
    """
    top_left = (centres(corners) - extent / 2).clip(0, size - extent)
    return np.concatenate([top_left, top_left + extent])


def _shared_areas(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    top_left = np.maximum(first[:, None, :2], second[:, :2])  # (A, B, 2)
    bottom_right = np.minimum(first[:, None, 2:4], second[:, 2:4])
    return (bottom_right - top_left).clip(0).prod(axis=2)


def _nesting(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """(A, B): the share of the smaller box of each pair that lies in the larger."""
    return np.maximum(inside(first, second), inside(second, first).T)
