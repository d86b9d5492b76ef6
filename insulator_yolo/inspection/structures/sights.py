"""Where the cameras stood and looked, on a flat map in metres."""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Self

import numpy as np
from scipy.cluster.hierarchy import DisjointSet
from scipy.spatial import KDTree

SAME_SPOT = 8  # metres within which cameras count as one viewpoint
SAME_HEADING = 0.5  # radians, likewise
MAX_CROWD = 64  # the most shots that are counted at one viewpoint


@dataclass(frozen=True)
class Sights:
    """The lines of sight of N shots, in the order in which they were taken.

    Attributes:
        cameras: (N, 2), in metres east and north.
        headings: (N,), in radians clockwise from north. NaN if it is unknown or the camera looked down.
        downward: (N,), whether the camera looked straight down.
        targets: (N, 2), what the range finder hit, or NaN.
        show_strings: (N,), whether the model found a string or a defect.
    """

    cameras: np.ndarray
    headings: np.ndarray
    downward: np.ndarray
    targets: np.ndarray
    show_strings: np.ndarray

    def __len__(self) -> int:
        return len(self.cameras)

    def __getitem__(self, shots: np.ndarray) -> Self:
        return type(self)(*(getattr(self, field.name)[shots] for field in fields(self)))

    @cached_property
    def has_heading(self) -> np.ndarray:
        """(N,), whether each has a line of sight."""
        return ~np.isnan(self.headings)

    @cached_property
    def has_target(self) -> np.ndarray:
        """(N,), whether each has a return of the range finder."""
        return ~np.isnan(self.targets[:, 0])

    @property
    def directions(self) -> np.ndarray:
        """(N, 2), unit vectors along the headings, or zeros where there is none."""
        return np.nan_to_num(np.column_stack([np.sin(self.headings), np.cos(self.headings)]))

    @cached_property
    def crowds(self) -> np.ndarray:
        """(N,), how many shots share each one's viewpoint. Twenty from one spot say little more than one does."""
        poses = np.column_stack([self.cameras / SAME_SPOT, self.directions / SAME_HEADING])
        distances, _ = KDTree(poses).query(poses, k=MAX_CROWD, distance_upper_bound=3)
        return np.exp(-(distances**2) / 2).sum(axis=1)


def islands(points: np.ndarray, cell: float) -> list[np.ndarray]:
    """Part points wherever an empty cell of a grid lies between them.

    Args:
        points: (N, 2) or (N, 3).
        cell: The side of a cell. Points that are nearer than this are never parted.

    Returns:
        The indices of each part, in order. The parts are in the order of their first points.
    """
    cells, cell_of_point = np.unique(points // cell, axis=0, return_inverse=True)
    touching = DisjointSet(range(len(cells)))
    for first, second in KDTree(cells).query_pairs(1, p=np.inf):
        touching.merge(first, second)
    parts: dict[int, list[int]] = {}
    for i, its_cell in enumerate(cell_of_point.tolist()):
        parts.setdefault(touching[its_cell], []).append(i)
    return list(map(np.array, parts.values()))


def scatter(points: np.ndarray) -> float:
    """Return the root mean square distance of (N, 2) points from their middle."""
    return float(lengths(points.std(axis=0)))


def principal_axes(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the variances of (N, 2) points across and along their spread, and those two directions as columns."""
    offsets = points - points.mean(axis=0)
    return np.linalg.eigh(offsets.T @ offsets / len(points))


def bearings(offsets: np.ndarray) -> np.ndarray:
    """Return the radians clockwise from north of (..., 2) offsets east and north."""
    return np.arctan2(offsets[..., 0], offsets[..., 1])


def lengths(offsets: np.ndarray) -> np.ndarray:
    """Return the lengths of (..., 2) offsets."""
    return np.hypot(offsets[..., 0], offsets[..., 1])
