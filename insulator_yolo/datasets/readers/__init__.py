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
from insulator_yolo.datasets.sources.reference import Reference
from insulator_yolo.datasets.sources.source import Source
from insulator_yolo.datasets.splits.own_splits import assign_own_splits
from insulator_yolo.errors import InputError
from insulator_yolo.files.pictures import is_picture

READERS = (supervisely, coco, idid, voc, yolo, labelme, cvat, label_studio, box_table, inspection)
PROBLEMS_IN_ERROR = 5


def read_source(folder: Path, shown_as: Path) -> tuple[str, Source]:
    """Read a folder of labelled pictures, in whichever format it is.

    Args:
        folder: The folder.
        shown_as: What messages call it, such as the zip that it came from.

    Returns:
        The name of its format, and its contents.

    Raises:
        InputError: If its format is unknown, nothing can be read, or its labels are ambiguous.
    """
    source = Source(folder)
    inspection.set_aside(source)
    source.index_pictures()
    try:
        reader, files = _find_reader(source)
        _read_labels(source, reader, files)
        if reader is not inspection:
            assign_own_splits(source)
    except SourceError as error:
        raise InputError(f"{shown_as}: {error}") from error
    unlabelled = [file for file in source.files if is_picture(file) and file not in source.pictures]
    if unlabelled:
        problem = f"{len(unlabelled)} pictures left out: they have no readable labels. One is {unlabelled[0]}"
        source.report(shown_as, problem)
    return reader.NAME, source


def _find_reader(source: Source) -> tuple[ModuleType, list[Path]]:
    """The first reader that finds label files of its format, and those files."""
    layouts = ["no labels in a known format beside their pictures. These layouts are understood:"]
    for reader in READERS:
        if files := reader.label_files(source):
            return reader, files
        layouts.append(f"{reader.NAME}: {reader.LAYOUT}")
    raise SourceError("\n  ".join(layouts))


def _read_labels(source: Source, reader: ModuleType, files: list[Path]) -> None:
    references = [Reference(file, sidecar=reader.SIDECARS) for file in files]
    source.index.reserve_for(references)
    reader.read(source, files)
    if not source.pictures:
        fault = f"it has {reader.NAME} labels, but no picture with labels could be read"
        first_problems = source.problems[:PROBLEMS_IN_ERROR]
        raise SourceError("\n  ".join([fault, *first_problems]))
    for file, picture in source.pictures.items():
        picture.boxes = merged_boxes(source.labellings[file])
