"""The layout of the report's map, which shows the flight and the towers that are near enough to be on it."""

import math
from itertools import compress
from typing import NamedTuple

import numpy as np

METRES_PER_DEGREE = 111_195

# In the map's pixels.
MAP_SIZE = np.array([1000, 420])
MAP_MARGIN = 45
DECIMALS = 3  # since the map zooms

# In metres.
MIN_TOWER_REACH = 600  # how far beyond the flight a tower may stand and be shown
MIN_EXTENT = 100


class FlightMap(NamedTuple):
    """A map with north up.

    Attributes:
        size: Its width and height in pixels.
        pixels: The x and y of each position that is on it, by latitude and longitude.
        pixels_per_metre: Its scale.
    """

    size: list[int]
    pixels: dict[tuple, list[float]]
    pixels_per_metre: float


def lay_out(pictures: set[tuple], towers: set[tuple]) -> FlightMap | None:
    """Fit a flight and its towers onto the map.

    Args:
        pictures: The latitude and longitude of each picture.
        towers: Those of each tower. If no picture has a position, all are shown.

    Returns:
        The map, or None if there are no positions at all.
    """
    positions = list(pictures | towers)
    if not positions:
        return None
    must_show = pictures or towers
    is_flown = np.array([position in must_show for position in positions])
    metres = _flattened(np.array(positions), is_flown)

    low, high = _bounds(metres[is_flown])
    reach = max((high - low).max() / 2, MIN_TOWER_REACH)
    is_shown = ((metres > low - reach) & (metres < high + reach)).all(axis=1)
    shown = metres[is_shown]

    low, high = _bounds(shown)
    extent = np.maximum(high - low, MIN_EXTENT)
    pixels_per_metre = ((MAP_SIZE - 2 * MAP_MARGIN) / extent).min()
    points = (shown - (low + high) / 2) * pixels_per_metre + MAP_SIZE / 2
    pixels = dict(zip(compress(positions, is_shown), points.round(DECIMALS).tolist()))
    return FlightMap(MAP_SIZE.tolist(), pixels, float(pixels_per_metre))


def _flattened(positions: np.ndarray, is_flown: np.ndarray) -> np.ndarray:
    """(N, 2): metres to the east and to the south, true to scale around the flight, even across the date line."""
    latitudes, longitudes = positions.T
    origin = longitudes[is_flown][0]
    degrees_east = (longitudes - origin + 180) % 360 - 180
    narrowing = math.cos(math.radians(latitudes[is_flown].mean()))
    return np.column_stack([degrees_east * narrowing, -latitudes]) * METRES_PER_DEGREE


def _bounds(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return points.min(axis=0), points.max(axis=0)
