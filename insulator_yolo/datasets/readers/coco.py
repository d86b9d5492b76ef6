"""COCO JSON, as Roboflow, CVAT, Label Studio and others export it."""

from collections import Counter
from pathlib import Path

from insulator_yolo.datasets.records import SourceError
from insulator_yolo.datasets.sources.labelling import Labelling
from insulator_yolo.datasets.sources.pairing import Reference
from insulator_yolo.datasets.sources.shapes import enclosing, pairs, turned_box
from insulator_yolo.datasets.sources.source import Source
from insulator_yolo.files.contact_sheets import Corners

NAME = "COCO"
LAYOUT = "JSON files with images, annotations and categories"
SIDECARS = False


def label_files(source: Source) -> list[Path]:
    return source.json_with("images", "categories")


def read(source: Source, files: list[Path]) -> None:
    for file in files:
        with source.costing(file, "file"):
            _read_file(source, file, source.read_json(file))


def _read_file(source: Source, file: Path, content: dict) -> None:
    annotations = list(content["annotations"])
    names = _by_id(file, content["categories"], "name")
    source.classes += _classes(content["categories"])
    labellings: dict[str, Labelling | None] = dict.fromkeys(_by_id(file, content["images"], "file_name"))
    for image in content["images"]:
        with source.costing(file, "picture"):
            size = image.get("width"), image.get("height")
            labellings[str(image["id"])] = source.label(Reference(file, image["file_name"]), size)
    for annotation in annotations:
        with source.costing(file, "box"):
            if labelling := labellings[str(annotation["image_id"])]:
                with source.costing(labelling.where, "box"):
                    labelling.add_pixels(names[str(annotation["category_id"])], _corners(annotation))


def _by_id(file: Path, entries: list[dict], key: str) -> dict[str, str]:
    """A field of each entry. Files that were joined carelessly use one id twice."""
    values: dict[str, str] = {}
    for entry in entries:
        number, value = str(entry.get("id")), entry.get(key, "")
        if values.setdefault(number, value) != value and "id" in entry:
            raise SourceError(f"{file}: the id {number} could mean {values[number]} or {value}")
    return values


def _classes(categories: list[dict]) -> list[str]:
    """The class names in order, without the parent that Roboflow adds. A box that does use it brings it back."""
    repeats = Counter(category["name"] for category in categories)
    parents = set()
    for category in categories:
        if category.get("supercategory") != category["name"]:
            parents.add(category.get("supercategory"))
    classes = []
    for category in sorted(categories, key=lambda category: int(category["id"])):
        name = category["name"]
        parent_of_namesake = category.get("supercategory") == "none" and repeats[name] > 1
        if name not in parents and not parent_of_namesake:
            classes.append(name.strip())
    return classes


def _corners(annotation: dict) -> Corners:
    outline = annotation.get("segmentation")
    if outline and not any(annotation.get("bbox") or ()):
        return enclosing(point for part in outline for point in pairs(part))
    x, y, width, height = map(float, annotation["bbox"])
    # CVAT writes a rotated box as it was before the turn. The box of an outline is already the enclosing one.
    attributes = annotation.get("attributes")
    rotation = attributes.get("rotation") if isinstance(attributes, dict) and not outline else 0
    return turned_box((x, y, x + width, y + height), float(rotation or 0))
