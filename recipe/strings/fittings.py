"""The metal at the ends of strings. It is healthy, but its knobs and necks look much like the bare caps of a gap.

Fittings are built from x = 0 towards +x, and mirrored for the other end.
"""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from recipe.strings.meshes import ON_AXIS, Mesh, bent_rod, circle, lathe, merge, plate, rod

ALONG = np.array([1.0, 0, 0])
HORN_SHARE, RING_SHARE, DAMPER_SHARE = 0.25, 0.25, 0.4
RACETRACK_SHARE = 0.35  # of the rings


def end_fittings(rng: Generator, ends: np.ndarray, outwards: int, colour: np.ndarray) -> Mesh:
    """Draw all the metal at one end of an assembly.

    Args:
        rng: The source of randomness.
        ends: Where each string ends, all at one x. Shape (strings, 3).
        outwards: 1 for the end towards +x, and -1 for the other.
        colour: The metal's colour.
    """
    middle = ends.mean(0)
    starts = ends - middle
    reach = rng.uniform(0.5, 1.4)
    links = _links(rng, reach, colour)
    parts = [links.moved(start) for start in starts]
    if len(starts) > 1:
        depth = rng.uniform(0.4, 1)
        parts.append(_yoke(starts + reach * ALONG, depth, colour))
        reach += depth
    tail = rng.uniform(0.5, 1.5)
    parts.append(_links(rng, tail, colour).moved(reach * ALONG))
    parts.append(_conductor(rng, colour).moved((reach + tail) * ALONG))
    if rng.random() < HORN_SHARE:
        parts.append(_arcing_horn(rng, colour).moved(reach * ALONG))
    if rng.random() < RING_SHARE:
        radius = np.linalg.norm(starts, axis=1).max() + rng.uniform(0.65, 1)
        parts.append(_grading_ring(rng, radius, reach, colour))
    whole = merge(parts)
    return replace(whole, vertices=whole.vertices * (outwards, 1, 1) + middle)


def _links(rng: Generator, length: float, colour: np.ndarray) -> Mesh:
    """A chain of sockets, shackles and straps, with bolts across their joints."""
    parts = [rod((0, 0, 0), length * ALONG, rng.uniform(0.03, 0.055), colour)]
    count = max(round(length / rng.uniform(0.35, 0.7)), 1)
    step = length / count
    for x in np.arange(count) * step:
        across = rng.permutation([1.0, 0])
        side = np.array([0, *across]) * rng.uniform(0.06, 0.15)
        start, end = (x + 0.1 * step) * ALONG, (x + step) * ALONG
        if rng.random() < 0.45:
            knob = rng.uniform(0.07, 0.16)
            profile = [(ON_AXIS, 0.75 * step), (0.6 * knob, 0.7 * step), (knob, 0.4 * step), (knob, 0.15 * step)]
            link = lathe([*profile, (ON_AXIS, 0.1 * step)], colour).moved(x * ALONG)
        else:
            link = bent_rod([end + side, start + side, x * ALONG, start - side, end - side], 0.035, colour)
        parts.append(link.tinted(rng.uniform(0.6, 1.15)))
        parts.append(rod(end - 1.6 * side, end + 1.6 * side, rng.uniform(0.025, 0.06), colour))
    return merge(parts)


def _yoke(holes: np.ndarray, depth: float, colour: np.ndarray) -> Mesh:
    """Plates that gather several strings to one point."""
    tip = holes.mean(0) + depth * ALONG
    parts = []
    for hole, following in zip(holes, np.roll(holes, 1, axis=0)[: max(len(holes) - 1, 1)]):
        parts.append(plate([hole, following, tip], colour))
        parts.append(bent_rod([hole, following, tip, hole], 0.05, colour))
    return merge(parts)


def _conductor(rng: Generator, colour: np.ndarray) -> Mesh:
    """A clamp with its wire, in line with the string or across it, and sometimes a damper."""
    is_tension = rng.random() < 0.6
    direction = ALONG + rng.normal(0, 0.08, 3) if is_tension else np.array([0.1, *rng.normal(0, 0.7, 2)])
    direction /= np.linalg.norm(direction)
    back = 0 if is_tension else -1
    parts = [
        rod(0.5 * back * direction, rng.uniform(0.4, 1.2) * direction, rng.uniform(0.06, 0.12), colour),
        rod(1.8 * back * direction, (3 + 1.2 * back) * direction, rng.uniform(0.025, 0.055), colour),
    ]
    if rng.random() < DAMPER_SHARE:
        clamp = 1.5 * direction
        hub = clamp + 0.28 * np.cross(direction, (0, 0.6, 0.8))
        parts.append(bent_rod([clamp, hub, hub - 0.6 * direction, hub + 0.6 * direction], 0.025, colour))
        for way in (direction, -direction):
            parts.append(rod(hub + 0.25 * way, hub + 0.7 * way, 0.11, colour))
    return merge(parts)


def _arcing_horn(rng: Generator, colour: np.ndarray) -> Mesh:
    """A rod that bends back beside the first discs."""
    side = circle(rng.uniform(0.8, 1.5), 0, 12)[rng.integers(12)]
    path = [(0, 0, 0), side - 0.2 * ALONG, side - rng.uniform(1, 2.2) * ALONG]
    return bent_rod(path, rng.uniform(0.02, 0.045), colour)


def _grading_ring(rng: Generator, radius: float, reach: float, colour: np.ndarray) -> Mesh:
    """A hoop around the first discs, on two stays."""
    hoop = circle(radius, rng.uniform(-1.2, 0.2), 16)
    if rng.random() < RACETRACK_SHARE:  # a long loop that lies beside the strings, and not around them
        _, across, along = circle(1, 0, 16).T
        reach_back = rng.uniform(1, 2.2) * np.sign(along) * np.abs(along) ** 0.6
        hoop = np.column_stack([reach_back, np.full(16, radius), across * rng.uniform(0.6, 1.2)])
    ring = bent_rod([*hoop, hoop[0]], rng.uniform(0.04, 0.1), colour)
    stays = bent_rod([hoop[0], reach * ALONG, hoop[8]], 0.03, colour)
    return merge([ring, stays])
