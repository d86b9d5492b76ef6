"""Names that last: across runs by the shots that structures share, and across years by position."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np
from scipy.spatial import KDTree

from insulator_yolo.inspection.towers import on_sphere

SAME_PLACE = 20  # metres: half the shortest span
MAX_SHIFT = 40  # metres, for estimates that are rough
CLEAR_LEAD = 1.5  # how many times as far the next nearest must be


class Placed(Protocol):
    """A structure or tower. One whose position is an estimate also has an `error`, in metres."""

    @property
    def position(self) -> tuple[float, float]:
        """Latitude and longitude."""


class Structure(NamedTuple):
    """A tower or pole that is known only from the pictures of it.

    Attributes:
        name: Such as `S001`.
        latitude: An estimate, in WGS 84 degrees.
        longitude: Likewise.
        error: About how many metres that may be off.
        shots: The keys of its shots.
        is_flown: Whether it is in the latest flight.
        is_merged: Whether all its shots turned out to be of other structures. It is kept so that its name stays taken.
    """

    name: str
    latitude: float
    longitude: float
    error: float
    shots: list[str]
    is_flown: bool = True
    is_merged: bool = False

    @property
    def position(self) -> tuple[float, float]:
        """Latitude and longitude."""
        return self.latitude, self.longitude


def named(found: list[Structure], known: Sequence[Structure]) -> list[Structure]:
    """Give structures the names that they had before, or else the next free ones.

    Args:
        found: In flight order. Their names are ignored.
        known: Every structure that was ever named here.

    Returns:
        The found ones with their names. No name is ever given to a second structure.
    """
    matches = _match_by_shots(found, known)
    unmatched = [i for i in range(len(found)) if i not in matches]
    standing = {j for j, structure in enumerate(known) if not structure.is_merged}
    free = sorted(standing - set(matches.values()))
    by_position = match_by_position([found[i] for i in unmatched], [known[i] for i in free])
    for new, old in by_position.items():
        matches[unmatched[new]] = free[old]

    last_number = max((int(structure.name[1:]) for structure in known), default=0)
    structures = []
    for i, structure in enumerate(found):
        if i in matches:
            name = known[matches[i]].name
        else:
            last_number += 1
            name = f"S{last_number:03}"
        structures.append(structure._replace(name=name))
    return structures


def match_by_position(new: Sequence[Placed], old: Sequence[Placed], mutual: bool = True) -> dict[int, int]:
    """Pair the structures of two inspections, and leave out any pair that is in doubt.

    Args:
        new: Estimated structures or listed towers.
        old: Likewise.
        mutual: Whether each must be the other's nearest. If not, several of `new` may have one match.

    Returns:
        The index in `old` for each index in `new` that has a match. It is the nearest by a clear lead, and within
        20 m, or up to 40 m where their estimates are rough.
    """
    if not new or not old:
        return {}
    new_points = on_sphere([place.position for place in new])
    old_points = on_sphere([place.position for place in old])
    to_old, nearest_old = KDTree(old_points).query(new_points, k=2)
    to_new, nearest_new = KDTree(new_points).query(old_points, k=2)

    matches = {}
    for i, j in enumerate(nearest_old[:, 0].tolist()):
        distance = to_old[i, 0]
        errors = [getattr(place, "error", None) or 0 for place in (new[i], old[j])]
        reach = np.clip(2 * np.linalg.norm(errors), SAME_PLACE, MAX_SHIFT)
        has_clear_lead = CLEAR_LEAD * distance < to_old[i, 1]
        is_mutual = nearest_new[j, 0] == i and CLEAR_LEAD * distance < to_new[j, 1]
        if distance <= reach and has_clear_lead and (is_mutual or not mutual):
            matches[i] = j
    return matches


def _match_by_shots(found: list[Structure], known: Sequence[Structure]) -> dict[int, int]:
    """Pair those that share the most shots first."""
    owners = {shot: j for j, structure in enumerate(known) for shot in structure.shots}
    shared: Counter = Counter()
    for i, structure in enumerate(found):
        shared.update((i, owners[shot]) for shot in structure.shots if shot in owners)
    matches: dict[int, int] = {}
    taken = set()
    for (i, j), _ in shared.most_common():
        if i not in matches and j not in taken:
            matches[i] = j
            taken.add(j)
    return matches
