"""The folder that `inspect` wrote, once a person has reviewed it. A model's guesses alone never become labels."""

from collections import defaultdict
from pathlib import Path

from insulator_yolo.datasets.sources.reference import Reference
from insulator_yolo.datasets.sources.shapes import as_fractions, from_top_left
from insulator_yolo.datasets.sources.source import Source
from insulator_yolo.errors import InputError
from insulator_yolo.files.digests import file_digest

NAME = "reviewed inspection"
LAYOUT = "the --out folder of `inspect`, after `review`"
SIDECARS = False
MARK = "insulator_yolo_inspection"


def set_aside(source: Source) -> None:
    """Hide inspections from the other readers, which would take their boxes for labels and their crops for photos.

    Args:
        source: The folder being read. Its `inspections` are set, and their files leave its `files`.
    """
    detections = source.with_name("detections.json")
    source.inspections = list(source.mentioning(detections, f'"{MARK}"'))
    hidden = set(source.inspections)
    for file in source.inspections:
        hidden.add(file.with_name("report-pictures"))
    source.files = [file for file in source.files if file not in hidden and file.parent not in hidden]


def label_files(source: Source) -> list[Path]:
    """Give the inspections that `set_aside` found.

    Args:
        source: The folder being read.

    Returns:
        The `detections.json` of each.
    """
    return source.inspections


def read(source: Source, files: list[Path]) -> None:
    """Read the photos whose findings have all been decided, from where the flight was.

    Args:
        source: The folder being read, which gets the boxes and any problems.
        files: The `detections.json` of each inspection.
    """
    source.files = []  # the inspection says which photos it leaves out
    for file in files:
        with source.costing(file, "file"):
            _read_file(source, file, source.read_json(file))
    if not source.pictures and not source.problems:
        source.report(files[0], "no photo is reviewed. Confirm or reject all of a photo's findings, then run `review`")


def _read_file(source: Source, file: Path, content: dict) -> None:
    names = {category["id"]: category["name"] for category in content["categories"]}
    source.classes += names.values()
    boxes_by_image = defaultdict(list)
    for annotation in content["annotations"]:
        name = names[annotation["category_id"]]
        boxes_by_image[annotation["image_id"]].append(annotation | {"name": name})

    images = content["images"]
    reviewed = list(filter(_is_reviewed_photo, images))
    for image in reviewed:
        name = image["file_name"]
        with source.costing(name, "picture"):
            flight = file.parent / content["info"]["flight"]
            boxes = boxes_by_image[image["id"]]
            _read_photo(source, Reference(file, name), flight / name, image, boxes)
    left_out = len(images) - len(reviewed)
    if reviewed and left_out:
        reasons = "they are not reviewed, have a missed defect, or are video frames"
        source.report(file, f"{left_out} pictures left out: {reasons}")


def _is_reviewed_photo(image: dict) -> bool:
    return image["checked"] and image["second"] is None  # only a video's frame has a time


def _read_photo(source: Source, reference: Reference, photo: Path, image: dict, boxes: list[dict]) -> None:
    path = source.folder / photo
    if not path.is_file() or file_digest(path) != image["sha256"]:
        raise InputError(f"it has changed or is no longer at {photo}")
    labelling = source.label(reference, picture=photo)
    picture = labelling.picture
    picture.name = Path(image["file_name"])
    picture.scene = image["tower"]
    for box in boxes:
        left, top, width, height = box["bbox"]
        size = image["width"], image["height"]
        with source.costing(labelling.where, "box"):
            pixels = from_top_left(left, top, width, height)
            labelling.add_fractions(box["name"], as_fractions(pixels, *size))
        if "review" not in box:  # a review decides the findings, and not the strings
            picture.unchecked.add(box["name"])
