"""The rows of a CSV file as a spreadsheet saves it."""

import csv
import io
from collections.abc import Callable
from itertools import islice
from pathlib import Path

from insulator_yolo.errors import InputError
from insulator_yolo.files.text import read_text

type Row = list[str]

SEPARATORS = ",;\t| "
ROWS_SAMPLED = 200


def read_rows(file: Path, is_expected: Callable[[Row], bool]) -> list[Row]:
    """The rows that hold something, with their cells stripped.

    Args:
        file: A CSV file with any of the usual separators.
        is_expected: Tells a row that was split at the right separator.

    Returns:
        No rows if no separator gives an expected one near the top.
    """
    text = read_text(file)
    scores = {}
    for separator in SEPARATORS:
        try:
            scores[separator] = sum(map(is_expected, _rows(text, separator, ROWS_SAMPLED)))
        except csv.Error:
            scores[separator] = 0
    best = max(scores, key=scores.__getitem__)
    try:
        return _rows(text, best) if scores[best] else []
    except csv.Error as error:
        raise InputError(f"{file}: not a CSV file: {error}") from error


def _rows(text: str, separator: str, most: int | None = None) -> list[Row]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    stripped = ([cell.strip() for cell in row] for row in reader)
    return list(islice(filter(any, stripped), most))


def cell(row: Row, column: int | None) -> str:
    """A cell, which is blank if the row stops short or the column is absent."""
    return row[column] if column is not None and column < len(row) else ""
