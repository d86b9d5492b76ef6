"""Suggesting which sightings show one physical defect. Only a person joins them, since a wrong join hides a defect."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from insulator_yolo.inspection.records import CAMERA, Box, Place
from insulator_yolo.inspection.structures.sights import bearings, lengths
from insulator_yolo.inspection.towers import WGS84

# Where on the map a defect may be, around its tower's position.
TOWER_SPREAD = 8  # metres
GRID = np.mgrid[-20:21, -20:21].reshape(2, -1).T
CHANCES = np.exp(-((lengths(GRID) / TOWER_SPREAD) ** 2) / 2)
CHANCES /= CHANCES.sum()

# The errors between two photos of one visit, which are less than those of each.
CAMERA_ERROR = 1  # metres
SIGHT_ERROR = np.radians(4)
PLACE_ERROR = 0.06  # of a string's length
MISLEADING = 0.05  # the share of sights or places that are simply wrong
FOCAL_LENGTH = 24 / 43.3  # in diagonals of the picture, for a drone's wide camera. Lenses are not recorded.

MIN_ODDS = 2
CLEAR_ODDS = 1.2  # from which a cue is given as a reason
MAX_SUGGESTIONS = 3  # from each sighting
MAX_COMPARED = 300  # sightings before and after each one, among those of its tower and class

SIGHTS_MEET = "the lines of sight meet"
SAME_PLACE = "the same place along the string"


class Seen(NamedTuple):
    """A sighting, with what its picture says of where it is.

    Attributes:
        id: The sighting's.
        defect: The id of the defect that it is part of, or its own id if it is joined to nothing.
        view: The id of its picture.
        tower: Its tower's name, or an empty one.
        box: The defect in the picture.
        string: The one that it is on, if any.
        size: The picture's upright width and height.
        place: The camera's, and not the range finder's.
    """

    id: str
    defect: str
    view: str
    tower: str
    box: Box
    string: Box | None
    size: tuple[int, int]
    place: Place


class Suggestion(NamedTuple):
    """Two sightings that may show one defect.

    Attributes:
        first: A sighting's id.
        second: Another's.
        odds: How many times likelier the cues are for one defect than for two. It ranks, and is not calibrated.
        reasons: The cues that speak for it, in words.
    """

    first: str
    second: str
    odds: float
    reasons: tuple[str, ...]


def suggest_joins(sightings: Iterable[Seen], towers: dict[str, tuple[float, float]]) -> list[Suggestion]:
    """Find pairs of sightings of one tower and class that seem to be in one place.

    Two defects that appear in one picture are never suggested, and no two defects are suggested twice.

    Args:
        sightings: In flight order, without the rejected ones.
        towers: The latitude and longitude of each tower, by name.

    Returns:
        The suggestions, the likeliest first. They are pairs, and do not chain.
    """
    alike = defaultdict(list)
    views = defaultdict(set)
    defect_of = {}
    for seen in sightings:
        defect_of[seen.id] = seen.defect
        views[seen.defect].add(seen.view)
        if seen.tower:
            alike[seen.tower, seen.box.name].append(seen)

    candidates = [pair for (tower, _), group in alike.items() for pair in _pairs(group, towers.get(tower))]
    settled = set()
    suggestions = []
    for pair in sorted(candidates, key=lambda pair: (-pair.odds, pair.first, pair.second)):
        one, other = defect_of[pair.first], defect_of[pair.second]
        if frozenset((one, other)) not in settled and views[one].isdisjoint(views[other]):
            settled.add(frozenset((one, other)))
            suggestions.append(pair)
    return suggestions


def _pairs(group: list[Seen], tower: tuple[float, float] | None) -> Iterator[Suggestion]:
    """For each sighting, its likeliest matches, of which no two are in one picture."""
    sights = np.array([_sight(seen, tower) for seen in group], np.float32)
    weighted = sights * CHANCES.astype(np.float32)
    places = np.array([_place_on_string(seen) for seen in group])
    for i, seen in enumerate(group):
        start = max(0, i - MAX_COMPARED)
        near = slice(start, i + MAX_COMPARED + 1)
        by_sight = sights[near] @ weighted[i]
        by_place = _place_odds(places[near] - places[i])
        odds = by_sight * by_place

        used_views = {seen.view}
        for j in np.argsort(-odds):
            other = group[start + j]
            if odds[j] < MIN_ODDS or len(used_views) > MAX_SUGGESTIONS:
                break
            if other.view not in used_views and other.defect != seen.defect:
                used_views.add(other.view)
                cues = {SIGHTS_MEET: by_sight[j], SAME_PLACE: by_place[j]}
                reasons = tuple(reason for reason, its_odds in cues.items() if its_odds > CLEAR_ODDS)
                first, second = sorted((seen.id, other.id))
                yield Suggestion(first, second, round(float(odds[j]), 2), reasons)


def _sight(seen: Seen, tower: tuple[float, float] | None) -> np.ndarray:
    """How much likelier the line of sight makes each point of `GRID`."""
    place = seen.place
    if tower is None or place.source != CAMERA or place.heading is None:
        return np.ones(len(GRID))
    bearing, _, distance = WGS84.inv(tower[1], tower[0], place.longitude, place.latitude)
    camera = distance * np.array([np.sin(np.radians(bearing)), np.cos(np.radians(bearing))])

    right, down = (_middle(seen.box) - np.divide(seen.size, 2)) / np.hypot(*seen.size)
    pitch = np.radians(place.pitch or 0)
    ahead = FOCAL_LENGTH * np.cos(pitch) + down * np.sin(pitch)
    direction = np.radians(place.heading) + np.arctan2(right, ahead)
    levelness = np.hypot(right, ahead) / np.linalg.norm((right, down, FOCAL_LENGTH))  # a steep sight has no bearing

    offsets = GRID - camera
    error = np.hypot(SIGHT_ERROR / max(levelness, 0.01), CAMERA_ERROR / np.maximum(lengths(offsets), 1))
    fit = np.exp((np.cos(bearings(offsets) - direction) - 1) / error**2) / error
    fit += 1e-9  # a sight that misses the tower says nothing
    return (1 - MISLEADING) * fit / (fit @ CHANCES) + MISLEADING


def _place_on_string(seen: Seen) -> float:
    """The share of the string's length from the nearer end, since a picture does not say which end is which."""
    if seen.string is None:
        return np.nan
    axis = seen.string.along_axis
    along, _ = axis.from_picture(_middle(seen.box))
    share = np.clip(along / max(axis.length, 1), 0, 1)
    return min(share, 1 - share)


def _place_odds(differences: np.ndarray) -> np.ndarray:
    """Against places that are spread evenly over half a string."""
    density = np.exp(-((differences / PLACE_ERROR) ** 2) / 2) / (PLACE_ERROR * np.sqrt(2 * np.pi))
    return np.nan_to_num((1 - MISLEADING) * density / 2 + MISLEADING, nan=1)


def _middle(box: Box) -> np.ndarray:
    return np.reshape(box.corners, (2, 2)).mean(axis=0)
