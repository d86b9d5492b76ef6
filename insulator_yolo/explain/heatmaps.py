"""Pictures of where models look, and of where their autoencoders find a photo unusual."""

from collections.abc import Iterable, Sequence
from itertools import chain
from os.path import commonpath
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
import torch
import torch.nn.functional as F
from matplotlib import font_manager
from PIL import Image, ImageDraw, ImageFont, ImageOps
from torch import Tensor
from ultralytics.nn.modules import Detect
from ultralytics.utils.files import increment_path

from insulator_yolo.datasets.classes.matching import ABSENT, ids_by_name
from insulator_yolo.errors import InputError
from insulator_yolo.explain.anomaly import network_input
from insulator_yolo.explain.layer_cam import layer_cam
from insulator_yolo.files.pictures import files_in, is_picture, read_header, read_picture
from insulator_yolo.model import has_fpa
from insulator_yolo.nn.fpa import anomaly_terms
from insulator_yolo.nn.padding import content_window
from insulator_yolo.runtime import cpu
from insulator_yolo.runtime.loading import load_detector

HEAD_INPUTS = None  # in place of a row's number
PANEL_SIDE = 640  # the longer side of each picture in a comparison
CAPTION_HEIGHT = 30
FONT_SIZE = 18
GAP = 6
JPEG_QUALITY = 95


class _Subject(NamedTuple):
    """A model to explain."""

    label: str
    yolo: Any
    class_id: int | None


class _Panel(NamedTuple):
    caption: str
    picture: Image.Image


def draw_heatmaps(
    model: str | Path | Sequence[str | Path],
    photos: str | Path | Iterable[str | Path],
    out: str | Path,
    conf: float = 0.25,
    *,
    class_name: str | None = None,
    layers: int | Sequence[int] = (),
) -> list[Path]:
    """Write `<photo>_attention.jpg` for each photo, and `<photo>_anomaly.jpg` if a model has FPAs.

    Attention is LayerCAM. The anomaly map is each position's share of the anomaly score. With several models or
    layers, each file is a captioned figure: the photo, then a column for each model and a line for each layer.

    Args:
        model: The checkpoint of a single YOLO detector, or several to show side by side.
        photos: Photos, or folders of them.
        out: The folder to write to. No file in it is overwritten.
        conf: Attention explains the predictions over this score, or the best one if none is.
        class_name: The class to explain. By default, each prediction's best.
        layers: The numbers of the YAML rows whose outputs are explained. By default, the head's inputs.

    Returns:
        The files that were written.

    Raises:
        InputError: If there is no photo, a file cannot be read, a model is an ensemble, or one lacks the class or
            a layer.
    """
    paths = _find_photos(photos)
    files = [model] if isinstance(model, str | Path) else list(model)
    rows = [layers] if isinstance(layers, int) else list(layers)
    subjects = [_open(file, label, class_name, rows) for file, label in zip(files, _labels(files))]
    explained: list[int | None] = [*rows] or [HEAD_INPUTS]
    Path(out).mkdir(parents=True, exist_ok=True)

    written = []
    with cpu.threads(cpu.cores()):
        for path in paths:
            grids = {
                "attention": [_attention(subjects, path, conf, row) for row in explained],
                "anomaly": [[_anomaly(subject, path) for subject in subjects if has_fpa(subject.yolo.model)]],
            }
            for kind, grid in grids.items():
                panels = list(chain(*grid))
                if not panels:
                    continue
                is_comparison = len(subjects) > 1 or len(panels) > 1
                picture = _figure(path, grid) if is_comparison else panels[0].picture
                file = increment_path(Path(out, f"{path.stem}_{kind}.jpg"))
                picture.save(file, quality=JPEG_QUALITY)
                written.append(file)
    return written


def _find_photos(photos: str | Path | Iterable[str | Path]) -> list[Path]:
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


def _labels(files: Sequence[str | Path]) -> list[str]:
    """The files' names. Where those are all `best.pt` or the like, the folders that tell them apart."""
    if not files:
        raise InputError("Give at least one model")
    paths = [Path(file).absolute() for file in files]
    if len({path.stem for path in paths}) == len(paths):
        return [path.stem for path in paths]
    shared = commonpath(path.parent for path in paths)
    labels = [path.relative_to(shared).with_suffix("").as_posix() for path in paths]
    return [label.replace("/weights/", "/") for label in labels]


