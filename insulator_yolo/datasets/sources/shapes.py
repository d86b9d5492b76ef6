"""The upright box around each shape that a labelling tool can draw. Angles are degrees, clockwise on the screen."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

from insulator_yolo.files.contact_sheets import Corners


def enclosing(points: Iterable[Sequence[Any]]) -> Corners:
    """The box around (x, y) pairs."""
    xs, ys = [], []
    for x, y in points:
        xs.append(float(x))
        ys.append(float(y))
    if math.isnan(sum(xs + ys)):
        raise ValueError("a point is not a number")
    return min(xs), min(ys), max(xs), max(ys)


def pairs(values: Sequence[Any]) -> list[tuple[Any, Any]]:
    """The points of a flat list x, y, x, y, ..."""
    return list(zip(values[::2], values[1::2]))


def centred(x: float, y: float, width: float, height: float) -> Corners:
    """The box with this centre and size."""
    return x - width / 2, y - height / 2, x + width / 2, y + height / 2


def turned_box(corners: Corners, degrees: float, pivot: tuple[float, float] | None = None) -> Corners:
    """The box around a rectangle that is turned about `pivot`, which is by default its centre."""
    left, top, right, bottom = corners
    if not degrees or right <= left or bottom <= top:
        return corners
    centre = complex(*pivot) if pivot else complex(left + right, top + bottom) / 2
    turn = complex(math.cos(math.radians(degrees)), math.sin(math.radians(degrees)))
    points = []
    for x, y in (left, top), (right, top), (right, bottom), (left, bottom):
        point = centre + (complex(x, y) - centre) * turn
        points.append((point.real, point.imag))
    return enclosing(points)


def ellipse_box(x: float, y: float, radius_x: float, radius_y: float, degrees: float = 0) -> Corners:
    """The box around an ellipse that is turned about its centre."""
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    width = 2 * math.hypot(radius_x * cos, radius_y * sin)
    height = 2 * math.hypot(radius_x * sin, radius_y * cos)
    return centred(x, y, width, height)


def box_fault(corners: Corners, tolerance: float = 0.01) -> str | None:
    """`empty` or `out of range`, or None for a sound box. The corners are fractions of the picture."""
    left, top, right, bottom = corners
    if not all(map(math.isfinite, corners)):
        return "out of range"
    if right - left < 1e-5 or bottom - top < 1e-5:
        return "empty"
    if min(corners) < -tolerance or max(corners) > 1 + tolerance:
        return "out of range"
    return None
