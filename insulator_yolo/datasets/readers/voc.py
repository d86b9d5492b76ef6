"""Pascal VOC. Several files may describe one picture, as in CPLID."""

from pathlib import Path
from typing import Any

from defusedxml import ElementTree

from insulator_yolo.datasets.records import enclosing
from insulator_yolo.datasets.source import Source
from insulator_yolo.datasets.text import read_lines
from insulator_yolo.errors import InputError

NAME, LAYOUT = "Pascal VOC", "a.jpg with a.xml, in any folders. CPLID as published is one"


def label_files(source: Source) -> list[Path]:
    files = source.with_suffix(".xml")
    return files if any(b"<object" in source.read(file).replace(b"\0", b"") for file in files) else []


def read(source: Source, files: list[Path]) -> None:
    for file in source.files:
        if file.name == "labelmap.txt":  # from CVAT
            names = (line.split(":")[0] for line in read_lines(source.folder / file) if not line.startswith("#"))
            source.classes += [name for name in names if name != "background"]
    for file in files:
        with source.costing(file, "file"):
            root = ElementTree.fromstring(source.read(file))  # this refuses entities
            if root.tag != "annotation":
                raise InputError(f"its root is <{root.tag}>, not <annotation>")
            # The file's own name comes first, since <filename> is often left over from before a renaming.
            picture = source.add_picture(source.find(file, file.stem, root.findtext("filename")))
            stated = _number(root, "size/width"), _number(root, "size/height")
            for item in root.findall("object"):
                with source.costing(file, "box"):
                    source.add_pixel_box(picture, item.findtext("name", ""), _corners(item), stated, file)


def _number(element: Any, path: str) -> str:
    return element.findtext(path, "").strip().replace(",", ".")


def _corners(item: Any) -> tuple:
    if item.find("bndbox") is None and item.find("polygon") is not None:
        values = [node.text for node in item.find("polygon").iter() if node.tag[0] in "xy"]
        return enclosing(list(zip(values[::2], values[1::2])))
    corners = tuple(_number(item, f"bndbox/{key}") for key in ("xmin", "ymin", "xmax", "ymax"))
    if not all(corners):
        raise InputError("it lacks one of xmin, ymin, xmax and ymax")
    return corners
