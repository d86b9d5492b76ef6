"""Label Studio's own exports: JSON, JSON-MIN and CSV. Its YOLO, COCO and VOC exports go to those readers."""

import json
from pathlib import Path
from typing import Any

from insulator_yolo.datasets.records import Corners
from insulator_yolo.datasets.sources.labelling import Labelling
from insulator_yolo.datasets.sources.reference import Reference
from insulator_yolo.datasets.sources.shapes import ellipse_box, enclosing, from_top_left, turned_box
from insulator_yolo.datasets.sources.source import Source
from insulator_yolo.errors import InputError
from insulator_yolo.files.csv_rows import Row, read_rows
from insulator_yolo.files.pictures import is_picture

NAME = "Label Studio"
LAYOUT = "its JSON, JSON-MIN or CSV export, with the pictures in any folder beside it"
SIDECARS = False
LABEL_KEYS = ("rectanglelabels", "polygonlabels", "ellipselabels", "labels")
GEOMETRY_KEYS = {"x", "points", "rle"}


def label_files(source: Source) -> list[Path]:
    """Find Label Studio's exports.

    Args:
        source: The folder being read.

    Returns:
        The JSON, CSV and TSV files that hold a drawn region.
    """
    files = source.with_suffix(".json", ".csv", ".tsv")
    return list(source.mentioning(files, '"original_width"'))


def read(source: Source, files: list[Path]) -> None:
    """Read one annotation of each task. Predictions are a model's guesses, and are never read.

    Args:
        source: The folder being read, which gets the boxes and any problems.
        files: The exports.
    """
    for file in files:
        with source.costing(file, "file"):
            for task in _tasks(source, file):
                where = f"{file}, task {task.get('id')}"
                with source.costing(where, "picture"):
                    _read_task(source, file, task)


def _tasks(source: Source, file: Path) -> list[dict]:
    """The file's tasks, shaped as in the full JSON export."""
    tasks: dict[object, dict] = {}
    for number, record in enumerate(_records(source, file)):
        if "data" in record and "annotations" in record:
            tasks["whole", number] = record
            continue
        # The short forms have one record for each annotation, which mixes the task's data with lists of regions.
        new_task: dict = {"id": record.get("id"), "data": record, "annotations": []}
        task = tasks.setdefault(record.get("id", number), new_task)
        results = _results_in(record)
        if results or record.get("annotation_id"):
            annotation = {"result": results, "updated_at": record.get("updated_at")}
            task["annotations"].append(annotation)
    return list(tasks.values())


def _records(source: Source, file: Path) -> list[dict]:
    if file.suffix.lower() != ".json":
        return _csv_records(source.folder / file)
    content = source.read_json(file)
    return content if isinstance(content, list) else [content]


def _results_in(record: dict) -> list[dict]:
    """The regions of a short record, shaped as the results of the full export."""
    results = []
    for value in record.values():
        if not isinstance(value, list):
            continue
        for region in value:
            if isinstance(region, dict):
                results.append(region | {"value": region})
    return results


def _is_header(row: Row) -> bool:
    return "annotation_id" in row


def _csv_records(file: Path) -> list[dict]:
    rows = iter(read_rows(file, _is_header))
    header = next(filter(_is_header, rows), None)
    if header is None:
        raise InputError("it has no column annotation_id")
    records = []
    for row in rows:  # those after the header
        values = map(_cell_value, row)
        records.append(dict(zip(header, values)))
    return records


def _cell_value(text: str) -> Any:
    """A cell of regions holds JSON."""
    return json.loads(text) if text.startswith("[{") else text


def _read_task(source: Source, file: Path, task: dict) -> None:
    done = [annotation for annotation in task["annotations"] if not annotation.get("was_cancelled")]
    if not done:
        raise InputError("it was skipped or is not labelled yet")
    chosen = max(done, key=_authority)
    regions = _regions(chosen["result"])
    first_region = regions[0] if regions else {}
    size = first_region.get("original_width"), first_region.get("original_height")
    labelling = source.label(_reference(file, task["data"]), size)
    if len(done) > 1:
        source.report(labelling.where, f"it has {len(done)} annotations. The ground truth or else the latest is read")
    for region in regions:
        with source.costing(labelling.where, "box"):
            corners = _corners(region, labelling)
            for name in _class_names(region):
                labelling.add_pixels(name, corners)


def _authority(annotation: dict) -> tuple[bool, str]:
    """The ground truth ranks first, and then the latest."""
    is_ground_truth = bool(annotation.get("ground_truth"))
    updated = annotation.get("updated_at") or ""
    return is_ground_truth, updated


def _class_names(region: dict) -> list[str]:
    """A region without any gets a blank one, so that it is reported."""
    for key in LABEL_KEYS:
        if names := region.get(key):
            return names
    return [""]


def _reference(file: Path, data: dict) -> Reference:
    """The task's picture, under whichever key the project gave it."""
    pictures = []
    for key, value in data.items():
        if not isinstance(value, str):
            continue
        reference = Reference(file, value)
        if key == "image":
            return reference
        if is_picture(reference.path):
            pictures.append(reference)
    if len(pictures) != 1:
        raise InputError(f"its data names {len(pictures)} pictures, not one")
    return pictures[0]


def _regions(results: list[dict]) -> list[dict[str, Any]]:
    """The drawn regions. A region's shape, label and attributes may be separate results with one id."""
    regions: dict[object, dict] = {}
    for number, result in enumerate(results):
        value = result.get("value", {})
        if GEOMETRY_KEYS & value.keys():
            region_id = result.get("id", number)
            region = regions.setdefault(region_id, {})
            region.update(result | value)
    return list(regions.values())


def _corners(region: dict, labelling: Labelling) -> Corners:
    """In pixels. Label Studio gives percentages, and turns a rectangle about its first corner."""
    picture_width, picture_height = labelling.size
    percent_x = picture_width / 100
    percent_y = picture_height / 100
    if "points" in region:
        return enclosing((x * percent_x, y * percent_y) for x, y in region["points"])
    if "radiusX" not in region and "height" not in region:
        raise InputError("it is not a rectangle, polygon or ellipse")
    x = region["x"] * percent_x
    y = region["y"] * percent_y
    rotation = region.get("rotation") or 0
    if "radiusX" in region:
        radius_x = region["radiusX"] * percent_x
        radius_y = region["radiusY"] * percent_y
        return ellipse_box(x, y, radius_x, radius_y, rotation)
    width = region["width"] * percent_x
    height = region["height"] * percent_y
    return turned_box(from_top_left(x, y, width, height), rotation, pivot=(x, y))
