"""Open a checkpoint as a model with all four classes, and write a model as a checkpoint that can ship."""

from copy import deepcopy
from pathlib import Path

import torch
import ultralytics
from ultralytics import YOLO
from ultralytics.nn.tasks import DetectionModel

import insulator_yolo  # noqa: F401  registers the layers
from recipe.classes import BROKEN, NAMES
from recipe.pictures.photo_sheets import IMGSZ

TRAIN_ARGS = {"task": "detect", "data": "insulator-defect.yaml", "imgsz": IMGSZ}


def open_model(file: str | Path) -> DetectionModel:
    """Load a checkpoint. If it lacks `missing-disc`, that class starts as a copy of `broken`, its nearest kin."""
    source = YOLO(file).model
    model = DetectionModel(deepcopy(source.yaml), nc=len(NAMES), verbose=False)
    weights = source.state_dict()
    for name, wanted in model.state_dict().items():
        if weights[name].shape != wanted.shape:
            weights[name] = torch.cat([weights[name], weights[name][BROKEN, None]])
    model.load_state_dict(weights)
    model.names = dict(enumerate(NAMES))
    return model


def release(model: DetectionModel, file: Path) -> None:
    """Write a model in half precision, with no optimiser and no path of this machine."""
    model = deepcopy(model).to(memory_format=torch.contiguous_format).half().eval().requires_grad_(False)
    model.args = TRAIN_ARGS
    about = {"version": ultralytics.__version__, "license": "AGPL-3.0 (https://ultralytics.com/license)"}
    save_whole({"model": model, "epoch": -1, "train_args": TRAIN_ARGS, **about}, file)


def save_whole(content: dict, file: Path) -> None:
    """Save in one step, so that a killed run leaves the old file or the new one."""
    unfinished = file.with_suffix(".part")
    torch.save(content, unfinished)
    unfinished.replace(file)
