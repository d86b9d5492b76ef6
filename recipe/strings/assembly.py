"""One to four strings side by side, with their damage and fittings."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.spatial.transform import Rotation

from recipe.chance import log_uniform, pick
from recipe.classes import BROKEN, FLASHOVER, MISSING
from recipe.strings import damage
from recipe.strings.catalogue import Unit, draw_sheds, draw_unit
from recipe.strings.fittings import CAP_END, PIN_END, end_fittings
from recipe.strings.materials import Finish, draw_finish
from recipe.strings.meshes import Mesh, lathe, merge, rod

MATERIALS = {"glass": 0.62, "porcelain": 0.35, "composite": 0.03}
LAYOUTS = {
    "single": [(0, 0)],
    "twin": [(0, 0), (1, 0)],
    "triple": [(0, 0), (1, 0), (2, 0)],
    "square": [(0, 0), (1, 0), (1, 1), (0, 1)],
    "row": [(0, 0), (1, 0), (2, 0), (3, 0)],
}
LAYOUT_WEIGHTS = {
    "glass": {"single": 40, "twin": 32, "triple": 13, "square": 11, "row": 4},
    "porcelain": {"single": 80, "twin": 20},
    "composite": {"single": 70, "twin": 30},
}
DISC_COUNTS = {"glass": (8, 46), "porcelain": (6, 17), "composite": (10, 28)}
DAMAGE = {MISSING: damage.shattered, BROKEN: damage.broken, FLASHOVER: damage.flashed}
HEALTHY = -1
AT_END_SHARE, SIDE_BY_SIDE_SHARE = 0.16, 0.07
SHELL_SIDES = 20


class Defect(NamedTuple):
    """A defect's class, and points that span it."""

    kind: int
    points: np.ndarray


@dataclass
class Assembly:
    """Everything in one render. `centres` has each disc's centre from the tower's end, in shape (strings, discs, 3)."""

    material: str
    finish: Finish
    centres: np.ndarray
    shells: list[Mesh] = field(default_factory=list)
    metal: list[Mesh] = field(default_factory=list)
    defects: list[Defect] = field(default_factory=list)


def disc_centres(layout: str, count: int, pitch: float, apart: float, sag: float) -> np.ndarray:
    """Lay out strings around the origin.

    Args:
        layout: A key of `LAYOUTS`.
        count: The discs in each string.
        pitch: The distance between discs.
        apart: The distance between strings.
        sag: How far the middle hangs below the ends, towards -z, as a share of the length.

    Returns:
        Centres of shape (strings, discs, 3).
    """
    length = pitch * (count - 1)
    way = np.linspace(1, -1, count)
    line = np.column_stack([way * length / 2, np.zeros(count), sag * length * (way**2 - 1)])
    places = np.array(LAYOUTS[layout], float) * apart
    offsets = np.insert(places - places.mean(0), 0, 0, axis=1)
    return line + offsets[:, None]


def draw_assembly(rng: Generator) -> Assembly:
    """Draw strings of any material, layout and state."""
    material = pick(rng, MATERIALS)
    unit = draw_unit(rng)
    pitch, sheds = draw_sheds(rng) if material == "composite" else (unit.pitch, [])
    centres = disc_centres(
        layout=pick(rng, LAYOUT_WEIGHTS[material]),
        count=round(log_uniform(rng, *DISC_COUNTS[material])),
        pitch=pitch,
        apart=log_uniform(rng, 1.1, 2),
        sag=0.08 * rng.random() ** 2 * (material != "composite"),
    )
    assembly = Assembly(material, draw_finish(rng, material), centres)
    for string in centres:
        if sheds:
            _add_composite(assembly, string, lathe(sheds, assembly.finish.shell, SHELL_SIDES))
        else:
            _add_discs(rng, assembly, string, unit)
    top = centres[:, 0] + (unit.cap_height - 0.03, 0, 0)
    bottom = centres[:, -1] + (unit.cap_height - pitch, 0, 0)
    for ends, outwards in [(top, CAP_END), (bottom, PIN_END)]:
        assembly.metal.append(end_fittings(rng, ends, outwards, assembly.finish.fitting, unit.cap_radius))
    return assembly


def draw_states(rng: Generator, material: str, count: int) -> np.ndarray:
    """Draw each disc's defect class, or `HEALTHY`. Toughened glass never chips: it shatters whole."""
    states = np.full(count, HEALTHY)
    kinds = {MISSING: 1.0} if material == "glass" else {BROKEN: 0.6, FLASHOVER: 0.28, MISSING: 0.12}
    for _ in range(rng.poisson(0.9 + count / 18 if material == "glass" else 2.2)):
        kind = pick(rng, kinds)
        at_end = rng.random() < AT_END_SHARE
        place = rng.choice([0, 1, count - 2, count - 1]) if at_end else rng.integers(count)
        if (states[max(place - 2, 0) : place + 3] == MISSING).any():
            continue
        run = 2 if rng.random() < SIDE_BY_SIDE_SHARE else 1
        states[place : place + run] = kind
    return states


def _add_discs(rng: Generator, assembly: Assembly, centres: np.ndarray, unit: Unit) -> None:
    finish = assembly.finish
    healthy_shell = lathe(unit.shell_profile(), finish.shell, SHELL_SIDES)
    cap_and_pin = merge([lathe(unit.cap_profile(), finish.cap), lathe(unit.pin_profile(), finish.cap)])
    unevenness = rng.uniform(0, 0.12)
    wobble = 0.06 * rng.random() ** 2  # radians. The ball joints let each unit lean a little.
    slopes = np.gradient(centres[:, 2], centres[:, 0])
    for centre, slope, state in zip(centres, slopes, draw_states(rng, assembly.material, len(centres))):
        lean = np.array([0, -slope, 0]) + rng.normal(0, wobble, 3)
        shell = healthy_shell
        if state != HEALTHY:
            shell, points = DAMAGE[state](rng, unit, finish)
            assembly.defects.append(Defect(state, Rotation.from_rotvec(lean).apply(points) + centre))
        is_replacement = rng.random() < 0.03  # a newer or older unit has another shade, and is healthy
        tint = rng.uniform(0.55, 1.3) * rng.uniform(0.85, 1.1, 3) if is_replacement else rng.normal(1, unevenness / 2)
        opaque_or_not = assembly.metal if state == MISSING else assembly.shells
        opaque_or_not.append(shell.turned(lean).moved(centre).tinted(tint))
        assembly.metal.append(cap_and_pin.turned(lean).moved(centre).tinted(rng.normal(1, unevenness)))


def _add_composite(assembly: Assembly, centres: np.ndarray, sheds: Mesh) -> None:
    for centre in centres:
        assembly.shells.append(sheds.moved(centre))
    overhang = (0.6, 0, 0)
    assembly.metal.append(rod(centres[0] + overhang, centres[-1] - overhang, 0.08, assembly.finish.cap))
