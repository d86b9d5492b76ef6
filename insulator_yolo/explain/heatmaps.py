"""Pictures of where a model looks, and of where its autoencoders find a photo unusual."""

from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import cv2
import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor
from ultralytics.nn.autobackend import AutoBackend
from ultralytics.nn.modules import Detect
from ultralytics.utils.files import increment_path
from ultralytics.utils.patches import imread, imwrite
from ultralytics.utils.plotting import class_activation_map

from insulator_yolo.errors import InputError
from insulator_yolo.explain.anomaly import network_input
from insulator_yolo.files.pictures import files_in, is_picture, read_header
from insulator_yolo.model import has_fpa
from insulator_yolo.nn.fpa import anomaly_terms
from insulator_yolo.nn.padding import content_window
from insulator_yolo.runtime import cpu
from insulator_yolo.runtime.loading import load_detector
from insulator_yolo.runtime.overrides import only_warnings


def draw_heatmaps(model: str | Path, photos: Iterable[str | Path], out: str | Path, conf: float = 0.25) -> list[Path]:
    """Write `<photo>_attention.jpg` for each photo, and `<photo>_anomaly.jpg` if the model has FPAs.

    Attention is Ultralytics' LayerCAM. The anomaly map is each position's share of the anomaly score.

    Args:
        model: The checkpoint of a single YOLO detector.
        photos: Photos, or folders of them.
        out: The folder to write to. No file in it is overwritten.
        conf: Attention explains the predictions over this score, or the best one if none is.

    Returns:
        The files that were written.

    Raises:
        InputError: If there is no photo, a file cannot be read or written, or the model is an ensemble.
    """
    paths = _find_photos(photos)
    yolo = load_detector(model)
    if not isinstance(yolo.model.model[-1], Detect):
        raise InputError(f"{model}: heat maps need a single YOLO model. For an ensemble, give one of its members")
    backend = AutoBackend(yolo.model, verbose=False)
    Path(out).mkdir(parents=True, exist_ok=True)

    written = []
    with cpu.threads(cpu.cores()):
        for path in paths:
            image = network_input(path, yolo)
            maps = {"attention": _attention(backend, image, conf)}
            if has_fpa(yolo.model):
                maps["anomaly"] = _anomaly(yolo.model, image)
            for kind, pixels in maps.items():
                file = increment_path(Path(out, f"{path.stem}_{kind}.jpg"))
                _write_unpadded(pixels, image, file)
                written.append(file)
    return written


def _find_photos(photos: Iterable[str | Path]) -> list[Path]:
    if isinstance(photos, str | Path):
        photos = [photos]
    paths: list[Path] = []
    for path in map(Path, photos):
        if path.is_dir():
            paths += filter(is_picture, files_in(path))
        else:
            paths.append(path)
    if not paths:
        raise InputError("No photo was found to draw on")
    for path in paths:
        read_header(path)  # a bad file is refused before anything is written
    return paths


def _write_unpadded(pixels: np.ndarray, image: Tensor, file: Path) -> None:
    window = content_window(image[0])
    if window:
        pixels = pixels[window]
    if not imwrite(str(file), pixels):
        raise InputError(f"{file} could not be written")


def _attention(backend: Any, image: Tensor, conf: float) -> np.ndarray:
    """The photo under its LayerCAM, in BGR. Ultralytics gives that only as a file."""
    with TemporaryDirectory() as scratch, only_warnings():
        folder = Path(scratch)
        class_activation_map(backend, image, ["photo"], folder, conf=conf)
        return imread(next(folder.iterdir()))


@torch.no_grad()
def _anomaly(network: Any, image: Tensor) -> np.ndarray:
    """The photo under its anomaly map, in BGR."""
    _, raw_outputs = network(image)
    levels = []
    for term, weights in anomaly_terms(raw_outputs["codes"], image):
        in_picture = term * (weights > 0)
        levels.append(F.interpolate(in_picture, image.shape[2:], mode="bilinear"))
    heat = torch.stack(levels).sum(0)[0, 0]  # (H, W)
    heat = heat / heat.max().clamp(min=1e-12)
    colours = cv2.applyColorMap(_as_bytes(heat), cv2.COLORMAP_JET)

    rgb = image[0].expand(3, -1, -1)  # a grey picture too
    bgr = rgb.flip(0).permute(1, 2, 0)  # (H, W, 3)
    return cv2.addWeighted(colours, 0.5, _as_bytes(bgr), 0.5, 0)


def _as_bytes(shares: Tensor) -> np.ndarray:
    return (shares * 255).byte().contiguous().numpy()
