"""The ways in which a flight's photos go wrong, each as a ladder of ever worse steps."""

import io
from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image, ImageFilter

NOMINAL_WIDTH = 640  # lengths are pixels of a photo this wide


def defocused(photo: Image.Image, sigma: float) -> Image.Image:
    return photo.filter(ImageFilter.GaussianBlur(sigma * photo.width / NOMINAL_WIDTH))


def shaken(photo: Image.Image, length: float) -> Image.Image:
    """Smeared along a line, whose direction differs from photo to photo."""
    pixels = np.asarray(photo)
    angle = np.random.default_rng(int(pixels.sum())).uniform(0, np.pi)
    reach = round(length * photo.width / NOMINAL_WIDTH / 2)
    step = np.round(reach * np.array([np.cos(angle), np.sin(angle)])).astype(int)
    line = np.zeros((2 * reach + 1, 2 * reach + 1), np.float32)
    cv2.line(line, (reach - step).tolist(), (reach + step).tolist(), 1)
    return Image.fromarray(cv2.filter2D(pixels, -1, line / line.sum()))


def exposed(photo: Image.Image, gain: float) -> Image.Image:
    return photo.point(lambda level: min(round(level * gain), 255))


def veiled(photo: Image.Image, share: float) -> Image.Image:
    """Washed out, as by flare or fog."""
    return Image.blend(photo, Image.new("RGB", photo.size, "white"), share)


def shrunk(photo: Image.Image, width: float) -> Image.Image:
    return photo.resize((round(width), round(photo.height * width / photo.width)), Image.Resampling.LANCZOS)


class Ladder(NamedTuple):
    spoil: Callable[[Image.Image, float], Image.Image]
    steps: tuple[float, ...]


LADDERS = {
    "defocused": Ladder(defocused, (1, 2, 4, 8)),
    "shaken": Ladder(shaken, (4, 8, 16, 32)),
    "darkened": Ladder(exposed, (1 / 4, 1 / 8, 1 / 16, 1 / 32)),
    "burnt out": Ladder(exposed, (2, 3, 5, 8)),
    "veiled": Ladder(veiled, (0.6, 0.8, 0.9)),
    "shrunk": Ladder(shrunk, (448, 320, 160, 80)),
}


def as_jpeg(photo: Image.Image) -> Image.Image:
    """With the rounding and blocks that saving it would add."""
    photo.save(content := io.BytesIO(), "JPEG", quality=92)
    return Image.open(content).convert("RGB")
