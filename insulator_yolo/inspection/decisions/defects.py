"""The physical defects that reviewers have made of the sightings. The page's `defects.js` follows the same rules.

1. A confirmed or disputed sighting is a defect of its own, as is one that is carried from an earlier inspection.
2. Those that a person gave the same `defect` are one, and that is its id.
3. Severity, place, note and state are said of each part, so joining and splitting lose none of them. Where parts or
   reviewers differ, the most urgent severity holds, an open one keeps the defect open, and all the texts are kept.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import partial
from typing import NamedTuple

from insulator_yolo.inspection.decisions.log import BEST, CREW_NOTE, DEFECT, NOTE, PLACE, SEVERITY, STATE, Log
from insulator_yolo.inspection.decisions.reviewed import Sighting
from insulator_yolo.inspection.records import CONFIRMED, DISPUTED, OPEN

SEVERITIES = ("critical", "high", "medium", "low")  # the most urgent first. A utility may have its own.


class Carried(NamedTuple):
    """A defect that was open in an earlier inspection. These are stored by the order of their fields.

    Attributes:
        id: As it was there.
        source: The id of that inspection.
        since: The day of the inspection that found it.
        tower: The id of its tower in this folder, if it has one.
        kind: Its class.
        severity: As it was rated there.
        place: Likewise.
        note: Likewise.
        is_disputed: Whether its reviewers disagreed.
        position: Where its best picture was taken, if that is known.
        position_of: What that is.
        heading: That of the camera.
        file: The photo or video of that picture.
        time: When it was taken.
        close: The name of a stored picture of the defect, or an empty one.
        wide: That of the whole photo, likewise.
    """

    id: str
    source: str
    since: str
    tower: str | None
    kind: str
    severity: str
    place: str
    note: str
    is_disputed: bool
    position: tuple[float, float] | None
    position_of: str
    heading: float | None
    file: str
    time: str
    close: str
    wide: str

    @property
    def ids(self) -> tuple[str, ...]:
        """Those that an action may name it by."""
        return (self.id,)


class Joined(NamedTuple):
    """One physical defect.

    Attributes:
        id: It lasts while parts are joined to it or split from it, and into later inspections.
        sightings: Those that show it. The best comes first: the one that a person chose, or else the largest.
        carried: What earlier inspections knew of it.
        kind: Its parts' classes.
        severity: Or an empty text, if it is not rated.
        place: On the tower, in words.
        note: For the crew. Until one is written, it is the notes on its parts.
        state: `OPEN`, `REPAIRED` or `DISMISSED`.
        is_disputed: Whether none of its parts is confirmed beyond dispute.
        is_checked: Whether a person has seen it in this inspection, or has said what state it is in.
    """

    id: str
    sightings: list[Sighting]
    carried: list[Carried]
    kind: str
    severity: str
    place: str
    note: str
    state: str
    is_disputed: bool
    is_checked: bool


def join_defects(
    sightings: Iterable[Sighting], carried: Iterable[Carried], log: Log, severities: Sequence[str]
) -> list[Joined]:
    """Sort sightings and carried defects into physical defects.

    Args:
        sightings: Whatever their review. Those in copies of one photo count once.
        carried: From earlier inspections.
        log: The reviewers' actions.
        severities: The most urgent first.

    Returns:
        The defects, in any state.
    """
    confirmed = {each.finding.id: each for each in sightings if each.review in (CONFIRMED, DISPUTED)}
    parts: list[Sighting | Carried] = [*carried, *confirmed.values()]
    parts_by_defect = defaultdict(list)
    for part in parts:
        parts_by_defect[log.value(part.ids, DEFECT) or _own_id(part, log)].append(part)

    return [_joined(defect_id, its_parts, log, severities) for defect_id, its_parts in parts_by_defect.items()]


def _own_id(part: Sighting | Carried, log: Log) -> str:
    """The id under which it was first decided on. A later model may have found it again under another."""
    actions = log.about(part.ids)
    return actions[0].subject if actions else part.ids[0]


def _joined(defect_id: str, parts: list[Sighting | Carried], log: Log, severities: Sequence[str]) -> Joined:
    sightings = sorted((part for part in parts if isinstance(part, Sighting)), key=partial(_best_first, log))
    carried = [part for part in parts if isinstance(part, Carried)]
    in_order: list[Sighting | Carried] = [*carried, *sightings]

    def said(field: str) -> list[str]:
        """Each value once. An empty one is a person's word that there is none."""
        values: list[str] = []
        for part in in_order:
            values += [word.value for word in log.standing(part.ids, field)] or _unsaid(part, field, log)
        return list(dict.fromkeys(filter(None, values)))

    def urgency(severity: str) -> int:
        return severities.index(severity) if severity in severities else len(severities)

    kinds = [each.finding.box.name for each in sightings] + [each.kind for each in carried]
    states = said(STATE)
    has_state = any(log.standing(each.ids, STATE) for each in carried)
    is_confirmed = any(each.review == CONFIRMED for each in sightings) or any(not each.is_disputed for each in carried)
    return Joined(
        id=defect_id,
        sightings=sightings,
        carried=carried,
        kind=", ".join(dict.fromkeys(kinds)),
        severity=min(said(SEVERITY), key=urgency, default=""),
        place="; ".join(said(PLACE)),
        note="; ".join(said(CREW_NOTE)),
        state=OPEN if OPEN in states else states[-1],
        is_disputed=not (is_confirmed or has_state),
        is_checked=bool(sightings) or has_state,
    )


def _unsaid(part: Sighting | Carried, field: str, log: Log) -> list[str]:
    """What holds of a part until someone says otherwise."""
    if field == STATE:
        return [OPEN]
    if isinstance(part, Carried):
        return [{SEVERITY: part.severity, PLACE: part.place, CREW_NOTE: part.note}[field]]
    return [word.value for word in log.standing(part.ids, NOTE)] if field == CREW_NOTE else []


def _best_first(log: Log, sighting: Sighting) -> tuple[bool, float, str]:
    left, top, right, bottom = sighting.finding.box.corners
    return not log.value(sighting.ids, BEST), -(right - left) * (bottom - top), sighting.finding.id
