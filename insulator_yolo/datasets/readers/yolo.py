"""YOLO text labels: boxes or polygons, in Ultralytics' or Darknet's layout."""

import re
from pathlib import Path

from insulator_yolo.datasets.data_yaml import class_names, load_yaml
from insulator_yolo.datasets.records import SPLITS, enclosing, split_named
from insulator_yolo.datasets.source import Source
from insulator_yolo.datasets.text import UNREADABLE, read_lines, read_text
from insulator_yolo.errors import InputError
from insulator_yolo.pictures import is_picture
from insulator_yolo.sheets import Corners

NAME, LAYOUT = "YOLO", "a.jpg with a.txt, and class names in data.yaml, classes.txt or obj.names"


def parse_line(line: str) -> tuple[int, Corners]:
    """The class id and corners of `id x y w h`, or of a polygon `id x y x y x y ...`."""
    try:
        label, *values = map(float, line.split())
    except ValueError:
        values = []
    if len(values) < 4 or len(values) % 2 or not label.is_integer():
        raise InputError(f"'{line[:60]}' is not a class id followed by x, y, width and height, or by a polygon")
    if len(values) > 4:
        return int(label), enclosing(list(zip(values[::2], values[1::2])))
    x, y, w, h = values
    return int(label), (x - w / 2, y - h / 2, x + w / 2, y + h / 2)


def label_files(source: Source) -> list[Path]:
    return [file for file in source.with_suffix(".txt") if source.has_picture(file.stem)]


def read(source: Source, files: list[Path]) -> None:
    names = _read_names(source)
    folders = {file.parent for file in files}
    for file in source.with_suffix(".txt"):
        if file.parent in folders and not source.has_picture(file.stem) and not is_list(file):
            source.report(file, f"file left out: no picture is named {file.stem}")
    damaged = set()
    for file in files:
        with source.costing(file, "file"):
            damaged.add(found := source.find(file, file.stem))
            lines = read_text(source.folder / file).splitlines()
            picture = source.add_picture(found, file.parent / "labels")
            own_names = next(
                (names[folder] for folder in file.parents if folder in names), next(iter(names.values()), {})
            )
            for number, line in enumerate(lines, 1):
                if line.strip() and not line.lstrip().startswith("#"):
                    with source.costing(f"{file}, line {number}", "box"):
                        label, corners = parse_line(_tidy(line))
                        if label < 0 or (own_names and label not in own_names):
                            raise InputError(f"class id {label} is not in the list of names")
                        source.add_box(picture, own_names.get(label, str(label)), corners, f"{file}, line {number}")
    _add_backgrounds(source, damaged)
    _read_split_folders(source)


def is_list(file: Path) -> bool:
    """Whether a text file lists classes or pictures, and so is no label file."""
    return file.name.lower() == "classes.txt" or split_named(file.stem) is not None


def _tidy(line: str) -> str:
    """Allow for other separators, decimal commas and a trailing score."""
    fields = re.split(r"[;\s]+", line.strip("; \t"))
    if len(fields) < 5 or fields[0].endswith(","):
        fields = line.replace(",", " ").split()
    return " ".join(fields[:5] if len(fields) == 6 else fields).replace(",", ".")


def _read_names(source: Source) -> dict[Path, dict[int, str]]:
    """The class names that apply below each folder. A YAML outranks a list beside it."""
    names = {}
    for file in source.files:
        if file.name.lower() == "classes.txt" or file.suffix.lower() in (".names", ".labels"):
            names[file.parent] = dict(enumerate(read_lines(source.folder / file)))
    for file in source.with_suffix(".yaml", ".yml"):
        if "names" in (content := load_yaml(source.folder / file)):
            names[file.parent] = class_names(content, file)
    source.classes += [name for listed in names.values() for name in listed.values()]
    if garbled := [name for name in source.classes if UNREADABLE in name]:
        raise InputError(f"{source.folder}: the class '{garbled[0]}' is in an unknown encoding. Save the list as UTF-8")
    return names


def _add_backgrounds(source: Source, with_label_file: set[Path]) -> None:
    """In this format a picture without a label file, among labelled ones, shows nothing to detect."""
    folders = {file.parent for file in source.pictures}
    unlabelled = [f for f in source.files if is_picture(f) and f.parent in folders and f not in with_label_file]
    for file in unlabelled:
        with source.costing(file, "picture"):
            source.add_picture(file)
    if unlabelled:
        source.report(unlabelled[0], f"kept as a background: it is one of {len(unlabelled)} without a label file")


def _read_split_folders(source: Source) -> None:
    """A YAML may give a split a folder whose name does not tell."""
    for file in source.with_suffix(".yaml", ".yml"):
        content = load_yaml(source.folder / file)
        folders = {file.parent / content[s]: s for s in reversed(SPLITS) if isinstance(content.get(s), str)}
        for name, picture in source.pictures.items():
            picture.split = next((folders[folder] for folder in name.parents if folder in folders), picture.split)
