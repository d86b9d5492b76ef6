"""What is known of one file of a flight. These records are stored, as JSON, in the inspection folder."""

import json
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from insulator_yolo.files.digests import short_hash

INSPECTED, PARTLY, THERMAL, UNREADABLE, PENDING = (
    "inspected",
    "partly inspected",
    "thermal",
    "unreadable",
    "not reached",
)
CAMERA, RANGE_FINDER = "camera", "range finder"
CONFIRMED, REJECTED, UNREVIEWED = "confirmed", "rejected", "unreviewed"  # a sighting's review
HAS_MISSED_DEFECT = "incomplete"  # a reviewer's mark on a picture


class Place(NamedTuple):
    """Where and when a picture was taken. `source` says what the position is of, and `time` is the camera's clock."""

    latitude: float | None = None
    longitude: float | None = None
    source: str = ""
    time: str = ""
    heading: float | None = None
    pitch: float | None = None


def is_fix(latitude: float | None, longitude: float | None) -> bool:
    """Cameras write 0, 0 when they have no position."""
    if latitude is None or longitude is None:
        return False
    return abs(latitude) <= 90 and abs(longitude) <= 180 and bool(latitude or longitude)


class Quality(NamedTuple):
    """How well a picture shows a string. More is better in each.

    Attributes:
        size: The diagonal of its box, in the photo's pixels.
        sharpness: How many times weaker its edges get under a little more blur, in the worst direction.
        light: The level of its brightest parts, up to 255.
        contrast: The levels between its darkest and its lightest parts.
        unburnt: The share of its box that is not pure white.
    """

    size: float
    sharpness: float
    light: float
    contrast: float
    unburnt: float


class Box(NamedTuple):
    """`corners` are left, top, right and bottom in full-size upright pixels. `track` numbers a file's objects.

    Only a string has a `quality`, and none does in format 1.
    """

    name: str
    corners: list[float]
    score: float
    track: int
    quality: Quality | None = None

    @classmethod
    def from_json(cls, row: list) -> Box:
        box = cls(*row)
        return box._replace(quality=Quality(*box.quality)) if box.quality else box


def corners_of(boxes: list[Box]) -> np.ndarray:
    return np.array([box.corners for box in boxes]).reshape(-1, 4)


class Shot(NamedTuple):
    """A photo, or the frame of a video at `second`.

    `target` is the position that its range finder hit. `quality` is the whole photo's, where it shows no sure string.
    """

    second: float | None
    place: Place
    strings: list[Box]
    defects: list[Box]
    target: tuple | None = None
    quality: Quality | None = None

    @classmethod
    def from_json(cls, row: list) -> Shot:
        shot = cls(*row)
        strings, defects = (list(map(Box.from_json, boxes)) for boxes in row[2:4])
        quality = shot.quality and Quality(*shot.quality)
        return shot._replace(place=Place(*shot.place), strings=strings, defects=defects, quality=quality)


class Finding(NamedTuple):
    """One defect in one file, as its best shot shows it. Its close crop is named `id`, and the whole shot `view`."""

    id: str
    view: str
    second: float | None
    box: Box
    seen: int

    @classmethod
    def from_json(cls, row: list) -> Finding:
        return cls(*row)._replace(box=Box(*row[3]))


@dataclass
class Result:
    """What came of one file.

    Attributes:
        name: Its path, relative to the flight.
        digest: The SHA-256 of its bytes.
        content: A hash of its picture or video alone, which outlasts a new name or new tags. Findings belong to it.
        unordered: Whether its positions may have latitude and longitude the other way round.
        shots: What it shows. For any part that could not be read, they hold only the places.
        pictures: The report's JPEGs, by name.
    """

    name: str
    status: str = INSPECTED
    message: str = ""
    digest: str = ""
    content: str = ""
    size: tuple[int, int] = (0, 0)
    unordered: bool = False
    shots: list[Shot] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    pictures: dict[str, bytes] = field(default_factory=dict)

    def to_json(self) -> str:
        return json.dumps({key: value for key, value in vars(self).items() if key != "pictures"})

    @classmethod
    def from_json(cls, text: str) -> Result:
        fields = json.loads(text)
        fields["shots"] = list(map(Shot.from_json, fields["shots"]))
        fields["findings"] = list(map(Finding.from_json, fields["findings"]))
        return cls(**fields)

    def finding(self, second: float | None, box: Box, seen: int = 1) -> Finding:
        """Its id follows from the picture and the box, so a finding has the same id in every run and every copy."""
        view = short_hash(self.content, second)
        return Finding(short_hash(view, box.name, box.corners), view, second, box, seen)
