"""Tying a position to its tower."""

from collections.abc import Iterable, Sequence

import numpy as np
from geographiclib.geodesic import Geodesic

from insulator_yolo.inspection.inputs.tower_list import Tower
from insulator_yolo.inspection.records import CAMERA, RANGE_FINDER, Place, Shot

EARTH = 6_371_000  # metres
OVERHEAD, DOWNWARDS = 15, -70  # within these metres, or below this pitch, a heading says nothing


def _on_sphere(latitude: np.ndarray | float, longitude: np.ndarray | float) -> np.ndarray:
    north, east = np.radians(latitude), np.radians(longitude)
    return EARTH * np.stack([np.cos(north) * np.cos(east), np.cos(north) * np.sin(east), np.sin(north)], -1)


def aimed(shot: Shot, radius: float) -> Place:
    """A shot's place, moved to its range finder's target. A return from beyond `radius` went past the tower."""
    if shot.target is None:
        return shot.place
    if shot.place.source and Geodesic.WGS84.Inverse(*shot.place[:2], *shot.target)["s12"] > radius:
        return shot.place
    return shot.place._replace(latitude=shot.target[0], longitude=shot.target[1], source=RANGE_FINDER)


class Towers:
    """A position belongs to the nearest tower within `radius` metres, but to one ahead before one behind the camera."""

    def __init__(self, towers: Sequence[Tower], radius: float) -> None:
        self.all, self.radius = towers, radius
        if towers:
            from scipy.spatial import KDTree

            self._tree = KDTree(_on_sphere(*np.array([tower[1:] for tower in towers]).T))

    def of(self, place: Place) -> tuple[str, float | None]:
        """The tower's name and distance, or an empty name."""
        if not self.all or place.latitude is None or place.longitude is None:
            return "", None
        oblique = place.source == CAMERA and place.heading is not None and (place.pitch or 0) > DOWNWARDS
        choices = []
        for i in self._tree.query_ball_point(_on_sphere(place.latitude, place.longitude), 1.01 * self.radius):
            line = Geodesic.WGS84.Inverse(place.latitude, place.longitude, *self.all[i][1:])
            behind = oblique and line["s12"] > OVERHEAD and np.cos(np.radians(line["azi1"] - place.heading)) < 0
            if line["s12"] <= self.radius:
                choices.append((behind, round(line["s12"], 1), self.all[i].name))
        return (min(choices)[2], min(choices)[1]) if choices else ("", None)

    def near_any(self, places: Iterable[Place]) -> bool:
        """Whether any of the places is on the line. A line's towers are never a kilometre from all of its flight."""
        points = [_on_sphere(*place[:2]) for place in places if place.source]  # type: ignore[arg-type]
        return bool(self.all and points) and self._tree.query(points)[0].min() < max(1000, self.radius)
