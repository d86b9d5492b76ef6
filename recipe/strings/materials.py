"""The colours and surfaces of shells and metal. Colours are linear RGB."""

import colorsys
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from recipe.chance import pick


class Shades(NamedTuple):
    """Ranges of hue, saturation and value, each from 0 to 1."""

    hue: tuple[float, float]
    saturation: tuple[float, float]
    value: tuple[float, float]

    def draw(self, rng: Generator) -> np.ndarray:
        """Draw one colour."""
        hue = rng.uniform(*self.hue) % 1
        return np.array(colorsys.hsv_to_rgb(hue, rng.uniform(*self.saturation), rng.uniform(*self.value)))


BLUE_GREEN = Shades((0.4, 0.56), (0.12, 0.6), (0.65, 1))
NEARLY_CLEAR = Shades((0.25, 0.6), (0.03, 0.2), (0.7, 1))
BOTTLE_GREEN = Shades((0.33, 0.52), (0.4, 0.85), (0.25, 0.7))
OLIVE = Shades((0.1, 0.3), (0.15, 0.5), (0.3, 0.8))
BROWN = Shades((-0.01, 0.04), (0.7, 0.95), (0.05, 0.35))
ORANGE = Shades((0.02, 0.07), (0.85, 0.99), (0.25, 0.7))
GREY = Shades((0.52, 0.64), (0.03, 0.35), (0.15, 0.65))
WHITE = Shades((0.08, 0.2), (0, 0.15), (0.6, 0.9))
RED = Shades((-0.03, 0.02), (0.6, 0.9), (0.15, 0.55))
ZINC = Shades((0.5, 0.65), (0, 0.2), (0.3, 0.85))
WEATHERED = Shades((0.05, 0.7), (0, 0.25), (0.02, 0.2))
RUST = Shades((0.03, 0.09), (0.4, 0.8), (0.06, 0.4))
DUST = Shades((0.07, 0.14), (0.15, 0.55), (0.15, 0.7))
UNGLAZED = Shades((0.08, 0.14), (0, 0.2), (0.78, 1))
BURNT_GLAZE = Shades((0.06, 0.13), (0.15, 0.8), (0.45, 0.9))

SHELLS = {
    "glass": {BLUE_GREEN: 5, NEARLY_CLEAR: 2.5, BOTTLE_GREEN: 1.2, OLIVE: 1.5},
    "porcelain": {BROWN: 4, ORANGE: 2, GREY: 2.5, WHITE: 1.5},
    "composite": {RED: 3, GREY: 2, WHITE: 0.5},
}
METALS = {ZINC: 5, WEATHERED: 2, RUST: 1.2, DUST: 1.5}
DIRTY_SHARE = 0.35


@dataclass(frozen=True)
class Finish:
    """How one assembly looks.

    Attributes:
        shell: The colour of the shells, dirt included.
        cap: The colour of caps and pins.
        fitting: The colour of the other metal.
        stub: The colour of the cement and crumbs that a shattered shell leaves.
        clarity: The share of light that enters a shell. It is 0 for all but glass.
        roughness: The roughness of the shells.
    """

    shell: np.ndarray
    cap: np.ndarray
    fitting: np.ndarray
    stub: np.ndarray
    clarity: float
    roughness: float


def draw_finish(rng: Generator, material: str) -> Finish:
    """Draw a clean or a dirty finish for `glass`, `porcelain` or `composite`."""
    dirt = rng.uniform(0.2, 0.8) if rng.random() < DIRTY_SHARE else 0
    clarity = rng.uniform(0.45, 0.97) if material == "glass" else 0
    if material != "glass":
        dirt /= 5  # rain washes glaze, and a little dust already pales a dark colour
    shell = pick(rng, SHELLS[material]).draw(rng)
    cap = pick(rng, METALS).draw(rng)
    roughness = rng.uniform(0.4, 0.7) if material == "composite" else rng.uniform(0.08, 0.28)
    return Finish(
        shell=(1 - dirt) * shell + dirt * DUST.draw(rng),
        cap=cap,
        fitting=cap if rng.random() < 0.5 else pick(rng, METALS).draw(rng),
        stub=pick(rng, {NEARLY_CLEAR: 2, WEATHERED: 2, DUST: 1, ZINC: 1}).draw(rng),
        clarity=clarity * (1 - dirt),
        roughness=roughness + dirt / 3,
    )
