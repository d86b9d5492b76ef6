"""One reader a format. Each has `label_files(source)`, which is empty for other formats, and `read(source, files)`."""

from contextlib import suppress
from pathlib import Path

from insulator_yolo.datasets.readers import coco, idid, inspection, supervisely, voc, yolo
from insulator_yolo.datasets.records import split_named
from insulator_yolo.datasets.source import Source
from insulator_yolo.datasets.text import read_lines
from insulator_yolo.errors import InputError
from insulator_yolo.pictures import is_picture

READERS = (supervisely, coco, idid, voc, yolo, inspection)


def read_source(folder: Path, shown_as: Path) -> tuple[str, Source]:
    """The name of a folder's format, and its contents."""
    source = Source(folder)
    inspection.set_aside(source)
    for reader in READERS:
        if files := reader.label_files(source):
            reader.read(source, files)
            break
    else:
        layouts = "".join(f"\n  {reader.NAME}: {reader.LAYOUT}" for reader in READERS)
        raise InputError(f"{shown_as}: no labels in a known format. These layouts are understood:{layouts}")
    if not source.pictures:
        first = "".join(f"\n  {problem}" for problem in source.problems[:5])
        raise InputError(f"{shown_as}: it has {reader.NAME} labels, but no picture with labels could be read{first}")
    if others := [file for file in source.files if is_picture(file) and file not in source.pictures]:
        source.report(shown_as, f"{len(others)} pictures left out: they have no readable labels. One is {others[0]}")
    _read_split_lists(source)
    if len({picture.split for picture in source.pictures.values()}) == 1:  # exporters call a lone set "train"
        for picture in source.pictures.values():
            picture.split = None
    return reader.NAME, source


def _read_split_lists(source: Source) -> None:
    """Lists such as `ImageSets/Main/val.txt` or Darknet's `train.txt`. `trainval.txt` yields to the others."""
    lists = [
        file for file in source.with_suffix(".txt") if split_named(file.stem) and not source.has_picture(file.stem)
    ]
    for file in sorted(lists, key=lambda file: file.stem.lower() != "trainval"):
        for line in read_lines(source.folder / file):
            with suppress(InputError, KeyError):  # pictures that are left out have been reported
                source.pictures[source.find(file, line)].split = split_named(file.stem)
