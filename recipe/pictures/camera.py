"""What a drone's camera does to a scene. It treats pasted and real pixels alike, so it also hides the seams."""

import cv2
import numpy as np
from numpy.random import Generator

from recipe.chance import log_uniform, pick

# The ranges of gain, with their weights in the draw.
EXPOSURES = {(0.85, 1.2): 0.66, (1.2, 1.8): 0.17, (1.8, 2.8): 0.06, (0.4, 0.85): 0.09}
SHOULDER = 0.75  # brighter levels are squeezed towards white, and not cut off
HAZY_SHARE = 0.22
SOFT_SHARE = 0.2


def draw_colour_matrix(rng: Generator, hue: float, saturation: float, brightness: float) -> np.ndarray:
    """A 3x3 change of colour.

    Args:
        rng: The source of randomness.
        hue: The deviation of the hue's turn, in radians.
        saturation: The most by which saturation is multiplied or divided.
        brightness: The same for brightness.
    """
    grey = np.full((3, 3), 1 / 3)
    turn, _ = cv2.Rodrigues(np.full(3, rng.normal(0, hue) / np.sqrt(3)))
    saturated = grey + log_uniform(rng, 1 / saturation, saturation) * (np.eye(3) - grey)
    return turn @ saturated * log_uniform(rng, 1 / brightness, brightness)


def photograph(rng: Generator, pixels: np.ndarray, is_gentle: bool = False) -> np.ndarray:
    """Blur, expose, sharpen and compress a picture. A gentle camera, for real photos, keeps faint marks in sight."""
    is_soft = rng.random() < SOFT_SHARE
    blur = rng.uniform(0.7, 1.1 if is_gentle else 1.6) if is_soft else rng.uniform(0.2, 0.6)
    pixels = cv2.GaussianBlur(pixels, (5, 5), blur)
    pixels = cv2.LUT(pixels, _tone_curves(rng, is_gentle))

    sharpening = rng.uniform(0, 1.1) ** 2
    pixels = cv2.addWeighted(pixels, 1 + sharpening, cv2.GaussianBlur(pixels, (5, 5), 1.2), -sharpening, 0)
    grain = rng.integers(0, 256, pixels.shape, np.uint8) >> int(rng.integers(5, 8))
    _, jpeg = cv2.imencode(".jpg", cv2.add(pixels, grain), [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(45, 98))])
    return cv2.imdecode(jpeg, cv2.IMREAD_COLOR)


def _tone_curves(rng: Generator, is_gentle: bool) -> np.ndarray:
    """A look-up table for each channel: contrast, haze, exposure and white balance."""
    levels = np.linspace(0, 1, 256)[:, None, None] ** log_uniform(rng, 0.7, 1.5)
    haze = rng.uniform(0, 0.35) if rng.random() < HAZY_SHARE else 0
    levels = levels * (1 - haze) + 0.8 * haze
    exposure = rng.uniform(0.85, 1.2) if is_gentle else rng.uniform(*pick(rng, EXPOSURES))
    gains = exposure * rng.normal(1, 0.025, 3)
    levels = levels * gains
    room = 1 - SHOULDER
    levels = np.where(levels > SHOULDER, SHOULDER + room * np.tanh((levels - SHOULDER) / room), levels)
    return (255 * levels).astype(np.uint8)
