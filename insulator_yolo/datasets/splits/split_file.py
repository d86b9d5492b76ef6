"""The CSV that assigns photos to splits: a column of photos and a column of `train`, `val` or `test`."""

import difflib
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from pathlib import Path

from insulator_yolo.datasets.names import (
    ROBOFLOW_SUFFIX,
    UPLOAD_PREFIX,
    fold,
    split_named,
    written_path,
)
from insulator_yolo.datasets.records import Picture
from insulator_yolo.errors import InputError
from insulator_yolo.files.csv_rows import Row, cell, read_rows
from insulator_yolo.files.pictures import SUFFIXES
from insulator_yolo.files.text import UNREADABLE

PHOTO_HEADINGS = ("photo", "image", "picture", "file", "name", "path", "id")
SPLIT_HEADINGS = ("split", "set", "partition", "fold", "group", "use", "usage")
SPELLINGS = ("train", "training", "val", "valid", "validation", "test", "testing")
MOST_TYPOS = 5  # rows that name no picture. With more, the file was written for a larger set.


def read_split_file(file: Path, photos: Collection[str] = ()) -> dict[str, str]:
    """The split of each photo that the file names.

    Args:
        file: The CSV file.
        photos: The names of the pictures at hand, which tell a mistyped first row from a header.
    """
    rows = [row for row in read_rows(file, _has_split) if not row[0].startswith("#")]
    first = next((i for i, row in enumerate(rows) if _has_split(row)), None)
    if first is None:
        raise InputError(f"{file}: no row has a photo and a split. Save it as CSV, with rows like 100009,train")
    split_column = max(i for i, text in enumerate(rows[first]) if split_named(text))
    start, header = _find_start(rows[:first], split_column, photos)
    photo_column = _photo_column(header, rows[first], split_column, photos)

    splits: dict[str, str] = {}
    for row in rows[start:]:
        photo, value = cell(row, photo_column), cell(row, split_column)
        if not (photo or value) or row == header:
            continue
        split = split_named(value)
        if not photo or not split:
            raise InputError(f"{file}: the row '{','.join(row)}' needs a photo, and a split of train, val or test")
        if UNREADABLE in photo:
            raise InputError(f"{file}: the photo '{photo}' is in an unknown encoding. Save the file as CSV UTF-8")
        if re.fullmatch(r"\d([.,]\d+)?E\+\d+", photo):
            raise InputError(f"{file}: a spreadsheet has rounded the photo '{photo}'. Format that column as text")
        if splits.setdefault(_key(photo), split) != split:
            raise InputError(f"{file}: the photo '{photo}' is in both {splits[_key(photo)]} and {split}")
    return splits


def _has_split(row: Row) -> bool:
    return sum(map(bool, row)) > 1 and any(map(split_named, row))


def _find_start(above: list[Row], split_column: int, photos: Collection[str]) -> tuple[int, Row]:
    """The index of the first row of data, and the header. `above` are the rows before the first sound one."""
    start, header = len(above), []
    for number, row in reversed(list(enumerate(above))):
        value = fold(cell(row, split_column))
        is_heading = any(word in value for word in SPLIT_HEADINGS) and len(value) < 30
        is_misspelt = bool(difflib.get_close_matches(value, SPELLINGS, cutoff=0.65))
        has_photo = not value.isdigit() and any(_is_photo(text, photos) for text in row)  # pandas numbers its columns
        if has_photo or (is_misspelt and not is_heading):
            start = number
        elif value:
            header = row
            start = number + 1
            break
    return start, header


def _is_photo(text: str, photos: Collection[str]) -> bool:
    return written_path(text).suffix.lower() in SUFFIXES or (bool(text) and _key(text) in photos)


def _photo_column(header: Row, row: Row, split_column: int, photos: Collection[str]) -> int:
    """The column with a photo's heading. Failing that, the last that names a photo, since row numbers come first."""
    for word in PHOTO_HEADINGS:
        for column, heading in enumerate(header):
            if word in fold(heading) and column != split_column:
                return column
    filled = [column for column, text in enumerate(row) if text and column != split_column]
    naming = [column for column in filled if _is_photo(row[column], photos)]
    before_split = [column for column in naming if column < split_column]
    return before_split[-1] if before_split else (naming or filled)[0]


def _key(photo: str) -> str:
    """A cell or path without its extension, and without what a spreadsheet does to a number."""
    path = written_path(fold(photo).lstrip("'"))
    key = str(path.with_suffix("") if path.suffix in SUFFIXES else path)
    if re.fullmatch(r"\d{1,3}([,.\s']\d{3})+", key):
        return re.sub(r"\D", "", key)
    return re.sub(r"^(\d+)[.,]0{1,2}$", r"\1", key)


