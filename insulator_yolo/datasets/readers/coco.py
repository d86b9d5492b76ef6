"""COCO JSON, as Roboflow, CVAT, Label Studio and others export it."""

from collections import Counter
from pathlib import Path

from insulator_yolo.datasets.records import Corners, SourceError
from insulator_yolo.datasets.sources.labelling import Labelling
from insulator_yolo.datasets.sources.reference import Reference
from insulator_yolo.datasets.sources.shapes import enclosing, from_top_left, pairs, turned_box
from insulator_yolo.datasets.sources.source import Source

NAME = "COCO"
LAYOUT = "JSON files with images, annotations and categories"
SIDECARS = False


def label_files(source: Source) -> list[Path]:
    """Find the COCO files.

    Args:
        source: The folder being read.

    Returns:
        The JSON files that mention images and categories.
    """
    return source.json_with("images", "categories")


def read(source: Source, files: list[Path]) -> None:
    """Read each annotation as a box. An outline without one gives the box around it.

    Args:
        source: The folder being read, which gets the boxes and any problems.
        files: The COCO files.

    Raises:
        SourceError: If a file uses one id for two pictures or classes.
    """
    for file in files:
        with source.costing(file, "file"):
            _read_file(source, file, source.read_json(file))


def _read_file(source: Source, file: Path, content: dict) -> None:
    annotations = list(content["annotations"])
    categories = content["categories"]
    names = _by_id(file, categories, "name")
    source.classes += _classes(categories)
    labellings = _start_labellings(source, file, content["images"])
    for annotation in annotations:
        with source.costing(file, "box"):
            image_id = str(annotation["image_id"])
            if labelling := labellings[image_id]:
                with source.costing(labelling.where, "box"):
                    category_id = str(annotation["category_id"])
                    labelling.add_pixels(names[category_id], _corners(annotation))


def _start_labellings(source: Source, file: Path, images: list[dict]) -> dict[str, Labelling | None]:
    """By image id. A picture that is left out has None, so that its boxes are not reported too."""
    image_ids = _by_id(file, images, "file_name")
    labellings: dict[str, Labelling | None] = dict.fromkeys(image_ids)
    for image in images:
        with source.costing(file, "picture"):
            size = image.get("width"), image.get("height")
            reference = Reference(file, image["file_name"])
            labelling = source.label(reference, size)
            labellings[str(image["id"])] = labelling
    return labellings


def _by_id(file: Path, entries: list[dict], key: str) -> dict[str, str]:
    """A field of each entry. Files that were joined carelessly use one id twice."""
    values: dict[str, str] = {}
    for entry in entries:
        entry_id = str(entry.get("id"))
        value = entry.get(key, "")
        first_value = values.setdefault(entry_id, value)
        if first_value != value and "id" in entry:
            raise SourceError(f"{file}: the id {entry_id} could mean {first_value} or {value}")
    return values


def _classes(categories: list[dict]) -> list[str]:
    """The class names in order, without the parent that Roboflow adds. A box that does use it brings it back."""
    repeats: Counter[str] = Counter()
    parents = set()
    for category in categories:
        name = category["name"]
        repeats[name] += 1
        parent = category.get("supercategory")
        if parent != name:
            parents.add(parent)
    classes = []
    for category in sorted(categories, key=lambda category: int(category["id"])):
        name = category["name"]
        is_top_level = category.get("supercategory") == "none"
        is_parent_of_namesake = is_top_level and repeats[name] > 1
        if name not in parents and not is_parent_of_namesake:
            classes.append(name.strip())
    return classes


def _corners(annotation: dict) -> Corners:
    outline = annotation.get("segmentation")
    if outline and not any(annotation.get("bbox") or ()):
        points = []
        for part in outline:
            points += pairs(part)
        return enclosing(points)
    left, top, width, height = map(float, annotation["bbox"])
    corners = from_top_left(left, top, width, height)
    # CVAT writes a rotated box as it was before the turn. The box of an outline is already the enclosing one.
    attributes = annotation.get("attributes")
    if outline or not isinstance(attributes, dict):
        return corners
    rotation = float(attributes.get("rotation") or 0)
    return turned_box(corners, rotation)
