"""One reader a format.

Each has a `NAME`, a `LAYOUT` for messages, and `SIDECARS`, which says whether each label file is named after its one
picture. Its `label_files(source)` is empty for other formats, and its `read(source, files)` labels the pictures.
"""

from pathlib import Path
from types import ModuleType

from insulator_yolo.datasets.readers import (
    box_table,
    coco,
    cvat,
    idid,
    inspection,
    label_studio,
    labelme,
    supervisely,
    voc,
    yolo,
)
from insulator_yolo.datasets.records import SourceError
from insulator_yolo.datasets.sources.labelling import merged_boxes
from insulator_yolo.datasets.sources.pairing import Reference
from insulator_yolo.datasets.sources.source import Source
from insulator_yolo.datasets.splits.own_splits import assign_own_splits
from insulator_yolo.errors import InputError
from insulator_yolo.files.pictures import is_picture

READERS = (supervisely, coco, idid, voc, yolo, labelme, cvat, label_studio, box_table, inspection)


def read_source(folder: Path, shown_as: Path) -> tuple[str, Source]:
    """The name of a folder's format, and its contents. Messages call the folder `shown_as`."""
    source = Source(folder)
    inspection.set_aside(source)
    source.index_pictures()
    try:
        reader = _read_labels(source)
        if reader is not inspection:
            assign_own_splits(source)
    except SourceError as error:
        raise InputError(f"{shown_as}: {error}") from error
    if others := [file for file in source.files if is_picture(file) and file not in source.pictures]:
        source.report(shown_as, f"{len(others)} pictures left out: they have no readable labels. One is {others[0]}")
    return reader.NAME, source


def _read_labels(source: Source) -> ModuleType:
    """Fill in the source's pictures, and return the reader that did so."""
    for reader in READERS:
        if files := reader.label_files(source):
            break
    else:
        layouts = "".join(f"\n  {reader.NAME}: {reader.LAYOUT}" for reader in READERS)
        raise SourceError(f"no labels in a known format beside their pictures. These layouts are understood:{layouts}")
    source.index.reserve_for(Reference(file, sidecar=reader.SIDECARS) for file in files)
    reader.read(source, files)
    if not source.pictures:
        first = "".join(f"\n  {problem}" for problem in source.problems[:5])
        raise SourceError(f"it has {reader.NAME} labels, but no picture with labels could be read{first}")
    for file, picture in source.pictures.items():
        picture.boxes = merged_boxes(source.labellings[file])
    return reader
