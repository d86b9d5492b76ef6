"""CVAT's own XML, for images and for video."""

from pathlib import Path
from typing import Any

from insulator_yolo.datasets.names import split_in
from insulator_yolo.datasets.records import SourceError
from insulator_yolo.datasets.sources.labelling import Labelling
from insulator_yolo.datasets.sources.pairing import Reference
from insulator_yolo.datasets.sources.shapes import ellipse_box, enclosing, turned_box
from insulator_yolo.datasets.sources.source import Source
from insulator_yolo.errors import InputError
from insulator_yolo.files.contact_sheets import Corners

NAME = "CVAT"
LAYOUT = "annotations.xml with its pictures"
SIDECARS = False


def label_files(source: Source) -> list[Path]:
    return list(source.mentioning(source.with_suffix(".xml"), "<annotations"))


def read(source: Source, files: list[Path]) -> None:
    for file in files:
        with source.costing(file, "file"):
            root = source.read_xml(file, "annotations")
            for label in root.iterfind("meta/*/labels/label"):
                if label.findtext("type") != "tag" and label.find("parent") is None:
                    source.classes.append(label.findtext("name", "").strip())
            subset = root.findtext("meta/task/subset") or root.findtext("meta/job/subset") or ""
            _read_images(source, file, root, subset)
            _read_tracks(source, file, root, subset)


def _read_images(source: Source, file: Path, root: Any, subset: str) -> None:
    tasks: dict[Reference, str | None] = {}
    for image in root.iterfind("image"):
        with source.costing(file, "picture"):
            size = image.get("width"), image.get("height")
            labelling = _label(source, file, image, image.attrib["name"], size, subset)
            _require_one_task(tasks, labelling, image)
            for shape in image:
                if shape.tag != "tag":
                    with source.costing(labelling.where, "box"):
                        labelling.add_pixels(shape.attrib["label"], _corners(shape))


def _read_tracks(source: Source, file: Path, root: Any, subset: str) -> None:
    """A track has a shape for each of its frames, and an `outside` one where it ends."""
    tasks: dict[Reference, str | None] = {}
    size = root.findtext("meta//original_size/width"), root.findtext("meta//original_size/height")
    for track in root.iterfind("track"):
        for shape in track:
            if shape.get("outside") != "1":
                with source.costing(file, "box"):
                    labelling = _label(source, file, track, f"frame_{int(shape.attrib['frame']):06}", size, subset)
                    _require_one_task(tasks, labelling, track)
                    with source.costing(labelling.where, "box"):
                        labelling.add_pixels(track.attrib["label"], _corners(shape))


def _label(source: Source, file: Path, element: Any, name: str, size: tuple, task_subset: str) -> Labelling:
    """A project's export keeps each subset's pictures in a folder of that name."""
    subset = element.get("subset")
    labelling = source.label(Reference(file, f"{subset}/{name}" if subset else name), size)
    labelling.picture.split = split_in(subset or task_subset)
    return labelling


def _require_one_task(tasks: dict[Reference, str | None], labelling: Labelling, element: Any) -> None:
    task = element.get("task_id")
    first = tasks.setdefault(labelling.reference, task)
    if first != task:
        raise SourceError(f"{labelling.where}: tasks {first} and {task} both use this name. Export each task alone")


def _corners(shape: Any) -> Corners:
    def numbers(*keys: str) -> list[float]:
        return [float(shape.attrib[key]) for key in keys]

    rotation = float(shape.get("rotation") or 0)
    match shape.tag:
        case "box":
            left, top, right, bottom = numbers("xtl", "ytl", "xbr", "ybr")
            return turned_box((left, top, right, bottom), rotation)
        case "polygon":
            return enclosing(point.split(",") for point in shape.attrib["points"].split(";"))
        case "ellipse":
            x, y, radius_x, radius_y = numbers("cx", "cy", "rx", "ry")
            return ellipse_box(x, y, radius_x, radius_y, rotation)
        case "mask":
            left, top, width, height = numbers("left", "top", "width", "height")
            return left, top, left + width, top + height
        case other:
            raise InputError(f"<{other}> is not a box, polygon, ellipse or mask")
