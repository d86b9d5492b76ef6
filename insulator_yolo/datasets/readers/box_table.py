"""A CSV file with one box a row: Roboflow's TensorFlow export, and its RetinaNet export, which has no header."""

import re
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from insulator_yolo.datasets.names import fold, written_path
from insulator_yolo.datasets.records import Corners, SourceError
from insulator_yolo.datasets.sources.reference import Reference
from insulator_yolo.datasets.sources.source import Source
from insulator_yolo.files.csv_rows import Row, cell, read_rows
from insulator_yolo.files.pictures import is_picture
from insulator_yolo.files.text import UNREADABLE

NAME = "CSV"
LAYOUT = "_annotations.csv with the columns filename, class, xmin, ymin, xmax and ymax"
SIDECARS = False
CORNERS = ("xmin", "ymin", "xmax", "ymax")
REQUIRED = ("filename", *CORNERS, "class")  # in the order of a file with no header
OTHER_HEADINGS = {"file": "filename", "image": "filename", "imagepath": "filename", "path": "filename"}
OTHER_HEADINGS |= {"label": "class", "classname": "class"}
SIZE = ("width", "height")


class _Table(NamedTuple):
    """The column of each heading, and the rows of boxes."""

    columns: dict[str, int]
    rows: list[Row]

    def text(self, row: Row, heading: str) -> str:
        return cell(row, self.columns.get(heading))

    def numbers(self, row: Row, headings: tuple[str, ...], thousands_marks: str) -> list[str]:
        texts = []
        for heading in headings:
            texts.append(_plain_number(self.text(row, heading), thousands_marks))
        return texts


def label_files(source: Source) -> list[Path]:
    """Find the tables of boxes.

    Args:
        source: The folder being read.

    Returns:
        The CSV and TSV files that have rows of boxes.
    """
    files = []
    for file in source.with_suffix(".csv", ".tsv"):
        with source.costing(file, "file"):
            table = _read_table(source.folder / file)
            if table.rows:
                files.append(file)
    return files


def read(source: Source, files: list[Path]) -> None:
    """Read each row as a box, or as a background if it names only a picture.

    Args:
        source: The folder being read, which gets the boxes and any problems.
        files: The tables.

    Raises:
        SourceError: If a name does not decode.
    """
    for file in files:
        table = _read_table(source.folder / file)
        thousands_marks = _thousands_marks(table)
        for row in table.rows:
            name = table.text(row, "filename")
            label = table.text(row, "class")
            if UNREADABLE in name + label:
                raise SourceError(f"{file}: '{name}, {label}' is in an unknown encoding. Save the file as CSV UTF-8")
            with source.costing(f"{file}, {name}", "box"):
                size = table.numbers(row, SIZE, thousands_marks)
                labelling = source.label(Reference(file, name), size)
                numbers = table.numbers(row, CORNERS, thousands_marks)
                if label or any(numbers):
                    corners = Corners._make(map(float, numbers))
                    labelling.add_pixels(label, corners)


def _read_table(file: Path) -> _Table:
    rows = read_rows(file, _is_header)
    for index, header in enumerate(rows):
        if _is_header(header):
            below = [row for row in rows[index:] if row != header]
            return _Table(_columns(header), below)
    rows = read_rows(file, _is_bare_box)
    if rows and _names_picture(rows[0]):  # under any other header, the columns may mean something else
        return _Table(_columns(list(REQUIRED)), rows)
    return _Table({}, [])


def _columns(header: Row) -> dict[str, int]:
    """The column of each heading. A usual heading outranks another word for it."""
    as_written = {}
    translated = {}
    for column, text in enumerate(header):
        heading = re.sub(r"[\W_]", "", fold(text))
        as_written[heading] = column
        if heading in OTHER_HEADINGS:
            translated[OTHER_HEADINGS[heading]] = column
    return translated | as_written


def _is_header(row: Row) -> bool:
    if len(row) < len(REQUIRED):
        return False
    return set(REQUIRED).issubset(_columns(row))


def _names_picture(row: Row) -> bool:
    return is_picture(written_path(row[0]))


def _is_bare_box(row: Row) -> bool:
    """Whether a row is a picture, a sound box and a class, with nothing after them."""
    extra_cells = row[len(REQUIRED) :]
    if len(row) < len(REQUIRED) or any(extra_cells) or not _names_picture(row):
        return False
    _name, *texts, _label = row[: len(REQUIRED)]
    with suppress(ValueError):
        numbers = map(_plain_number, texts)
        corners = Corners._make(map(float, numbers))
        return corners.width > 0 and corners.height > 0
    return False


def _thousands_marks(table: _Table) -> str:
    """The marks that this file uses only as in `4,000`. Any other point or comma comes before decimals."""
    marks = {",", "."}
    for row in table.rows:
        for heading in CORNERS + SIZE:
            text = table.text(row, heading)
            if not re.fullmatch(r"[1-9][,.]\d{3}", text):
                decimal_marks = re.findall(r"[,.](?=\d*$)", text)
                marks.difference_update(decimal_marks)
    return "".join(marks)


def _plain_number(text: str, thousands_marks: str = "") -> str:
    ungrouped = re.sub(rf"[\s'{thousands_marks}]", "", text)
    return ungrouped.replace(",", ".")
