"""Measure a checkpoint on every set that choices are made on. The porcelain test photos are never opened."""

import json
import math
import shutil
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
from ultralytics import YOLO
from ultralytics.utils import YAML
from ultralytics.utils.ops import xywhn2xyxy
from ultralytics.utils.torch_utils import get_cpu_info

from insulator_yolo import evaluate, inspect
from insulator_yolo.evaluation.bootstrap import Estimate, Resamples
from insulator_yolo.evaluation.findings import Tally
from insulator_yolo.runtime.boxes import Boxes
from recipe.classes import IMGSZ, MISSING, NAMES, PHOTO_NAMES, STRING
from recipe.real.sets import DataSets

CONF = 0.25  # the default of `inspect`
LOWEST_CONF = 0.05
FLIGHTS = ["real-flight", "glass"]
DIGITS = 3


def score(weights: Path, photos: DataSets, folder: Path) -> dict:
    """All the figures of one checkpoint. `folder` gets the inspections, whose reports show the errors."""
    model = YOLO(weights)
    names = list(model.names.values())
    folder.mkdir(parents=True, exist_ok=True)
    figures = {}
    for flight in FLIGHTS:
        figures[flight] = _flight(weights, names, photos.data / flight, folder / flight)

    porcelain = evaluate(weights, _with_classes(photos.data_yaml("defects"), names), "val", conf=CONF)
    figures["porcelain-val"] = {"map50": round(porcelain["map50"], DIGITS)}
    for name in PHOTO_NAMES:
        figures["porcelain-val"][name] = round(porcelain["classes"][name]["ap50"], DIGITS)

    cplid = evaluate(weights, _with_classes(photos.data_yaml("cplid"), names), "test", conf=CONF)
    healthy = cplid["flagging"]["healthy"]
    figures["cplid-healthy"] = {
        "string_ap50": round(cplid["classes"][NAMES[STRING]]["ap50"], DIGITS),
        "string_precision": round(cplid["classes"][NAMES[STRING]]["precision"], DIGITS),
        "with_false_defect": round(cplid["flagging"]["false_alarms_per_100_healthy"] * healthy / 100),
        "photos": healthy,
    }
    figures["empty-tiles"] = _empty_tiles(model, [*(photos.data / "drone").glob("*.JPG"), *photos.held_out_ground()])
    return figures | {"cpu": get_cpu_info()}


def _flight(weights: Path, names: list[str], flight: Path, out: Path) -> dict:
    """Inspect a folder that has `images` and `labels`, and score its findings by their centres."""
    shutil.rmtree(out, ignore_errors=True)
    defects = [name for name in names if name != NAMES[STRING]]
    inspect(flight / "images", out, weights, conf=LOWEST_CONF, strings=[NAMES[STRING]], defects=defects)
    coco = json.loads((out / "detections.json").read_text())
    string_ids = {category["id"] for category in coco["categories"] if category["name"] == NAMES[STRING]}
    rows = {image["id"]: [] for image in coco["images"]}
    for annotation in coco["annotations"]:
        if annotation["category_id"] not in string_ids:
            left, top, width, height = annotation["bbox"]
            rows[annotation["image_id"]].append([left, top, left + width, top + height, annotation["score"], MISSING])
    found = [Boxes.from_rows(np.reshape(of_photo, (-1, 6))) for of_photo in rows.values()]

    tally = Tally.of(found, [_labels(flight, image) for image in coco["images"]], "centre")
    resamples = Resamples(np.arange(len(found)))
    ap = Estimate.of(tally.average_precision(resamples))
    counts = tally.at(CONF, resamples)
    return {
        "ap": round(ap.value, DIGITS),
        "ap_interval": np.round(ap.interval, DIGITS).tolist(),
        "found": counts["found"],
        "labelled": counts["found"] + counts["missed"],
        "false": counts["false"],
    }


def _labels(flight: Path, image: dict) -> Boxes:
    """The missing discs in one picture of a COCO file."""
    file = (flight / "labels" / Path(image["file_name"]).name).with_suffix(".txt")
    rows = np.array(file.read_text().split(), float).reshape(-1, 5)
    corners = xywhn2xyxy(rows[:, 1:], image["width"], image["height"])
    return Boxes(corners, np.ones(len(rows)), np.full(len(rows), MISSING))


def _with_classes(data_yaml: Path, names: list[str]) -> Path:
    """A copy of a data YAML with a model's classes, so that a missing disc on a healthy photo counts as false."""
    copy = data_yaml.with_name(f"{len(names)}-classes.yaml")
    YAML.save(copy, YAML.load(data_yaml) | {"names": names, "nc": len(names)})
    return copy


def _empty_tiles(model: YOLO, files: list[Path]) -> dict:
    """Count the views of photos with no insulator in which a string is found."""
    counts = []
    for file in files:
        for tile in _tiles(cv2.imread(file)):
            counts.append(len(model(tile, conf=CONF, classes=[STRING], verbose=False)[0]))
    return {"with_false_string": int(np.count_nonzero(counts)), "tiles": len(counts)}


def _tiles(photo: np.ndarray) -> Iterator[np.ndarray]:
    """The whole photo, and then its even parts of at most the model's input size."""
    yield photo
    rows, columns = (math.ceil(side / IMGSZ) for side in photo.shape[:2])
    if rows * columns > 1:
        for band in np.array_split(photo, rows):
            yield from np.array_split(band, columns, axis=1)
