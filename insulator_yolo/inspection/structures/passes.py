"""Shots that were taken on the way from one structure to the next, which must not make structures of their own."""

from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from insulator_yolo.inspection.structures.grouping import Group
from insulator_yolo.inspection.structures.misfit import REACH
from insulator_yolo.inspection.structures.sights import Sights, bearings, lengths, principal_axes

LONGEST_SPAN = 500  # metres within which groups are compared
PASSING_SHARE = 1 / 3  # of the shots that the groups nearby usually have, in all or at one spot
STEADY_HEADING = 0.9  # the least length of the mean of a pass's directions
MIN_PASS_LENGTH = 30  # metres
BESIDE = 30  # metres within which a camera is at a stop, whichever way it faces
IN_VIEW = np.radians(25)
STOPS_TRIED = 4


class Members(NamedTuple):
    """The shots of one structure, by their indices.

    Attributes:
        own: Those that say where it is.
        passing: Those that were taken on the way.
    """

    own: np.ndarray
    passing: np.ndarray


def without_passes(groups: list[Group], sights: Sights) -> list[Members]:
    """Give each shot that was taken in passing to the stop that it faces or stands beside.

    What is left of a pass stays a structure only if it shows a string. A flight with no stops has no passes.

    Args:
        groups: Of all the shots.
        sights: The shots.

    Returns:
        The structures.
    """
    is_pass = _passes(groups, sights)
    stops = [group for group, passing in zip(groups, is_pass) if not passing]
    tree = KDTree([stop.point for stop in stops])

    given: list[list[int]] = [[] for _ in stops]
    structures = []
    for i in np.flatnonzero(is_pass):
        shots = np.array(groups[i].shots)
        chosen = _stops_in_view(sights[shots], tree)
        for shot, stop in zip(shots, chosen):
            if stop < len(stops):
                given[stop].append(shot)
        left = shots[chosen == len(stops)]
        if sights.show_strings[left].any():
            structures.append(Members(left, left[:0]))
    for stop, passing in zip(stops, given):
        structures.append(Members(np.sort(stop.shots), np.array(passing, int)))
    return structures


def _passes(groups: list[Group], sights: Sights) -> np.ndarray:
    """Which groups got far less of the pilot's time than those nearby, from a camera that did not turn."""
    points = np.array([group.point for group in groups])
    sizes = np.array([len(group.shots) for group in groups])
    dwells = np.array([np.median(sights.crowds[group.shots]) for group in groups])
    directions, has_heading = sights.directions, sights.has_heading

    is_pass = np.zeros(len(groups), bool)
    for i, nearby in enumerate(KDTree(points).query_ball_point(points, LONGEST_SPAN)):
        shots = groups[i].shots
        if lengths(directions[shots].sum(axis=0)) < STEADY_HEADING * has_heading[shots].sum():
            continue
        is_brief = sizes[i] <= PASSING_SHARE * _usual(sizes[nearby], sizes[nearby])
        is_hurried = dwells[i] <= PASSING_SHARE * _usual(dwells[nearby], sizes[nearby])
        is_pass[i] = is_brief or (is_hurried and _is_straight(sights.cameras[shots]))
    is_pass[sizes.argmax()] = False
    return is_pass


def _usual(values: np.ndarray, sizes: np.ndarray) -> float:
    """The upper quartile over shots of a value that each group has."""
    return np.quantile(values, 0.75, weights=sizes, method="inverted_cdf")


def _is_straight(cameras: np.ndarray) -> bool:
    variances, _ = principal_axes(cameras)
    across, along = np.sqrt(np.abs(variances))
    return along > max(MIN_PASS_LENGTH / np.sqrt(12), 3 * across)  # the deviation of points spread evenly


def _stops_in_view(passing: Sights, stops: KDTree) -> np.ndarray:
    """For each shot, the nearest stop that it faces, or else one that it stands beside, or else the number of stops."""
    distances, nearest = stops.query(passing.cameras, k=STOPS_TRIED, distance_upper_bound=REACH)
    offsets = stops.data[nearest % stops.n] - passing.cameras[:, None]
    is_faced = np.cos(bearings(offsets) - passing.headings[:, None]) > np.cos(IN_VIEW)
    ranks = np.select([is_faced, distances < BESIDE], [distances, distances + REACH], np.inf)
    best = np.take_along_axis(nearest, ranks.argmin(axis=1, keepdims=True), axis=1)[:, 0]
    return np.where(np.isfinite(ranks.min(axis=1)), best, stops.n)