def _open(file: str | Path, label: str, class_name: str | None, rows: list[int]) -> _Subject:
    yolo = load_detector(file)
    *inner_rows, head = yolo.model.model
    if not isinstance(head, Detect):
        raise InputError(f"{file}: heat maps need a single YOLO model. For an ensemble, give one of its members")
    for row in rows:
        if not 0 <= row < len(inner_rows):
            listed = ", ".join(f"{number} {type(module).__name__}" for number, module in enumerate(inner_rows))
            raise InputError(f"{file}: --layer {row} is no row before its head. They are {listed}")
    if head.cv2 is not None:
        yolo.model.end2end = False  # the branch that `predict` uses by default
    if class_name is None:
        return _Subject(label, yolo, None)
    (class_id,) = ids_by_name({0: class_name}, yolo.names)
    if class_id == ABSENT:
        raise InputError(f"{file}: it has no class '{class_name}', only {', '.join(yolo.names.values())}")
    return _Subject(label, yolo, class_id)


def _attention(subjects: list[_Subject], photo: Path, conf: float, row: int | None) -> list[_Panel]:
    panels = []
    for label, yolo, class_id in subjects:
        image = network_input(photo, yolo)
        heat = layer_cam(yolo.model, image, conf, class_id, row)
        caption = [label]
        if class_id is not None:
            caption.append(yolo.names[class_id])
        if row is not None:
            caption.append(f"layer {row} ({type(yolo.model.model[row]).__name__})")
        panels.append(_Panel(", ".join(caption), _overlay(heat, image)))
    return panels


@torch.no_grad()
def _anomaly(subject: _Subject, photo: Path) -> _Panel:
    image = network_input(photo, subject.yolo)
    _, raw_outputs = subject.yolo.model(image)
    levels = []
    for term, weights in anomaly_terms(raw_outputs["codes"], image):
        in_picture = term * (weights > 0)
        levels.append(F.interpolate(in_picture, image.shape[2:], mode="bilinear"))
    heat = torch.stack(levels).sum(0)[0, 0]  # (H, W)
    heat = heat / heat.max().clamp(min=1e-12)
    return _Panel(subject.label, _overlay(heat, image))


def _overlay(heat: Tensor, image: Tensor) -> Image.Image:
    """A network's input under (H, W) heat from 0 to 1, without its padding."""
    colours = cv2.applyColorMap(_as_bytes(heat), cv2.COLORMAP_JET)
    colours = cv2.cvtColor(colours, cv2.COLOR_BGR2RGB)
    photo = image[0].expand(3, -1, -1).permute(1, 2, 0)  # (H, W, 3), of a grey picture too
    pixels = cv2.addWeighted(colours, 0.5, _as_bytes(photo), 0.5, 0)
    window = content_window(image[0])
    return Image.fromarray(pixels[window] if window else pixels)


def _as_bytes(shares: Tensor) -> np.ndarray:
    return (shares * 255).byte().contiguous().numpy()


def _figure(photo: Path, grid: list[list[_Panel]]) -> Image.Image:
    """Lines of captioned panels on white, each line starting with the photo itself."""
    plain = ImageOps.contain(read_picture(photo), (PANEL_SIDE, PANEL_SIDE))
    cell_width = plain.width + GAP
    cell_height = plain.height + CAPTION_HEIGHT
    columns = 1 + len(grid[0])
    figure = Image.new("RGB", (columns * cell_width - GAP, len(grid) * cell_height), "white")
    font = ImageFont.truetype(font_manager.findfont("DejaVu Sans"), FONT_SIZE)
    for line, panels in enumerate(grid):
        for column, panel in enumerate([_Panel(photo.name, plain), *panels]):
            cell = Image.new("RGB", (plain.width, cell_height), "white")
            ImageDraw.Draw(cell).text((0, GAP), panel.caption, "black", font)
            cell.paste(panel.picture.resize(plain.size), (0, CAPTION_HEIGHT))
            figure.paste(cell, (column * cell_width, line * cell_height))
    return figure
