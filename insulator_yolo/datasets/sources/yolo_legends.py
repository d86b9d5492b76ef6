"""The files that say what YOLO rows mean: a data YAML, a list of classes, or Label Studio's notes."""

from pathlib import Path
from typing import NamedTuple

from insulator_yolo.datasets.data_yaml import class_names, load_yaml
from insulator_yolo.datasets.records import SourceError
from insulator_yolo.datasets.sources.source import Source
from insulator_yolo.files.text import UNREADABLE, read_lines


class Legend(NamedTuple):
    """What the rows in and below a folder mean.

    Attributes:
        file: The file that says so, or None if there is none.
        names: The class names by id.
        task: Ultralytics' task, such as `pose` or `segment`, if the file tells.
    """

    file: Path | None
    names: dict[int, str]
    task: str | None = None


type Legends = dict[Path, Legend]  # by folder


def read_legends(source: Source) -> Legends:
    """Find a source's legends, and add their classes to it.

    Label Studio's notes outrank a list, and a YAML outranks both.

    Args:
        source: The folder being read.

    Returns:
        The legend of each folder that has one.

    Raises:
        SourceError: If two YAMLs in one folder disagree, or a class's name does not decode.
    """
    legends: Legends = {}
    _add_lists(source, legends)
    _add_notes(source, legends)
    _add_yamls(source, legends)
    for legend in legends.values():
        source.classes += legend.names.values()
    for name in source.classes:
        if UNREADABLE in name:
            raise SourceError(f"the class '{name}' is in an unknown encoding. Save the list as UTF-8")
    return legends


def legend_for(folder: Path, legends: Legends) -> Legend:
    """Choose the legend for a folder of labels.

    Args:
        folder: The folder.
        legends: The source's legends.

    Returns:
        The nearest legend above it, or else the one that all of the nearest others agree on, or else an empty one.

    Raises:
        SourceError: If the nearest others disagree.
    """
    above = [legends[parent] for parent in (folder, *folder.parents) if parent in legends]
    if above:
        nearest = above[0]
        for legend in above:
            if legend.task:
                return nearest._replace(task=legend.task)
        return nearest
    for parent in folder.parents:
        nearby = [legend for home, legend in legends.items() if home.is_relative_to(parent)]
        if nearby:
            first, *others = nearby
            for other in others:
                _require_agreement(folder, first, other)
            return first
    return Legend(None, {})


def _add_lists(source: Source, legends: Legends) -> None:
    for file in source.files:
        is_darknet_list = file.suffix.lower() in (".names", ".labels")
        if is_darknet_list or file.name.lower() == "classes.txt":
            names = read_lines(source.folder / file)
            legends[file.parent] = Legend(file, dict(enumerate(names)))


def _add_notes(source: Source, legends: Legends) -> None:
    """Label Studio's ids need not count up from 0. Its notes are stale if the list beside them has other names."""
    for file in source.with_name("notes.json"):
        with source.costing(file, "class list"):
            names = {}
            for category in source.read_json(file)["categories"]:
                class_id = int(category["id"])
                names[class_id] = category["name"].strip()
            listed = legends.get(file.parent)
            if not listed or list(names.values()) == list(listed.names.values()):
                legends[file.parent] = Legend(file, names)


def _add_yamls(source: Source, legends: Legends) -> None:
    """A folder's `data.yaml` outranks its other YAMLs. One without names may still tell the task."""
    files = source.with_suffix(".yaml", ".yml")
    files.sort(key=lambda file: file.stem != "data")
    with_names: Legends = {}
    for file in files:
        folder = file.parent
        content = load_yaml(source.folder / file)
        task = "pose" if content.get("kpt_shape") else content.get("task")
        is_data_yaml = file.stem == "data" or "train" in content
        if "names" in content:
            legend = Legend(file, class_names(content, file), task)
            first = with_names.setdefault(folder, legend)
            if first.file and first.file.stem != "data":
                _require_agreement(folder, first, legend)
        elif task and is_data_yaml:
            listed = legend_for(folder, legends)
            legends[folder] = Legend(file, listed.names, task)
    legends.update(with_names)


def _require_agreement(folder: Path, one: Legend, other: Legend) -> None:
    if one.names != other.names:
        raise SourceError(
            f"the class names for the labels in '{folder}' could be those of {one.file} or of {other.file}. "
            "Put the right ones in a data.yaml in that folder"
        )
