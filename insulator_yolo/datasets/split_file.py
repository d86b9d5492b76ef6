"""The CSV that assigns photos to splits: a column of photos and a column of `train`, `val` or `test`."""

import csv
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from insulator_yolo.datasets.records import Picture, split_named
from insulator_yolo.datasets.source import fold
from insulator_yolo.datasets.text import UNREADABLE, read_lines
from insulator_yolo.errors import InputError
from insulator_yolo.pictures import SUFFIXES

ROBOFLOW_SUFFIX = re.compile(r"_[a-z0-9]{3,4}\.rf\.[0-9a-z]+$", re.IGNORECASE)
PHOTO_HEADERS = ("photo", "image", "picture", "file", "name", "path", "id")


def read_split_file(file: Path) -> dict[str, str]:
    """The split of each photo that the file names."""
    lines = read_lines(file)
    try:
        tables = [list(csv.reader(lines, delimiter=mark, skipinitialspace=True)) for mark in ",;\t| "]
    except csv.Error as error:
        raise InputError(f"{file}: not a CSV file: {error}") from error
    rows = max(tables, key=lambda table: sum(len(row) > 1 and any(map(split_named, row)) for row in table))
    first = next((i for i, row in enumerate(rows) if len(row) > 1 and any(map(split_named, row))), None)
    if first is None:
        raise InputError(f"{file}: no row has a photo and a split. Save it as CSV, with rows like 100009,train")
    split_column = max(i for i, cell in enumerate(rows[first]) if split_named(cell))
    wide = [row for row in rows[: first + 1] if sum(map(bool, row)) > 1]  # titles fill one cell
    header = next((row for row in reversed(wide[:-1]) if not re.search(r"\d\d", "".join(row))), [])
    named = (i for word in PHOTO_HEADERS for i, cell in enumerate(header) if word in fold(cell) and i != split_column)
    photo_column = next(named, next((i for i, cell in enumerate(rows[first]) if cell and i != split_column), 0))

    splits: dict[str, str] = {}
    start = rows.index(header) + 1 if header else rows.index(wide[0]) if wide else first
    for line, row in zip(lines[start:], rows[start:]):
        photo, value = (row[i].strip() if i < len(row) else "" for i in (photo_column, split_column))
        if not (photo or value) or row == header or line.startswith("#"):
            continue
        split = split_named(value)
        if not photo or not split:
            raise InputError(f"{file}: the row '{line}' needs a photo, and a split of train, val or test")
        if UNREADABLE in photo:
            raise InputError(f"{file}: the photo '{photo}' is in an unknown encoding. Save the file as CSV UTF-8")
        if re.fullmatch(r"\d([.,]\d+)?E\+\d+", photo):
            raise InputError(f"{file}: a spreadsheet has rounded the photo '{photo}'. Format that column as text")
        if splits.setdefault(_key(photo), split) != split:
            raise InputError(f"{file}: the photo '{photo}' is in both {splits[_key(photo)]} and {split}")
    return splits


def _key(photo: str) -> str:
    """A cell or path without its extension, and without what a spreadsheet does to a number."""
    path = PurePosixPath(fold(photo).replace("\\", "/").lstrip("'"))
    key = str(path.with_suffix("") if path.suffix in SUFFIXES else path)
    if re.fullmatch(r"\d{1,3}([,.\s']\d{3})+", key):
        return re.sub(r"\D", "", key)
    return re.sub(r"^(\d+)[.,]0{1,2}$", r"\1", key)


def _names(picture: Picture) -> Iterator[str]:
    """What a row may call a picture, the most exact first."""
    parts = [fold(part) for part in picture.name.with_suffix("").parts]
    yield from ("/".join(parts[i:]) for i in range(len(parts)))
    stem = ROBOFLOW_SUFFIX.sub("", parts[-1])
    yield stem
    yield re.sub(r"(?<=\d)[hvd]$", "", stem)  # the field's datasets mark flipped copies so


def apply_split_file(pictures: list[Picture], file: Path) -> str:
    """Give each picture the split that the file names, or None. Returns a line on what matched."""
    splits = read_split_file(file)
    exact = {name for picture in pictures for name in _names(picture)}
    # A spreadsheet drops leading zeros. A row with no exact match may mean the one photo with those digits.
    padded = defaultdict(set)
    for name in filter(str.isdigit, exact):
        padded[name.lstrip("0")].add(name)
    for key in [key for key in splits if key.isdigit() and key not in exact]:
        meant = padded[key.lstrip("0")]
        if len(meant) > 1:
            raise InputError(f"{file}: '{key}' could be any of {sorted(meant)}. Format that column as text")
        if meant:
            splits.setdefault(min(meant), splits.pop(key))
    for picture in pictures:
        picture.split = next((splits[name] for name in _names(picture) if name in splits), None)
    unused = [key for key in splits if key not in exact]
    if len(unused) == len(splits):
        raise InputError(
            f"{file}: no row names a picture. One row has '{unused[0]}', one picture is {pictures[0].name}"
        )
    note = f"{file.name} places {sum(picture.split is not None for picture in pictures)} of {len(pictures)} pictures"
    return note + (f". {len(unused)} of its rows, such as '{unused[0]}', name no picture" if unused else "")
