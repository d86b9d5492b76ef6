"""Damaged shells: shattered, broken and flashed over. Each comes with points that mark its damage."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from recipe.chance import log_uniform, smooth_noise
from recipe.strings.catalogue import RADIUS, Unit
from recipe.strings.materials import BURNT_GLAZE, UNGLAZED, Finish
from recipe.strings.meshes import ON_AXIS, Mesh, circle, lathe

FINE_SIDES = 120  # damage is painted on vertices, so a damaged shell needs many
FINE_TOP_POINTS = 28
PALE_EDGE_SHARE = 0.5  # of the burns
GAP_RADIUS = 0.4
GAP_CENTRE = -0.05  # the x of the bared pin


def shattered(rng: Generator, unit: Unit, finish: Finish) -> tuple[Mesh, np.ndarray]:
    """The stub under the cap that a missing shell leaves, and points around the gap."""
    radius = unit.cap_radius * rng.uniform(0.6, 1.2)
    depth = rng.uniform(0.02, 0.1)
    profile = [(ON_AXIS, 0.01), (radius, -0.005), (0.8 * radius, -0.7 * depth), (ON_AXIS, -depth)]
    stub = lathe(profile, finish.stub)
    ragged = stub.vertices + rng.normal(0, 0.008, stub.vertices.shape)
    reach = 0.6 * unit.pitch
    outline = np.vstack([circle(GAP_RADIUS, GAP_CENTRE + reach, 16), circle(GAP_RADIUS, GAP_CENTRE - reach, 16)])
    return replace(stub, vertices=ragged), outline


def broken(rng: Generator, unit: Unit, finish: Finish) -> tuple[Mesh, np.ndarray]:
    """A shell that has lost anything from a chip to most of its rim, and the points of its pale, unglazed face."""
    shell = _fine_shell(unit, finish)
    vertices = shell.vertices.reshape(-1, FINE_SIDES, 3).copy()  # (profile, sides, xyz)
    radii = np.linalg.norm(vertices[..., 1:], axis=-1)
    edge = _break_edge(rng, unit)

    # What lay beyond the edge is folded onto it, and becomes the broken face.
    lost = radii > edge
    way_down = (lost.cumsum(0) - 1) / np.maximum(lost.sum(0) - 1, 1)
    ribs = unit.rib_depth * rng.random() * smooth_noise(rng, (1, FINE_SIDES), (1, 30))[0].clip(0, 1)
    face_x = unit.top(edge) - way_down * (unit.thickness + rng.uniform(0.01, 0.06) + ribs)
    vertices[..., 0] = np.where(lost, face_x, vertices[..., 0])
    vertices[..., 1:] *= np.minimum(edge / radii, 1)[..., None]

    flaked = log_uniform(rng, 0.008, 0.1) * (1 + 0.7 * smooth_noise(rng, (1, FINE_SIDES), (1, 14)))
    pale = (lost | (radii > edge - flaked) & lost.any(0)).ravel()
    vertices = vertices.reshape(-1, 3)
    colours = np.where(pale[:, None], UNGLAZED.draw(rng), shell.colours)
    return Mesh(vertices, colours, shell.faces), vertices[pale]


def _break_edge(rng: Generator, unit: Unit) -> np.ndarray:
    """The radius that is left at each side of a broken shell."""
    half_angle = log_uniform(rng, 0.25, 3.6)
    angles = np.linspace(-np.pi, np.pi, FINE_SIDES)
    depth = min(half_angle * rng.uniform(0.08, 0.4), (RADIUS - unit.cap_radius) * rng.uniform(0.6, 1))
    inside = np.clip(1 - np.abs(angles / half_angle), 0, 1)
    bite = inside ** log_uniform(rng, 0.15, 1)  # from square-sided to wedge-shaped
    jagged = 1 + rng.uniform(0.05, 0.25) * smooth_noise(rng, (1, FINE_SIDES), (1, rng.integers(8, 30)))[0]
    edge = np.maximum(RADIUS + 0.001 - depth * bite * jagged, unit.cap_radius)
    return np.roll(edge, rng.integers(FINE_SIDES))


def flashed(rng: Generator, unit: Unit, finish: Finish) -> tuple[Mesh, np.ndarray]:
    """A shell with a patch of glaze that an arc has burnt, and the points of that patch."""
    shell = _fine_shell(unit, finish)
    rings = len(shell.vertices) // FINE_SIDES
    middle_ring = rng.integers(8, FINE_TOP_POINTS - 5)
    middle = shell.vertices[middle_ring * FINE_SIDES + rng.integers(FINE_SIDES)]
    offsets = shell.vertices - middle
    outwards = middle * (0, 1, 1) / np.linalg.norm(middle[1:])
    offsets -= np.outer(offsets @ outwards, outwards) * rng.uniform(0.1, 0.6)  # an arc runs from the cap to the rim
    distance = np.linalg.norm(offsets, axis=1) / log_uniform(rng, 0.07, 0.19)
    blotches = smooth_noise(rng, (rings, FINE_SIDES), (rings // 3, 50)).ravel()
    burn = np.clip(log_uniform(rng, 1.2, 5) * (1 - distance + log_uniform(rng, 0.03, 0.3) * blotches), 0, 1)
    scorch = np.clip(1.6 - distance, 0, 1) * rng.uniform(0, 0.4)
    glaze = shell.colours * (1 - scorch[:, None])
    colours = glaze + burn[:, None] * rng.uniform(0.15, 1) ** 2 * (BURNT_GLAZE.draw(rng) - glaze)
    if rng.random() < PALE_EDGE_SHARE:
        from_edge = np.abs(distance - 0.85 + 0.12 * blotches) / rng.uniform(0.1, 0.3)
        colours += np.clip(1.5 - from_edge, 0, 1)[:, None] * rng.uniform(0.4, 1) * (UNGLAZED.draw(rng) - colours)
    return replace(shell, colours=colours), shell.vertices[distance < 1.1]


def _fine_shell(unit: Unit, finish: Finish) -> Mesh:
    return lathe(unit.shell_profile(FINE_TOP_POINTS), finish.shell, FINE_SIDES)
