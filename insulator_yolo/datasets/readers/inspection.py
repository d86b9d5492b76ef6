"""The folder that `inspect` wrote, once a person has reviewed it. A model's guesses alone never become labels."""

from collections import defaultdict
from pathlib import Path

from insulator_yolo.datasets.sources.pairing import Reference
from insulator_yolo.datasets.sources.source import Source
from insulator_yolo.errors import InputError
from insulator_yolo.files.digests import file_digest

NAME = "reviewed inspection"
LAYOUT = "the --out folder of `inspect`, after `review`"
SIDECARS = False
MARK = "insulator_yolo_inspection"


def set_aside(source: Source) -> None:
    """Hide inspections from the other readers, which would take their boxes for labels and their crops for photos."""
    detections = [file for file in source.files if file.name == "detections.json"]
    source.inspections = list(source.mentioning(detections, f'"{MARK}"'))
    hidden = {*source.inspections, *(file.with_name("report-pictures") for file in source.inspections)}
    source.files = [file for file in source.files if file not in hidden and file.parent not in hidden]


def label_files(source: Source) -> list[Path]:
    return source.inspections


def read(source: Source, files: list[Path]) -> None:
    source.files = []  # the inspection says which photos it leaves out
    for file in files:
        with source.costing(file, "file"):
            _read_file(source, file, source.read_json(file))
    if not source.pictures and not source.problems:
        source.report(files[0], "no photo is reviewed. Confirm or reject all of a photo's findings, then run `review`")


def _read_file(source: Source, file: Path, content: dict) -> None:
    names = {category["id"]: category["name"] for category in content["categories"]}
    source.classes += names.values()
    boxes = defaultdict(list)
    for annotation in content["annotations"]:
        boxes[annotation["image_id"]].append(annotation | {"name": names[annotation["category_id"]]})
    checked = [image for image in content["images"] if image["checked"] and image["second"] is None]
    for image in checked:
        with source.costing(image["file_name"], "picture"):
            photo = file.parent / content["info"]["flight"] / image["file_name"]
            _read_photo(source, Reference(file, image["file_name"]), photo, image, boxes[image["id"]])
    if checked and len(checked) < len(content["images"]):
        left = len(content["images"]) - len(checked)
        source.report(
            file, f"{left} pictures left out: they are not reviewed, have a missed defect, or are video frames"
        )


def _read_photo(source: Source, reference: Reference, photo: Path, image: dict, boxes: list[dict]) -> None:
    if not (source.folder / photo).is_file() or file_digest(source.folder / photo) != image["sha256"]:
        raise InputError(f"it has changed or is no longer at {photo}")
    labelling = source.label(reference, picture=photo)
    picture = labelling.picture
    picture.name = Path(image["file_name"])
    picture.scene = image["tower"]
    for box in boxes:
        left, top, width, height = box["bbox"]
        across, down = image["width"], image["height"]
        with source.costing(labelling.where, "box"):
            corners = left / across, top / down, (left + width) / across, (top + height) / down
            labelling.add_fractions(box["name"], corners)
        if "review" not in box:  # a review decides the findings, and not the strings
            picture.unchecked.add(box["name"])
