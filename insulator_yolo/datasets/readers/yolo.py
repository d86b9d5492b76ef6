"""YOLO text labels, in Ultralytics' or Darknet's layout."""

import re
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from insulator_yolo.datasets.data_yaml import class_names, load_yaml
from insulator_yolo.datasets.names import fold, split_in
from insulator_yolo.datasets.provenance import unchecked_classes
from insulator_yolo.datasets.records import SourceError
from insulator_yolo.datasets.sources.labelling import Labelling
from insulator_yolo.datasets.sources.pairing import Reference
from insulator_yolo.datasets.sources.source import Source
from insulator_yolo.datasets.sources.yolo_rows import key_point_shape, parse_row, row_corners
from insulator_yolo.errors import InputError
from insulator_yolo.files.pictures import is_picture
from insulator_yolo.files.text import UNREADABLE, read_lines, read_text

NAME = "YOLO"
LAYOUT = "a.jpg with a.txt, and class names in data.yaml, classes.txt or obj.names"
SIDECARS = True


class Legend(NamedTuple):
    """A file that says what the rows mean: the class names by id, and the task if it tells."""

    file: Path | None
    names: dict[int, str]
    task: str | None = None


class LabelRow(NamedTuple):
    labelling: Labelling
    where: str
    name: str
    values: list[float]


def label_files(source: Source) -> list[Path]:
    return [file for file in source.with_suffix(".txt") if source.index.has(file.stem)]


def is_list(file: Path) -> bool:
    """Whether a text file without a picture lists classes or pictures, and so is no label file."""
    return file.name.lower() == "classes.txt" or split_in(file.stem) is not None


def read(source: Source, files: list[Path]) -> None:
    legends = _read_legends(source)
    by_folder = defaultdict(list)
    for file in files:
        by_folder[file.parent].append(file)
    for file in source.with_suffix(".txt"):
        if file.parent in by_folder and not source.index.has(file.stem) and not is_list(file):
            source.report(file, f"file left out: no picture is named {file.stem}")
    with_label_file: set[Path] = set()
    strays: set[Path] = set()  # label files that found no picture
    for folder, own_files in by_folder.items():
        legend = _legend_for(folder, legends)
        unchecked = unchecked_classes(source.folder / legend.file.parent) if legend.file else set()
        rows = []
        for file in own_files:
            with source.costing(file, "file"):
                reference = Reference(file, sidecar=True)
                strays.add(file)
                picture = source.index.find(reference)
                strays.remove(file)
                with_label_file.add(picture)
                text = read_text(source.folder / file)
                labelling = source.label(reference, picture=picture)
                labelling.picture.unchecked |= unchecked
                rows += _read_rows(source, labelling, text, legend)
        _add_boxes(source, folder, rows, legend)
    _add_backgrounds(source, with_label_file, strays)


def _read_rows(source: Source, labelling: Labelling, text: str, legend: Legend) -> list[LabelRow]:
    rows = []
    for number, line in enumerate(text.splitlines(), 1):
        if line.strip() and not line.lstrip().startswith("#"):
            where = f"{labelling.where}, line {number}"
            with source.costing(where, "box"):
                label, values = parse_row(_tidy(line))
                if label < 0 or (legend.names and label not in legend.names):
                    raise InputError(f"class id {label} is not in the list of names")
                rows.append(LabelRow(labelling, where, legend.names.get(label, str(label)), values))
    return rows


def _tidy(line: str) -> str:
    """Allow for other separators and for decimal commas."""
    fields = re.split(r"[;\s]+", line.strip("; \t"))
    if len(fields) < 5 or fields[0].endswith(","):
        fields = line.replace(",", " ").split()
    return " ".join(fields).replace(",", ".")


