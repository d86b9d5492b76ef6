"""Where to look in a frame, and which boxes are one object. Rows start with left, top, right and bottom."""

from collections.abc import Callable, Iterator
from itertools import product

import numpy as np

TILE_OVERLAP = 0.25
STEP = 64  # views are multiples of this, since a runtime prepares anew for each size


def sides(boxes: np.ndarray) -> np.ndarray:
    return boxes[..., 2:4] - boxes[..., :2]


def centres(boxes: np.ndarray) -> np.ndarray:
    return (boxes[..., 2:4] + boxes[..., :2]) / 2


def _shared_area(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return (np.minimum(a[:, None, 2:4], b[:, 2:4]) - np.maximum(a[:, None, :2], b[:, :2])).clip(0).prod(2)


def iou(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """(A, B)."""
    shared = _shared_area(a, b)
    return shared / (sides(a).prod(1)[:, None] + sides(b).prod(1) - shared).clip(1e-9)


def inside(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """(A, B): the share of each of `a` that lies in each of `b`."""
    return _shared_area(a, b) / sides(a).prod(1)[:, None].clip(1e-9)


def same_string(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """(A, B). A piece of a string fills its box's width. A distant string inside a diagonal one's box does not."""
    thickness = sides(a).min(1)[:, None] / sides(b).min(1).clip(1e-9)
    nested = np.maximum(inside(a, b), inside(b, a).T) > 0.8
    return (iou(a, b) > 0.6) | (nested & (thickness > 0.6) & (thickness < 1 / 0.6))


def same_defect(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """(A, B), for rows whose last column is the class. One mark is one defect, even if its class is in doubt."""
    nested = np.maximum(inside(a, b), inside(b, a).T) > 0.7
    overlap = iou(a, b)
    return (overlap > 0.7) | ((nested | (overlap > 0.4)) & (a[:, None, -1] == b[:, -1]))


def best_of_each(rows: np.ndarray, same: Callable[[np.ndarray, np.ndarray], np.ndarray]) -> np.ndarray:
    """One row for each object, best first. Scores are in column 4."""
    rows, kept = rows[np.argsort(-rows[:, 4], kind="stable")], []
    while len(rows):
        kept.append(rows[0])
        rows = rows[1:][~same(rows[:1], rows[1:])[0]]
    return np.array(kept).reshape(-1, rows.shape[1])


def owners(defects: np.ndarray, strings: np.ndarray) -> list[int | None]:
    """For each defect, the smallest string whose box holds most of it."""
    holds, areas = inside(defects, strings) > 0.5, sides(strings).prod(1)
    return [int(np.where(row, areas, np.inf).argmin()) if row.any() else None for row in holds]


def touching(boxes: np.ndarray, region: np.ndarray, reach: float) -> np.ndarray:
    """(N, 4): which sides of the boxes come within `reach` of the region's."""
    return (boxes[:, :4] - region) * (1, 1, -1, -1) < reach


def tiles(size: np.ndarray, side: float) -> Iterator[np.ndarray]:
    """Overlapping regions, no larger than `side`, that cover a frame."""
    counts = np.ceil((size - side).clip(0) / (side * (1 - TILE_OVERLAP)) - 1e-6).astype(int) + 1
    extent = np.minimum(size, side)
    for corner in product(*(np.linspace(0, spare, count) for spare, count in zip(size - extent, counts))):
        yield np.array([*corner, *(corner + extent)])


def region_around(box: np.ndarray, size: np.ndarray, scale: float, margin: float) -> np.ndarray:
    """The part of a frame that shows a box at `scale`, with `margin` pixels of the view to each side."""
    extent = np.minimum(np.ceil((sides(box) * scale + 2 * margin) / STEP) * STEP / scale, size)
    corner = (centres(box) - extent / 2).clip(0, size - extent)
    return np.concatenate([corner, corner + extent])
