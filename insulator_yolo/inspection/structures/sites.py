"""Every tower or structure that a folder has known, and which of today's each one is.

Reviewers' actions name a tower by its id. So they outlast a later run, a first list and a corrected one.
"""

from collections.abc import Sequence
from typing import NamedTuple

from insulator_yolo.files.digests import short_hash
from insulator_yolo.inspection.inputs.tower_list import Tower
from insulator_yolo.inspection.structures.naming import Structure, match_by_position
from insulator_yolo.inspection.towers import LINE_REACH, WGS84


class Site(NamedTuple):
    """A listed tower or an estimated structure.

    Attributes:
        id: It is the same in every run into one folder.
        name: As the list or the estimate gives it.
        latitude: In WGS 84 degrees.
        longitude: Likewise.
        error: About how many metres that may be off, if it is an estimate.
    """

    id: str
    name: str
    latitude: float
    longitude: float
    error: float | None = None

    @property
    def position(self) -> tuple[float, float]:
        """Latitude and longitude."""
        return self.latitude, self.longitude

    @property
    def tower(self) -> Tower:
        """It, as a tower list would give it."""
        return Tower(self.name, self.latitude, self.longitude)


class Sites:
    """The towers of one inspection folder.

    Attributes:
        present: The list's, or with no list the structures of the latest flight.
        former: Those of earlier lists, flights and inspections that are none of the present ones.
        listed: The id of each of the list's towers, by name.
        once_listed: The id of each tower of earlier lists, by name.
        estimated: The id of each structure, by name.
    """

    def __init__(self, settings: dict) -> None:
        """Match the towers of earlier runs with the present ones.

        Args:
            settings: The folder's.
        """
        self._folder_id = settings["id"]
        listed = {row[0]: Site(self._id("listed", row[0]), *row) for row in settings["towers"]}
        structures = {}
        for structure in map(Structure._make, settings.get("structures", [])):
            site = Site(self._id("estimated", structure.name), structure.name, *structure.position, structure.error)
            structures[site] = structure
        self.listed = {name: site.id for name, site in listed.items()}
        self.estimated = {site.name: site.id for site in structures}
        flown = [site for site, structure in structures.items() if structure.is_flown]
        self.present = list(listed.values()) or flown

        self.once_listed: dict[str, str] = {}
        dropped, other_lines = self._note_earlier_lists(settings.get("former_towers", []), listed)
        # With no list, `named` has already ruled that an unflown structure is none of the flown ones.
        superseded = [site for site, structure in structures.items() if listed or structure.is_merged]
        replaced = dropped + superseded
        matches = match_by_position(replaced, self.present, mutual=False)
        self._successors = {replaced[old].id: self.present[new].id for old, new in matches.items()}

        carried = list(map(Site._make, settings.get("carried_towers", [])))
        settled = {site.id for site in self.present} | self._successors.keys()
        former = dict.fromkeys([*replaced, *other_lines, *structures, *carried])
        self.former = [site for site in former if site.id not in settled]

    def _id(self, *parts: object) -> str:
        return short_hash(self._folder_id, *parts)

    def _note_earlier_lists(self, rows: list, listed: dict[str, Site]) -> tuple[list[Site], list[Site]]:
        """Fill `once_listed`. A listed tower is known by its name, unless a list of another line has used it since.

        Returns:
            The earlier towers whose names today's list lacks, and those whose names it uses on another line.
        """
        earlier = [Site(self._id("once listed", *row), *row) for row in rows]
        dropped = []
        for site in earlier:
            if site.name not in listed:
                site = site._replace(id=self._id("listed", site.name))
                dropped.append(site)
            elif is_on_one_line(site, listed[site.name]):
                site = listed[site.name]
            self.once_listed[site.name] = site.id
        other_lines = [site for site in earlier if self.once_listed[site.name] == site.id]
        return dropped, other_lines

    def ids(self) -> dict[str, list[str]]:
        """Return all the ids that each present or former tower has had, by its own, which comes first."""
        ids = {site.id: [site.id] for site in self.present + self.former}
        for old_id, new_id in self._successors.items():
            ids[new_id].append(old_id)
        return ids


def is_on_one_line(first: Site, second: Site) -> bool:
    """Tell whether two listed towers of one name are near enough to be one, with its position corrected.

    Args:
        first: From one list.
        second: From another.
    """
    *_, distance = WGS84.inv(first.longitude, first.latitude, second.longitude, second.latitude)
    return distance < LINE_REACH


def match_inspections(old: Sequence[Site], new: Sequence[Site]) -> dict[str, Site]:
    """Pair the towers of two inspections: listed ones by name, and the others by position.

    Args:
        old: The earlier one's.
        new: The later one's.

    Returns:
        The new tower by the id of each old one that has a match beyond doubt.
    """
    by_name = {site.name: site for site in reversed(new) if site.error is None}
    matches = {}
    for site in old:
        namesake = by_name.get(site.name)
        if namesake and site.error is None and is_on_one_line(site, namesake):
            matches[site.id] = namesake

    taken = set(matches.values())
    old_left = [site for site in old if site.id not in matches]
    new_left = [site for site in new if site not in taken]
    for i, j in match_by_position(new_left, old_left).items():
        matches[old_left[j].id] = new_left[i]
    return matches
