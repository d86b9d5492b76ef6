"""Tying a position to its tower."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from pyproj import Geod

from insulator_yolo.inspection.inputs.tower_list import Tower
from insulator_yolo.inspection.records import CAMERA, RANGE_FINDER, Place, Shot

WGS84 = Geod(ellps="WGS84")
EARTH_RADIUS = 6_371_000  # metres
SPHERE_ERROR = 1.01  # a distance on the sphere is at most this many times the true one
LINE_REACH = 1000  # metres. A line's towers are never this far from all of its flight.

# Within this many metres of a tower, or below this pitch, a heading says nothing.
OVERHEAD_DISTANCE = 15
DOWNWARD_PITCH = -70


class Candidate(NamedTuple):
    """A tower that a picture may belong to. The least one is the best."""

    is_behind: bool
    distance: float
    name: str


def aimed(shot: Shot, radius: float) -> Place:
    """Move a shot's place to what its range finder hit.

    Args:
        shot: With or without a target.
        radius: In metres. A return from further than this went past the tower, and is ignored.

    Returns:
        The target's place, or else the camera's.
    """
    if shot.target is None:
        return shot.place
    if shot.place.source:
        distance, _ = _distance_and_bearing(shot.place.position, shot.target)
        if distance > radius:
            return shot.place
    latitude, longitude = shot.target
    return shot.place._replace(latitude=latitude, longitude=longitude, source=RANGE_FINDER)


class Towers:
    """A list of towers, which can be searched by position.

    Attributes:
        all: The list.
        radius: How many metres a picture may be from its tower.
    """

    def __init__(self, towers: Sequence[Tower], radius: float) -> None:
        """Index the towers.

        Args:
            towers: Any number, or none.
            radius: How many metres a picture may be from its tower.
        """
        self.all = towers
        self.radius = radius
        if towers:
            from scipy.spatial import KDTree

            self._tree = KDTree(on_sphere([tower.position for tower in towers]))

    def of(self, place: Place) -> tuple[str, float | None]:
        """Find a picture's tower: the nearest within the radius, but one ahead before one behind the camera.

        Args:
            place: Where the picture was taken.

        Returns:
            The tower's name and its distance in metres, or an empty name and None.
        """
        if not self.all or None in place.position:
            return "", None
        (point,) = on_sphere([place.position])
        candidates = []
        for i in self._tree.query_ball_point(point, SPHERE_ERROR * self.radius):
            tower = self.all[i]
            distance, bearing = _distance_and_bearing(place.position, tower.position)
            if distance <= self.radius:
                is_behind = distance > OVERHEAD_DISTANCE and _faces_away(place, bearing)
                candidates.append(Candidate(is_behind, round(distance, 1), tower.name))
        if not candidates:
            return "", None
        best = min(candidates)
        return best.name, best.distance

    def near_any(self, places: Iterable[Place]) -> bool:
        """Tell whether a flight was over this line at all.

        Args:
            places: Of its pictures. Those without a position are ignored.

        Returns:
            Whether any is within a kilometre of a tower, or within the radius if that is more.
        """
        positions = [place.position for place in places if place.source]
        if not self.all or not positions:
            return False
        distances, _ = self._tree.query(on_sphere(positions))
        return distances.min() < max(LINE_REACH, self.radius)


def distance_to(place: Place, position: tuple[float, float]) -> float | None:
    """Measure how far a picture was from a tower.

    Args:
        place: The picture's.
        position: The tower's latitude and longitude.

    Returns:
        The metres, or None if the picture has no position.
    """
    if not place.source:
        return None
    distance, _ = _distance_and_bearing(place.position, position)
    return round(distance, 1)


def _faces_away(place: Place, bearing: float) -> bool:
    """Whether the camera is known to have had its back to something at this bearing."""
    if place.source != CAMERA or place.heading is None:
        return False
    if place.pitch is not None and place.pitch <= DOWNWARD_PITCH:
        return False
    turn = np.radians(bearing - place.heading)
    return bool(np.cos(turn) < 0)


def _distance_and_bearing(start: tuple, end: tuple) -> tuple[float, float]:
    """From one position to another, in metres and in degrees clockwise from north."""
    bearing, _, distance = WGS84.inv(*start[::-1], *end[::-1])
    return distance, bearing


def on_sphere(positions: list[tuple]) -> np.ndarray:
    """(N, 3): positions as points in space, in metres, so that near ones are near across the date line too."""
    latitudes, longitudes = np.radians(positions).T
    x = np.cos(latitudes) * np.cos(longitudes)
    y = np.cos(latitudes) * np.sin(longitudes)
    z = np.sin(latitudes)
    return EARTH_RADIUS * np.column_stack([x, y, z])
