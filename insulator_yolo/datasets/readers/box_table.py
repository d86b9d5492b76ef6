"""A CSV file with one box a row: Roboflow's TensorFlow export, and its RetinaNet export, which has no header."""

import re
from contextlib import suppress
from pathlib import Path

from insulator_yolo.datasets.names import fold, written_path
from insulator_yolo.datasets.records import SourceError
from insulator_yolo.datasets.sources.pairing import Reference
from insulator_yolo.datasets.sources.source import Source
from insulator_yolo.files.csv_rows import Row, cell, read_rows
from insulator_yolo.files.pictures import SUFFIXES
from insulator_yolo.files.text import UNREADABLE

NAME = "CSV"
LAYOUT = "_annotations.csv with the columns filename, class, xmin, ymin, xmax and ymax"
SIDECARS = False
CORNERS = ("xmin", "ymin", "xmax", "ymax")
REQUIRED = ("filename", *CORNERS, "class")  # in the order of a file with no header
OTHER_HEADINGS = {"file": "filename", "image": "filename", "imagepath": "filename", "path": "filename"}
OTHER_HEADINGS |= {"label": "class", "classname": "class"}


def label_files(source: Source) -> list[Path]:
    files = []
    for file in source.with_suffix(".csv", ".tsv"):
        with source.costing(file, "file"):
            if _table(source.folder / file)[1]:
                files.append(file)
    return files


def read(source: Source, files: list[Path]) -> None:
    for file in files:
        columns, rows = _table(source.folder / file)
        thousands = _thousands_marks(rows, columns)
        for row in rows:
            name, label = cell(row, columns["filename"]), cell(row, columns["class"])
            if UNREADABLE in name + label:
                raise SourceError(f"{file}: '{name}, {label}' is in an unknown encoding. Save the file as CSV UTF-8")
            with source.costing(f"{file}, {name}", "box"):
                size = [_plain_number(cell(row, columns.get(side)), thousands) for side in ("width", "height")]
                labelling = source.label(Reference(file, name), size)
                corners = [_plain_number(cell(row, columns[corner]), thousands) for corner in CORNERS]
                if label or any(corners):  # a row with neither marks a background
                    left, top, right, bottom = map(float, corners)
                    labelling.add_pixels(label, (left, top, right, bottom))


def _table(file: Path) -> tuple[dict[str, int], list[Row]]:
    """The column of each heading, and the rows of boxes."""
    rows = read_rows(file, _is_header)
    for number, row in enumerate(rows):
        if _is_header(row):
            return _columns(row), [other for other in rows[number + 1 :] if other != row]
    rows = read_rows(file, _is_bare_box)
    if rows and _names_picture(rows[0]):  # under any other header, the columns may mean something else
        return _columns(list(REQUIRED)), rows
    return {}, []


def _columns(header: Row) -> dict[str, int]:
    headings = [re.sub(r"[\W_]", "", fold(heading)) for heading in header]
    columns = {OTHER_HEADINGS[heading]: i for i, heading in enumerate(headings) if heading in OTHER_HEADINGS}
    return columns | {heading: i for i, heading in enumerate(headings)}


def _is_header(row: Row) -> bool:
    return len(row) >= len(REQUIRED) and _columns(row).keys() >= set(REQUIRED)


def _names_picture(row: Row) -> bool:
    return written_path(row[0]).suffix.lower() in SUFFIXES


def _is_bare_box(row: Row) -> bool:
    if len(row) >= len(REQUIRED) and not any(row[len(REQUIRED) :]) and _names_picture(row):
        with suppress(ValueError):
            left, top, right, bottom = (float(_plain_number(text, "")) for text in row[1:5])
            return left < right and top < bottom
    return False


def _thousands_marks(rows: list[Row], columns: dict[str, int]) -> str:
    """The marks that this file uses only as in `4,000`. Any other point or comma comes before decimals."""
    marks = {",", "."}
    for row in rows:
        for heading in (*CORNERS, "width", "height"):
            text = cell(row, columns.get(heading))
            if not re.fullmatch(r"[1-9][,.]\d{3}", text):
                marks -= set(re.findall(r"[,.](?=\d*$)", text))
    return "".join(marks)


def _plain_number(text: str, thousands: str) -> str:
    return re.sub(rf"[\s'{thousands}]", "", text).replace(",", ".")
