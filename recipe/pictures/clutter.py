"""Drawn things that are no insulators: lattice steel, tubes, wires, vehicles and fences.

Each function draws on a layer of blue, green, red and opacity, whose colours are multiplied by its opacity.
"""

import cv2
import numpy as np
from numpy.random import Generator

from recipe.chance import log_uniform, pick

SUBPIXEL_BITS = 4
GALVANISED, DARK, RUSTY = (1, 0.98, 0.95), (0.24, 0.22, 0.22), (0.36, 0.38, 0.52)  # blue, green and red


def draw_steel_colour(rng: Generator) -> np.ndarray:
    """Draw the colour of one tower."""
    return np.array(pick(rng, {GALVANISED: 5, DARK: 2.5, RUSTY: 2})) * rng.uniform(110, 250)


def add_lattice(rng: Generator, layer: np.ndarray, colour: np.ndarray, width: float) -> None:
    """Two legs of about this width in pixels, with braces that zigzag between them."""
    middle, along, across = _random_line(rng, layer)
    apart = width * rng.uniform(7, 22)
    panel = apart * rng.uniform(0.5, 1.2)
    panels = int(max(layer.shape) / panel) + 1
    taper = rng.uniform(0, 0.4) / panels
    steps = np.arange(-panels, panels + 1)[:, None]
    spine = middle + along * steps * panel
    half = across * apart / 2 * (1 + taper * steps)
    left, right = spine - half, spine + half
    is_crossed = rng.random() < 0.7
    for step in range(2 * panels):
        if is_crossed or step % 2:
            _member(rng, layer, left[step], right[step + 1], colour, 0.55 * width)
        if is_crossed or not step % 2:
            _member(rng, layer, right[step], left[step + 1], colour, 0.55 * width)
    for leg in (left, right):
        _member(rng, layer, leg[0], leg[-1], colour, width)


def add_bar(rng: Generator, layer: np.ndarray, colour: np.ndarray, width: float) -> None:
    """One member, right across the layer."""
    middle, along, _ = _random_line(rng, layer)
    reach = along * sum(layer.shape)
    _member(rng, layer, middle - reach, middle + reach, colour, width)


def add_wires(rng: Generator, layer: np.ndarray, width: float) -> None:
    """A bundle of conductors."""
    middle, along, across = _random_line(rng, layer)
    reach = along * sum(layer.shape)
    colour = np.full(3, rng.uniform(20, 245))
    for _ in range(rng.integers(1, 4)):
        middle = middle + across * width * rng.uniform(4, 14)
        _band(layer, middle - reach, middle + reach, across * width / 2, colour)


def add_vehicle(rng: Generator, layer: np.ndarray, length: float) -> None:
    """A bright oblong with dark windows and a shadow, which from afar may pass for a short string."""
    middle, along, across = _random_line(rng, layer)
    half_length, half_width = along * length / 2, across * length * rng.uniform(0.13, 0.25)
    paint = rng.uniform(150, 255) * (np.ones(3) if rng.random() < 0.5 else rng.uniform(0.2, 1, 3))
    shadow = middle + half_width * 0.5
    _band(layer, shadow - half_length, shadow + half_length, half_width, np.full(3, 30))
    _band(layer, middle - half_length, middle + half_length, half_width, paint)
    for start in rng.uniform(-0.8, 0.6, 3):
        window = middle + start * half_length
        _band(layer, window, window + 0.2 * half_length, 0.8 * half_width, paint * rng.uniform(0.1, 0.5))


def add_fence(rng: Generator, layer: np.ndarray, height: float) -> None:
    """Panels between posts. They have a string's rhythm, but not its discs."""
    post, along, across = _random_line(rng, layer)
    step = along * height * rng.uniform(0.3, 1.6)
    panel_colour, post_colour = rng.uniform(30, 240, (2, 1)) * rng.uniform(0.65, 1, (2, 3))
    post_share = rng.uniform(0.15, 0.5)
    for _ in range(rng.integers(6, 30)):
        _band(layer, post, post + step, across * height / 2, panel_colour)
        _band(layer, post, post + post_share * step, across * height / 2, post_colour)
        post = post + step


def _random_line(rng: Generator, layer: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A point in the layer, a direction, and the direction at right angles to it."""
    angle = rng.uniform(0, 2 * np.pi)
    along = np.array([np.cos(angle), np.sin(angle)])
    return rng.uniform(0, layer.shape[1::-1]), along, along[::-1] * (1, -1)


def _member(
    rng: Generator, layer: np.ndarray, start: np.ndarray, end: np.ndarray, colour: np.ndarray, width: float
) -> None:
    """An angle bar or a tube: a lit face beside a shaded one."""
    direction = (end - start) / np.linalg.norm(end - start)
    half = direction[::-1] * (1, -1) * width / 2
    _band(layer, start, end, half, colour * rng.uniform(0.7, 1.05))
    shaded = rng.uniform(0.25, 0.6)
    offset = half * (1 - shaded)
    _band(layer, start + offset, end + offset, half * shaded, colour * log_uniform(rng, 0.3, 0.9))


def _band(layer: np.ndarray, start: np.ndarray, end: np.ndarray, half: np.ndarray, colour: np.ndarray) -> None:
    corners = np.array([start - half, end - half, end + half, start + half]) * 2**SUBPIXEL_BITS
    cv2.fillConvexPoly(layer, corners.astype(np.int32), (*colour.tolist(), 255), cv2.LINE_AA, SUBPIXEL_BITS)
