"""The structures of an inspection that has no tower list, from its shots."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import PurePosixPath
from typing import NamedTuple, Self

import numpy as np
from pyproj import Proj

from insulator_yolo.files.digests import short_hash
from insulator_yolo.inspection.records import Shot
from insulator_yolo.inspection.structures.grouping import group_shots
from insulator_yolo.inspection.structures.hovers import split_hovers
from insulator_yolo.inspection.structures.misfit import REACH, Misfits
from insulator_yolo.inspection.structures.naming import Structure, named
from insulator_yolo.inspection.structures.ordering import visiting_order
from insulator_yolo.inspection.structures.passes import without_passes
from insulator_yolo.inspection.structures.placing import place_structures
from insulator_yolo.inspection.structures.settling import settled
from insulator_yolo.inspection.structures.sights import Sights, bearings, islands, lengths
from insulator_yolo.inspection.towers import DOWNWARD_PITCH, WGS84, aimed, on_sphere

ESTIMATE_NOTE = (
    "There is no tower list, so the structures and their positions are estimates from where the cameras stood and "
    "looked. Pass --towers for your own names and positions"
)
REGION_CELL = 20_000  # metres. Shots in cells that touch share a flat map.
FURTHEST_TARGET = 0.6 * REACH  # a camera that is further from its target is moved towards it
NEAREST_TARGET = 5  # metres. A nearer one gives no heading.


class _Taken(NamedTuple):
    """What is kept of a shot. They sort by folder and then by time, which keeps two drones' cards apart."""

    folder: str
    time: str
    file: str
    second: float
    key: str
    latitude: float
    longitude: float
    heading: float
    downward: bool
    target_latitude: float
    target_longitude: float
    shows_string: bool

    @property
    def flight_order(self) -> tuple:
        return not self.time, self.time, self.file, self.second


class Structures:
    """Every structure that an inspection's folder has known.

    Attributes:
        all: In order of name, with those of earlier flights.
    """

    def __init__(self, structures: Sequence[Structure] = ()) -> None:
        """Index the structures by their shots.

        Args:
            structures: Any number, or none.
        """
        self.all = sorted(structures, key=lambda structure: (len(structure.name), structure.name))
        self._by_shot = {key: structure for structure in self.all for key in structure.shots}

    @classmethod
    def from_json(cls, rows: list) -> Self:
        """Return the structures that `to_json` gave as these rows."""
        return cls(list(map(Structure._make, rows)))

    def to_json(self) -> list:
        """Return the structures as plain lists, to be stored."""
        return list(map(list, self.all))

    @property
    def flown(self) -> list[Structure]:
        """Those of the latest flight."""
        return [structure for structure in self.all if structure.is_flown]

    def of(self, shot: Shot) -> tuple[str, float | None]:
        """Find a shot's structure.

        Args:
            shot: As it was given to `updated`, in this flight or an earlier one.

        Returns:
            The structure's name and its distance from the camera in metres, or an empty name and None.
        """
        structure = self._by_shot.get(_key(shot))
        if structure is None:
            return "", None
        latitude, longitude = _standpoint(shot)
        *_, distance = WGS84.inv(longitude, latitude, structure.longitude, structure.latitude)
        return structure.name, round(distance, 1)

    def for_next_inspection(self) -> Self:
        """Return the structures without their shots, from which a later inspection takes its names by position."""
        return type(self)([structure._replace(shots=[], is_flown=False) for structure in self.all])

    def updated(self, shots: Iterable[tuple[str, Shot]], radius: float = REACH) -> Self:
        """Group a flight's shots into structures. Those that were known keep their names.

        Args:
            shots: The whole flight in any order, each with its file's name. Those with no position are ignored.
            radius: In metres. A range finder's return from further than this went past the structure.

        Returns:
            This flight's structures, and the known ones that it does not show.
        """
        taken = sorted(_taken(file, shot, radius) for file, shot in shots if shot.place.source or shot.target)
        found = [pair for region in _regions(taken) for pair in _find(region)]
        found.sort(key=lambda pair: pair[0])
        flown = named([structure for _, structure in found], self.all)

        names = {structure.name for structure in flown}
        keys = {shot.key for shot in taken}
        left_over = {known.name: [key for key in known.shots if key not in keys] for known in self.all}
        structures = []
        for structure in flown:
            structures.append(structure._replace(shots=left_over.get(structure.name, []) + structure.shots))
        for known in self.all:
            if known.name not in names:
                its_shots = left_over[known.name]
                is_merged = known.is_merged or bool(known.shots and not its_shots)
                structures.append(known._replace(shots=its_shots, is_flown=False, is_merged=is_merged))
        return type(self)(structures)


