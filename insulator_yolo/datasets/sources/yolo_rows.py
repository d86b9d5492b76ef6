"""A row of a YOLO label file: a class id, then a box, a box with key points, or a polygon."""

import math

from insulator_yolo.datasets.sources.shapes import box_fault, centred, enclosing, pairs
from insulator_yolo.errors import InputError
from insulator_yolo.files.contact_sheets import Corners

MIN_ROWS = 5  # fewer polygons may pass for boxes with key points by chance
MARGIN = 0.1  # how far outside its box a key point may lie, as a share of the box


def parse_row(line: str) -> tuple[int, list[float]]:
    """The class id, and the numbers after it."""
    try:
        label, *values = map(float, line.split())
    except ValueError:
        values = []
    if len(values) < 4 or not label.is_integer():
        raise InputError(f"'{line[:60]}' is not a class id followed by x, y, width and height, or by a polygon")
    return int(label), values


def row_corners(values: list[float], pose: bool) -> Corners:
    """The box that a row's numbers give. With `pose`, those after the first four are key points."""
    if pose or len(values) == 4:
        return centred(*values[:4])
    if len(values) % 2:
        raise InputError(f"its {len(values)} numbers after the class id are neither a box nor a polygon")
    return enclosing(pairs(values))


def key_point_shape(rows: list[list[float]]) -> tuple[int, int] | None:
    """The count of key points and of numbers in each, if the long rows look like boxes with key points."""
    long_rows = [row for row in rows if len(row) > 5]
    lengths = {len(row) - 4 for row in long_rows}
    if len(lengths) != 1:
        return None
    extra = lengths.pop()
    if extra % 3 == 0:
        flags = {flag for row in long_rows for flag in row[6::3]}
        is_no_polygon = extra % 2 or 2 in flags or len(long_rows) >= MIN_ROWS
        if flags <= {0, 1, 2} and is_no_polygon:
            return extra // 3, 3
    if extra % 2 == 0 and len(long_rows) >= MIN_ROWS and sum(map(_points_in_box, long_rows)) > 0.8 * len(long_rows):
        return extra // 2, 2
    return None


def _points_in_box(row: list[float]) -> bool:
    x, y, width, height = row[:4]
    if box_fault(centred(x, y, width, height)) or _is_rectangle(pairs(row)):
        return False
    for point_x, point_y in pairs(row[4:]):
        is_absent = point_x == point_y == 0
        is_inside = abs(point_x - x) <= width * (0.5 + MARGIN) and abs(point_y - y) <= height * (0.5 + MARGIN)
        if not is_absent and not is_inside:
            return False
    return True


def _is_rectangle(points: list[tuple[float, float]]) -> bool:
    """Whether the points are the corners of a box, turned or not. Its diagonals then share their middle."""
    if len(points) == 5 and points[0] == points[-1]:
        points = points[:-1]
    if len(points) != 4:
        return False
    a, b, c, d = points
    return math.dist((a[0] + c[0], a[1] + c[1]), (b[0] + d[0], b[1] + d[1])) < 0.005
