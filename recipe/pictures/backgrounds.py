"""What lies behind pasted strings: ground, sky, and the real towers of the training photos."""

from functools import cache
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator
from ultralytics.data.utils import img2label_paths
from ultralytics.utils.ops import xywhn2xyxy

from recipe.chance import log_uniform, pick, smooth_noise
from recipe.classes import DEFECTS, STRING
from recipe.pictures.labelled import Box, Labelled

KINDS = {"ground": 0.42, "tower": 0.43, "sky": 0.15}
MOST_MAGNIFIED = 2.5


class Backgrounds:
    """Draws backgrounds.

    Args:
        ground: Photos with no insulator.
        towers: Photos with YOLO labels. Their own strings and defects are marked as ignored.
    """

    def __init__(self, ground: list[Path], towers: list[Path]) -> None:
        self.ground = ground
        self.towers = towers

    def draw(self, rng: Generator, size: tuple[int, int]) -> Labelled:
        """Draw a background of this width and height."""
        kind = pick(rng, KINDS)
        if kind == "sky":
            return Labelled(_sky(rng, size))
        if kind == "tower":
            return _crop(rng, _read_tower(rng.choice(self.towers)), size)
        background = _crop(rng, Labelled(_read(rng.choice(self.ground))), size)
        if rng.random() < 0.5:  # turn autumn's browns towards summer's greens
            background.pixels = cv2.transform(background.pixels, np.diag(rng.uniform((0.6, 0.9, 0.6), (1.1, 1.3, 1))))
        return background


@cache
def _read(file: Path) -> np.ndarray:
    return cv2.imread(file)


@cache
def _read_tower(file: Path) -> Labelled:
    photo = Labelled(_read(file))
    text = Path(img2label_paths([str(file)])[0]).read_text()
    for row in np.array(text.split(), float).reshape(-1, 5):
        corners = xywhn2xyxy(row[1:], *photo.size)
        for kind in [STRING] if row[0] == STRING else DEFECTS:
            photo.ignored.append(Box(kind, *corners))
    return photo


def _crop(rng: Generator, photo: Labelled, size: tuple[int, int]) -> Labelled:
    """A random part of a photo, at a random scale and perhaps mirrored."""
    filling = max(np.divide(size, photo.size))
    least = max(filling, 0.4)
    scale = log_uniform(rng, least, max(MOST_MAGNIFIED, least))
    spare = np.maximum(np.multiply(photo.size, scale) - size, 0)
    shift = -rng.uniform(0, spare)
    flips = rng.choice([1, -1], 2)
    factors = scale * flips
    shift = np.where(flips > 0, shift, size - shift)
    matrix = np.column_stack([np.diag(factors), shift])
    crop = Labelled(cv2.warpAffine(photo.pixels, matrix, size, borderMode=cv2.BORDER_REFLECT))
    for box in photo.ignored:
        corners = np.reshape(box[1:], (2, 2)) * factors + shift
        crop.ignored.append(Box.around(box.kind, corners).clipped(*size))
    return crop


def _sky(rng: Generator, size: tuple[int, int]) -> np.ndarray:
    """Clouds on anything from blue to grey."""
    blueness = rng.uniform(0, 1) ** 2
    clear = rng.uniform(150, 255) * (1 - blueness * np.array([0, 0.22, 0.45]))
    cloud = np.clip(rng.uniform(0, 0.35) * smooth_noise(rng, size[::-1], (3, 4)) + 0.2, 0, 1)[..., None]
    return (clear + cloud * (rng.uniform(170, 255) - clear)).astype(np.uint8)
