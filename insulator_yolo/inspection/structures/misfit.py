"""How badly a structure at each cell of a grid would explain a shot, as a negative log likelihood.

Every term is bounded or grows slowly, since pilots also photograph spans, signs and the ground.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.special import i0e

from insulator_yolo.inspection.structures.sights import Sights, bearings, lengths

CELL = 4  # metres
REACH = 100  # metres from a camera to the furthest structure that it can show
HALF_SIDE = REACH // CELL
OUT_OF_REACH = 1e4  # the misfit beyond that

# A pilot keeps to about one distance from the structures. Which one is found along with the structures.
STANDOFFS = np.array([8, 14, 24, 40, 65])  # metres
STANDOFF_COSTS = np.array([0.3, 0.1, 0, 0.5, 1.2])  # for each viewpoint. They decide where nothing else does.
STANDOFF_SPREAD = 0.3  # as a share of it
BLUR = 5  # metres, from the error of GPS and the width of a structure
SPREAD_COST = 1  # without a heading, how strongly a tight group of cameras is preferred to a wide one

HEADING_ERROR = np.radians(10)
HEADING_STEPS = 120
LOOKS_ELSEWHERE = 0.04  # the share of shots that do not face their structure
OVERHEAD_SPREAD = 8  # metres from a structure, for a camera that looks down on it
HIT_BONUS = 2  # for lying at the range finder's target. No more, since the beam often passes through a lattice.


class Patch(NamedTuple):
    """A square of the grid, with values for its cells.

    Attributes:
        corner: The column and row of its first cell, in cells east and north of the map's origin.
        values: (..., columns, rows).
    """

    corner: tuple[int, int]
    values: np.ndarray

    def shared_with(self, other: Patch) -> tuple[tuple, tuple]:
        """Return the indices of the cells that two patches share, in this one's values and in the other's."""
        mine: list = [...]
        theirs: list = [...]
        for axis in (-2, -1):
            my_start, their_start = self.corner[axis], other.corner[axis]
            start = max(my_start, their_start)
            stop = min(my_start + self.values.shape[axis], their_start + other.values.shape[axis])
            stop = max(start, stop)
            mine.append(slice(start - my_start, stop - my_start))
            theirs.append(slice(start - their_start, stop - their_start))
        return tuple(mine), tuple(theirs)

    def __add__(self, other: Patch) -> Patch:  # type: ignore[override]
        """Return the sum over the cells that both have."""
        mine, theirs = self.shared_with(other)
        corner = max(self.corner[0], other.corner[0]), max(self.corner[1], other.corner[1])
        return Patch(corner, self.values[mine] + other.values[theirs])

    @property
    def best_point(self) -> np.ndarray:
        """The cell with the least value, in metres east and north."""
        *_, column, row = np.unravel_index(self.values.argmin(), self.values.shape)
        return CELL * np.add(self.corner, (column, row))


class Misfits:
    """For each shot, a patch around its camera with the misfit of each standoff and cell.

    Attributes:
        corners: (N, 2), of the patches.
        crowds: (N,), how many shots share each one's viewpoint.
    """

    def __init__(self, sights: Sights) -> None:
        """Prepare the shots.

        Args:
            sights: Of a flight.
        """
        cells = np.round(sights.cameras / CELL).astype(int)
        self.corners = cells - HALF_SIDE
        self.crowds = sights.crowds
        self._hits = sights.targets - CELL * cells
        self._has_target = sights.has_target
        self._has_heading = sights.has_heading
        self._downward = sights.downward
        turns = np.nan_to_num(sights.headings) / (2 * np.pi)
        self._heading_steps = np.round(turns * HEADING_STEPS).astype(int) % HEADING_STEPS
        # Shots from one spot share their distance, but each measures the heading anew.
        self._range_weights = (1 / sights.crowds).astype(np.float32)
        self._heading_weights = np.sqrt(self._range_weights)

    def __len__(self) -> int:
        return len(self.corners)

    def __getitem__(self, shot: int) -> Patch:
        """Return a patch whose values are (standoffs, columns, rows)."""
        tables = _tables()
        if self._has_heading[shot]:
            values = self._range_weights[shot] * tables.facing
            values += self._heading_weights[shot] * tables.headings[self._heading_steps[shot]]
        elif self._downward[shot]:
            values = self._heading_weights[shot] * tables.overhead
        else:
            values = self._heading_weights[shot] * tables.headless
        if self._has_target[shot]:
            east, north = np.exp(-((tables.steps - self._hits[shot, :, None]) ** 2) / (4 * BLUR**2))
            values -= self._range_weights[shot] * HIT_BONUS * np.outer(east, north)
        return Patch(tuple(self.corners[shot].tolist()), values)


def heading_misfit(offsets: np.ndarray, headings: np.ndarray, error: np.ndarray | float) -> np.ndarray:
    """Weigh how far cameras face away from a point.

    Args:
        offsets: (..., 2), from the cameras to the point.
        headings: (...), the cameras'.
        error: The usual angle between the two, in radians.

    Returns:
        (...), the negative log of its density.
    """
    concentration = 1 / error**2
    facing = np.exp(concentration * (np.cos(bearings(offsets) - headings) - 1)) / i0e(concentration)
    return -np.log((1 - LOOKS_ELSEWHERE) * facing + LOOKS_ELSEWHERE)


def heavy_tailed(deviations: np.ndarray) -> np.ndarray:
    """Return the misfit of so many standard deviations, by Student's t with 3 degrees of freedom."""
    return 2 * np.log1p(deviations**2 / 3)


class _Tables(NamedTuple):
    steps: np.ndarray  # (side,): metres from the middle of a patch
    headings: np.ndarray  # (HEADING_STEPS, side, side)
    facing: np.ndarray  # (standoffs, side, side), as are the next two
    headless: np.ndarray
    overhead: np.ndarray


@cache
def _tables() -> _Tables:
    steps = CELL * np.arange(-HALF_SIDE, HALF_SIDE + 1)
    offsets = np.stack(np.meshgrid(steps, steps, indexing="ij"), axis=-1)
    ranges = lengths(offsets)
    each_heading = np.linspace(0, 2 * np.pi, HEADING_STEPS, endpoint=False)[:, None, None]
    error = np.hypot(HEADING_ERROR, BLUR / np.maximum(ranges, 1))
    headings = heading_misfit(offsets, each_heading, error)

    standoffs = STANDOFFS[:, None, None]
    facing = heavy_tailed(np.log((ranges + BLUR) / (standoffs + BLUR)) / STANDOFF_SPREAD)
    facing += STANDOFF_COSTS[:, None, None]
    headless = facing + SPREAD_COST * np.log(ranges + BLUR)
    overhead = np.broadcast_to(heavy_tailed(ranges / OVERHEAD_SPREAD), facing.shape)
    return _Tables(*(table.astype(np.float32) for table in (steps, headings, facing, headless, overhead)))
