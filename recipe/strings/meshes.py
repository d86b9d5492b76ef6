"""Triangle meshes with a colour at each vertex, and the simple solids that strings and fittings are made of."""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.transform import Rotation

ON_AXIS = 0.001  # a radius of 0 would give triangles with no area, and so no normal


@dataclass(frozen=True)
class Mesh:
    """Vertices of shape (n, 3), their linear RGB colours of the same shape, and triangles of vertex numbers."""

    vertices: np.ndarray
    colours: np.ndarray
    faces: np.ndarray

    def moved(self, offset: ArrayLike) -> Self:
        """A copy that is shifted by `offset`."""
        return replace(self, vertices=self.vertices + offset)

    def turned(self, rotation_vector: ArrayLike) -> Self:
        """A copy that is turned about the origin."""
        return replace(self, vertices=self.vertices @ Rotation.from_rotvec(rotation_vector).as_matrix().T)

    def tinted(self, factor: ArrayLike) -> Self:
        """A copy whose colours are multiplied by `factor`."""
        return replace(self, colours=self.colours * factor)


def merge(meshes: list[Mesh]) -> Mesh:
    """Join meshes into one."""
    faces = []
    first_vertex = 0
    for mesh in meshes:
        faces.append(mesh.faces + first_vertex)
        first_vertex += len(mesh.vertices)
    vertices = np.vstack([mesh.vertices for mesh in meshes])
    colours = np.vstack([mesh.colours for mesh in meshes])
    return Mesh(vertices, colours, np.vstack(faces))


def circle(radius: float, x: float, count: int) -> np.ndarray:
    """Evenly spaced points around the x axis. Shape (count, 3)."""
    angles = np.linspace(0, 2 * np.pi, count, endpoint=False)
    return np.column_stack([np.full(count, x), radius * np.cos(angles), radius * np.sin(angles)])


def lathe(profile: ArrayLike, colour: ArrayLike, sides: int = 16) -> Mesh:
    """Turn a profile about the x axis.

    Args:
        profile: Points of radius and x. The faces look outwards if it runs from the +x end to the -x end.
        colour: The colour of every vertex.
        sides: How many vertices each point becomes. They are consecutive in the result.
    """
    radius, x = np.transpose(profile)
    rings = np.column_stack([x, radius, radius])[:, None] * circle(1, 1, sides)  # (profile, sides, xyz)
    vertices = rings.reshape(-1, 3)
    here = np.arange(len(vertices) - sides)
    beside = here - here % sides + (here + 1) % sides
    first_halves = np.column_stack([here, here + sides, beside])
    second_halves = np.column_stack([beside, here + sides, beside + sides])
    colours = np.broadcast_to(colour, vertices.shape)
    return Mesh(vertices, colours, np.vstack([first_halves, second_halves]))


def rod(start: ArrayLike, end: ArrayLike, radius: float, colour: ArrayLike, sides: int = 8) -> Mesh:
    """A closed cylinder between two points."""
    direction = np.subtract(end, start)
    length = np.linalg.norm(direction)
    profile = [(ON_AXIS, length), (radius, length), (radius, 0.95 * length), (radius, 0.05 * length)]
    profile += [(radius, 0), (ON_AXIS, 0)]
    along_x = lathe(profile, colour, sides)
    turn, _ = Rotation.align_vectors(direction / length, [1, 0, 0])
    return replace(along_x, vertices=turn.apply(along_x.vertices) + start)


def bent_rod(path: ArrayLike, radius: float, colour: ArrayLike) -> Mesh:
    """A rod that passes through each point of `path`."""
    return merge([rod(start, end, radius, colour) for start, end in pairwise(np.asarray(path))])


def plate(corners: ArrayLike, colour: ArrayLike) -> Mesh:
    """A flat, convex sheet."""
    vertices = np.asarray(corners, float)
    second = np.arange(1, len(vertices) - 1)
    faces = np.column_stack([np.zeros_like(second), second, second + 1])
    return Mesh(vertices, np.broadcast_to(colour, vertices.shape), faces)
