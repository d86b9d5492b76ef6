"""The colours and surfaces of shells and metal. Colours are linear RGB."""

import colorsys
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from recipe.chance import log_uniform, pick


class Shades(NamedTuple):
    """Ranges of hue, saturation and value, each from 0 to 1."""

    hue: tuple[float, float]
    saturation: tuple[float, float]
    value: tuple[float, float]

    def draw(self, rng: Generator) -> np.ndarray:
        """Draw one colour."""
        hue = rng.uniform(*self.hue) % 1
        return np.array(colorsys.hsv_to_rgb(hue, rng.uniform(*self.saturation), rng.uniform(*self.value)))


BLUE_GREEN = Shades((0.41, 0.56), (0.15, 0.65), (0.7, 1))
NEARLY_CLEAR = Shades((0.25, 0.6), (0.03, 0.2), (0.7, 1))
BOTTLE_GREEN = Shades((0.33, 0.52), (0.4, 0.85), (0.25, 0.7))
OLIVE = Shades((0.1, 0.3), (0.15, 0.5), (0.3, 0.8))
BROWN = Shades((-0.03, 0.04), (0.6, 0.97), (0.015, 0.25))
ORANGE = Shades((0.02, 0.07), (0.85, 0.99), (0.25, 0.7))
GREY = Shades((0.52, 0.64), (0.03, 0.35), (0.15, 0.65))
BLUE = Shades((0.56, 0.66), (0.35, 0.9), (0.04, 0.55))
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
    "porcelain": {BROWN: 4.5, ORANGE: 2, GREY: 2.5, BLUE: 0.7, WHITE: 1.5},
    "composite": {RED: 3, GREY: 2, WHITE: 0.5},
}
METALS = {ZINC: 5, WEATHERED: 2, RUST: 1, DUST: 1.5, WHITE: 1}
GLOSSES = {"glass": (0.8, 2.4), "porcelain": (0.5, 1.3), "composite": (0.1, 0.5)}
DIRTY_SHARE = 0.3
COATS = {DUST: 3, GREY: 2, WHITE: 2, OLIVE: 1, RED: 0.5}  # the silicone that is sprayed on glass against pollution
COATED_SHARE = 0.1


@dataclass(frozen=True)
class Finish:
    """How one assembly looks.

    Attributes:
        shell: The colour of the shells, dirt included.
        cap: The colour of caps and pins.
        fitting: The colour of the other metal.
        stub: The colour of the cement and crumbs that a shattered shell leaves.
        clarity: The share of light that enters a shell. It is 0 for all but bare glass.
        milkiness: How strongly the glass scatters light inside itself.
        see_through: Light that glass bends by less than this, as 1 minus the cosine, shows the background.
        gloss: How strongly the shells reflect.
        stain_waves: The directions and frequencies of the stains. Shape (3, 3).
        shell_stains: How much the stains change a shell's colour.
        metal_stains: How much they change the metal's.
    """

    shell: np.ndarray
    cap: np.ndarray
    fitting: np.ndarray
    stub: np.ndarray
    clarity: float
    milkiness: float
    see_through: float
    gloss: float
    stain_waves: np.ndarray
    shell_stains: np.float32
    metal_stains: np.float32


def draw_finish(rng: Generator, material: str) -> Finish:
    """Draw a clean or a dirty finish for `glass`, `porcelain` or `composite`."""
    dirt = rng.uniform(0.1, 0.75) if rng.random() < DIRTY_SHARE else 0
    clarity = 1 - log_uniform(rng, 0.01, 0.35) if material == "glass" else 0
    if material != "glass":
        dirt /= 5  # rain washes glaze, and a little dust already pales a dark colour
    shell = pick(rng, SHELLS[material]).draw(rng)
    if material == "glass" and rng.random() < COATED_SHARE:
        shell, clarity = pick(rng, COATS).draw(rng), 0
    cap = pick(rng, METALS).draw(rng)
    return Finish(
        shell=(1 - dirt) * shell + dirt * DUST.draw(rng),
        cap=cap,
        fitting=cap if rng.random() < 0.65 else pick(rng, METALS).draw(rng),
        stub=pick(rng, {NEARLY_CLEAR: 2, BLUE_GREEN: 1, WEATHERED: 2, DUST: 1, ZINC: 1}).draw(rng),
        clarity=clarity * (1 - dirt),
        milkiness=log_uniform(rng, 0.015, 0.6),
        see_through=log_uniform(rng, 0.15, 2),
        gloss=rng.uniform(*GLOSSES[material]) * (1 - dirt),
        stain_waves=rng.normal(0, log_uniform(rng, 4, 22), (3, 3)).astype(np.float32),
        shell_stains=np.float32(log_uniform(rng, 0.02, 0.3)),
        metal_stains=np.float32(log_uniform(rng, 0.08, 0.7)),
    )
