"""YOLO text labels, in Ultralytics' or Darknet's layout."""

import re
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from insulator_yolo.datasets.names import fold, split_in
from insulator_yolo.datasets.provenance import unchecked_classes
from insulator_yolo.datasets.records import SourceError
from insulator_yolo.datasets.sources.labelling import Labelling
from insulator_yolo.datasets.sources.reference import Reference
from insulator_yolo.datasets.sources.source import Source
from insulator_yolo.datasets.sources.yolo_legends import Legend, legend_for, read_legends
from insulator_yolo.datasets.sources.yolo_rows import (
    BOX_NUMBERS,
    key_point_shape,
    parse_row,
    row_corners,
    without_score,
)
from insulator_yolo.errors import InputError
from insulator_yolo.files.pictures import is_picture
from insulator_yolo.files.text import read_text

NAME = "YOLO"
LAYOUT = "a.jpg with a.txt, and class names in data.yaml, classes.txt or obj.names"
SIDECARS = True
KEPT_AS_BACKGROUND = "kept as a background"


class _Row(NamedTuple):
    """A row that waits until all of its folder has shown what long rows mean."""

    labelling: Labelling
    where: str
    name: str
    values: list[float]


def label_files(source: Source) -> list[Path]:
    """Find YOLO's label files.

    Args:
        source: The folder being read.

    Returns:
        The text files that are named after a picture.
    """
    return [file for file in source.with_suffix(".txt") if source.index.has(file.stem)]


def is_list(file: Path) -> bool:
    """Tell a list of classes or pictures from a label file that has lost its picture.

    Args:
        file: A text file without a picture.

    Returns:
        Whether it is named as a list is.
    """
    if file.name.lower() == "classes.txt":
        return True
    return split_in(file.stem) is not None


def read(source: Source, files: list[Path]) -> None:
    """Read each row as a box. Pictures without a label file, among labelled ones, become backgrounds.

    Args:
        source: The folder being read, which gets the boxes and any problems.
        files: One for each picture.

    Raises:
        SourceError: If the class names, or the meaning of long rows, are in doubt.
    """
    legends = read_legends(source)
    by_folder = defaultdict(list)
    for file in files:
        by_folder[file.parent].append(file)
    for file in source.with_suffix(".txt"):
        if file.parent not in by_folder or is_list(file):
            continue
        if not source.index.has(file.stem):
            source.report(file, f"file left out: no picture is named {file.stem}")

    picture_of_file = {}
    for folder, own_files in by_folder.items():
        legend = legend_for(folder, legends)
        picture_of_file.update(_read_folder(source, folder, own_files, legend))
    _add_backgrounds(source, files, picture_of_file)


def _read_folder(source: Source, folder: Path, files: list[Path], legend: Legend) -> dict[Path, Path]:
    """Read a folder's label files, and return the picture of each that has one."""
    unchecked = set()
    if legend.file:
        unchecked = unchecked_classes(source.folder / legend.file.parent)
    picture_of_file = {}
    rows = []
    for file in files:
        with source.costing(file, "file"):
            reference = Reference(file, sidecar=True)
            picture = source.index.find(reference)
            picture_of_file[file] = picture
            text = read_text(source.folder / file)
            labelling = source.label(reference, picture=picture)
            labelling.picture.unchecked |= unchecked
            rows += _read_rows(source, labelling, text, legend)

    has_key_points = _have_key_points(folder, rows, legend)
    for row in rows:
        with source.costing(row.where, "box"):
            corners = row_corners(without_score(row.values), has_key_points)
            row.labelling.add_fractions(row.name, corners)
    return picture_of_file


def _read_rows(source: Source, labelling: Labelling, text: str, legend: Legend) -> list[_Row]:
    rows = []
    for number, line in enumerate(text.splitlines(), 1):
        content = line.strip()
        if not content or content.startswith("#"):
            continue
        where = f"{labelling.where}, line {number}"
        with source.costing(where, "box"):
            class_id, values = parse_row(_tidy(line))
            name = _class_name(class_id, legend)
            rows.append(_Row(labelling, where, name, values))
    return rows


def _class_name(class_id: int, legend: Legend) -> str:
    """Without any names, a class is called by its id."""
    is_known = not legend.names or class_id in legend.names
    if class_id < 0 or not is_known:
        raise InputError(f"class id {class_id} is not in the list of names")
    return legend.names.get(class_id, str(class_id))


def _tidy(line: str) -> str:
    """Allow for other separators and for decimal commas."""
    fields = re.split(r"[;\s]+", line.strip("; \t"))
    commas_separate = len(fields) <= BOX_NUMBERS or fields[0].endswith(",")
    if commas_separate:
        fields = line.replace(",", " ").split()
    return " ".join(fields).replace(",", ".")


def _have_key_points(folder: Path, rows: list[_Row], legend: Legend) -> bool:
    """The rows of one folder are read alike: all the long ones are polygons, or all have key points."""
    if legend.task:
        return legend.task == "pose"
    shape = key_point_shape([row.values for row in rows])
    if shape is None:
        return False
    if shape.numbers_per_point == 2:  # with no visibility flags, only the numbers' sizes speak against polygons
        raise SourceError(
            f"the rows in {folder} could be polygons, or boxes with key points. Say which in a data.yaml beside "
            f"the labels: `task: segment` or `kpt_shape: {list(shape)}`"
        )
    return True


def _add_backgrounds(source: Source, files: list[Path], picture_of_file: dict[Path, Path]) -> None:
    """In this format a picture without a label file, among labelled ones, shows nothing to detect.

    That is in doubt if it has the name of a label file that found no picture.
    """
    doubtful_stems = {fold(file.stem) for file in files if file not in picture_of_file}
    labelled_folders = {picture.parent for picture in source.pictures}
    with_label_file = {picture.with_suffix("") for picture in picture_of_file.values()}
    backgrounds = []
    for file in filter(is_picture, source.files):
        if file.parent not in labelled_folders or file.with_suffix("") in with_label_file:
            continue
        if fold(file.stem) not in doubtful_stems:
            backgrounds.append(file)
    for file in backgrounds:
        with source.costing(file, "picture"):
            source.label(Reference(file, sidecar=True), picture=file)
    if backgrounds:
        source.report(backgrounds[0], f"{KEPT_AS_BACKGROUND}: it is one of {len(backgrounds)} without a label file")
