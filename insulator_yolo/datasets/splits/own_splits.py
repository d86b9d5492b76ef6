"""The split that a source gives its own pictures: by a data YAML, by lists, or by the names of folders and files."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

from insulator_yolo.datasets.data_yaml import load_yaml, split_entries
from insulator_yolo.datasets.names import EVAL, deepest_split, fold, split_in, written_path
from insulator_yolo.datasets.records import SourceError
from insulator_yolo.datasets.sources.pairing import PictureIndex, Reference, set_of
from insulator_yolo.datasets.sources.source import Source
from insulator_yolo.errors import InputError
from insulator_yolo.files.text import read_lines

type Members = dict[str, set[Path]]  # the pictures of each split

PRECEDENCE = ("val", "test", EVAL, "train")  # for a picture that is given several splits


def assign_own_splits(source: Source) -> None:
    """Give each picture the split that its source says, or None if the source is one undivided set."""
    index = PictureIndex(source.folder, source.pictures.keys() | _unlabelled_namesakes(source))
    declared = _one_split_each(source, _declared(source, index))
    listed = _one_split_each(source, _listed(source, index))
    yaml_divides = len(set(declared.values())) > 1
    for file, picture in source.pictures.items():
        if yaml_divides and file in declared:
            picture.split = declared[file]
        else:
            picture.split = _first({declared.get(file), listed.get(file), picture.split, *_named_splits(source, file)})
    _place_the_rest(source)


def _unlabelled_namesakes(source: Source) -> set[Path]:
    """Pictures without labels that a list may mean, where a labelled one has the same name."""
    names = {fold(file.name) for file in source.pictures}
    folders = {file.parent for file in source.pictures}
    return {file for file in source.files if fold(file.name) in names and file.parent in folders}


def _first(splits: Iterable[str | None]) -> str | None:
    return next((split for split in PRECEDENCE if split in splits), None)


def _named_splits(source: Source, file: Path) -> Iterator[str | None]:
    """The splits in the paths of a picture and of its label files. Folders that they share count last."""
    for labelling in source.labellings[file]:
        reference = labelling.reference
        label = reference.file.parent if reference.sidecar else reference.file.with_suffix("")
        pairs = list(zip(label.parts, file.parent.parts))
        shared = next((i for i, (ours, theirs) in enumerate(pairs) if ours != theirs), len(pairs))
        own = deepest_split(label.parts[shared:]), deepest_split(file.parent.parts[shared:])
        yield from own if any(own) else [deepest_split(label.parts[:shared])]


def _one_split_each(source: Source, members: Members) -> dict[Path, str]:
    """The split of each picture. One that is both in train and held out stays held out."""
    train = members.get("train", set())
    splits = dict.fromkeys(train, "train")
    for split in reversed(PRECEDENCE[:-1]):
        held_out = members.get(split, set())
        if held_out >= train:  # a stand-in, since training needs some val
            held_out = held_out - train
        splits |= dict.fromkeys(held_out, split)
        if both := held_out & train:
            source.notes.append(f"{len(both)} pictures are in both train and {split}. They stay out of train")
    return splits


def _declared(source: Source, index: PictureIndex) -> Members:
    """The pictures in the folders and lists that data YAMLs name."""
    below = defaultdict(set)
    for file in source.pictures:
        for folder in file.parents:
            below[folder].add(file)
    lists = set(source.with_suffix(".txt"))
    members: Members = defaultdict(set)
    for file in source.with_suffix(".yaml", ".yml"):
        try:
            content = load_yaml(source.folder / file)
            entries = split_entries(content, file)
        except InputError as error:
            source.report(file, f"its splits are not read: {error}")
            continue
        own: Members = defaultdict(set)
        for split, entry in entries:
            for place in _places(file, str(content.get("path") or ""), entry):
                if place in lists:
                    own[split] |= _pictures_listed(source, index, place)
                    break
                if place in below:
                    own[split] |= below[place]
                    break
        for picture, split in _one_split_each(source, own).items():
            members[split].add(picture)
    return members


def _places(yaml_file: Path, root: str, entry: str) -> Iterator[Path]:
    """Where a YAML's entry may be, the likeliest first. Its path may start on the machine that it came from."""
    parts = (written_path(root) / written_path(entry)).parts
    for start in range(max(len(parts), 1)):
        is_cut = start > len(written_path(root).parts)
        if is_cut and not set_of(Path(*parts[start:])) and deepest_split(written_path(entry).parts):
            return  # a missing test/images is not all of images
        for folder in yaml_file.parents:
            yield Path(os.path.normpath(folder.joinpath(*parts[start:])))


def _listed(source: Source, index: PictureIndex) -> Members:
    """The pictures in lists such as `ImageSets/Main/val.txt` or Darknet's `train.txt`."""
    members: Members = defaultdict(set)
    for file in source.with_suffix(".txt"):
        split = split_in(file.stem)
        if split and not source.index.has(file.stem):
            pictures = _pictures_listed(source, index, file)
            members["trainval" if "trainval" in fold(file.stem) else split] |= pictures
    members["train"] |= members["trainval"] - members["val"]
    return members


def _pictures_listed(source: Source, index: PictureIndex, file: Path) -> set[Path]:
    """A line is a picture's name or path. VOC's and other lists follow it with more columns."""
    found = set()
    for line in read_lines(source.folder / file):
        for written in dict.fromkeys([line.strip("\"'"), line.split()[0].strip("\"'"), line.split(",")[0]]):
            try:
                found.add(index.find(Reference(file, written)))
                break
            except SourceError:
                raise
            except InputError:
                continue  # pictures that are left out have been reported
    return found


def _place_the_rest(source: Source) -> None:
    """Settle `eval`, and the pictures that have no split beside others that do."""
    by_split = defaultdict(list)
    for picture in source.pictures.values():
        by_split[picture.split].append(picture)
    present = set(by_split)
    spare = "test" if "val" in present else "val"
    for picture in by_split[EVAL]:
        picture.split = spare
    rest, train = by_split[None], by_split["train"]
    if rest and len(rest) <= len(train):  # whatever their folder is called, they were kept out of train
        split = "test" if by_split[EVAL] else spare
        source.notes.append(
            f"{len(rest)} pictures, such as {rest[0].name}, are outside the train set and have no split. "
            f"They go to {split}. Choose otherwise with --split"
        )
        for picture in rest:
            picture.split = split
    elif present <= {"train", None}:  # exporters call a lone set "train"
        for picture in train:
            picture.split = None
    else:
        for picture in rest:
            picture.split = "train"
