"""Which pictures the rows of a split file mean."""

import difflib
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

from insulator_yolo.datasets.names import ROBOFLOW_SUFFIX, before_uploads, fold
from insulator_yolo.datasets.records import Picture
from insulator_yolo.datasets.splits.split_file import read_split_file
from insulator_yolo.errors import InputError

MAX_TYPOS = 5  # rows that name no picture. With more, the file was written for a larger set.
TYPO_LIKENESS = 0.8
FLIP_MARK = re.compile(r"(?<=\d)[hvd]$")  # the field's datasets mark flipped copies so


def apply_split_file(pictures: list[Picture], file: Path) -> str:
    """Give each picture the split that a split file names, or None.

    Args:
        pictures: The pictures, whose splits are changed.
        file: The CSV file.

    Returns:
        A line on what matched.

    Raises:
        InputError: If the file cannot be read or names no picture, or a row is ambiguous or looks misspelt.
    """
    directory = _Directory(pictures, file)
    splits = read_split_file(file, directory.known_names)
    for picture in pictures:
        picture.split = _split_by_name(picture, splits)
    placed_by_name = {picture for picture in pictures if picture.split}

    unused = []
    for photo, split in splits.items():
        if photo in directory.by_name:
            continue
        meant = directory.loosely_named(photo)
        if not meant:
            unused.append(photo)
        for picture in set(meant) - placed_by_name:
            if picture.split not in (None, split):
                raise InputError(f"{file}: its rows put {picture.name} in both {picture.split} and {split}")
            picture.split = split

    if len(unused) == len(splits):
        example = pictures[0].name
        raise InputError(f"{file}: no row names a picture. One row has '{unused[0]}', one picture is {example}")
    if len(unused) <= MAX_TYPOS:
        held_out = [photo for photo in unused if splits[photo] != "train"]
        _refuse_typos(file, held_out, pictures)

    placed = sum(picture.split is not None for picture in pictures)
    note = f"{file.name} places {placed} of {len(pictures)} pictures"
    if unused:
        note += f". {len(unused)} of its rows, such as '{unused[0]}', name no picture"
    return note


class _Directory:
    """The pictures under everything that a row may call them. Errors name `file`."""

    def __init__(self, pictures: list[Picture], file: Path) -> None:
        self.file = file
        self.by_name: dict[str, list[Picture]] = defaultdict(list)
        self.by_folder_and_stem: dict[tuple[str, str], list[Picture]] = defaultdict(list)
        for picture in pictures:
            stem = fold(picture.name.stem)
            for folder in set(map(fold, picture.name.parent.parts)):
                self.by_folder_and_stem[folder, stem].append(picture)
            for name in dict.fromkeys(_names(picture)):
                self.by_name[name].append(picture)

        self.padded_numbers: dict[str, list[str]] = defaultdict(list)  # a spreadsheet drops leading zeros
        for number in filter(str.isdigit, self.by_name):
            self.padded_numbers[number.lstrip("0")].append(number)
        self.known_names = self.by_name.keys() | self.padded_numbers.keys()

    def loosely_named(self, photo: str) -> list[Picture]:
        """Find what a row means that is no picture's exact name.

        Args:
            photo: A number that has lost its zeros, or a path that starts somewhere else.

        Returns:
            The pictures, which may be none.

        Raises:
            InputError: If it could mean different ones.
        """
        if photo.isdigit():
            return self._with_zeros(photo)
        return self._nearest_to_path(photo)

    def _with_zeros(self, number: str) -> list[Picture]:
        names = self.padded_numbers.get(number.lstrip("0"))
        if not names:
            return []
        if len(names) > 1:
            raise InputError(f"{self.file}: '{number}' could be any of {sorted(names)}. Format that column as text")
        return self.by_name[names[0]]

    def _nearest_to_path(self, path: str) -> list[Picture]:
        """The pictures that end most like a path, in most of its folders."""
        for tail in _tails(path):
            if tail in self.by_name:
                break
        else:
            return []
        best, *rivals = self._in_most_folders(self.by_name[tail], path)
        for rival in rivals:
            if rival.name.parent != best.name.parent:
                raise InputError(f"{self.file}: '{path}' could mean {best.name} or {rival.name}. Write its path so")
        return [best, *rivals]

    def _in_most_folders(self, candidates: list[Picture], path: str) -> list[Picture]:
        if len(candidates) == 1:
            return candidates
        *folders, stem = path.split("/")
        folders_shared: Counter[Picture] = Counter()
        for folder in set(folders):
            folders_shared.update(self.by_folder_and_stem.get((folder, stem), []))
        most_shared = max(folders_shared[picture] for picture in candidates)
        return [picture for picture in candidates if folders_shared[picture] == most_shared]


def _split_by_name(picture: Picture, splits: dict[str, str]) -> str | None:
    for name in _names(picture):
        if name in splits:
            return splits[name]
    return None


def _names(picture: Picture) -> Iterator[str]:
    """What a row may call a picture, the most exact first."""
    path = picture.name.with_suffix("").as_posix()
    yield from _tails(fold(path))
    stem = ROBOFLOW_SUFFIX.sub("", fold(picture.name.stem))
    stems = [stem, *before_uploads(stem)]
    yield from stems
    yield FLIP_MARK.sub("", stems[-1])


def _tails(path: str) -> Iterator[str]:
    """A path, then without its first folder, and so on down to its name."""
    parts = path.split("/")
    for start in range(len(parts)):
        yield "/".join(parts[start:])


def _refuse_typos(file: Path, held_out: list[str], pictures: list[Picture]) -> None:
    """A picture that no row names goes to train, so one whose row is misspelt would no longer be held out."""
    unplaced = {}
    for picture in pictures:
        if not picture.split:
            unplaced[fold(picture.name.stem)] = picture
    for photo in held_out:
        *_, stem = photo.split("/")
        alike = difflib.get_close_matches(stem, unplaced, n=1, cutoff=TYPO_LIKENESS)
        if alike:
            picture = unplaced[alike[0]]
            raise InputError(
                f"{file}: '{photo}' names no picture, and {picture.name} has no row, so it would go to train. "
                "Correct that row, or delete it"
            )
