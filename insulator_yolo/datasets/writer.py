"""Writing pictures and their boxes as a YOLO dataset."""

import json
import random
import shutil
from collections import Counter
from collections.abc import Iterator
from itertools import chain, zip_longest
from pathlib import Path

import yaml

from insulator_yolo.datasets.names import fold
from insulator_yolo.datasets.provenance import RECORD, file_stamps
from insulator_yolo.datasets.records import SPLITS, Box, Picture
from insulator_yolo.files.contact_sheets import Tile, draw_sheet
from insulator_yolo.files.pictures import JPEG_ALIASES

SAMPLES = 16


def write_dataset(pictures: list[Picture], classes: list[str], folder: Path, record: dict) -> None:
    """Write copies of the pictures, their labels, a sheet of samples, `data.yaml` and a record of the run.

    Args:
        pictures: The pictures, each with its split.
        classes: The classes' names, in the order of their ids.
        folder: A new folder.
        record: What to keep in `prepared.json`, besides the pictures' origins and the files written.
    """
    class_ids = {name: class_id for class_id, name in enumerate(classes)}
    used_splits = {picture.split for picture in pictures}
    splits = [split for split in SPLITS if split in used_splits]
    for split in splits:
        (folder / "images" / split).mkdir(parents=True)
        (folder / "labels" / split).mkdir(parents=True)

    origins = {}
    for picture, stem in zip(pictures, _unique_stems(pictures)):
        copy = _copy_picture(picture, stem, folder)
        origins[copy] = picture.name.as_posix()
        rows = [_label_row(box, class_ids) for box in picture.boxes]
        label_file = folder / f"labels/{picture.split}/{stem}.txt"
        label_file.write_text("".join(rows))

    tiles = [_tile(picture, class_ids) for picture in _samples(pictures, classes)]
    draw_sheet(tiles, folder / "samples.jpg")
    _write_data_yaml(folder / "data.yaml", splits, classes)
    whole_record = {
        "format": 1,
        **record,
        "unchecked": _unchecked_by_split(pictures, splits),
        "origins": origins,
        "files": file_stamps(folder),
    }
    (folder / RECORD).write_text(json.dumps(whole_record, indent=1))


def _copy_picture(picture: Picture, stem: str, folder: Path) -> str:
    """Copy a picture into the dataset, and return its path there."""
    suffix = picture.path.suffix.lower()
    if suffix in JPEG_ALIASES:
        suffix = ".jpg"
    copy = f"images/{picture.split}/{stem}{suffix}"
    shutil.copyfile(picture.path, folder / copy)  # not a link, through which a later edit would reach the source
    return copy


def _label_row(box: Box, class_ids: dict[str, int]) -> str:
    corners = box.corners
    x, y = corners.centre
    numbers = " ".join(f"{number:.6f}" for number in (x, y, corners.width, corners.height))
    return f"{class_ids[box.name]} {numbers}\n"


def _write_data_yaml(file: Path, splits: list[str], classes: list[str]) -> None:
    content: dict[str, object] = {split: f"images/{split}" for split in splits}
    content["names"] = dict(enumerate(classes))
    text = yaml.safe_dump(content, allow_unicode=True, sort_keys=False)
    file.write_text(text, encoding="utf-8")


def _unchecked_by_split(pictures: list[Picture], splits: list[str]) -> dict[str, list[str]]:
    by_split = {}
    for split in splits:
        names: set[str] = set()
        for picture in pictures:
            if picture.split == split:
                names |= picture.unchecked
        by_split[split] = sorted(names)
    return by_split


def _unique_stems(pictures: list[Picture]) -> Iterator[str]:
    """Each picture's own stem, with its folders in front where stems repeat, and then a number if they still do."""
    repeats = Counter(fold(picture.name.stem) for picture in pictures)
    taken = set()
    last_numbers: dict[str, int] = {}
    for picture in pictures:
        base = picture.name.stem
        if repeats[fold(base)] > 1:
            parts = picture.name.with_suffix("").parts
            base = "_".join(parts[-3:])
        stem = base
        while fold(stem) in taken:
            number = last_numbers.get(base, 1) + 1
            last_numbers[base] = number
            stem = f"{base}_{number}"
        taken.add(fold(stem))
        yield stem


def _samples(pictures: list[Picture], classes: list[str]) -> list[Picture]:
    """Pictures of each class in turn, so that rare classes show too."""
    shuffled = random.Random(0).sample(pictures, len(pictures))
    queues: dict[str, list[Picture]] = {name: [] for name in classes}
    for picture in shuffled:
        for name in picture.classes:
            if len(queues[name]) < SAMPLES:
                queues[name].append(picture)
    rounds = zip_longest(*queues.values())
    in_turn = filter(None, chain.from_iterable(rounds))
    distinct = list(dict.fromkeys(in_turn))
    return distinct[:SAMPLES]


def _tile(picture: Picture, class_ids: dict[str, int]) -> Tile:
    boxes = []
    for name, corners in picture.boxes:
        boxes.append((corners, name, class_ids[name]))
    caption = f"{picture.split}: {picture.name.name}"
    return Tile(picture.path, caption, boxes)
