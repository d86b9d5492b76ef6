"""The folder that `inspect` wrote, once a person has reviewed it. A model's guesses alone never become labels."""

import json
from collections import defaultdict
from pathlib import Path

from insulator_yolo.datasets.source import Source
from insulator_yolo.errors import InputError
from insulator_yolo.pictures import file_digest

NAME, LAYOUT = "reviewed inspection", "the --out folder of `inspect`, after `review`"
MARK = "insulator_yolo_inspection"


def set_aside(source: Source) -> None:
    """Hide inspections from the other readers, which would take their boxes for labels and their crops for photos."""
    source.inspections = source.json_with(MARK, among=[file for file in source.files if file.name == "detections.json"])
    hidden = {*source.inspections, *(file.with_name("report-pictures") for file in source.inspections)}
    source.files = [file for file in source.files if file not in hidden and file.parent not in hidden]


def label_files(source: Source) -> list[Path]:
    return source.inspections


def read(source: Source, files: list[Path]) -> None:
    source.files = []  # the inspection says which photos it leaves out
    for file in files:
        with source.costing(file, "file"):
            _read_file(source, file, json.loads(source.read(file)))
    if not source.pictures and not source.problems:
        source.report(files[0], "no photo is reviewed. Confirm or reject all of a photo's findings, then run `review`")


def _read_file(source: Source, file: Path, content: dict) -> None:
    names, boxes = {category["id"]: category["name"] for category in content["categories"]}, defaultdict(list)
    source.classes += names.values()
    for annotation in content["annotations"]:
        boxes[annotation["image_id"]].append(annotation)
    checked = [image for image in content["images"] if image["checked"] and image["second"] is None]
    for image in checked:
        with source.costing(image["file_name"], "picture"):
            photo = file.parent / content["info"]["flight"] / image["file_name"]
            if not (source.folder / photo).is_file() or file_digest(source.folder / photo) != image["sha256"]:
                raise InputError(f"it has changed or is no longer at {photo}")
            picture = source.add_picture(photo)
            picture.name, picture.split, picture.scene = Path(image["file_name"]), None, image["tower"]
            for box in boxes[image["id"]]:
                x, y, w, h = (value / side for value, side in zip(box["bbox"], (image["width"], image["height"]) * 2))
                source.add_box(picture, names[box["category_id"]], (x, y, x + w, y + h), image["file_name"])
    if checked and len(checked) < len(content["images"]):
        left = len(content["images"]) - len(checked)
        source.report(
            file, f"{left} pictures left out: they are not reviewed, have a missed defect, or are video frames"
        )
