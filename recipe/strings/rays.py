"""Find where rays meet a mesh, with Embree. No other module imports it.

Vectors are arrays of shape (3, rays), which NumPy works through faster than (rays, 3).
"""

from typing import NamedTuple

import numpy as np
from embreex.mesh_construction import TriangleMesh
from embreex.rtcore_scene import EmbreeScene

from recipe.strings.meshes import Mesh

CLEARANCE = 0.002  # a ray starts this far on, so that it does not meet the surface that it leaves
NOTHING = -1


class Hits(NamedTuple):
    """Which rays met the mesh, and for those alone, what they met."""

    met: np.ndarray
    faces: np.ndarray
    distances: np.ndarray
    normals: np.ndarray
    colours: np.ndarray
    from_inside: np.ndarray


def dot(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The dot product of each pair of vectors."""
    return first[0] * second[0] + first[1] * second[1] + first[2] * second[2]


def unit(vectors: np.ndarray) -> np.ndarray:
    """The vectors at a length of 1."""
    return vectors / np.sqrt(dot(vectors, vectors) + 1e-20)


class Solid:
    """A mesh that rays can be cast at."""

    def __init__(self, mesh: Mesh) -> None:
        vertices = mesh.vertices.astype(np.float32)
        self.scene = EmbreeScene()
        TriangleMesh(self.scene, vertices, mesh.faces.astype(np.int32))
        self.faces = mesh.faces
        first, second, third = (vertices.take(corner, 0) for corner in mesh.faces.T)
        self.face_normals = np.ascontiguousarray(np.cross(second - first, third - first).T)
        sums = [np.bincount(mesh.faces.ravel(), part.repeat(3), len(vertices)) for part in unit(self.face_normals)]
        self.vertex_values = np.hstack([unit(np.array(sums)).T, mesh.colours.clip(0.002, 1)]).astype(np.float32)

    def blocked(self, origins: np.ndarray, directions: np.ndarray) -> np.ndarray:
        """Whether each ray meets anything."""
        return self.scene.run(*_embree_rays(origins, directions), query="OCCLUDED") != NOTHING

    def cast(self, origins: np.ndarray, directions: np.ndarray) -> Hits:
        """Find the first surface on each ray. The normals face the ray."""
        found = self.scene.run(*_embree_rays(origins, directions), output=True)
        met = found["primID"] != NOTHING
        faces, u, v = found["primID"][met], found["u"][met], found["v"][met]
        corner_values = self.vertex_values.take(self.faces.take(faces, 0), 0)  # (hits, corners, values)
        values = np.ascontiguousarray(np.einsum("hcv,ch->vh", corner_values, np.array([1 - u - v, u, v])))
        from_inside = dot(self.face_normals.take(faces, 1), directions.compress(met, 1)) > 0
        normals = unit(values[:3]) * (1 - 2 * from_inside.astype(np.float32))
        return Hits(met, faces, found["tfar"][met] + CLEARANCE, normals, values[3:], from_inside)


def _embree_rays(origins: np.ndarray, directions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    starts = origins + CLEARANCE * directions
    directions = np.broadcast_to(directions, starts.shape)
    return np.ascontiguousarray(starts.T, np.float32), np.ascontiguousarray(directions.T, np.float32)
