"""CVAT's own XML, for images and for video."""

from pathlib import Path
from typing import Any

from insulator_yolo.datasets.names import split_in
from insulator_yolo.datasets.records import Corners, SourceError
from insulator_yolo.datasets.sources.labelling import Labelling
from insulator_yolo.datasets.sources.reference import Reference
from insulator_yolo.datasets.sources.shapes import ellipse_box, enclosing, from_top_left, turned_box
from insulator_yolo.datasets.sources.source import Source
from insulator_yolo.errors import InputError

NAME = "CVAT"
LAYOUT = "annotations.xml with its pictures"
SIDECARS = False


def label_files(source: Source) -> list[Path]:
    """Find CVAT's exports.

    Args:
        source: The folder being read.

    Returns:
        The XML files with an `annotations` element.
    """
    files = source.with_suffix(".xml")
    return list(source.mentioning(files, "<annotations"))


def read(source: Source, files: list[Path]) -> None:
    """Read the shapes of images and of tracks, and take each subset as a split.

    Args:
        source: The folder being read, which gets the boxes and any problems.
        files: The exports.

    Raises:
        SourceError: If two tasks use one picture's name.
    """
    for file in files:
        with source.costing(file, "file"):
            root = source.read_xml(file, "annotations")
            source.classes += _classes(root)
            _read_images(source, file, root)
            _read_tracks(source, file, root)


def _classes(root: Any) -> list[str]:
    """The declared labels, without tags and the parts of skeletons."""
    names = []
    for label in root.iterfind("meta/*/labels/label"):
        is_tag = label.findtext("type") == "tag"
        if not is_tag and label.find("parent") is None:
            names.append(label.findtext("name", "").strip())
    return names


class _Pictures:
    """Starts the labellings of one file's images or frames."""

    def __init__(self, source: Source, file: Path, root: Any) -> None:
        self.source = source
        self.file = file
        self.task_subset = root.findtext("meta/task/subset") or root.findtext("meta/job/subset") or ""
        self.tasks: dict[Reference, str | None] = {}

    def label(self, element: Any, name: str, size: tuple) -> Labelling:
        """A project's export keeps each subset's pictures in a folder of that name."""
        subset = element.get("subset")
        written = f"{subset}/{name}" if subset else name
        reference = Reference(self.file, written)
        labelling = self.source.label(reference, size)
        labelling.picture.split = split_in(subset or self.task_subset)

        task = element.get("task_id")
        first = self.tasks.setdefault(reference, task)
        if first != task:
            raise SourceError(f"{labelling.where}: tasks {first} and {task} both use this name. Export each task alone")
        return labelling


def _read_images(source: Source, file: Path, root: Any) -> None:
    pictures = _Pictures(source, file, root)
    for image in root.iterfind("image"):
        with source.costing(file, "picture"):
            size = image.get("width"), image.get("height")
            labelling = pictures.label(image, image.attrib["name"], size)
            for shape in image:
                if shape.tag != "tag":
                    with source.costing(labelling.where, "box"):
                        labelling.add_pixels(shape.attrib["label"], _corners(shape))


def _read_tracks(source: Source, file: Path, root: Any) -> None:
    """A track has a shape for each of its frames, and an `outside` one where it ends."""
    frames = _Pictures(source, file, root)
    width = root.findtext("meta//original_size/width")
    height = root.findtext("meta//original_size/height")
    for track in root.iterfind("track"):
        for shape in track:
            if shape.get("outside") == "1":
                continue
            with source.costing(file, "box"):
                frame = int(shape.attrib["frame"])
                labelling = frames.label(track, f"frame_{frame:06}", (width, height))
                with source.costing(labelling.where, "box"):
                    labelling.add_pixels(track.attrib["label"], _corners(shape))


def _corners(shape: Any) -> Corners:
    def numbers(*keys: str) -> list[float]:
        return [float(shape.attrib[key]) for key in keys]

    rotation = float(shape.get("rotation") or 0)
    match shape.tag:
        case "box":
            corners = Corners(*numbers("xtl", "ytl", "xbr", "ybr"))
            return turned_box(corners, rotation)
        case "polygon":
            points = shape.attrib["points"].split(";")
            return enclosing(point.split(",") for point in points)
        case "ellipse":
            x, y, radius_x, radius_y = numbers("cx", "cy", "rx", "ry")
            return ellipse_box(x, y, radius_x, radius_y, rotation)
        case "mask":
            return from_top_left(*numbers("left", "top", "width", "height"))
        case other:
            raise InputError(f"<{other}> is not a box, polygon, ellipse or mask")
