"""LabelMe's JSON, which AnyLabeling and X-AnyLabeling also write."""

import math
from pathlib import Path

from insulator_yolo.datasets.records import Corners
from insulator_yolo.datasets.sources.reference import Reference
from insulator_yolo.datasets.sources.shapes import ellipse_box, enclosing, enclosing_pixels
from insulator_yolo.datasets.sources.source import Source
from insulator_yolo.errors import InputError

NAME = "LabelMe"
LAYOUT = "a.jpg with a.json"
SIDECARS = True
NOT_CLASSES = ("__ignore__", "_background_")


def label_files(source: Source) -> list[Path]:
    """Find LabelMe's files.

    Args:
        source: The folder being read.

    Returns:
        The JSON files that have shapes and a picture's path.
    """
    return source.json_with("shapes", "imagePath")


def read(source: Source, files: list[Path]) -> None:
    """Read each shape that encloses an area as a box.

    Args:
        source: The folder being read, which gets the boxes and any problems.
        files: One for each picture.
    """
    for file in files:
        with source.costing(file, "file"):
            _read_file(source, file, source.read_json(file))


def _read_file(source: Source, file: Path, content: dict) -> None:
    shapes = _join_parts(content["shapes"])
    written = content["imagePath"] or ""
    size = content.get("imageWidth"), content.get("imageHeight")
    labelling = source.label(Reference(file, written, sidecar=True), size)
    for shape in shapes:
        with source.costing(file, "box"):
            name = shape["label"]
            if name not in NOT_CLASSES:
                labelling.add_pixels(name, _corners(shape))


def _kind(shape: dict) -> str:
    return shape.get("shape_type") or "polygon"  # the first versions had no other


def _join_parts(shapes: list[dict]) -> list[dict]:
    """Polygons with one label and group id are parts of one object, such as a string behind a beam."""
    joined: dict[object, dict] = {}
    for number, shape in enumerate(shapes):
        group = shape.get("group_id")
        key: object = number
        if _kind(shape) == "polygon" and group is not None:
            key = shape.get("label"), group
        if key in joined:
            joined[key]["points"] += shape["points"]
        else:
            joined[key] = shape
    return list(joined.values())


def _corners(shape: dict) -> Corners:
    points = shape["points"]
    match _kind(shape):
        case "rectangle" | "polygon" | "oriented_rectangle" | "rotation":
            return enclosing(points)  # a rectangle's corners come in the order that they were clicked
        case "mask":
            return enclosing_pixels(points)
        case "circle":
            centre, rim = points
            radius = math.dist(centre, rim)
            x, y = centre
            return ellipse_box(x, y, radius, radius)
        case other:
            raise InputError(f"a {other} encloses no area")
