"""A row of a YOLO label file: a class id, then a box, a box with key points, or a polygon."""

import math
from typing import NamedTuple

from insulator_yolo.datasets.records import Corners
from insulator_yolo.datasets.sources.shapes import Point, box_fault, centred, enclosing, pairs
from insulator_yolo.errors import InputError

BOX_NUMBERS = 4  # x, y, width and height
MIN_ROWS = 5  # fewer polygons may pass for boxes with key points by chance
MARGIN = 0.1  # how far outside its box a key point may lie, as a share of the box
MIN_SHARE_FITTING = 0.8  # of the rows, whose points must lie in their box
VISIBILITY_FLAGS = {0, 1, 2}
SAME_MIDDLE = 0.0025  # as a fraction of the picture


class KeyPointShape(NamedTuple):
    """Ultralytics' `kpt_shape`: how many key points a box has, and whether each is two numbers or three."""

    points: int
    numbers_per_point: int


def parse_row(line: str) -> tuple[int, list[float]]:
    """Read the numbers of a row.

    Args:
        line: The row, with spaces between its numbers.

    Returns:
        The class id, and the numbers after it.

    Raises:
        InputError: If it is not a whole number followed by four or more numbers.
    """
    try:
        class_id, *values = map(float, line.split())
    except ValueError:
        values = []
    if len(values) < BOX_NUMBERS or not class_id.is_integer():
        raise InputError(f"'{line[:60]}' is not a class id followed by x, y, width and height, or by a polygon")
    return int(class_id), values


def without_score(values: list[float]) -> list[float]:
    """Drop the score that Ultralytics writes after a predicted box.

    Args:
        values: A row's numbers after the class id.

    Returns:
        The first four if there is a fifth and last between 0 and 1, and else all of them.
    """
    if len(values) == BOX_NUMBERS + 1:
        *box, score = values
        if 0 <= score <= 1:
            return box
    return values


def row_corners(values: list[float], has_key_points: bool) -> Corners:
    """Get the box that a row gives.

    Args:
        values: The row's numbers after the class id.
        has_key_points: Whether numbers past the first four are key points. Otherwise a long row is a polygon.

    Returns:
        The box, in fractions of the picture.

    Raises:
        InputError: If the numbers are neither a box nor a polygon.
    """
    if has_key_points or len(values) == BOX_NUMBERS:
        return centred(*values[:BOX_NUMBERS])
    if len(values) % 2:
        raise InputError(f"its {len(values)} numbers after the class id are neither a box nor a polygon")
    return enclosing(pairs(values))


def key_point_shape(rows: list[list[float]]) -> KeyPointShape | None:
    """Tell boxes with key points from polygons, by their numbers alone.

    Args:
        rows: The numbers after the class id, for all rows of a folder.

    Returns:
        The shape of the key points if the long rows look like boxes with key points, and else None.
    """
    long_rows = [row for row in rows if len(row) > BOX_NUMBERS + 1]
    lengths = set(map(len, long_rows))
    if len(lengths) != 1:
        return None
    extra = lengths.pop() - BOX_NUMBERS
    is_odd = extra % 2 == 1
    are_many = len(long_rows) >= MIN_ROWS

    if extra % 3 == 0:
        flags = _third_numbers(long_rows)
        is_no_polygon = is_odd or 2 in flags or are_many
        if flags <= VISIBILITY_FLAGS and is_no_polygon:
            return KeyPointShape(extra // 3, 3)
    if are_many and not is_odd:
        fitting = sum(map(_points_in_box, long_rows))
        if fitting > MIN_SHARE_FITTING * len(long_rows):
            return KeyPointShape(extra // 2, 2)
    return None


def _third_numbers(rows: list[list[float]]) -> set[float]:
    """The values that stand where key points have their visibility flags."""
    flags = set()
    for row in rows:
        key_points = row[BOX_NUMBERS:]
        flags.update(key_points[2::3])
    return flags


def _points_in_box(row: list[float]) -> bool:
    """Whether a row reads as a sound box followed by points inside it."""
    x, y, width, height = row[:BOX_NUMBERS]
    if box_fault(centred(x, y, width, height)) or _is_rectangle(pairs(row)):
        return False
    reach_x = width * (0.5 + MARGIN)
    reach_y = height * (0.5 + MARGIN)
    for point_x, point_y in pairs(row[BOX_NUMBERS:]):
        is_absent = point_x == point_y == 0
        is_inside = abs(point_x - x) <= reach_x and abs(point_y - y) <= reach_y
        if not is_absent and not is_inside:
            return False
    return True


def _is_rectangle(points: list[Point]) -> bool:
    """Whether the points are the corners of a box, turned or not. Its diagonals then share their middle."""
    is_closed = points[0] == points[-1]
    if len(points) == 5 and is_closed:
        points = points[:-1]
    if len(points) != 4:
        return False
    first, second, third, fourth = points
    one_middle = _middle(first, third)
    other_middle = _middle(second, fourth)
    return math.dist(one_middle, other_middle) < SAME_MIDDLE


def _middle(start: Point, end: Point) -> Point:
    x1, y1 = start
    x2, y2 = end
    return (x1 + x2) / 2, (y1 + y2) / 2
