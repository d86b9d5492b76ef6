"""Supervisely projects."""

from pathlib import Path

from insulator_yolo.datasets.records import Corners
from insulator_yolo.datasets.sources.reference import Reference
from insulator_yolo.datasets.sources.shapes import enclosing_pixels
from insulator_yolo.datasets.sources.source import Source
from insulator_yolo.errors import InputError

NAME = "Supervisely"
LAYOUT = "<set>/img/a.jpg with <set>/ann/a.jpg.json"
SIDECARS = True


def label_files(source: Source) -> list[Path]:
    """Find a project's annotations.

    Args:
        source: The folder being read.

    Returns:
        The JSON files below `ann` folders, if any of them has objects.
    """
    files = []
    for file in source.with_suffix(".json"):
        if "ann" in map(str.lower, file.parts):
            files.append(file)
    with_objects = source.mentioning(files, '"objects"')
    return files if any(with_objects) else []


def read(source: Source, files: list[Path]) -> None:
    """Read the project's classes, and its rectangles and polygons as boxes.

    Args:
        source: The folder being read, which gets the boxes and any problems.
        files: One for each picture.
    """
    for file in source.with_name("meta.json"):
        with source.costing(file, "class list"):
            entries = source.read_json(file)["classes"]
            source.classes += [entry["title"].strip() for entry in entries]
    for file in files:
        with source.costing(file, "file"):
            _read_file(source, file, source.read_json(file))


def _read_file(source: Source, file: Path, content: dict) -> None:
    objects = list(content["objects"])
    stated = content.get("size", {})
    size = stated.get("width"), stated.get("height")
    labelling = source.label(Reference(file, sidecar=True), size)
    for entry in objects:
        with source.costing(file, "box"):
            labelling.add_pixels(entry["classTitle"], _corners(entry))


def _corners(entry: dict) -> Corners:
    kind = entry.get("geometryType", "rectangle")
    if kind not in ("rectangle", "polygon"):
        raise InputError(f"it is a {kind}, not a rectangle or polygon")
    return enclosing_pixels(entry["points"]["exterior"])
