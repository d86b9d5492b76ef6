"""Supervisely projects."""

import json
from pathlib import Path

from insulator_yolo.datasets.records import enclosing
from insulator_yolo.datasets.source import Source

NAME, LAYOUT = "Supervisely", "<set>/img/a.jpg with <set>/ann/a.jpg.json"


def label_files(source: Source) -> list[Path]:
    return [file for file in source.with_suffix(".json") if file.parent.name.lower() == "ann"]


def read(source: Source, files: list[Path]) -> None:
    for file in source.files:
        if file.name == "meta.json":
            with source.costing(file, "class list"):
                source.classes += [entry["title"].strip() for entry in json.loads(source.read(file))["classes"]]
    for file in files:
        with source.costing(file, "file"):
            content = json.loads(source.read(file))
            objects, size = list(content["objects"]), content.get("size", {})
            picture = source.add_picture(source.find(file, file.stem))
            for entry in objects:
                with source.costing(file, "box"):
                    x1, y1, x2, y2 = enclosing(entry["points"]["exterior"])
                    corners = x1, y1, x2 + 1, y2 + 1  # its corners are the first and last pixels inside
                    stated = size.get("width"), size.get("height")
                    source.add_pixel_box(picture, entry["classTitle"], corners, stated, file)
