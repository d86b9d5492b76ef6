"""The upright box around each shape that a labelling tool can draw. Angles are degrees, clockwise on the screen."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

from insulator_yolo.datasets.records import Corners

type Point = tuple[float, float]

EMPTY = "empty"
OUT_OF_RANGE = "out of range"
MIN_SIDE = 1e-5  # as a fraction of the picture
OVERHANG = 0.01  # how far past the picture's edge a sound box may reach


def enclosing(points: Iterable[Sequence[Any]]) -> Corners:
    """Put a box around points.

    Args:
        points: Pairs of x and y, as numbers or as text.

    Returns:
        The smallest box that holds them all.

    Raises:
        ValueError: If there are none, or one is not a pair of numbers.
    """
    xs = []
    ys = []
    for x, y in points:
        xs.append(float(x))
        ys.append(float(y))
    if math.isnan(sum(xs + ys)):
        raise ValueError("a point is not a number")
    return Corners(min(xs), min(ys), max(xs), max(ys))


def enclosing_pixels(points: Iterable[Sequence[Any]]) -> Corners:
    """Put a box around whole pixels, for tools whose corners are the first and last pixels inside.

    Args:
        points: Each pixel's column and row.

    Returns:
        A box that reaches the far side of the last pixels.
    """
    left, top, right, bottom = enclosing(points)
    return Corners(left, top, right + 1, bottom + 1)


def pairs(values: Sequence[Any]) -> list[tuple[Any, Any]]:
    """Read a flat list as points.

    Args:
        values: x, y, x, y and so on.

    Returns:
        The pairs of x and y.
    """
    xs = values[::2]
    ys = values[1::2]
    return list(zip(xs, ys))


def from_top_left(left: float, top: float, width: float, height: float) -> Corners:
    """Make a box from its first corner and its size, as COCO gives it.

    Args:
        left: The x of its left side.
        top: The y of its top.
        width: Its width.
        height: Its height.

    Returns:
        Its corners.
    """
    return Corners(left, top, left + width, top + height)


def centred(x: float, y: float, width: float, height: float) -> Corners:
    """Make a box from its centre and its size, as YOLO gives it.

    Args:
        x: The x of its centre.
        y: The y of its centre.
        width: Its width.
        height: Its height.

    Returns:
        Its corners.
    """
    return Corners(
        left=x - width / 2,
        top=y - height / 2,
        right=x + width / 2,
        bottom=y + height / 2,
    )


def turned_box(corners: Corners, degrees: float, pivot: Point | None = None) -> Corners:
    """Put a box around a turned rectangle.

    Args:
        corners: The rectangle before the turn.
        degrees: The turn.
        pivot: The point that it turns about, which is by default its centre.

    Returns:
        The box. An empty rectangle stays as it is, so that it is still seen to be empty.
    """
    if not degrees or corners.width <= 0 or corners.height <= 0:
        return corners
    pivot_x, pivot_y = pivot or corners.centre
    cos, sin = _cos_and_sin(degrees)
    points = []
    for x in corners.left, corners.right:
        for y in corners.top, corners.bottom:
            across = x - pivot_x
            down = y - pivot_y
            turned_across = across * cos - down * sin
            turned_down = across * sin + down * cos
            points.append((pivot_x + turned_across, pivot_y + turned_down))
    return enclosing(points)


def ellipse_box(x: float, y: float, radius_x: float, radius_y: float, degrees: float = 0) -> Corners:
    """Put a box around an ellipse.

    Args:
        x: The x of its centre.
        y: The y of its centre.
        radius_x: Half its width before the turn.
        radius_y: Half its height before the turn.
        degrees: The turn about its centre.

    Returns:
        The box that touches it on each side.
    """
    cos, sin = _cos_and_sin(degrees)
    width = 2 * math.hypot(radius_x * cos, radius_y * sin)
    height = 2 * math.hypot(radius_x * sin, radius_y * cos)
    return centred(x, y, width, height)


def _cos_and_sin(degrees: float) -> tuple[float, float]:
    radians = math.radians(degrees)
    return math.cos(radians), math.sin(radians)


def as_fractions(corners: Corners, width: float, height: float) -> Corners:
    """Turn a box in pixels into fractions of its picture.

    Args:
        corners: The box in pixels.
        width: The picture's width.
        height: The picture's height.

    Returns:
        The box, where the picture reaches from 0 to 1.
    """
    left, top, right, bottom = corners
    return Corners(left / width, top / height, right / width, bottom / height)


def rounded(corners: Corners, decimals: int) -> Corners:
    """Round a box, so that two which differ only by arithmetic are equal.

    Args:
        corners: The box.
        decimals: How many to keep.

    Returns:
        The rounded box.
    """
    return Corners._make(round(value, decimals) for value in corners)


def box_fault(corners: Corners) -> str | None:
    """Check a box.

    Args:
        corners: The box, in fractions of the picture.

    Returns:
        `EMPTY` or `OUT_OF_RANGE`, or None for a sound box.
    """
    if not all(map(math.isfinite, corners)):
        return OUT_OF_RANGE
    if corners.width < MIN_SIDE or corners.height < MIN_SIDE:
        return EMPTY
    if min(corners) < -OVERHANG or max(corners) > 1 + OVERHANG:
        return OUT_OF_RANGE
    return None
