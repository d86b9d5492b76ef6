"""A physical defect as it is handed over, and the order in which a crew gets them."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from insulator_yolo.inspection.decisions.defects import SEVERITIES
from insulator_yolo.inspection.records import DISPUTED, OPEN

NOT_CHECKED = "not checked yet"
NOT_RATED = "not rated"
NO_TOWER = "no tower"

DIGITS = re.compile(r"(\d{1,18})")
NOT_IN_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


@dataclass(frozen=True)
class Defect:
    """One confirmed defect, however many pictures show it.

    Attributes:
        id: It lasts from one inspection to the next.
        tower: The name of its tower or structure, or an empty one.
        kind: Its class, such as `broken`.
        severity: As the reviewer rated it, if they did.
        place: On the tower, in words, such as `middle phase`.
        note: The reviewer's.
        state: `OPEN`, `REPAIRED` or `DISMISSED`.
        position: The latitude and longitude to send a crew to, if there are any.
        position_of: What that is, such as `listed tower`, `estimate, ±4 m` or `camera`.
        sightings: How many pictures show it.
        file: The photo or video of its best picture.
        time: When that was taken.
        close: A JPEG of the defect, or no bytes.
        wide: A JPEG of the whole picture, likewise.
        since: The day of the inspection that found it.
        is_disputed: Whether reviewers disagree on it.
        is_checked: Whether a person has seen it in this inspection. One from an earlier inspection may not be.
    """

    id: str
    tower: str
    kind: str
    severity: str = ""
    place: str = ""
    note: str = ""
    state: str = OPEN
    position: tuple[float, float] | None = None
    position_of: str = ""
    sightings: int = 1
    file: str = ""
    time: str = ""
    close: bytes = b""
    wide: bytes = b""
    since: str = ""
    is_disputed: bool = False
    is_checked: bool = True

    @property
    def facts(self) -> dict[str, str | int | float]:
        """What every handover file says of it, by heading."""
        latitude, longitude = self.position or ("", "")
        doubts = [DISPUTED] * self.is_disputed + [NOT_CHECKED] * (not self.is_checked)
        return {
            "Severity": self.severity or NOT_RATED,
            "Tower": self.tower or NO_TOWER,
            "Defect": self.kind,
            "Place": self.place,
            "Note": self.note,
            "State": ", ".join([self.state, *doubts]),
            "Since": self.since,
            "Latitude": latitude,
            "Longitude": longitude,
            "Position of": self.position_of,
            "Sightings": self.sightings,
            "Photo": self.file,
            "Taken": self.time.replace("T", " "),
            "Id": self.id,
        }


def in_work_order(defects: Iterable[Defect], severities: Sequence[str] = SEVERITIES) -> list[Defect]:
    """Order defects by severity, and then by tower, with T2 before T10.

    Args:
        defects: In any order.
        severities: The most urgent first. Defects with any other severity follow, and then those with none.

    Returns:
        The defects.
    """
    ranks = {severity: rank for rank, severity in enumerate(severities)}

    def order(defect: Defect) -> tuple:
        urgency = ranks.get(defect.severity, len(ranks)), not defect.severity, defect.severity
        return urgency, tower_order(defect.tower), defect.place, defect.id

    return sorted(defects, key=order)


def tower_order(name: str) -> tuple:
    """Make a key by which towers sort as people count them.

    Args:
        name: A tower's. An empty one comes last.

    Returns:
        The key.
    """
    parts = DIGITS.split(name.casefold())
    return not name, [int(part) if i % 2 else part for i, part in enumerate(parts)], name


def storable(text: str) -> str:
    """Replace the characters that XML cannot hold.

    Args:
        text: A name or note. A file's name may hold bytes that are not Unicode.

    Returns:
        The text, with U+FFFD for each.
    """
    return NOT_IN_XML.sub("\ufffd", text)
