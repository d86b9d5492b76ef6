"""What models add to the library's labels: the places that fool them, and the axes of real strings."""

import json
from pathlib import Path

import numpy as np
from ultralytics import YOLO

from recipe.classes import STRING
from recipe.pictures.labelled import Box
from recipe.real.library import Photo, read_library

DECOY_CONF = 0.05
OUTLINE_CONF = 0.02
OUTLINE_SIZES = [320, 640]  # of the finder's input
LEAST_FIT = 0.55  # the IoU of a labelled box with the box around a turned one
THIN = 0.14  # a box whose sides have this ratio holds a level or upright string


def write_decoys(library: Path, weights: Path) -> None:
    """Write `decoys.json`: a model's defects on the training photos that touch no defect of any labeller."""
    model = YOLO(weights)
    decoys = {}
    for photo in read_library(library):
        if photo.source == "porcelain":
            labelled = photo.defects + photo.disputed
            rows = model(photo.pixels, conf=DECOY_CONF, verbose=False)[0].boxes.data.tolist()
            found = [Box(int(kind), *corners) for *corners, _, kind in rows if kind != STRING]
            decoys[photo.name] = [box for box in found if not any(map(box.iou, labelled))]
    (library / "decoys.json").write_text(json.dumps(decoys))


def write_outlines(library: Path, weights: Path) -> None:
    """Write `outlines.json`: the corners of a turned box around each labelled string, by a finder of rendered ones."""
    finder = YOLO(weights)
    outlines = {}
    for photo in read_library(library):
        if photo.strings:
            found = _turned_boxes(finder, photo)
            outlines[photo.name] = [fitted_outline(string, found) for string in photo.strings]
    (library / "outlines.json").write_text(json.dumps(outlines))


def _turned_boxes(finder: YOLO, photo: Photo) -> list[tuple[np.ndarray, float]]:
    """The four corners and the score of each string that the finder sees."""
    found = []
    for size in OUTLINE_SIZES:
        boxes = finder(photo.pixels, imgsz=size, conf=OUTLINE_CONF, verbose=False)[0].obb.cpu().numpy()
        found += zip(boxes.xyxyxyxy, boxes.conf)
    return found


def fitted_outline(string: Box, found: list[tuple[np.ndarray, float]]) -> list | None:
    """The turned box that agrees best with a labelled box, stretched to fill it. None if no box agrees."""
    best, best_merit = None, 0.0
    for corners, score in found:
        fit = string.iou(Box.around(STRING, corners))
        merit = fit**4 * score
        if fit >= LEAST_FIT and merit > best_merit:
            best, best_merit = corners, merit
    if best is None:
        is_thin = min(string.width, string.height) < THIN * max(string.width, string.height)
        return string.outline.tolist() if is_thin else None
    shares = (best - best.min(0)) / np.ptp(best, axis=0)
    return (string.corners[0] + shares * (string.width, string.height)).round(1).tolist()
