"""EPRI's Insulator Defect Image Dataset, which labels whole strings and each of their discs."""

from pathlib import Path

from insulator_yolo.datasets.names import fold
from insulator_yolo.datasets.records import BENCHMARK_CLASSES
from insulator_yolo.datasets.sources.reference import Reference
from insulator_yolo.datasets.sources.shapes import from_top_left
from insulator_yolo.datasets.sources.source import Source

NAME = "IDID"
LAYOUT = "Train/Images/ with Train/labels_v1.2.json"
SIDECARS = False
CONDITIONS = {
    "flashover damage": "pollution-flashover",
    "broken": "broken",
    "no issues": "good",
    "notbroken-notflashed": "good",
}


def label_files(source: Source) -> list[Path]:
    """Find IDID's label files.

    Args:
        source: The folder being read.

    Returns:
        The JSON files that have its keys.
    """
    return source.json_with("Labels", "filename")


def read(source: Source, files: list[Path]) -> None:
    """Read strings as `insulator`, and discs by their condition.

    Args:
        source: The folder being read, which gets the boxes and any problems.
        files: The label files in name order. Only the newest of each folder is read.
    """
    source.classes += [*BENCHMARK_CLASSES, "good"]
    newest = {file.parent: file for file in files}  # labels_v1.2.json replaces labels_v1.1.json beside it
    for file in newest.values():
        with source.costing(file, "file"):
            for entry in source.read_json(file):
                with source.costing(file, "picture"):
                    _read_picture(source, file, entry)


def _read_picture(source: Source, file: Path, entry: dict) -> None:
    objects = list(entry["Labels"]["objects"])
    reference = Reference(file, entry["filename"])
    labelling = source.label(reference)
    for item in objects:
        with source.costing(labelling.where, "box"):
            left, top, width, height = map(float, item["bbox"])
            corners = from_top_left(left, top, width, height)
            for name in _classes(item):
                labelling.add_pixels(name, corners)


def _classes(item: dict) -> list[str]:
    """A disc that is both broken and flashed over gets a box of each class."""
    if int(item.get("string", 0)):
        return ["insulator"]
    names = set()
    for condition in item["conditions"].values():
        names.add(CONDITIONS[fold(condition)])
    if not names:
        raise KeyError("conditions")
    defects = sorted(names - {"good"})
    return defects or ["good"]
