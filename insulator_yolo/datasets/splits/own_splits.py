"""The split that a source gives its own pictures: by a data YAML, by lists, or by the names of folders and files."""

import os
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from insulator_yolo.datasets.data_yaml import load_yaml, split_entries
from insulator_yolo.datasets.names import EVAL, deepest_split, fold, split_in, written_path
from insulator_yolo.datasets.records import Picture, SourceError
from insulator_yolo.datasets.sources.pairing import PictureIndex
from insulator_yolo.datasets.sources.reference import Reference, set_of
from insulator_yolo.datasets.sources.source import Source
from insulator_yolo.errors import InputError
from insulator_yolo.files.text import read_lines

type Members = dict[str, set[Path]]  # the pictures of each split

HELD_OUT = ("val", "test", EVAL)
PRECEDENCE = (*HELD_OUT, "train")  # for a picture that is given several splits
QUOTES = "\"'"


def assign_own_splits(source: Source) -> None:
    """Give each picture the split that its source says, or None if the source is one undivided set.

    Args:
        source: A source whose labels have been read. Its pictures' splits are changed.

    Raises:
        SourceError: If a line of a list could mean either of two pictures.
    """
    nameable = source.pictures.keys() | _unlabelled_namesakes(source)
    index = PictureIndex(source.folder, nameable)
    declared = _one_split_each(source, _declared(source, index))
    listed = _one_split_each(source, _listed(source, index))
    yaml_divides = len(set(declared.values())) > 1
    for file, picture in source.pictures.items():
        if yaml_divides and file in declared:
            picture.split = declared[file]
            continue
        claims = {declared.get(file), listed.get(file), picture.split}
        for labelling in source.labellings[file]:
            claims |= _splits_in_paths(labelling.reference, file)
        picture.split = _strongest(claims)
    _place_the_rest(source)


def _unlabelled_namesakes(source: Source) -> set[Path]:
    """Pictures without labels that a list may mean, where a labelled one has the same name."""
    names = set()
    folders = set()
    for file in source.pictures:
        names.add(fold(file.name))
        folders.add(file.parent)
    return {file for file in source.files if fold(file.name) in names and file.parent in folders}


def _strongest(claims: set[str | None]) -> str | None:
    for split in PRECEDENCE:
        if split in claims:
            return split
    return None


def _splits_in_paths(reference: Reference, picture: Path) -> set[str | None]:
    """The splits in the paths of a picture and of its label file. Folders that they share count last."""
    label = reference.file.parent if reference.sidecar else reference.file.with_suffix("")
    picture_folders = picture.parent.parts
    shared = 0
    for label_part, picture_part in zip(label.parts, picture_folders):
        if label_part != picture_part:
            break
        shared += 1
    label_split = deepest_split(label.parts[shared:])
    picture_split = deepest_split(picture_folders[shared:])
    if label_split or picture_split:
        return {label_split, picture_split}
    return {deepest_split(label.parts[:shared])}


def _one_split_each(source: Source, members: Members) -> dict[Path, str]:
    """The split of each picture. One that is both in train and held out stays held out."""
    train = members.get("train", set())
    splits = dict.fromkeys(train, "train")
    for split in reversed(HELD_OUT):
        held_out = members.get(split, set())
        if held_out >= train:  # a stand-in, since training needs some val
            held_out = held_out - train
        splits |= dict.fromkeys(held_out, split)
        if both := held_out & train:
            source.notes.append(f"{len(both)} pictures are in both train and {split}. They stay out of train")
    return splits


def _declared(source: Source, index: PictureIndex) -> Members:
    """The pictures in the folders and lists that data YAMLs name."""
    pictures_below = defaultdict(set)
    for picture in source.pictures:
        for folder in picture.parents:
            pictures_below[folder].add(picture)
    lists = set(source.with_suffix(".txt"))

    def pictures_at(places: Iterator[Path]) -> set[Path]:
        for place in places:
            if place in lists:
                return _pictures_listed(source, index, place)
            if place in pictures_below:
                return pictures_below[place]
        return set()

    members: Members = defaultdict(set)
    for file in source.with_suffix(".yaml", ".yml"):
        try:
            content = load_yaml(source.folder / file)
            entries = split_entries(content, file)
        except InputError as error:
            source.report(file, f"its splits are not read: {error}")
            continue
        root = str(content.get("path") or "")
        in_this_yaml: Members = defaultdict(set)
        for split, entry in entries:
            in_this_yaml[split] |= pictures_at(_places(file, root, entry))
        for picture, split in _one_split_each(source, in_this_yaml).items():
            members[split].add(picture)
    return members


def _places(yaml_file: Path, root: str, entry: str) -> Iterator[Path]:
    """Where a YAML's entry may be, the likeliest first. Its path may start on the machine that it came from."""
    root_path = written_path(root)
    entry_path = written_path(entry)
    names_a_split = deepest_split(entry_path.parts)
    parts = (root_path / entry_path).parts
    for start in range(max(len(parts), 1)):
        tail = Path(*parts[start:])
        entry_is_cut = start > len(root_path.parts)
        if entry_is_cut and names_a_split and not set_of(tail):
            return  # a missing test/images is not all of images
        for folder in yaml_file.parents:
            yield Path(os.path.normpath(folder / tail))


def _listed(source: Source, index: PictureIndex) -> Members:
    """The pictures in lists such as `ImageSets/Main/val.txt` or Darknet's `train.txt`."""
    members: Members = defaultdict(set)
    for file in source.with_suffix(".txt"):
        split = split_in(file.stem)
        if not split or source.index.has(file.stem):
            continue
        if "trainval" in fold(file.stem):
            split = "trainval"
        members[split] |= _pictures_listed(source, index, file)
    members["train"] |= members["trainval"] - members["val"]
    return members


def _pictures_listed(source: Source, index: PictureIndex, file: Path) -> set[Path]:
    found = set()
    for line in read_lines(source.folder / file):
        if picture := _picture_on_line(index, file, line):
            found.add(picture)
    return found


def _picture_on_line(index: PictureIndex, file: Path, line: str) -> Path | None:
    """A line is a picture's name or path. VOC's and other lists follow it with more columns."""
    first_word, *_ = line.split()
    first_cell, *_ = line.split(",")
    readings = [line.strip(QUOTES), first_word.strip(QUOTES), first_cell]
    for written in dict.fromkeys(readings):
        try:
            return index.find(Reference(file, written))
        except SourceError:
            raise
        except InputError:
            continue  # pictures that are left out have been reported
    return None


def _place_the_rest(source: Source) -> None:
    """Settle `eval`, and the pictures that have no split beside others that do."""
    by_split = defaultdict(list)
    for picture in source.pictures.values():
        by_split[picture.split].append(picture)
    present = set(by_split)
    spare_split = "test" if "val" in present else "val"
    _move(by_split[EVAL], spare_split)

    rest = by_split[None]
    train = by_split["train"]
    if rest and len(rest) <= len(train):  # whatever their folder is called, they were kept out of train
        split = "test" if EVAL in present else spare_split
        source.notes.append(
            f"{len(rest)} pictures, such as {rest[0].name}, are outside the train set and have no split. "
            f"They go to {split}. Choose otherwise with --split"
        )
        _move(rest, split)
    elif present <= {"train", None}:  # exporters call a lone set "train"
        _move(train, None)
    else:
        _move(rest, "train")


def _move(pictures: list[Picture], split: str | None) -> None:
    for picture in pictures:
        picture.split = split