def _add_boxes(source: Source, folder: Path, rows: list[LabelRow], legend: Legend) -> None:
    """The rows of one folder are read alike: all the long ones are polygons, or all have key points."""
    pose = legend.task == "pose"
    if not legend.task and (shape := key_point_shape([row.values for row in rows])):
        pose = True
        if shape[1] == 2:  # with no visibility flags, only the numbers' sizes speak against polygons
            raise SourceError(
                f"the rows in {folder} could be polygons, or boxes with key points. Say which in a data.yaml beside "
                f"the labels: `task: segment` or `kpt_shape: {list(shape)}`"
            )
    for row in rows:
        with source.costing(row.where, "box"):
            has_score = len(row.values) == 5 and 0 <= row.values[4] <= 1
            values = row.values[:4] if has_score else row.values
            row.labelling.add_fractions(row.name, row_corners(values, pose))


def _read_legends(source: Source) -> dict[Path, Legend]:
    """The legend of each folder that has one. Label Studio's notes outrank a list, and a YAML outranks both."""
    legends = {}
    for file in source.files:
        if file.name.lower() == "classes.txt" or file.suffix.lower() in (".names", ".labels"):
            legends[file.parent] = Legend(file, dict(enumerate(read_lines(source.folder / file))))
    for file in source.files:
        if file.name == "notes.json":
            with source.costing(file, "class list"):
                categories = source.read_json(file)["categories"]
                names = {int(category["id"]): category["name"].strip() for category in categories}
                if file.parent not in legends or list(names.values()) == list(legends[file.parent].names.values()):
                    legends[file.parent] = Legend(file, names)  # its ids need not count up from 0
    from_yaml: dict[Path, Legend] = {}
    for file in sorted(source.with_suffix(".yaml", ".yml"), key=lambda file: file.stem != "data"):
        content = load_yaml(source.folder / file)
        task = "pose" if content.get("kpt_shape") else content.get("task")
        if "names" in content:
            legend = Legend(file, class_names(content, file), task)
            first = from_yaml.setdefault(file.parent, legend)
            if first.file and first.file.stem != "data":
                _require_agreement(file.parent, first, legend)
        elif task and (file.stem == "data" or "train" in content):
            listed = legends.get(file.parent) or _legend_for(file.parent, legends)
            legends[file.parent] = Legend(file, listed.names, task)
    legends |= from_yaml
    for legend in legends.values():
        source.classes += legend.names.values()
    if garbled := [name for name in source.classes if UNREADABLE in name]:
        raise SourceError(f"the class '{garbled[0]}' is in an unknown encoding. Save the list as UTF-8")
    return legends


def _legend_for(folder: Path, legends: dict[Path, Legend]) -> Legend:
    """The nearest legend above a folder of labels, or else the one that all of the nearest others agree on."""
    above = [legends[parent] for parent in (folder, *folder.parents) if parent in legends]
    if above:
        return above[0]._replace(task=next((legend.task for legend in above if legend.task), None))
    for parent in folder.parents:
        if near := [legend for home, legend in legends.items() if home.is_relative_to(parent)]:
            for other in near[1:]:
                _require_agreement(folder, near[0], other)
            return near[0]
    return Legend(None, {})


def _require_agreement(folder: Path, one: Legend, other: Legend) -> None:
    if one.names != other.names:
        raise SourceError(
            f"the class names for the labels in '{folder}' could be those of {one.file} or of {other.file}. "
            "Put the right ones in a data.yaml in that folder"
        )


def _add_backgrounds(source: Source, with_label_file: set[Path], strays: set[Path]) -> None:
    """In this format a picture without a label file, among labelled ones, shows nothing to detect.

    That is in doubt if a stray label file has its name.
    """
    doubtful = {fold(file.stem) for file in strays}
    folders = {file.parent for file in source.pictures}
    labelled_stems = {file.with_suffix("") for file in with_label_file}
    unlabelled = []
    for file in filter(is_picture, source.files):
        if file.parent in folders and file.with_suffix("") not in labelled_stems and fold(file.stem) not in doubtful:
            unlabelled.append(file)
    for file in unlabelled:
        with source.costing(file, "picture"):
            source.label(Reference(file, sidecar=True), picture=file)
    if unlabelled:
        source.report(unlabelled[0], f"kept as a background: it is one of {len(unlabelled)} without a label file")
