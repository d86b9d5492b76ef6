"""Reading the CSV that assigns photos to splits: a column of photos and a column of `train`, `val` or `test`."""

import difflib
import re
from collections.abc import Collection
from pathlib import Path

from insulator_yolo.datasets.names import fold, split_named, written_path
from insulator_yolo.errors import InputError
from insulator_yolo.files.csv_rows import Row, cell, read_rows
from insulator_yolo.files.pictures import is_picture
from insulator_yolo.files.text import UNREADABLE

PHOTO_HEADINGS = ("photo", "image", "picture", "file", "name", "path", "id")
SPLIT_HEADINGS = ("split", "set", "partition", "fold", "group", "use", "usage")
MAX_HEADING_LETTERS = 29  # longer text is a title
SPELLINGS = ("train", "training", "val", "valid", "validation", "test", "testing")
MISSPELT_LIKENESS = 0.65

# What a spreadsheet makes of a photo's number.
ROUNDED = re.compile(r"\d([.,]\d+)?E\+\d+")
WITH_THOUSANDS_MARKS = re.compile(r"\d{1,3}([,.\s']\d{3})+")
WITH_ZERO_DECIMALS = re.compile(r"^(\d+)[.,]0{1,2}$")


def read_split_file(file: Path, photos: Collection[str] = ()) -> dict[str, str]:
    """Read a split file, with or without a title and a header.

    Args:
        file: The CSV file.
        photos: The names of the pictures at hand, which tell a mistyped first row from a header.

    Returns:
        The split of each photo that the file names. A photo is its folded name or path without the extension.

    Raises:
        InputError: If any row's photo or split is in doubt.
    """
    rows = [row for row in read_rows(file, _has_split) if not row[0].startswith("#")]
    first_sound = _first_with_split(file, rows)
    sound_row = rows[first_sound]
    split_column = max(column for column, text in enumerate(sound_row) if split_named(text))
    start, header = _find_start(rows[:first_sound], split_column, photos)
    photo_column = _headed_column(header, split_column)
    if photo_column is None:
        photo_column = _likeliest_column(sound_row, split_column, photos)

    splits: dict[str, str] = {}
    for row in rows[start:]:
        photo = cell(row, photo_column)
        split_text = cell(row, split_column)
        is_blank = not photo and not split_text
        if is_blank or row == header:
            continue
        split = split_named(split_text)
        if not photo or not split:
            line = ",".join(row)
            raise InputError(f"{file}: the row '{line}' needs a photo, and a split of train, val or test")
        _require_intact(file, photo)
        earlier_split = splits.setdefault(_key(photo), split)
        if earlier_split != split:
            raise InputError(f"{file}: the photo '{photo}' is in both {earlier_split} and {split}")
    return splits


def _has_split(row: Row) -> bool:
    filled_cells = sum(map(bool, row))
    return filled_cells > 1 and any(map(split_named, row))


def _first_with_split(file: Path, rows: list[Row]) -> int:
    for index, row in enumerate(rows):
        if _has_split(row):
            return index
    raise InputError(f"{file}: no row has a photo and a split. Save it as CSV, with rows like 100009,train")


def _require_intact(file: Path, photo: str) -> None:
    if UNREADABLE in photo:
        raise InputError(f"{file}: the photo '{photo}' is in an unknown encoding. Save the file as CSV UTF-8")
    if ROUNDED.fullmatch(photo):
        raise InputError(f"{file}: a spreadsheet has rounded the photo '{photo}'. Format that column as text")


def _find_start(above: list[Row], split_column: int, photos: Collection[str]) -> tuple[int, Row]:
    """The index of the first row of data, and the header. `above` are the rows before the first sound one."""
    start = len(above)
    for index in reversed(range(len(above))):
        row = above[index]
        split_text = fold(cell(row, split_column))
        is_column_number = split_text.isdigit()  # as pandas heads its columns
        has_photo = not is_column_number and any(_is_photo(text, photos) for text in row)
        if has_photo or _is_misspelt_split(split_text):
            start = index
        elif split_text:
            return index + 1, row
    return start, []


def _is_misspelt_split(text: str) -> bool:
    has_heading_word = any(word in text for word in SPLIT_HEADINGS)
    if has_heading_word and len(text) <= MAX_HEADING_LETTERS:
        return False
    return bool(difflib.get_close_matches(text, SPELLINGS, cutoff=MISSPELT_LIKENESS))


def _is_photo(text: str, photos: Collection[str]) -> bool:
    if not text:
        return False
    return is_picture(written_path(text)) or _key(text) in photos


def _headed_column(header: Row, split_column: int) -> int | None:
    """The column with a photo's heading."""
    for word in PHOTO_HEADINGS:
        for column, heading in enumerate(header):
            if word in fold(heading) and column != split_column:
                return column
    return None


def _likeliest_column(row: Row, split_column: int, photos: Collection[str]) -> int:
    """The last column before the split that names a photo, since row numbers come first. Else one after it, or any."""
    filled = []
    for column, text in enumerate(row):
        if text and column != split_column:
            filled.append(column)
    naming = [column for column in filled if _is_photo(row[column], photos)]
    before_split = [column for column in naming if column < split_column]
    if before_split:
        return max(before_split)
    return min(naming or filled)


def _key(photo: str) -> str:
    """A cell or path without its extension, and without what a spreadsheet does to a number."""
    path = written_path(fold(photo).lstrip("'"))
    if is_picture(path):
        path = path.with_suffix("")
    key = str(path)
    if WITH_THOUSANDS_MARKS.fullmatch(key):
        return re.sub(r"\D", "", key)
    return WITH_ZERO_DECIMALS.sub(r"\1", key)
