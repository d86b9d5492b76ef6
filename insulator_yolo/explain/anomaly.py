"""AE-YOLO's anomaly score (equation 9) for photos on disk."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from ultralytics.data.augment import LetterBox

from insulator_yolo.errors import InputError
from insulator_yolo.files.pictures import read_picture
from insulator_yolo.model import has_fpa
from insulator_yolo.nn.fpa import anomaly_score
from insulator_yolo.runtime.loading import load_detector


def load_autoencoder(file: str | Path) -> Any:
    """A `YOLO` whose model has FPAs."""
    model = load_detector(file)
    if not has_fpa(model.model):
        raise InputError(f"{file}: it has no FPA layer, and so no anomaly score. Train an ae-yolo-*.yaml model")
    return model


def network_input(photo: Path, model: Any) -> Tensor:
    """(1, C, H, W): a photo letterboxed as `predict` would give it to this `YOLO`."""
    letterbox = LetterBox(model.overrides.get("imgsz", 640), auto=True, stride=int(model.model.stride.max()))
    picture = read_picture(photo, mode="L" if model.model.yaml.get("channels") == 1 else "RGB")
    pixels = np.atleast_3d(np.asarray(picture))
    return torch.tensor(letterbox(image=pixels)).permute(2, 0, 1)[None] / 255


@torch.no_grad()
def anomaly_scores(model: str | Path, photos: str | Path | Iterable[str | Path]) -> list[float]:
    """The anomaly score of each photo under a checkpoint that has FPAs, at the size it was trained on."""
    yolo = load_autoencoder(model)
    images = (network_input(Path(p), yolo) for p in ([photos] if isinstance(photos, str | Path) else photos))
    return [float(anomaly_score(yolo.model(image)[1]["codes"], image)) for image in images]
