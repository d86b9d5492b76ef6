"""The shapes of insulator units: nominal sizes of the usual ratings, and profiles to turn on a lathe."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from recipe.chance import pick
from recipe.strings.meshes import ON_AXIS

RADIUS = 0.5
TOP_POINTS = 7

type Profile = list[tuple[float, float]]


class Size(NamedTuple):
    """A unit's family, and its diameter, spacing and cap diameter in millimetres."""

    family: str
    diameter: int
    spacing: int
    cap: int


# Each size with its weight in the draw.
SIZES = {
    Size("standard", 255, 127, 80): 2,
    Size("standard", 255, 146, 88): 4,
    Size("standard", 280, 146, 100): 2,
    Size("standard", 280, 170, 108): 4,
    Size("standard", 320, 195, 124): 3,
    Size("standard", 360, 205, 138): 2,
    Size("standard", 380, 240, 152): 2,
    Size("fog", 280, 146, 90): 2,
    Size("fog", 320, 170, 108): 2,
    Size("open", 380, 146, 92): 0.7,
    Size("open", 420, 170, 108): 0.7,
    Size("double", 280, 146, 92): 1,
    Size("double", 330, 195, 122): 1,
}
RIB_DEPTHS = {"standard": (0.03, 0.13), "fog": (0.13, 0.24), "open": (0, 0.01), "double": (0, 0.02)}


@dataclass(frozen=True)
class Unit:
    """One cap-and-pin unit. Its shell leaves the cap at x = 0.

    Attributes:
        family: `standard`, `fog` (deep ribs), `open` (flat) or `double` (two sheds).
        pitch: The distance from one unit to the next.
        cap_radius: The cap's radius at its lip.
        cap_height: How far the cap rises above the shell.
        cap_neck: The radius of the cap's socket, as a share of that at its lip.
        drop: How far the rim hangs below the cap's lip.
        curve: The power by which the shell falls: 1 is a cone, and more is a dome.
        thickness: The shell's thickness.
        rib_depth: How far the ribs hang below the shell.
        ribs: How many ribs there are.
    """

    family: str
    pitch: float
    cap_radius: float
    cap_height: float
    cap_neck: float
    drop: float
    curve: float
    thickness: float
    rib_depth: float
    ribs: int

    def top(self, radius: np.ndarray | float) -> np.ndarray:
        """The x of the shell's upper surface at a radius."""
        outwards = np.clip((radius - self.cap_radius) / (RADIUS - self.cap_radius), 0, 1)
        return -self.drop * outwards**self.curve

    def shell_profile(self, top_points: int = TOP_POINTS) -> Profile:
        """The shell's outline: from the axis, over the top, around the rim, and back under the ribs."""
        radii = np.linspace(self.cap_radius, RADIUS - 0.015, top_points)
        profile = [(ON_AXIS, 0.02), *zip(radii, self.top(radii))]
        rim = -self.drop - self.thickness
        profile += [(RADIUS, rim + self.thickness / 2), (RADIUS - 0.02, rim)]
        if self.family == "double":
            return profile + self._second_shed()
        half_width = 0.12 / self.ribs
        for radius in np.linspace(0.41, 0.15, self.ribs):
            roof = float(self.top(radius)) - self.thickness
            tip = (roof + rim) / 2 - self.rib_depth
            profile += [(radius + half_width, roof), (radius + half_width / 3, tip)]
            profile += [(radius - half_width / 3, tip), (radius - half_width, roof)]
        return [*profile, (ON_AXIS, -self.thickness)]

    def _second_shed(self) -> Profile:
        root = -self.thickness - 0.08
        rim = root - self.drop - 0.03
        return [(0.2, -self.thickness - 0.02), (0.2, root), (0.44, rim), (0.44, rim - 0.035), (ON_AXIS, root - 0.04)]

    def cap_profile(self) -> Profile:
        """The cap's outline: its socket, shoulder and lip."""
        neck = self.cap_neck
        shares = [(0.01, 1), (0.8 * neck, 1), (neck, 0.93), (neck, 0.72), (0.88, 0.6), (0.93, 0.45), (0.95, 0.12)]
        shares += [(1.05, 0.08), (1.05, 0), (0.01, 0)]
        return [(radius * self.cap_radius, x * self.cap_height) for radius, x in shares]

    def pin_profile(self) -> Profile:
        """The pin's outline, down into the next cap."""
        radius = 0.24 * self.cap_radius
        return [(1.5 * radius, -0.02), (radius, -0.1), (radius, self.cap_height - self.pitch - 0.02)]


def draw_unit(rng: Generator) -> Unit:
    """Draw a size from the catalogue, and vary the details in which makers differ."""
    size = pick(rng, SIZES)
    pitch = size.spacing / size.diameter * rng.uniform(0.92, 1.15)
    is_flat = size.family in ("open", "double")
    return Unit(
        family=size.family,
        pitch=pitch,
        cap_radius=size.cap / size.diameter / 2 * rng.uniform(0.9, 1.3),
        cap_height=pitch * rng.uniform(0.58, 0.86),
        cap_neck=rng.uniform(0.55, 0.88),
        drop=rng.uniform(0.03, 0.09) if is_flat else rng.uniform(0.04, 0.19),
        curve=rng.uniform(1.1, 2.6),
        thickness=rng.uniform(0.035, 0.07),
        rib_depth=rng.uniform(*RIB_DEPTHS[size.family]),
        ribs=int(rng.integers(2, 5)),
    )


def draw_sheds(rng: Generator) -> tuple[float, Profile]:
    """Draw one repeat of a composite insulator: a large shed and up to two smaller ones.

    Returns:
        The repeat's length, and its outline.
    """
    core = rng.uniform(0.09, 0.16)
    spacing = rng.uniform(0.2, 0.36)
    slope = rng.uniform(0.03, 0.09)
    radii = [RADIUS] + [rng.uniform(0.28, 0.42)] * rng.integers(3)
    profile = []
    for number, radius in enumerate(radii):
        x = -number * spacing
        profile += [(core, x + 0.03), (core + 0.03, x), (radius, x - slope), (radius, x - slope - 0.02)]
        profile += [(core, x - slope), (core, x - spacing + 0.03)]
    return spacing * len(radii), profile
