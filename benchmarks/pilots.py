"""Simulated flights along a power line, in the ways that pilots fly them. There are no pictures, only their tags."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import NamedTuple

import numpy as np
from pyproj import Proj

from insulator_yolo.inspection.records import CAMERA, Box, Place, Shot

FLAT_MAP = Proj(proj="sterea", lat_0=52, lon_0=13, ellps="WGS84")
STRING = Box("insulator", [0, 0, 100, 20], 0.9, 0)
NO_TOWER = -1
SPEED = 6  # metres a second


class Pose(NamedTuple):
    """A camera and the point that it aims at, in metres east and north, and the index of the tower that it shows."""

    camera: np.ndarray
    aim: np.ndarray
    tower: int
    pitch: float = -25


def toward(degrees: float) -> np.ndarray:
    """Return the unit vector of a compass bearing."""
    return np.array([np.sin(np.radians(degrees)), np.cos(np.radians(degrees))])


# A pattern gives the cameras around one tower, as degrees from the line's direction and metres from the tower.
type Pattern = Callable[[np.random.Generator], list[tuple[float, float]]]


def orbit(near: float, far: float, photos: tuple[int, int] = (8, 17)) -> Pattern:
    """Evenly all round, at a distance that is drawn for each tower."""

    def cameras(random):
        radius, start = random.uniform(near, far), random.uniform(0, 360)
        angles = np.linspace(0, 360, random.integers(*photos), endpoint=False)
        return [(start + angle, radius * random.uniform(0.9, 1.1)) for angle in angles]

    return cameras


def arc(distance: float, half_angle: float, photos: int = 8) -> Pattern:
    """On the right of the line only."""
    return lambda _: [(90 + angle, distance) for angle in np.linspace(-half_angle, half_angle, photos)]


def stations(angles: list[float], near: float, far: float, photos: tuple[int, int] = (3, 9)) -> Pattern:
    """Several photos from each of a few spots."""

    def cameras(random):
        spots = [(angle + random.normal(0, 8), random.uniform(near, far)) for angle in angles]
        return [spot for spot in spots for _ in range(random.integers(*photos))]

    return cameras


def scattered(random: np.random.Generator) -> list[tuple[float, float]]:
    """Anywhere from 8 to 30 m away, in no order."""
    return [(random.uniform(0, 360), random.uniform(8, 30)) for _ in range(random.integers(6, 20))]


def overview_then_close(random: np.random.Generator) -> list[tuple[float, float]]:
    """Two wide photos on the approach, then close ones of both sides."""
    return [(170, random.uniform(30, 45))] * 2 + stations([120, 60, 300, 240], 8, 14, (2, 5))(random)


def any_pattern(random: np.random.Generator) -> list[tuple[float, float]]:
    """Another one at each tower."""
    patterns = [orbit(10, 25), arc(30, 40), stations([90, 270], 12, 25), scattered, stations([90], 15, 30, (5, 9))]
    return patterns[random.integers(len(patterns))](random)


@dataclass(frozen=True)
class Pilot:
    """A way of flying.

    Attributes:
        pattern: The cameras around each tower.
        way_back: Those of a second pass in the other direction, if there is one.
        pitch: Of every photo of a tower.
        arms: How many metres to either side of the tower a photo may be aimed.
        headings: The share of photos that have one.
        hits: The share of range finder returns that hit the tower and not the ground behind. None has no range finder.
        strays: The share of photos that face anywhere.
        span_step: Metres between the photos that are taken on the way to the next tower, if any are.
        returns: The share of towers that are flown again at the end.
        second_line: How many metres to the left a parallel line runs, if one does.
        drifts: Whether the errors of GPS and compass change slowly, as real ones do, and not with each photo.
        is_video: Whether the shots are a video's frames.
        is_shuffled: Whether the files have no times and their names are in no order.
        spans: The least and the most metres between towers.
    """

    pattern: Pattern
    way_back: Pattern | None = None
    pitch: float = -25
    arms: float = 3
    headings: float = 1
    hits: float | None = None
    strays: float = 0
    span_step: float | None = None
    returns: float = 0
    second_line: float | None = None
    drifts: bool = False
    is_video: bool = False
    is_shuffled: bool = False
    spans: tuple[float, float] = (40, 400)


ORBIT = Pilot(orbit(10, 25))
CORNERS = Pilot(stations([135, 45, 315, 225], 12, 22))
PILOTS = {
    "orbits at 10 to 25 m": ORBIT,
    "orbits at 30 to 50 m": Pilot(orbit(30, 50)),
    "orbits of 3 to 5 photos": Pilot(orbit(12, 30, (3, 6))),
    "orbits, towers 40 to 60 m apart": replace(ORBIT, spans=(40, 60)),
    "anywhere around, in no order": Pilot(scattered),
    "four corners": CORNERS,
    "four corners, 100 photos of wide arms": Pilot(stations([135, 45, 315, 225], 15, 25, (20, 30)), arms=10),
    "an overview, then close-ups": Pilot(overview_then_close),
    "one side at 30 m, over 90 degrees": Pilot(arc(30, 45)),
    "one side at 30 m, over 40 degrees": Pilot(arc(30, 20)),
    "one side at 30 m, from one spot": Pilot(arc(30, 0)),
    "one side at 12 m, from one spot": Pilot(arc(12, 0)),
    "one side, towers 40 to 60 m apart": Pilot(arc(30, 20), spans=(40, 60)),
    "one photo a tower": Pilot(arc(20, 0, photos=1)),
    "along the line, from one spot": Pilot(stations([180], 15, 25)),
    "both sides": Pilot(stations([90, 270], 12, 30)),
    "out on one side, back on the other": Pilot(stations([90], 12, 30), way_back=stations([270], 12, 30)),
    "from above": Pilot(orbit(0, 8, (3, 9)), pitch=-88),
    "range finder": replace(CORNERS, hits=1),
    "range finder, half passing through": replace(CORNERS, hits=0.5),
    "range finder, one spot at 60 m": Pilot(arc(60, 0), hits=0.7),
    "a third with no heading": replace(ORBIT, headings=2 / 3),
    "no headings, orbits": replace(ORBIT, headings=0),
    "no headings, four corners": replace(CORNERS, headings=0),
    "no headings, both sides": Pilot(stations([90, 270], 10, 20), headings=0),
    "a tenth facing elsewhere": replace(CORNERS, strays=0.1),
    "photos between towers": replace(ORBIT, span_step=40),
    "returns to earlier towers": replace(CORNERS, returns=0.3),
    "a parallel line 40 m away": Pilot(orbit(10, 18), second_line=40),
    "a parallel line 25 m away": Pilot(orbit(8, 14), second_line=25),
    "errors that drift": replace(CORNERS, drifts=True),
    "video of orbits": Pilot(orbit(12, 25, (90, 150)), span_step=3, drifts=True, is_video=True),
    "video of hovers": Pilot(stations([90], 12, 25, (60, 120)), span_step=3, drifts=True, is_video=True),
    "no times, names in no order": replace(ORBIT, is_shuffled=True),
    "another pattern at each tower": Pilot(any_pattern, strays=0.03),
}


class Flight(NamedTuple):
    """Shots with their files' names, the index of each one's tower, and the towers in metres east and north."""

    shots: list[tuple[str, Shot]]
    truth: np.ndarray
    towers: np.ndarray


def fly(pilot: Pilot, seed: int, towers: int = 50, gps_error: float = 3, heading_error: float = 10) -> Flight:
    """Simulate a flight.

    Args:
        pilot: How it is flown.
        seed: Of the line and the errors.
        towers: How many there are on each line.
        gps_error: The standard deviation east and north, in metres.
        heading_error: The standard deviation in degrees.

    Returns:
        What the camera wrote, and the truth.
    """
    random = np.random.default_rng(seed)
    points, courses = _line(pilot, towers, random)
    poses = _poses(pilot, points, courses, random)
    errors = _errors(len(poses), pilot.drifts, random) * (gps_error, gps_error, heading_error)

    shots = []
    seconds = 0.0
    for i, (pose, error) in enumerate(zip(poses, errors)):
        way = np.linalg.norm(pose.camera - poses[max(i - 1, 0)].camera)
        seconds += 0.5 if pilot.is_video else 3 + way / SPEED
        time = (datetime(2026, 5, 1) + timedelta(seconds=seconds)).isoformat(timespec="seconds")
        shot = _shot(pilot, pose, error, "" if pilot.is_shuffled else time, random)
        if pilot.is_video:
            shots.append(("DJI_0001.MP4", shot._replace(second=seconds)))
        else:
            shots.append((f"{random.integers(10**9) if pilot.is_shuffled else i:09}.JPG", shot))
    return Flight(shots, np.array([pose.tower for pose in poses]), points)


def position(point: np.ndarray) -> tuple[float, float]:
    """Return the latitude and longitude of a point of the simulated map."""
    longitude, latitude = FLAT_MAP(*point, inverse=True)
    return latitude, longitude


def _line(pilot: Pilot, towers: int, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The towers' points, and the line's direction at each. Short spans are as common as long ones, by ratio."""
    courses = random.uniform(0, 360) + random.normal(0, 4, towers).cumsum()
    spans = np.exp(random.uniform(*np.log(pilot.spans), towers))
    points = (spans * toward(courses)).T.cumsum(axis=0)
    if pilot.second_line is None:
        return points, courses
    beside = points + pilot.second_line * toward(courses - 90).T
    return np.stack([points, beside], axis=1).reshape(-1, 2), courses.repeat(2)


