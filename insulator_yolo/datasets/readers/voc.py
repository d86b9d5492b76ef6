"""Pascal VOC. Several files may describe one picture, as in CPLID."""

import math
from pathlib import Path
from typing import Any

from insulator_yolo.datasets.names import written_path
from insulator_yolo.datasets.sources.pairing import Reference
from insulator_yolo.datasets.sources.shapes import centred, enclosing, pairs, turned_box
from insulator_yolo.datasets.sources.source import Source
from insulator_yolo.errors import InputError
from insulator_yolo.files.contact_sheets import Corners
from insulator_yolo.files.text import read_lines

NAME = "Pascal VOC"
LAYOUT = "a.jpg with a.xml, in any folders. CPLID as published is one"
SIDECARS = True


def label_files(source: Source) -> list[Path]:
    files = source.with_suffix(".xml")
    return files if any(source.mentioning(files, "<object")) else []


def read(source: Source, files: list[Path]) -> None:
    for file in source.files:
        if file.name == "labelmap.txt":  # from CVAT
            for line in read_lines(source.folder / file):
                if not line.startswith(("#", "background:")):
                    source.classes.append(line.split(":")[0])
    for file in files:
        with source.costing(file, "file"):
            root = source.read_xml(file, "annotation")
            size = _text(root, "size/width"), _text(root, "size/height")
            labelling = source.label(Reference(file, _written(root), sidecar=True), size)
            for item in root.findall("object"):
                if _text(item, "deleted") != "1":
                    with source.costing(file, "box"):
                        labelling.add_pixels(item.findtext("name", ""), _corners(item))


def _written(root: Any) -> str:
    """The picture's path when it was labelled, as far as the file tells."""
    name, path = root.findtext("filename", "").strip(), root.findtext("path", "")
    if written_path(path).name == name:
        return path
    return str(written_path(root.findtext("folder", "")) / name) if name else ""


def _text(element: Any, path: str) -> str:
    """A number's text, with a decimal point."""
    return element.findtext(path, "").strip().replace(",", ".")


def _numbers(element: Any, *keys: str) -> list[float]:
    texts = [] if element is None else [_text(element, key) for key in keys]
    if not texts or not all(texts):
        raise InputError(f"it lacks one of {', '.join(keys)}")
    return list(map(float, texts))


def _corners(item: Any) -> Corners:
    box, rotated, polygon = item.find("bndbox"), item.find("robndbox"), item.find("polygon")
    if rotated is not None:  # from roLabelImg
        x, y, width, height, radians = _numbers(rotated, "cx", "cy", "w", "h", "angle")
        return turned_box(centred(x, y, width, height), math.degrees(radians))
    if box is None and polygon is not None:
        return enclosing(pairs([node.text for node in polygon.iter() if node.tag[0] in "xy"]))
    left, top, right, bottom = _numbers(box, "xmin", "ymin", "xmax", "ymax")
    rotation = _text(item, "attributes/attribute[name='rotation']/value")  # from CVAT
    return turned_box((left, top, right, bottom), float(rotation or 0))
