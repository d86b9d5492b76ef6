"""What is known of one file of a flight. These records are stored, as JSON, in the inspection folder."""

import hashlib
import json
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

INSPECTED, PARTLY, THERMAL, UNREADABLE, PENDING = (
    "inspected",
    "partly inspected",
    "thermal",
    "unreadable",
    "not reached",
)
CAMERA, RANGE_FINDER = "camera", "range finder"


def short_hash(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:16]


def named_thermal(file: Path) -> bool:
    return bool(re.fullmatch(r"DJI_.*_T", file.stem.upper()))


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


class Box(NamedTuple):
    """`corners` are left, top, right and bottom in full-size upright pixels. `track` numbers a file's objects."""

    name: str
    corners: list[float]
    score: float
    track: int


def corners_of(boxes: list[Box]) -> np.ndarray:
    return np.array([box.corners for box in boxes]).reshape(-1, 4)


class Shot(NamedTuple):
    """A photo, or the frame of a video at `second`."""

    second: float | None
    place: Place
    strings: list[Box]
    defects: list[Box]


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
    """`name` is relative to the flight. `unordered` positions may have latitude and longitude the other way round."""

    name: str
    status: str = INSPECTED
    message: str = ""
    digest: str = ""
    size: tuple[int, int] = (0, 0)
    unordered: bool = False
    shots: list[Shot] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    pictures: dict[str, bytes] = field(default_factory=dict)

    def to_json(self) -> str:
        return json.dumps({key: value for key, value in vars(self).items() if key != "pictures"})

    @classmethod
    def from_json(cls, text: str) -> Result:
        content = json.loads(text)
        content["shots"] = [
            Shot(second, Place(*place), [Box(*box) for box in strings], [Box(*box) for box in defects])
            for second, place, strings, defects in content["shots"]
        ]
        return cls(**content | {"findings": [Finding.from_json(row) for row in content["findings"]]})

    def finding(self, second: float | None, box: Box, seen: int = 1) -> Finding:
        """Its id follows from the file and the box, so the same finding has the same id in every run."""
        view = short_hash(self.name, self.digest, second)
        return Finding(short_hash(view, box.name, box.corners), view, second, box, seen)
