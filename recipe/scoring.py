"""Measure a checkpoint on every set that choices are made on. The porcelain test photos are never opened."""

import math
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
from ultralytics import YOLO
from ultralytics.utils import YAML
from ultralytics.utils.torch_utils import get_cpu_info

from insulator_yolo import evaluate, evaluate_search
from recipe.classes import IMGSZ, MISSING, NAMES, PHOTO_NAMES, STRING
from recipe.real.sets import DataSets

CONF = 0.25  # the default of `inspect`
FLIGHTS = ["real-flight", "glass"]
DIGITS = 3


def score(weights: Path, photos: DataSets) -> dict:
    """All the figures of one checkpoint."""
    model = YOLO(weights)
    names = list(model.names.values())
    figures = {}
    for flight in FLIGHTS:
        figures[flight] = _flight(weights, photos.data / flight, photos.prepared / f"{flight}.yaml")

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


def _flight(weights: Path, flight: Path, data_yaml: Path) -> dict:
    """Search a folder that has `images` and `labels` of missing discs, and score the findings by their centres."""
    YAML.save(data_yaml, {"path": str(flight), "train": "images", "val": "images", "names": [NAMES[MISSING]]})
    (figures,) = evaluate_search(weights, data_yaml, rule="centre", conf=CONF)["models"]
    (counts,) = [counts for counts in figures["thresholds"] if counts["conf"] == CONF]
    return {
        "ap": round(figures["ap"], DIGITS),
        "ap_interval": np.round(figures["ap_interval"], DIGITS).tolist(),
        "found": counts["found"],
        "labelled": figures["defects"],
        "false": counts["false"],
    }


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
