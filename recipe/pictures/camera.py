"""What a drone's camera does to a scene. It treats pasted and real pixels alike, so it also hides the seams."""

import cv2
import numpy as np
from numpy.random import Generator

from recipe.chance import log_uniform, pick

# The ranges of gain, with their weights in the draw.
EXPOSURES = {(0.85, 1.2): 0.75, (1.2, 1.9): 0.17, (0.45, 0.85): 0.08}
SHOULDER = 0.75  # brighter levels are squeezed towards white, and not cut off
HAZY_SHARE = 0.22
SOFT_SHARE = 0.13


def photograph(rng: Generator, pixels: np.ndarray) -> np.ndarray:
    """Blur, expose, sharpen and compress a picture."""
    blur = rng.uniform(0.7, 1.2) if rng.random() < SOFT_SHARE else rng.uniform(0.2, 0.55)
    pixels = cv2.GaussianBlur(pixels, (5, 5), blur)
    pixels = cv2.LUT(pixels, _tone_curves(rng))

    sharpening = rng.uniform(0, 1.1) ** 2
    pixels = cv2.addWeighted(pixels, 1 + sharpening, cv2.GaussianBlur(pixels, (5, 5), 1.2), -sharpening, 0)
    grain = rng.integers(0, rng.integers(1, 10), pixels.shape, np.uint8)
    _, jpeg = cv2.imencode(".jpg", cv2.add(pixels, grain), [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(55, 98))])
    return cv2.imdecode(jpeg, cv2.IMREAD_COLOR)


def _tone_curves(rng: Generator) -> np.ndarray:
    """A look-up table for each channel: contrast, haze, exposure and white balance."""
    levels = np.linspace(0, 1, 256)[:, None, None] ** log_uniform(rng, 0.75, 1.4)
    haze = rng.uniform(0, 0.35) if rng.random() < HAZY_SHARE else 0
    levels = levels * (1 - haze) + 0.8 * haze
    gains = rng.uniform(*pick(rng, EXPOSURES)) * rng.normal(1, 0.025, 3)
    levels = levels * gains
    room = 1 - SHOULDER
    levels = np.where(levels > SHOULDER, SHOULDER + room * np.tanh((levels - SHOULDER) / room), levels)
    return (255 * levels).astype(np.uint8)