def _poses(pilot: Pilot, points: np.ndarray, courses: np.ndarray, random: np.random.Generator) -> list[Pose]:
    visits = [(i, pilot.pattern) for i in range(len(points))]
    if pilot.way_back:
        visits += [(i, pilot.way_back) for i in reversed(range(len(points)))]
    visits += [(i, pilot.pattern) for i in range(len(points)) if random.random() < pilot.returns]

    poses: list[Pose] = []
    for i, pattern in visits:
        at_tower = []
        for angle, distance in pattern(random):
            camera = points[i] + distance * toward(courses[i] + angle)
            aim = points[i] + random.uniform(-pilot.arms, pilot.arms) * toward(courses[i] + 90)
            at_tower.append(Pose(camera, aim, i, pilot.pitch))
        if poses and pilot.span_step:
            start, end = poses[-1].camera, at_tower[0].camera
            steps = int(np.linalg.norm(end - start) / pilot.span_step)
            poses += [Pose(camera, end, NO_TOWER) for camera in np.linspace(start, end, steps + 1)[1:-1]]
        poses += at_tower
    return poses


def _errors(count: int, drifts: bool, random: np.random.Generator) -> np.ndarray:
    """(count, 3), each with a standard deviation of 1."""
    errors = random.normal(size=(count, 3))
    memory = 0.98 if drifts else 0
    for i in range(1, count):
        errors[i] = memory * errors[i - 1] + np.sqrt(1 - memory**2) * errors[i]
    return errors


def _shot(pilot: Pilot, pose: Pose, error: np.ndarray, time: str, random: np.random.Generator) -> Shot:
    sight = pose.aim - pose.camera
    heading = np.degrees(np.arctan2(*sight)) + error[2]
    if random.random() < pilot.strays:
        heading = random.uniform(0, 360)
    camera = pose.camera + error[:2]
    place = Place(*position(camera), CAMERA, time, heading % 360, pose.pitch)
    if random.random() >= pilot.headings:
        place = place._replace(heading=None, pitch=None)

    target = None
    if pilot.hits is not None:  # the drone works it out from its own position and heading
        overshoot = 0 if random.random() < pilot.hits else random.uniform(15, 120)
        target = position(camera + (np.linalg.norm(sight) + overshoot) * toward(heading))
    return Shot(None, place, [] if pose.tower == NO_TOWER else [STRING], [], target)
