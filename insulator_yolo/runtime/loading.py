"""Opening the models that users name, with errors that name the file."""

import json
import os
from pathlib import Path
from typing import Any

from ultralytics import YOLO
from ultralytics.nn.backends.base import BaseBackend

from insulator_yolo.errors import InputError
from insulator_yolo.files.shipped import user_or_shipped


def load_detector(file: str | Path, exports: bool = False) -> Any:
    """A `YOLO` for a detection checkpoint or ensemble, or an export if allowed. Nothing is downloaded."""
    file = user_or_shipped(file)
    if not file.exists():
        raise InputError(f"{file}: no such model file")
    suffix = file.suffix.lower()
    if suffix in (".yaml", ".yml") or not (exports or suffix == ".pt"):
        raise InputError(f"{file}: this needs trained weights in a .pt checkpoint{' or an export' if exports else ''}")
    try:
        model = YOLO(os.fspath(file))
    except Exception as error:  # unpickling a foreign file can raise anything
        raise InputError(f"{file}: not a model that Ultralytics can open: {error}") from error
    if model.task != "detect":
        raise InputError(f"{file}: not a detector. Its task is '{model.task}'")
    if suffix != ".pt":  # Ultralytics would run a dynamic export at 640, whatever it was trained on
        model.overrides["imgsz"] = max(json.loads(str(BaseBackend.read_metadata(file).get("imgsz", [640]))))
    return model
