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
from insulator_yolo.runtime.loading import input_size, load_detector


@torch.no_grad()
def anomaly_scores(model: str | Path, photos: str | Path | Iterable[str | Path]) -> list[float]:
    """Score how unusual each photo is to a model's autoencoders, at the size that it was trained on.

    Args:
        model: A checkpoint that has FPAs.
        photos: One photo or several.

    Returns:
        A score of 0 or more for each photo.

    Raises:
        InputError: If the model has no FPA, or a file cannot be read.
    """
    yolo = load_autoencoder(model)
    if isinstance(photos, str | Path):
        photos = [photos]
    scores = []
    for photo in photos:
        image = network_input(Path(photo), yolo)
        _, raw_outputs = yolo.model(image)
        score = anomaly_score(raw_outputs["codes"], image)
        scores.append(float(score))
    return scores


def load_autoencoder(file: str | Path) -> Any:
    """Open a detector that gives an anomaly score.

    Args:
        file: Its checkpoint.

    Returns:
        The model as an Ultralytics `YOLO`.

    Raises:
        InputError: If the file holds no detector, or one without FPAs.
    """
    yolo = load_detector(file)
    if not has_fpa(yolo.model):
        raise InputError(f"{file}: it has no FPA layer, and so no anomaly score. Train an ae-yolo-*.yaml model")
    return yolo


def network_input(photo: Path, yolo: Any) -> Tensor:
    """Read a photo and letterbox it as `predict` would.

    Args:
        photo: Its file.
        yolo: The `YOLO` that will get it.

    Returns:
        (1, C, H, W) pixels, from 0 to 1.

    Raises:
        InputError: If the photo cannot be read.
    """
    network = yolo.model
    mode = "L" if network.yaml.get("channels") == 1 else "RGB"
    picture = read_picture(photo, mode=mode)
    letterbox = LetterBox(input_size(yolo), auto=True, stride=int(network.stride.max()))
    pixels = letterbox(image=np.atleast_3d(np.asarray(picture)))  # (H, W, C)
    image = torch.tensor(pixels).permute(2, 0, 1)
    return image[None] / 255
