"""Flights with one hover at each structure. Two hovers that look the same way are then of two structures.

Taken alone, such a pair is as likely to be an overview and a close-up of one. The pilot's habit decides.
"""

import numpy as np

from insulator_yolo.inspection.structures.passes import STEADY_HEADING, Members
from insulator_yolo.inspection.structures.sights import Sights, lengths, scatter

HOVER_SCATTER = 7  # metres, among the cameras of one hover
LEAST_HOP = 22  # metres from one hover to the next
HABIT_SHARE = 0.6  # of the structures
LEAST_EXAMPLES = 3


def split_hovers(structures: list[Members], sights: Sights) -> list[Members]:
    """Make a structure of each hover, if one hover a structure is the pilot's habit.

    Args:
        structures: Each one's shots.
        sights: All the shots.

    Returns:
        As many structures or more, with the same shots.
    """
    single_hovers = sum(_is_hover(sights.cameras[members.own]) for members in structures)
    if single_hovers < max(LEAST_EXAMPLES, HABIT_SHARE * len(structures)):
        return structures
    split = []
    for members in structures:
        first, *later = _hovers(members.own, sights)
        split.append(members._replace(own=first))
        split += [Members(shots, shots[:0]) for shots in later]
    return split


def _is_hover(cameras: np.ndarray) -> bool:
    return scatter(cameras) < HOVER_SCATTER


def _hovers(shots: np.ndarray, sights: Sights) -> list[np.ndarray]:
    """The shots of each hover. They stay together unless all of them are from hovers that look one way."""
    if lengths(sights[shots].directions.mean(axis=0)) < STEADY_HEADING:
        return [shots]
    hops = lengths(np.diff(sights.cameras[shots], axis=0))
    parts = np.split(shots, np.flatnonzero(hops > LEAST_HOP) + 1)
    return parts if all(_is_hover(sights.cameras[part]) for part in parts) else [shots]
