"""The light around an assembly: a blotchy sky over blotchy land, and mostly a sun. Colours have shape (3, 1)."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from recipe.chance import log_uniform
from recipe.strings.materials import Shades
from recipe.strings.rays import dot, unit

SKY = Shades((0.55, 0.63), (0, 0.5), (0.6, 1.3))
LAND = Shades((0.05, 0.33), (0.05, 0.55), (0.04, 0.4))
SUNLIGHT = Shades((0.08, 0.14), (0, 0.25), (1, 1))
OVERCAST_SHARE = 0.3
HORIZON_SHARPNESS = 6


@dataclass(frozen=True)
class Daylight:
    """One sky.

    Attributes:
        zenith: The unit vector that points up.
        sun: The unit vector that points at the sun.
        sky: The sky's colour.
        land: The land's colour.
        sunlight: The light that the sun gives a surface that faces it.
        glare: How narrow the sun's glints are.
        waves: The directions and frequencies of the blotches. Shape (2, 3).
    """

    zenith: np.ndarray
    sun: np.ndarray
    sky: np.ndarray
    land: np.ndarray
    sunlight: np.ndarray
    glare: float
    waves: np.ndarray

    def seen(self, directions: np.ndarray) -> np.ndarray:
        """The light that comes from each direction."""
        skyward = (0.5 + HORIZON_SHARPNESS * dot(directions, self.zenith)).clip(0, 1)
        blotches = 1 + 0.45 * np.sin(self.waves @ directions).prod(0)
        halo = np.exp(np.maximum(self.glare * (dot(directions, self.sun) - 1), -20))
        return (self.land + skyward * (self.sky - self.land)) * blotches + self.sunlight * (0.6 * self.glare * halo)

    def ambient(self, normals: np.ndarray) -> np.ndarray:
        """The light that sky and land give an open surface."""
        skyward = 0.5 + 0.5 * dot(normals, self.zenith)
        return self.land + skyward * (self.sky - self.land)


def draw_daylight(rng: Generator, towards_camera: np.ndarray) -> Daylight:
    """Draw a light. The camera is more often above the strings than below them."""
    zenith = unit(rng.normal(size=3) + 0.7 * towards_camera)
    sun = unit(zenith + rng.normal(0, 0.6, 3))
    strength = rng.uniform(0, 0.15) if rng.random() < OVERCAST_SHARE else rng.uniform(0.4, 2.5)
    vectors = [zenith, sun, SKY.draw(rng), LAND.draw(rng), SUNLIGHT.draw(rng) * strength]
    columns = np.array(vectors, np.float32)[..., None]
    return Daylight(*columns, glare=log_uniform(rng, 8, 120), waves=rng.normal(0, 3, (2, 3)).astype(np.float32))