def _key(shot: Shot) -> str:
    """A shot is known by where and when it was taken, which outlasts a new name and tells look-alikes apart."""
    place = shot.place
    numbers = (*place.position, place.heading, place.pitch, *(shot.target or ()))
    return short_hash(place.time, [None if number is None else float(number) for number in numbers])


def _standpoint(shot: Shot) -> tuple:
    return shot.place.position if shot.place.source or not shot.target else shot.target


def _taken(file: str, shot: Shot, radius: float) -> _Taken:
    place = shot.place
    has_hit = aimed(shot, radius) is not place
    target = shot.target if shot.target and has_hit else (np.nan, np.nan)
    is_downward = not place.source or (place.pitch is not None and place.pitch <= DOWNWARD_PITCH)
    latitude, longitude = _standpoint(shot)
    return _Taken(
        folder=str(PurePosixPath(file).parent),
        time=place.time,
        file=file,
        second=shot.second or 0,
        key=_key(shot),
        latitude=latitude,
        longitude=longitude,
        heading=np.nan if place.heading is None or is_downward else place.heading,
        downward=is_downward,
        target_latitude=target[0],
        target_longitude=target[1],
        shows_string=bool(shot.strings or shot.defects),
    )


def _regions(taken: list[_Taken]) -> list[list[_Taken]]:
    """Part the shots that lie too far apart for one flat map."""
    if not taken:
        return []
    points = on_sphere([(shot.latitude, shot.longitude) for shot in taken])
    return [[taken[i] for i in region] for region in islands(points, REGION_CELL)]


def _find(taken: list[_Taken]) -> Iterator[tuple[tuple, Structure]]:
    """A region's structures, as yet without names, each with its first shot's place in the flight."""
    flat_map = Proj(proj="sterea", lat_0=taken[0].latitude, lon_0=taken[0].longitude, ellps="WGS84")
    sights = _sights(taken, flat_map)
    order = visiting_order(sights, has_time=np.array([bool(shot.time) for shot in taken]))
    taken, sights = [taken[i] for i in order], sights[order]
    misfits = Misfits(sights)
    groups = without_passes(settled(group_shots(sights, misfits), sights, misfits), sights)
    for group, spot in place_structures(split_hovers(groups, sights), sights):
        shots = np.concatenate([group.own, group.passing])
        longitude, latitude = flat_map(spot.point[0], spot.point[1], inverse=True)
        keys = list(dict.fromkeys(taken[i].key for i in shots))
        structure = Structure("", round(latitude, 7), round(longitude, 7), round(spot.error, 1), keys)
        yield min(taken[i].flight_order for i in shots), structure


def _sights(taken: list[_Taken], flat_map: Proj) -> Sights:
    columns = dict(zip(_Taken._fields, zip(*taken)))

    def numbers(name: str) -> np.ndarray:
        return np.array(columns[name], float)

    longitudes, latitudes = numbers("longitude"), numbers("latitude")
    cameras = np.column_stack(flat_map(longitudes, latitudes))
    map_north = flat_map.get_factors(longitudes, latitudes).meridian_convergence
    headings = np.radians(numbers("heading") - map_north)
    downward = np.array(columns["downward"])

    targets = np.column_stack(flat_map(numbers("target_longitude"), numbers("target_latitude")))
    targets[~np.isfinite(targets)] = np.nan
    beams = targets - cameras
    ranges = lengths(beams)
    headings = np.where((ranges > NEAREST_TARGET) & ~downward, bearings(beams), headings)
    is_far = ranges > REACH
    cameras[is_far] = targets[is_far] - beams[is_far] * (FURTHEST_TARGET / ranges[is_far, None])
    return Sights(cameras, headings, downward, targets, np.array(columns["shows_string"]))
