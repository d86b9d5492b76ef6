"""An order of the shots in which those of one structure follow each other."""

import numpy as np

from insulator_yolo.inspection.structures.sights import Sights, islands, lengths, principal_axes

PLACE_CELL = 30  # metres
AIM_DISTANCE = 18  # metres from a camera to the point that stands for what it shows
DETOUR = 2  # an order with so many times the way of another is not the one that was flown


def visiting_order(sights: Sights, has_time: np.ndarray) -> np.ndarray:
    """Bring the shots of each place together, so that it does not matter what was flown in between.

    Args:
        sights: In the order of their times, or else of their names.
        has_time: (N,), whether each shot says when it was taken.

    Returns:
        The shots' indices. A place keeps its order, unless it has no times and its names jump to and fro.
    """
    aims = sights.cameras + AIM_DISTANCE * sights.directions
    places = []
    for shots in islands(sights.cameras, PLACE_CELL):
        if not has_time[shots].any():
            along_line = shots[_along_line(aims[shots])]
            if _way(aims[shots]) > DETOUR * _way(aims[along_line]):
                shots = along_line
        places.append(shots)
    return np.concatenate(places)


def _along_line(points: np.ndarray) -> np.ndarray:
    """The order of points in the direction in which they spread most."""
    _, axes = principal_axes(points)
    _, along = axes.T
    return np.argsort(points @ along)


def _way(points: np.ndarray) -> float:
    return float(lengths(np.diff(points, axis=0)).sum())
