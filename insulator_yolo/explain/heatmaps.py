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
from insulator_yolo.runtime.silencing import quiet


def draw_heatmaps(model: str | Path, photos: Iterable[str | Path], out: str | Path, conf: float = 0.25) -> list[Path]:
    """Write `<photo>_attention.jpg` for each photo, and `<photo>_anomaly.jpg` if the model has FPAs.

    Attention is Ultralytics' LayerCAM for the predictions over `conf`, or for the best one if none is. The anomaly
    map is each position's share of the anomaly score. `photos` may hold folders. No file is overwritten.
    """
    named = map(Path, [photos] if isinstance(photos, str | Path) else photos)
    paths = [file for path in named for file in (filter(is_picture, files_in(path)) if path.is_dir() else [path])]
    if not paths:
        raise InputError("No photo was found to draw on")
    for path in paths:
        read_header(path)
    yolo = load_detector(model)
    if not isinstance(yolo.model.model[-1], Detect):
        raise InputError(f"{model}: heat maps need a single YOLO model. For an ensemble, give one of its members")
    backend, written = AutoBackend(yolo.model, verbose=False), []
    Path(out).mkdir(parents=True, exist_ok=True)
    with cpu.threads(cpu.cores()):
        for path in paths:
            image = network_input(path, yolo)
            maps = {"attention": _attention(backend, image, conf)}
            if has_fpa(yolo.model):
                maps["anomaly"] = _anomaly(yolo.model, image)
            for kind, pixels in maps.items():
                written.append(increment_path(Path(out, f"{path.stem}_{kind}.jpg")))
                if not imwrite(str(written[-1]), pixels[content_window(image[0]) or np.s_[:]]):
                    raise InputError(f"{written[-1]} could not be written")
    return written


def _attention(backend: Any, image: Tensor, conf: float) -> np.ndarray:
    with TemporaryDirectory() as folder, quiet():
        class_activation_map(backend, image, ["photo"], Path(folder), conf=conf)
        return imread(next(Path(folder).iterdir()))


@torch.no_grad()
def _anomaly(model: Any, image: Tensor) -> np.ndarray:
    terms = anomaly_terms(model(image)[1]["codes"], image)
    heat = torch.stack([F.interpolate(term * (w > 0), image.shape[2:], mode="bilinear") for term, w in terms]).sum(0)
    colours = cv2.applyColorMap((heat[0, 0] / heat.max().clamp(min=1e-12) * 255).byte().numpy(), cv2.COLORMAP_JET)
    photo = (image[0].expand(3, -1, -1).flip(0).permute(1, 2, 0) * 255).byte().contiguous().numpy()
    return cv2.addWeighted(colours, 0.5, photo, 0.5, 0)
