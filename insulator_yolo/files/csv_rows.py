"""The rows of a CSV file as a spreadsheet saves it, whatever its separator."""

import csv
import io
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from insulator_yolo.errors import InputError
from insulator_yolo.files.text import read_text

type Row = list[str]

SEPARATORS = ",;\t| "
ROWS_SAMPLED = 200


def read_rows(file: Path, is_expected: Callable[[Row], bool]) -> list[Row]:
    """Read the rows of a CSV file that hold something, with their cells stripped.

    Args:
        file: A CSV file with any of the usual separators.
        is_expected: Tells a row that was split at the right separator, such as the header.

    Returns:
        The rows. There are none if no separator gives an expected one near the top.

    Raises:
        InputError: If the file is missing, too large, or not a CSV file.
    """
    rows = rows_by_line(file, read_text(file), is_expected)
    return list(rows.values())


def rows_by_line(
    file: Path, text: str, is_expected: Callable[[Row], bool], separators: str = SEPARATORS
) -> dict[int, Row]:
    """Split a CSV file's text at the separator that gives the most expected rows near the top.

    Args:
        file: The file to name in an error.
        text: Its content.
        is_expected: Tells a row that was split at the right separator, such as the header.
        separators: The characters to try. The first wins a tie.

    Returns:
        The rows that hold something, with their cells stripped, by the number of the line on which each ends.
        There are none if no separator gives an expected row.

    Raises:
        InputError: If the text is not CSV.
    """
    best_separator = None
    best_count = 0
    for separator in separators:
        count = _count_expected(text, separator, is_expected)
        if count > best_count:
            best_separator = separator
            best_count = count
    if best_separator is None:
        return {}
    try:
        return dict(_split(text, best_separator))
    except csv.Error as error:
        raise InputError(f"{file}: not a CSV file: {error}") from error


def cell(row: Row, column: int | None) -> str:
    """Get one cell of a row.

    Args:
        row: The cells.
        column: The cell's index, or None for a column that the file lacks.

    Returns:
        The cell, which is blank if the row stops short or the column is absent.
    """
    if column is None or column >= len(row):
        return ""
    return row[column]


def _count_expected(text: str, separator: str, is_expected: Callable[[Row], bool]) -> int:
    count = 0
    with suppress(csv.Error):  # the wrong separator may leave a quote open
        for _, row in islice(_split(text, separator), ROWS_SAMPLED):
            if is_expected(row):
                count += 1
    return count


def _split(text: str, separator: str) -> Iterator[tuple[int, Row]]:
    stream = io.StringIO(text, newline="")
    reader = csv.reader(stream, delimiter=separator, skipinitialspace=True)
    for cells in reader:
        row = list(map(str.strip, cells))
        if any(row):
            yield reader.line_num, row