def _tails(path: str) -> list[str]:
    """A path, then without its first folder, and so on down to its name."""
    parts = path.split("/")
    return ["/".join(parts[start:]) for start in range(len(parts))]


def _names(picture: Picture) -> Iterator[str]:
    """What a row may call a picture, the most exact first."""
    yield from _tails(fold(picture.name.with_suffix("").as_posix()))
    stem = ROBOFLOW_SUFFIX.sub("", fold(picture.name.stem))
    yield stem
    while UPLOAD_PREFIX.match(stem):
        stem = UPLOAD_PREFIX.sub("", stem)
        yield stem
    yield re.sub(r"(?<=\d)[hvd]$", "", stem)  # the field's datasets mark flipped copies so


def apply_split_file(pictures: list[Picture], file: Path) -> str:
    """Give each picture the split that the file names, or None. Returns a line on what matched."""
    named, in_folder = defaultdict(list), defaultdict(list)
    for picture in pictures:
        for folder in set(map(fold, picture.name.parent.parts)):
            in_folder[folder, fold(picture.name.stem)].append(picture)
        for name in dict.fromkeys(_names(picture)):
            named[name].append(picture)
    unpadded = defaultdict(list)  # a spreadsheet drops leading zeros
    for name in filter(str.isdigit, named):
        unpadded[name.lstrip("0")].append(name)
    splits = read_split_file(file, named.keys() | unpadded.keys())
    for picture in pictures:
        picture.split = next((splits[name] for name in _names(picture) if name in splits), None)

    exactly_placed = {picture for picture in pictures if picture.split}
    unused = []
    for key in [key for key in splits if key not in named]:
        if key.isdigit():
            meant = _with_zeros(file, key, named, unpadded)
        else:
            meant = _nearest_to_path(file, key, named, in_folder)
        if not meant:
            unused.append(key)
        for picture in set(meant) - exactly_placed:
            if picture.split not in (None, splits[key]):
                raise InputError(f"{file}: its rows put {picture.name} in both {picture.split} and {splits[key]}")
            picture.split = splits[key]
    if len(unused) == len(splits):
        raise InputError(
            f"{file}: no row names a picture. One row has '{unused[0]}', one picture is {pictures[0].name}"
        )
    if len(unused) <= MOST_TYPOS:
        _refuse_typos(file, [key for key in unused if splits[key] != "train"], pictures)
    note = f"{file.name} places {sum(picture.split is not None for picture in pictures)} of {len(pictures)} pictures"
    return note + (f". {len(unused)} of its rows, such as '{unused[0]}', name no picture" if unused else "")


def _refuse_typos(file: Path, held_out: list[str], pictures: list[Picture]) -> None:
    """A picture that no row names goes to train, so one whose row is misspelt would no longer be held out."""
    unplaced = {fold(picture.name.stem): picture for picture in pictures if not picture.split}
    for key in held_out:
        if alike := difflib.get_close_matches(_tails(key)[-1], unplaced, n=1, cutoff=0.8):
            raise InputError(
                f"{file}: '{key}' names no picture, and {unplaced[alike[0]].name} has no row, so it would go to train. "
                "Correct that row, or delete it"
            )


def _with_zeros(file: Path, key: str, named: dict[str, list[Picture]], unpadded: dict[str, list[str]]) -> list[Picture]:
    """The pictures whose number a spreadsheet has cut to `key`."""
    names = unpadded.get(key.lstrip("0"), [])
    if len(names) > 1:
        raise InputError(f"{file}: '{key}' could be any of {sorted(names)}. Format that column as text")
    return named[names[0]] if names else []


def _nearest_to_path(
    file: Path, key: str, named: dict[str, list[Picture]], in_folder: dict[tuple[str, str], list[Picture]]
) -> list[Picture]:
    """The pictures meant by a path that starts somewhere else: those that end most like it, in most of its folders."""
    best = next((named[tail] for tail in _tails(key) if tail in named), [])
    if len(best) > 1:
        *folders, stem = key.split("/")
        shared = Counter(best)
        for folder in set(folders):
            shared.update(filter(shared.__contains__, in_folder.get((folder, stem), [])))
        most = max(shared.values())
        best = [picture for picture in best if shared[picture] == most]
    for rival in best[1:]:
        if rival.name.parent != best[0].name.parent:
            raise InputError(f"{file}: '{key}' could mean {best[0].name} or {rival.name}. Write its path so")
    return best
