"""Opening the models that users name, with errors that name the file."""

import json
import os
from pathlib import Path
from typing import Any

import numpy as np
from ultralytics import YOLO
from ultralytics.nn.backends.base import BaseBackend

from insulator_yolo.errors import InputError
from insulator_yolo.files.shipped import user_or_shipped

DEFAULT_INPUT_SIZE = 640  # what Ultralytics assumes of a model that records none


def load_detector(file: str | Path, exports: bool = False, task: str = "detect") -> Any:
    """Open a detector. Nothing is downloaded.

    Args:
        file: A checkpoint, an ensemble, or the name of the shipped weights.
        exports: Whether an export, such as an ONNX file, will do as well.
        task: `obb` for a detector of turned boxes.

    Returns:
        The model as an Ultralytics `YOLO`.

    Raises:
        InputError: If the file is missing, is of another kind, or holds no detector.
    """
    file = user_or_shipped(file)
    if not file.exists():
        raise InputError(f"{file}: no such model file")
    suffix = file.suffix.lower()
    is_export = suffix != ".pt"
    if suffix in (".yaml", ".yml") or (is_export and not exports):
        alternative = " or an export" if exports else ""
        raise InputError(f"{file}: this needs trained weights in a .pt checkpoint{alternative}")
    try:
        yolo = YOLO(os.fspath(file))
    except Exception as error:  # unpickling a foreign file can raise anything
        raise InputError(f"{file}: not a model that Ultralytics can open: {error}") from error
    if yolo.task != task:
        raise InputError(f"{file}: not a detector. Its task is '{yolo.task}'")
    if is_export:  # Ultralytics would run a dynamic export at 640, whatever it was trained on
        yolo.overrides["imgsz"] = _exported_size(file)
    return yolo


def input_size(yolo: Any) -> int:
    """Find the size that a model was trained on or exported for.

    Args:
        yolo: What `load_detector` gave.

    Returns:
        The longer side of its input, in pixels.
    """
    size = yolo.overrides.get("imgsz", DEFAULT_INPUT_SIZE)
    return int(np.max(size))


def _exported_size(export: Path) -> int:
    metadata = BaseBackend.read_metadata(export)
    sides = metadata.get("imgsz", [DEFAULT_INPUT_SIZE])
    return max(json.loads(str(sides)))  # some formats store the list as text
