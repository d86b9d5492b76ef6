"""Grouping shots by the structure that they show: cut the flight into visits, then join the visits to one structure."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from insulator_yolo.inspection.structures.misfit import CELL, OUT_OF_REACH, STANDOFFS, Misfits, Patch
from insulator_yolo.inspection.structures.sights import Sights, lengths

# In the units of a misfit.
NEW_VISIT_COST = 4
NEW_STANDOFF_COST = 2.5
NEW_STRUCTURE_COST = 5
JOIN_STANDOFF_COST = 1

MIN_SPACING = 18  # metres. Anything nearer is the other arm of one structure.
MIN_BLIND_SPACING = 32  # likewise, where no shot says which way it faced
JOIN_REACH = 48  # metres that a visit's structure may move when it is joined to another
NEIGHBOURS = 6


class Group(NamedTuple):
    """Shots of one structure.

    Attributes:
        shots: Their indices.
        misfit: Of a structure at each cell nearby. The least is 0.
        point: Where that least is, in metres east and north.
    """

    shots: list[int]
    misfit: Patch
    point: np.ndarray

    @classmethod
    def of(cls, shots: list[int], misfit: Patch) -> Group:
        """Return the group of these shots, given the sum of their misfits."""
        return cls(shots, misfit._replace(values=misfit.values - misfit.values.min()), misfit.best_point)


def group_shots(sights: Sights, misfits: Misfits) -> list[Group]:
    """Tell which shots show the same structure.

    Args:
        sights: At least one, in the order in which they were taken.
        misfits: Theirs.

    Returns:
        Groups that hold each shot once.
    """
    visits = [group_of(shots, misfits, standoff) for shots, standoff in _cut_into_visits(misfits)]
    return joined_up(visits, sights)


def joined_up(groups: list[Group], sights: Sights) -> list[Group]:
    """Join the groups that show one structure.

    Args:
        groups: Such as the visits of a flight.
        sights: Their shots.

    Returns:
        As many groups or fewer, with the same shots.
    """
    while len(joined := _join_neighbours(groups, sights)) < len(groups):
        groups = joined
    return groups


def _cut_into_visits(misfits: Misfits) -> list[tuple[range, int]]:
    """The runs of shots of one point, each with the index of its standoff, that cost least in all.

    This is Viterbi's algorithm. A state is a standoff and a cell, and it can only stay or start a new visit.
    """
    standoffs = np.arange(len(STANDOFFS))
    change_costs = NEW_VISIT_COST + NEW_STANDOFF_COST * (standoffs[:, None] != standoffs)
    best_starts = np.zeros((len(misfits), len(standoffs)), int)  # of the last visit, if it ends at this shot
    came_from = np.zeros_like(best_starts)  # the standoff before, if a visit starts at this shot
    best_costs = np.zeros(len(standoffs))
    costs = Patch((0, 0), np.zeros((len(standoffs), 0, 0), np.float32))
    starts = np.zeros(costs.values.shape, np.int32)

    for shot in range(len(misfits)):
        misfit = misfits[shot]
        changes = best_costs + change_costs
        came_from[shot] = changes.argmin(axis=1)
        fresh = changes.min(axis=1).astype(np.float32)[:, None, None]

        new, old = misfit.shared_with(costs)
        staying = np.full_like(misfit.values, OUT_OF_REACH)
        staying[new] = costs.values[old]
        new_starts = np.empty(staying.shape, np.int32)
        new_starts[new] = starts[old]
        np.putmask(new_starts, staying > fresh, shot)
        totals = np.minimum(staying, fresh) + misfit.values
        totals -= totals.min()
        costs, starts = Patch(misfit.corner, totals), new_starts

        best_cells = totals.reshape(len(standoffs), -1).argmin(axis=1)
        best_costs = totals.reshape(len(standoffs), -1)[standoffs, best_cells]
        best_starts[shot] = starts.reshape(len(standoffs), -1)[standoffs, best_cells]

    visits = []
    stop, standoff = len(misfits), int(best_costs.argmin())
    while stop:
        start = best_starts[stop - 1, standoff]
        visits.append((range(start, stop), standoff))
        stop, standoff = start, came_from[start, standoff]
    return visits[::-1]


def group_of(shots: Sequence[int], misfits: Misfits, standoff: int | None = None) -> Group:
    """Weigh some shots as those of one structure.

    Args:
        shots: Their indices. Some point must be in reach of them all.
        misfits: Of the flight.
        standoff: The index of the one that the shots before and after suggest, if that is known.

    Returns:
        The group.
    """
    total = misfits[shots[0]]
    for shot in shots[1:]:
        total += misfits[shot]
    change_costs = JOIN_STANDOFF_COST * (np.arange(len(STANDOFFS)) != standoff)
    values = total.values + change_costs.astype(np.float32)[:, None, None]
    total = Patch(total.corner, values.min(axis=0))

    half_side = JOIN_REACH // CELL
    column, row = (total.best_point // CELL - half_side).tolist()
    nearby = Patch((column, row), np.zeros((2 * half_side + 1,) * 2, np.float32))
    return Group.of(list(shots), total + nearby)


def _join_neighbours(groups: list[Group], sights: Sights) -> list[Group]:
    """Join the pairs that one structure explains nearly as well as two, the best pairs first."""
    points = np.array([group.point for group in groups])
    _, neighbours = KDTree(points).query(points, k=NEIGHBOURS + 1, distance_upper_bound=2 * JOIN_REACH)
    pairs = set()
    for first, its_neighbours in enumerate(neighbours.tolist()):
        pairs |= {(min(first, other), max(first, other)) for other in its_neighbours if first != other < len(groups)}
    is_aimed = sights.has_heading | sights.downward
    spacings = [MIN_SPACING if is_aimed[group.shots].any() else MIN_BLIND_SPACING for group in groups]
    ranked = []
    for first, second in pairs:
        spacing = max(spacings[first], spacings[second])
        ranked.append((_cost_of_joining(groups[first], groups[second], spacing), first, second))

    joined = []
    taken: set[int] = set()
    for cost, first, second in sorted(ranked):
        if cost < NEW_STRUCTURE_COST and taken.isdisjoint((first, second)):
            taken |= {first, second}
            one, other = groups[first], groups[second]
            joined.append(Group.of(one.shots + other.shots, one.misfit + other.misfit))
    return joined + [group for i, group in enumerate(groups) if i not in taken]


def _cost_of_joining(one: Group, other: Group, spacing: float) -> float:
    both = (one.misfit + other.misfit).values
    if not both.size:
        return OUT_OF_REACH
    if lengths(one.point - other.point) < spacing:
        return min(both.min(), 0.99 * NEW_STRUCTURE_COST)
    return both.min()
