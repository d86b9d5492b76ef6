"""Where a structure stands, given the shots of it."""

from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from insulator_yolo.inspection.structures.misfit import (
    BLUR,
    HEADING_ERROR,
    OVERHEAD_SPREAD,
    REACH,
    heading_misfit,
    heavy_tailed,
)
from insulator_yolo.inspection.structures.passes import Members
from insulator_yolo.inspection.structures.sights import Sights, lengths, principal_axes, scatter

GPS_ERROR = 3  # metres
ONE_SPOT = 15  # metres between two structures, within which they are one
USUAL_STANDOFF = 25  # metres, where the flight itself does not show one
STANDOFF_SPREAD = 0.3  # as a share of it
LEAST_SPREAD, MOST_SPREAD = 0.2, 0.45  # likewise, where it does
MIN_BASELINE = 7  # metres of scatter among a structure's cameras, from which it shows the flight's standoff
CONVERGING = 0.97  # the greatest length of the mean of their directions, likewise
MIN_EXAMPLES = 3  # of such structures
MIN_EXAMPLE_SHARE = 0.25
SURE = 4.5  # metres of error within which the standoff makes no difference

MAX_SHOTS = 32  # that are weighed, spread over a structure's visits
HIT_CHANCE = 30  # how much likelier a return is to be at the structure than at any one place behind it
GRID = np.mgrid[-10:11, -10:11].reshape(2, -1).T  # of candidate points, in steps
COARSE_STEP = REACH / 12  # metres
MIN_STEP = 1


class Spot(NamedTuple):
    """An estimated position.

    Attributes:
        point: In metres east and north.
        error: The root mean square distance of the structure from it, in metres, if the assumptions hold.
    """

    point: np.ndarray
    error: float


def place_structures(structures: list[Members], sights: Sights) -> list[tuple[Members, Spot]]:
    """Place each structure where its lines of sight meet. Two that come to stand on one spot become one.

    From one viewpoint the lines do not meet, so the distance is taken from the structures at which they do.

    Args:
        structures: Each one's shots.
        sights: All the shots.

    Returns:
        The structures, each with its position.
    """
    weighed = [_telling(sights[members.own]) for members in structures]
    rough_spots = list(map(_rough, weighed))
    standoff = _learnt_standoff(weighed, rough_spots)
    spots = [_refined(rough, its_sights, standoff) for rough, its_sights in zip(rough_spots, weighed)]

    placed = dict(enumerate(zip(structures, spots)))
    for first, second in sorted(KDTree([spot.point for spot in spots]).query_pairs(ONE_SPOT)):
        if first in placed and second in placed:
            (one, _), (other, _) = placed[first], placed.pop(second)
            both = Members(np.union1d(one.own, other.own), np.union1d(one.passing, other.passing))
            its_sights = _telling(sights[both.own])
            placed[first] = both, _refined(_rough(its_sights), its_sights, standoff)
    return list(placed.values())


def _rough(sights: Sights) -> Spot:
    """Place a structure with as little as possible assumed of its distance."""
    return _place(sights, USUAL_STANDOFF, MOST_SPREAD)


def _refined(rough: Spot, sights: Sights, standoff: tuple[float, float] | None) -> Spot:
    """Hold an unsure spot closer to the flight's standoff, or to the usual one. A guess does not lessen its error."""
    if rough.error < SURE:
        return rough
    if standoff:
        return _place(sights, *standoff)
    if sights.has_target.any():  # a measured range is better than the usual one
        return rough
    return _place(sights, USUAL_STANDOFF, STANDOFF_SPREAD)._replace(error=rough.error)


def _learnt_standoff(groups: list[Sights], spots: list[Spot]) -> tuple[float, float] | None:
    """The flight's usual standoff and its spread, if enough structures were seen from several directions."""
    standoffs = []
    for sights, spot in zip(groups, spots):
        aimed = sights[sights.has_heading]
        converges = len(aimed) and lengths(aimed.directions.mean(axis=0)) < CONVERGING
        if converges and scatter(aimed.cameras) > MIN_BASELINE:
            standoffs.append(np.median(lengths(aimed.cameras - spot.point)) + 1)
    if len(standoffs) < max(MIN_EXAMPLES, MIN_EXAMPLE_SHARE * len(groups)):
        return None
    spread = np.clip(np.log(standoffs).std(), LEAST_SPREAD, MOST_SPREAD)
    return float(np.median(standoffs)), float(spread)


def _telling(sights: Sights) -> Sights:
    """The shots that are weighed."""
    if sights.show_strings.mean() > 0.5:  # the others may be of the way there
        sights = sights[sights.show_strings]
    if len(sights) > MAX_SHOTS:
        sights = sights[np.linspace(0, len(sights) - 1, MAX_SHOTS).astype(int)]
    return sights


def _place(sights: Sights, standoff: float, spread: float) -> Spot:
    middle = sights.cameras.mean(axis=0)
    if not (sights.has_heading | sights.downward).any():
        return Spot(middle, standoff)

    spot = Spot(middle, REACH)
    step = COARSE_STEP
    for _ in range(2):
        points = spot.point + step * GRID
        misfits = _misfits(sights, points, standoff, spread)
        chances = np.exp(misfits.min() - misfits)
        chances /= chances.sum()
        mean = chances @ points
        variance = chances @ lengths(points - mean) ** 2
        spot = Spot(mean, float(np.sqrt(variance + GPS_ERROR**2)))
        step = max(MIN_STEP, spot.error / 3)
    return spot


def _misfits(sights: Sights, points: np.ndarray, standoff: float, spread: float) -> np.ndarray:
    """(P,), for a structure at each of (P, 2) points."""
    misfits = np.zeros(len(points))
    if sights.downward.any():
        overhead = points[:, None] - sights.cameras[sights.downward]
        misfits += heavy_tailed(lengths(overhead) / OVERHEAD_SPREAD).sum(axis=1)

    if sights.has_target.any():
        from_targets = points[:, None] - sights.targets[sights.has_target]
        misfits -= np.log1p(HIT_CHANCE * np.exp(-((lengths(from_targets) / BLUR) ** 2) / 2)).sum(axis=1)

    if sights.has_heading.any():
        offsets = points[:, None] - _steadied(sights.cameras[sights.has_heading])
        misfits += heading_misfit(offsets, sights.headings[sights.has_heading], HEADING_ERROR).sum(axis=1)
        ranges = np.median(lengths(offsets), axis=1) + 1
        misfits += (np.log(ranges / standoff) / spread) ** 2 / 2
        misfits += 2 * np.log(ranges)  # a far ring has more candidates, and more of them fit
    return misfits


def _steadied(cameras: np.ndarray) -> np.ndarray:
    """Take out of their scatter what GPS error explains. Left in, it looks like parallel sights of a far point."""
    middle = cameras.mean(axis=0)
    offsets = cameras - middle
    variances, axes = principal_axes(cameras)
    shares = 1 - GPS_ERROR**2 / np.maximum(variances, GPS_ERROR**2)
    return middle + (offsets @ axes * shares) @ axes.T
