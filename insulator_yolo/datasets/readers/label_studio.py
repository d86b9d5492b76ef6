"""Label Studio's own exports: JSON, JSON-MIN and CSV. Its YOLO, COCO and VOC exports go to those readers."""

import json
from pathlib import Path
from typing import Any

from insulator_yolo.datasets.sources.labelling import Labelling
from insulator_yolo.datasets.sources.pairing import Reference
from insulator_yolo.datasets.sources.shapes import ellipse_box, enclosing, turned_box
from insulator_yolo.datasets.sources.source import Source
from insulator_yolo.errors import InputError
from insulator_yolo.files.contact_sheets import Corners
from insulator_yolo.files.csv_rows import read_rows
from insulator_yolo.files.pictures import SUFFIXES

NAME = "Label Studio"
LAYOUT = "its JSON, JSON-MIN or CSV export, with the pictures in any folder beside it"
SIDECARS = False
LABEL_KEYS = ("rectanglelabels", "polygonlabels", "ellipselabels", "labels")
GEOMETRY_KEYS = {"x", "points", "rle"}


def label_files(source: Source) -> list[Path]:
    return list(source.mentioning(source.with_suffix(".json", ".csv", ".tsv"), '"original_width"'))


def read(source: Source, files: list[Path]) -> None:
    for file in files:
        with source.costing(file, "file"):
            for task in _tasks(source, file):
                with source.costing(f"{file}, task {task.get('id')}", "picture"):
                    _read_task(source, file, task)


def _tasks(source: Source, file: Path) -> list[dict]:
    """The file's tasks, shaped as in the full JSON export."""
    content = source.read_json(file) if file.suffix.lower() == ".json" else _csv_records(source.folder / file)
    tasks: dict[object, dict] = {}
    for number, record in enumerate(content if isinstance(content, list) else [content]):
        if "data" in record and "annotations" in record:
            tasks["whole", number] = record
            continue
        # The short forms have one record for each annotation, which mixes the task's data with lists of regions.
        task = tasks.setdefault(record.get("id", number), {"id": record.get("id"), "data": record, "annotations": []})
        results = []
        for value in record.values():
            if isinstance(value, list):
                results += [{**region, "value": region} for region in value if isinstance(region, dict)]
        if results or record.get("annotation_id"):
            task["annotations"].append({"result": results, "updated_at": record.get("updated_at")})
    return list(tasks.values())


def _csv_records(file: Path) -> list[dict]:
    rows = read_rows(file, lambda row: "annotation_id" in row)
    start = next((i for i, row in enumerate(rows) if "annotation_id" in row), None)
    if start is None:
        raise InputError("it has no column annotation_id")
    records = []
    for row in rows[start + 1 :]:
        cells = [json.loads(cell) if cell.startswith("[{") else cell for cell in row]
        records.append(dict(zip(rows[start], cells)))
    return records


def _read_task(source: Source, file: Path, task: dict) -> None:
    """Predictions are a model's guesses, and are never read."""
    done = [annotation for annotation in task["annotations"] if not annotation.get("was_cancelled")]
    if not done:
        raise InputError("it was skipped or is not labelled yet")
    chosen = max(
        done, key=lambda annotation: (bool(annotation.get("ground_truth")), annotation.get("updated_at") or "")
    )
    regions = _regions(chosen["result"])
    size = (regions[0].get("original_width"), regions[0].get("original_height")) if regions else ()
    labelling = source.label(_reference(file, task["data"]), size)
    if len(done) > 1:
        source.report(labelling.where, f"it has {len(done)} annotations. The ground truth or else the latest is read")
    for region in regions:
        with source.costing(labelling.where, "box"):
            corners = _corners(region, labelling)
            names = next((region[key] for key in LABEL_KEYS if region.get(key)), [""])
            for name in names:
                labelling.add_pixels(name, corners)


def _reference(file: Path, data: dict) -> Reference:
    """The task's picture, under whichever key the project gave it."""
    references = {key: Reference(file, value) for key, value in data.items() if isinstance(value, str)}
    if "image" in references:
        return references["image"]
    pictures = [reference for reference in references.values() if reference.path.suffix.lower() in SUFFIXES]
    if len(pictures) != 1:
        raise InputError(f"its data names {len(pictures)} pictures, not one")
    return pictures[0]


def _regions(results: list[dict]) -> list[dict[str, Any]]:
    """The drawn regions. A region's shape, label and attributes may be separate results with one id."""
    regions: dict[object, dict] = {}
    for number, result in enumerate(results):
        value = result.get("value", {})
        if GEOMETRY_KEYS & value.keys():
            regions.setdefault(result.get("id", number), {}).update(result | value)
    return list(regions.values())


def _corners(region: dict, labelling: Labelling) -> Corners:
    """In pixels. Label Studio gives percentages, and turns a rectangle about its first corner."""
    across, down = labelling.size[0] / 100, labelling.size[1] / 100
    if "points" in region:
        return enclosing((x * across, y * down) for x, y in region["points"])
    if not {"radiusX", "height"} & region.keys():
        raise InputError("it is not a rectangle, polygon or ellipse")
    x, y, rotation = region["x"] * across, region["y"] * down, region.get("rotation") or 0
    if "radiusX" in region:
        return ellipse_box(x, y, region["radiusX"] * across, region["radiusY"] * down, rotation)
    return turned_box((x, y, x + region["width"] * across, y + region["height"] * down), rotation, pivot=(x, y))
