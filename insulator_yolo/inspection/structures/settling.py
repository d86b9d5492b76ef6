"""Second thoughts on single shots, once it is known where the structures are."""

import numpy as np
from scipy.spatial import KDTree

from insulator_yolo.inspection.structures.grouping import (
    NEW_STANDOFF_COST,
    NEW_STRUCTURE_COST,
    Group,
    group_of,
    joined_up,
)
from insulator_yolo.inspection.structures.misfit import CELL, HALF_SIDE, OUT_OF_REACH, Misfits
from insulator_yolo.inspection.structures.sights import Sights

CHOICES = 5  # a shot's own structure, and those nearest to its camera
SWITCH_COST = 2  # for showing another structure than the shot before


def settled(groups: list[Group], sights: Sights, misfits: Misfits) -> list[Group]:
    """Dissolve groups that the others explain, and move shots that fit another group better.

    The last sights of one tower and the first of the next can cross between the two, where nothing stands.

    Args:
        groups: That hold each shot once.
        sights: The shots.
        misfits: Theirs.

    Returns:
        The groups that are left.
    """
    owners = np.zeros(len(sights), int)
    for i, group in enumerate(groups):
        owners[group.shots] = i
    points = np.array([group.point for group in groups])
    _, nearest = KDTree(points).query(sights.cameras, k=CHOICES - 1)
    choices = np.column_stack([owners, nearest % len(groups)])
    costs = _costs(choices, points, misfits)

    picks = np.zeros(len(sights), int)
    is_dissolved = np.zeros(len(groups), bool)
    members = [list(group.shots) for group in groups]
    for i in np.argsort(list(map(len, members)), kind="stable"):
        shots = np.array(members[i])
        elsewhere = np.where(is_dissolved[choices[shots]] | (choices[shots] == i), np.inf, costs[shots])
        if (elsewhere.min(axis=1) - costs[shots, picks[shots]]).sum() < NEW_STRUCTURE_COST:
            is_dissolved[i] = True
            picks[shots] = elsewhere.argmin(axis=1)
            for shot in shots:
                members[choices[shot, picks[shot]]].append(shot)

    costs[is_dissolved[choices]] = np.inf
    members = [[] for _ in groups]
    for shot, owner in enumerate(_likeliest_path(choices, costs)):
        members[owner].append(shot)
    changed = []
    for group, its_shots in zip(groups, members):
        if its_shots:
            changed.append(group if its_shots == sorted(group.shots) else group_of(its_shots, misfits))
    return joined_up(changed, sights)


def _costs(choices: np.ndarray, points: np.ndarray, misfits: Misfits) -> np.ndarray:
    """(shots, choices), each at the standoff that suits its structure's own shots, or at another for a price."""
    cells = points[choices] // CELL - misfits.corners[:, None]
    is_in_reach = ((cells >= 0) & (cells <= 2 * HALF_SIDE)).all(axis=-1)
    cells[~is_in_reach] = 0
    by_standoff = np.array([misfits[shot].values[:, *its_cells.T].T for shot, its_cells in enumerate(cells)])

    totals = np.zeros((len(points), by_standoff.shape[-1]))
    np.add.at(totals, choices[:, 0], by_standoff[:, 0])
    is_unusual = totals > totals.min(axis=1, keepdims=True)
    prices = NEW_STANDOFF_COST * is_unusual[choices] / misfits.crowds[:, None, None]
    return np.where(is_in_reach, (by_standoff + prices).min(axis=-1), OUT_OF_REACH)


def _likeliest_path(choices: np.ndarray, costs: np.ndarray) -> list[int]:
    """One of its choices for each shot, by Viterbi's algorithm."""
    switch_costs = np.float32(SWITCH_COST) * (choices[1:, :, None] != choices[:-1, None, :])
    came_from = []
    totals = costs[0]
    for switches, its_costs in zip(switch_costs, costs[1:]):
        ways = totals + switches
        came_from.append(ways.argmin(axis=1))
        totals = ways.min(axis=1) + its_costs
    picks = [totals.argmin()]
    for before in reversed(came_from):
        picks.append(before[picks[-1]])
    return choices[np.arange(len(choices)), picks[::-1]].tolist()
