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
COUPLING_SHARE = 0.8
CHAIN_SHARE = 0.45  # of the couplings. The others are bolted straight to the yoke.
CAP_END, PIN_END = 1, -1


def end_fittings(rng: Generator, ends: np.ndarray, outwards: int, colour: np.ndarray, cap_radius: float) -> Mesh:
    """Draw all the metal at one end of an assembly.

    Args:
        rng: The source of randomness.
        ends: Where each string ends, all at one x. Shape (strings, 3).
        outwards: `CAP_END` for the end towards +x, and `PIN_END` for the other.
        colour: The metal's colour.
        cap_radius: The radius of the string's caps.
    """
    middle = ends.mean(0)
    starts = ends - middle
    lead, reach = _lead(rng, outwards, colour, cap_radius)
    parts = [lead.moved(start) for start in starts]
    if len(starts) > 1:
        depth = rng.uniform(0.4, 1.1)
        parts.append(_yoke(rng, starts + reach * ALONG, depth, colour * rng.uniform(0.7, 1.2)))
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


def _lead(rng: Generator, outwards: int, colour: np.ndarray, cap_radius: float) -> tuple[Mesh, float]:
    """What leads from one string to the yoke, and its length."""
    parts, reach = [], 0.0
    if rng.random() < COUPLING_SHARE:
        first, reach = _ball_eye(rng, colour) if outwards == CAP_END else _socket(rng, colour, cap_radius)
        fork = rng.uniform(0.18, 0.5)
        parts += [first, _clevis(rng, fork, colour).moved(reach * ALONG)]
        reach += fork
    if not parts or rng.random() < CHAIN_SHARE:
        chain = rng.uniform(0.35, 1.2)
        parts.append(_links(rng, chain, colour).moved(reach * ALONG))
        reach += chain
    return merge(parts), reach


def _ball_eye(rng: Generator, colour: np.ndarray) -> tuple[Mesh, float]:
    """The neck that leaves the first cap, much as a bared pin does, with the eye at its end. And their length."""
    neck, eye = rng.uniform(0.08, 0.28), rng.uniform(0.06, 0.12)
    centre = (neck + eye) * ALONG
    _, across, along = circle(eye, 0, 8).T
    hoop = centre + np.column_stack([along, np.outer(across, rng.permutation([1.0, 0]))])
    shank = rod((0, 0, 0), neck * ALONG, rng.uniform(0.03, 0.06), colour)
    return merge([shank, bent_rod([*hoop, hoop[0]], rng.uniform(0.025, 0.05), colour)]), neck + eye


def _socket(rng: Generator, colour: np.ndarray, cap_radius: float) -> tuple[Mesh, float]:
    """The cup that holds the last pin, which is much like a small cap, with its tongue. And their length."""
    radius = cap_radius * rng.uniform(0.5, 0.85)
    cup = rng.uniform(0.12, 0.27)
    length = cup + rng.uniform(0.05, 0.2)
    tongue = radius * rng.uniform(0.35, 0.7)
    profile = [(ON_AXIS, length), (tongue, length), (tongue, cup), (radius, 0.75 * cup), (radius, 0.1 * cup)]
    return lathe([*profile, (0.8 * radius, 0), (ON_AXIS, 0)], colour * rng.uniform(0.7, 1.15)), length


def _clevis(rng: Generator, length: float, colour: np.ndarray) -> Mesh:
    """Two straps with a bolt through each end. In a crossed one, the bolts are at right angles."""
    side, other_side = rng.permutation(np.eye(3)[1:]) * rng.uniform(0.05, 0.11)
    end = length * ALONG
    thickness = rng.uniform(0.03, 0.06)
    parts = [rod(way, end + way, thickness, colour) for way in (side, -side)]
    for centre in (0 * end, end):
        across = 1.9 * (other_side if rng.random() < 0.3 else side)
        parts.append(rod(centre - across, centre + across, 0.025, colour))
        for way in (across, -across):
            parts.append(rod(centre + 0.7 * way, centre + way, rng.uniform(0.035, 0.06), 0.8 * colour, sides=6))
    return merge(parts)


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


def _yoke(rng: Generator, holes: np.ndarray, depth: float, colour: np.ndarray) -> Mesh:
    """Plates that gather several strings to one point or to two."""
    tip = holes.mean(0) + depth * ALONG
    margin, bluntness = rng.uniform(0.05, 0.2), 0.02 + rng.uniform(0, 0.3) * rng.integers(2)
    parts = []
    for hole, following in zip(holes, np.roll(holes, 1, axis=0)[: max(len(holes) - 1, 1)]):
        apart = following - hole
        sideways = margin * apart / np.linalg.norm(apart)
        back = 0.6 * margin * ALONG
        corners = [hole - sideways - back, following + sideways - back, following + sideways + back]
        corners += [tip + bluntness * apart + back, tip - bluntness * apart + back, hole - sideways + back]
        parts += [plate(corners, colour), bent_rod([*corners, corners[0]], 0.025, colour)]
        normal = 0.07 * np.cross(sideways / margin, ALONG)
        for bolt in rng.dirichlet([1, 1, 1], rng.integers(5)) @ [hole, following, tip]:
            parts.append(rod(bolt - normal, bolt + normal, 0.045, 0.4 * colour, sides=6))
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
