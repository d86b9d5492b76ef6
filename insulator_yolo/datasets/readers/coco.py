"""COCO JSON, as Roboflow, CVAT, Label Studio and others export it."""

import json
from pathlib import Path

from insulator_yolo.datasets.records import enclosing
from insulator_yolo.datasets.source import Source

NAME, LAYOUT = "COCO", "JSON files with images, annotations and categories"


def label_files(source: Source) -> list[Path]:
    return source.json_with("images", "categories")


def read(source: Source, files: list[Path]) -> None:
    for file in files:
        with source.costing(file, "file"):
            _read_file(source, file, json.loads(source.read(file)))


def _read_file(source: Source, file: Path, content: dict) -> None:
    annotations = list(content["annotations"])
    names = {str(category["id"]): category["name"].strip() for category in content["categories"]}
    # Roboflow adds a parent category that nothing uses. If a box does use it, the box brings it back.
    parents = {c.get("supercategory") for c in content["categories"] if c.get("supercategory") != c["name"]}
    source.classes += [
        c["name"].strip()
        for c in sorted(content["categories"], key=lambda c: int(c["id"]))
        if c["name"] not in parents and (c.get("supercategory") != "none" or list(names.values()).count(c["name"]) == 1)
    ]
    pictures: dict = {}  # by id, and None for one that is left out
    for image in content["images"]:
        with source.costing(file, "picture"):
            pictures[str(image["id"])] = None
            picture = source.add_picture(source.find(file, image["file_name"]), file)
            pictures[str(image["id"])] = picture, (image.get("width"), image.get("height"))
    for annotation in annotations:
        with source.costing(file, "box"):
            if found := pictures[str(annotation["image_id"])]:
                where = f"{file}, {found[0].name.name}"
                with source.costing(where, "box"):
                    name = names[str(annotation["category_id"])]
                    source.add_pixel_box(found[0], name, _corners(annotation), found[1], where)


def _corners(annotation: dict) -> tuple:
    if any(annotation.get("bbox") or ()) or not annotation.get("segmentation"):
        x, y, w, h = map(float, annotation["bbox"])
        return x, y, x + w, y + h
    return enclosing([point for part in annotation["segmentation"] for point in zip(part[::2], part[1::2])])
