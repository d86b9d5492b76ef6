"""LabelMe's JSON, which AnyLabeling and X-AnyLabeling also write."""

import math
from pathlib import Path

from insulator_yolo.datasets.sources.pairing import Reference
from insulator_yolo.datasets.sources.shapes import ellipse_box, enclosing
from insulator_yolo.datasets.sources.source import Source
from insulator_yolo.errors import InputError
from insulator_yolo.files.contact_sheets import Corners

NAME = "LabelMe"
LAYOUT = "a.jpg with a.json"
SIDECARS = True
NOT_CLASSES = ("__ignore__", "_background_")


def label_files(source: Source) -> list[Path]:
    return source.json_with("shapes", "imagePath")


def read(source: Source, files: list[Path]) -> None:
    for file in files:
        with source.costing(file, "file"):
            content = source.read_json(file)
            shapes = _join_parts(content["shapes"])
            reference = Reference(file, content["imagePath"] or "", sidecar=True)
            labelling = source.label(reference, (content.get("imageWidth"), content.get("imageHeight")))
            for shape in shapes:
                with source.costing(file, "box"):
                    if shape["label"] not in NOT_CLASSES:
                        labelling.add_pixels(shape["label"], _corners(shape))


def _kind(shape: dict) -> str:
    return shape.get("shape_type") or "polygon"  # the first versions had no other


def _join_parts(shapes: list[dict]) -> list[dict]:
    """Polygons with one label and group id are parts of one object, such as a string behind a beam."""
    joined: dict[object, dict] = {}
    for number, shape in enumerate(shapes):
        is_part = _kind(shape) == "polygon" and shape.get("group_id") is not None
        key = (shape.get("label"), shape["group_id"]) if is_part else number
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
            left, top, right, bottom = enclosing(points)
            return left, top, right + 1, bottom + 1  # its corners are the first and last pixels inside
        case "circle":
            centre, rim = points
            radius = math.dist(centre, rim)
            return ellipse_box(centre[0], centre[1], radius, radius)
        case other:
            raise InputError(f"a {other} encloses no area")
