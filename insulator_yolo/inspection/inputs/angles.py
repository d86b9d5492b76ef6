"""Latitudes and longitudes as people type them into a spreadsheet."""

import re

from insulator_yolo.files.text import UNREADABLE
from insulator_yolo.inspection.inputs.tower_columns import Axis

ANGLE = re.compile(
    r"""
    (?P<letter_before>[NSEW]?) [ ]* (?P<sign>[-+]?) [ ]*
    (?P<degrees>\d+ (?:\.\d*)? (?:E[-+]?\d\d?)?) [ ]*
    (?: [°º ] [ ]*
        (?: (?P<minutes>[\d.]+) [ ]*
            (?: ['\u2032\u2019 ] [ ]*
                (?: (?P<seconds>[\d.]+) [ ]* (?:''|["\u2033\u201d])? )?
            )?
        )?
    )?
    [ ]* (?P<letter_after>[NSEW]?)
    """,
    re.VERBOSE,
)
MAX_ANGLE_LENGTH = 60  # characters that are read of a cell
FROM_FULL_WIDTH = {code + 0xFEE0: code for code in range(ord("!"), ord("~") + 1)}  # as Chinese keyboards type them
LOOKALIKES = str.maketrans({",": ".", "\u2212": "-", UNREADABLE: "°"})  # in a garbled file, that is the likeliest loss


def parse_degrees(cell: str, axis: Axis, hemisphere: str) -> float | None:
    """Read decimal degrees with a point or a comma, or degrees, minutes and seconds.

    Args:
        cell: Such as `-91,99` or `46°50'24"N`.
        axis: `LATITUDE` or `LONGITUDE`.
        hemisphere: The letter that the table gives elsewhere, if it does. The cell's own letter wins.

    Returns:
        Degrees to the north or east, or None if the cell is not an angle.

    Raises:
        ValueError: If its letter belongs to the other axis, or a number in it has two points.
    """
    text = cell.translate(FROM_FULL_WIDTH).upper()
    text = text.lstrip("'").translate(LOOKALIKES)
    parts = ANGLE.fullmatch(text[:MAX_ANGLE_LENGTH])
    if not parts:
        return None
    minutes = float(parts["minutes"] or 0)
    seconds = float(parts["seconds"] or 0)
    if minutes >= 60 or seconds >= 60:
        return None

    letter = parts["letter_before"] or parts["letter_after"] or hemisphere
    if letter and letter not in axis.hemispheres:
        raise ValueError(f"'{cell}' is in the wrong column. Latitude and longitude look swapped")
    angle = sum([float(parts["degrees"]), minutes / 60, seconds / 3600])
    is_negative = parts["sign"] == "-" or letter == axis.hemispheres[1]
    return -angle if is_negative else angle
