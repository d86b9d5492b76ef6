"""Pascal VOC. Several files may describe one picture, as in CPLID."""

import math
from pathlib import Path
from typing import Any

from insulator_yolo.datasets.names import written_path
from insulator_yolo.datasets.records import Corners
from insulator_yolo.datasets.sources.reference import Reference
from insulator_yolo.datasets.sources.shapes import centred, enclosing, pairs, turned_box
from insulator_yolo.datasets.sources.source import Source
from insulator_yolo.errors import InputError
from insulator_yolo.files.text import read_lines

NAME = "Pascal VOC"
LAYOUT = "a.jpg with a.xml, in any folders. CPLID as published is one"
SIDECARS = True


def label_files(source: Source) -> list[Path]:
    """Find the VOC annotations.

    Args:
        source: The folder being read.

    Returns:
        All the XML files, if any of them has an object.
    """
    files = source.with_suffix(".xml")
    with_objects = source.mentioning(files, "<object")
    return files if any(with_objects) else []


def read(source: Source, files: list[Path]) -> None:
    """Read each object as a box, and the classes from CVAT's label map if there is one.

    Args:
        source: The folder being read, which gets the boxes and any problems.
        files: The annotations.
    """
    for file in source.with_name("labelmap.txt"):
        for line in read_lines(source.folder / file):
            if not line.startswith(("#", "background:")):
                name, _, _ = line.partition(":")
                source.classes.append(name)
    for file in files:
        with source.costing(file, "file"):
            _read_file(source, file, source.read_xml(file, "annotation"))


def _read_file(source: Source, file: Path, root: Any) -> None:
    size = _number_text(root, "size/width"), _number_text(root, "size/height")
    reference = Reference(file, _written(root), sidecar=True)
    labelling = source.label(reference, size)
    for item in root.findall("object"):
        if _number_text(item, "deleted") == "1":
            continue
        with source.costing(file, "box"):
            name = item.findtext("name", "")
            labelling.add_pixels(name, _corners(item))


def _written(root: Any) -> str:
    """The picture's path when it was labelled, as far as the file tells."""
    name = root.findtext("filename", "").strip()
    path = root.findtext("path", "")
    if written_path(path).name == name:
        return path
    if not name:
        return ""
    folder = written_path(root.findtext("folder", ""))
    return str(folder / name)


def _number_text(element: Any, path: str) -> str:
    """A number's text, with a decimal point."""
    text = element.findtext(path, "")
    return text.strip().replace(",", ".")


def _numbers(element: Any, *keys: str) -> list[float]:
    if element is not None:
        texts = [_number_text(element, key) for key in keys]
        if all(texts):
            return list(map(float, texts))
    raise InputError(f"it lacks one of {', '.join(keys)}")


def _corners(item: Any) -> Corners:
    rotated = item.find("robndbox")  # from roLabelImg
    if rotated is not None:
        x, y, width, height, radians = _numbers(rotated, "cx", "cy", "w", "h", "angle")
        unturned = centred(x, y, width, height)
        return turned_box(unturned, math.degrees(radians))

    box = item.find("bndbox")
    polygon = item.find("polygon")
    if box is None and polygon is not None:
        coordinates = [node.text for node in polygon.iter() if node.tag.startswith(("x", "y"))]
        return enclosing(pairs(coordinates))

    corners = Corners(*_numbers(box, "xmin", "ymin", "xmax", "ymax"))
    rotation = _number_text(item, "attributes/attribute[name='rotation']/value")  # from CVAT
    return turned_box(corners, float(rotation or 0))
