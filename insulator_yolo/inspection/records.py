"""What is known of one file of a flight.

These records are stored as JSON in the inspection folder: a `Result` by its fields' names, and the others by the order
of their fields.
"""

import json
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from insulator_yolo.files.digests import short_hash
from insulator_yolo.runtime.turned import TurnedBox

# A file's status.
INSPECTED = "inspected"
PARTLY_INSPECTED = "partly inspected"
THERMAL = "thermal"
UNREADABLE = "unreadable"
NOT_REACHED = "not reached"

# What a position is of.
CAMERA = "camera"
RANGE_FINDER = "range finder"

# A sighting's review.
CONFIRMED = "confirmed"
REJECTED = "rejected"
UNREVIEWED = "unreviewed"
DISPUTED = "disputed"

HAS_MISSED_DEFECT = "incomplete"  # a reviewer's verdict on a picture

# What a reviewer's action may be about.
FINDING = "finding"
STRING = "string"
VIEW = "view"
CARRIED = "carried"  # a defect of an earlier inspection
SITE = "tower"

# A physical defect's state.
OPEN = "open"
REPAIRED = "repaired"
DISMISSED = "dismissed"

# The room that a strip leaves around its string, in thicknesses of the string.
STRIP_END_MARGIN = 0.6
STRIP_SIDE_MARGIN = 0.25
MAX_MARGIN_BASE = 0.15  # of its length. The upright box of a slanting string is far thicker than the string.


class Place(NamedTuple):
    """Where and when a picture was taken.

    Attributes:
        latitude: In WGS 84 degrees.
        longitude: Likewise.
        source: What the position is of: `CAMERA`, `RANGE_FINDER`, or nothing if there is no position.
        time: By the camera's clock, in ISO form.
        heading: In degrees clockwise from north.
        pitch: In degrees, from 0 at the horizon to -90 straight down.
    """

    latitude: float | None = None
    longitude: float | None = None
    source: str = ""
    time: str = ""
    heading: float | None = None
    pitch: float | None = None

    @property
    def position(self) -> tuple:
        """Latitude and longitude."""
        return self.latitude, self.longitude

    def swapped(self) -> Place:
        """Return the place with latitude and longitude the other way round."""
        return self._replace(latitude=self.longitude, longitude=self.latitude)


def is_fix(latitude: float | None, longitude: float | None) -> bool:
    """Tell a real position from a missing or impossible one.

    Args:
        latitude: As a camera wrote it, if it did.
        longitude: Likewise.

    Returns:
        Whether both are in range, and are not the 0, 0 that cameras write when they have no position.
    """
    if latitude is None or longitude is None:
        return False
    if latitude == 0 and longitude == 0:
        return False
    return abs(latitude) <= 90 and abs(longitude) <= 180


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
    """One string or defect in one picture, as it is stored.

    Attributes:
        name: Of its class.
        corners: Left, top, right and bottom, in full-size upright pixels.
        score: From 0 to 1.
        track: The object's number among its file's strings, or among its defects.
        quality: Only a string has one, and none does in format 1.
        turned: A string's box along its axis, if the model gives one.
    """

    name: str
    corners: list[float]
    score: float
    track: int
    quality: Quality | None = None
    turned: TurnedBox | None = None

    @property
    def along_axis(self) -> TurnedBox:
        """The box along the string's axis, or else the upright one."""
        return self.turned or TurnedBox.upright(self.corners)

    @classmethod
    def from_json(cls, row: list) -> Box:
        """Read a stored box.

        Args:
            row: Its fields, as JSON gave them.
        """
        box = cls(*row)
        if box.quality:
            box = box._replace(quality=Quality(*box.quality))
        if box.turned:
            box = box._replace(turned=TurnedBox(*box.turned))
        return box


def corners_of(boxes: list[Box]) -> np.ndarray:
    """Gather the corners of boxes.

    Args:
        boxes: Any number, or none.

    Returns:
        (N, 4).
    """
    return np.array([box.corners for box in boxes]).reshape(-1, 4)


class Shot(NamedTuple):
    """A photo, or one frame of a video.

    Attributes:
        second: The frame's time in its video. A photo has none.
        place: The camera's.
        strings: Best first.
        defects: Best first.
        target: The latitude and longitude that the range finder hit.
        quality: The whole photo's, where it shows no sure string.
    """

    second: float | None
    place: Place
    strings: list[Box]
    defects: list[Box]
    target: tuple | None = None
    quality: Quality | None = None

    @classmethod
    def from_json(cls, row: list) -> Shot:
        """Read a stored shot.

        Args:
            row: Its fields, as JSON gave them.
        """
        second, place, strings, defects, *optional = row
        shot = cls(
            second,
            Place(*place),
            list(map(Box.from_json, strings)),
            list(map(Box.from_json, defects)),
            *optional,
        )
        if shot.quality:
            return shot._replace(quality=Quality(*shot.quality))
        return shot


class Finding(NamedTuple):
    """One defect in one file, as its best shot shows it.

    Attributes:
        id: Of the finding, and of its close crop.
        view: The id of the picture of the whole shot.
        second: The shot's time, in a video.
        box: In a video, its score is for the whole track.
        seen: In how many shots it was found.
    """

    id: str
    view: str
    second: float | None
    box: Box
    seen: int

    @classmethod
    def from_json(cls, row: list) -> Finding:
        """Read a stored finding.

        Args:
            row: Its fields, as JSON gave them.
        """
        finding_id, view, second, box, seen = row
        return cls(finding_id, view, second, Box(*box), seen)


class Strip(NamedTuple):
    """One string in the gallery, whatever its score.

    Attributes:
        id: Of the string, and of its picture.
        view: The id of the picture of the whole shot.
        second: The shot's time, in a video.
        box: The string.
        region: The part of the shot that its picture shows.
        hints: The defects on it, whatever their scores, best first.
    """

    id: str
    view: str
    second: float | None
    box: Box
    region: TurnedBox
    hints: list[Box]

    @classmethod
    def from_json(cls, row: list) -> Strip:
        """Read a stored strip.

        Args:
            row: Its fields, as JSON gave them.
        """
        strip_id, view, second, box, region, hints = row
        return cls(strip_id, view, second, Box.from_json(box), TurnedBox(*region), list(map(Box.from_json, hints)))


def strip_region(string: Box) -> TurnedBox:
    """Choose the part of a shot that shows a string in the gallery.

    Args:
        string: With or without an axis.

    Returns:
        Its box with some room, most of all at the ends, where a missing disc may lie outside the box.
    """
    x, y, length, thickness, angle = map(float, string.along_axis)
    base = min(thickness, MAX_MARGIN_BASE * length)
    length = max(length + 2 * STRIP_END_MARGIN * base, 1)
    thickness = max(thickness + 2 * STRIP_SIDE_MARGIN * base, 1)
    return TurnedBox(round(x, 1), round(y, 1), round(length, 1), round(thickness, 1), round(angle, 4))


class Action(NamedTuple):
    """One thing that a reviewer said. Actions are only ever added, so any sets of them merge in any order.

    Attributes:
        id: Its own, which is unique.
        subject: The id of a finding, string, view, carried defect or tower.
        field: What it says of that, such as `verdict` or `class`.
        value: None takes back what the author last said.
        author: A name, or an empty one for decisions from before names were recorded.
        time: In UTC, written so that times compare as text.
        overrules: The ids of other people's actions that this one settles.
    """

    id: str
    subject: str
    field: str
    value: Any
    author: str
    time: str
    overrules: tuple[str, ...] = ()

    @classmethod
    def unsigned(cls, subject: str, verdict: str, time: str) -> Action:
        """Make the action for a decision of the format that had no authors.

        Args:
            subject: The id of its finding or view.
            verdict: An empty one takes an earlier one back.
            time: As it was stored.

        Returns:
            An action whose id is the same whenever that decision is read.
        """
        return cls(f"{subject}-{time}-{verdict}", subject, "verdict", verdict or None, "", time)


@dataclass
class Result:
    """What came of one file.

    Attributes:
        name: Its path, relative to the flight.
        status: Whether it was inspected, and if not, why.
        message: What was wrong with it, if anything.
        digest: The SHA-256 of its bytes.
        content: A hash of its picture or video alone, which outlasts a new name or new tags. Findings belong to it.
        size: Its upright width and height.
        unordered: Whether its positions may have latitude and longitude the other way round.
        shots: What it shows. For any part that could not be read, they hold only the places.
        findings: Each of its defects, once.
        strips: Each of its strings, once.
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
    strips: list[Strip] = field(default_factory=list)
    pictures: dict[str, bytes] = field(default_factory=dict)

    @property
    def is_video(self) -> bool:
        """Whether its shots are the frames of a video."""
        return bool(self.shots) and self.shots[0].second is not None

    def to_json(self) -> str:
        """Return the result as it is stored, which is without its pictures."""
        fields = vars(self).copy()
        del fields["pictures"]
        return json.dumps(fields)

    @classmethod
    def from_json(cls, text: str) -> Result:
        """Read a stored result of any format.

        Args:
            text: As `to_json` gave it.
        """
        fields = json.loads(text)
        fields["shots"] = list(map(Shot.from_json, fields["shots"]))
        fields["findings"] = list(map(Finding.from_json, fields["findings"]))
        strips = fields.pop("strips", None)
        result = cls(**fields)
        if strips is not None:
            result.strips = list(map(Strip.from_json, strips))
        elif result.shots and not result.is_video:  # formats 1 and 2 had none
            result.strips = [result.strip(None, string, []) for string in result.shots[0].strings]
        return result

    def view(self, second: float | None) -> str:
        """Name one of this file's pictures.

        Args:
            second: The time of a video's frame, or None for a photo.

        Returns:
            An id that is the same in every run and every copy.
        """
        return short_hash(self.content, second)

    def strip(self, second: float | None, string: Box, hints: list[Box]) -> Strip:
        """Make a strip in this file, without adding it.

        Args:
            second: The time of its shot, in a video.
            string: What it shows.
            hints: The defects on that string.

        Returns:
            A strip whose id follows from the picture and the box.
        """
        view = self.view(second)
        strip_id = short_hash(view, STRING, string.corners)
        return Strip(strip_id, view, second, string, strip_region(string), hints)

    def finding(self, second: float | None, box: Box) -> Finding:
        """Make a finding in this file, without adding it.

        Args:
            second: The time of its shot, in a video.
            box: The defect.

        Returns:
            A finding whose ids follow from the picture and the box, so they are the same in every run and every copy.
        """
        view = self.view(second)
        finding_id = short_hash(view, box.name, box.corners)
        return Finding(finding_id, view, second, box, seen=1)

    def drop_below(self, conf: float) -> None:
        """Apply the user's threshold. This is the only place where `conf` decides what is reported.

        Args:
            conf: The lowest score of a string, defect or finding that is kept. Pictures go with their findings.
                The gallery's strips all stay.
        """

        def is_kept(box: Box) -> bool:
            return box.score >= conf

        for i, shot in enumerate(self.shots):
            strings = list(filter(is_kept, shot.strings))
            defects = list(filter(is_kept, shot.defects))
            self.shots[i] = shot._replace(strings=strings, defects=defects)
        self.findings = [finding for finding in self.findings if is_kept(finding.box)]

        unused_pictures = set(self.pictures)
        for finding in self.findings:
            unused_pictures -= {finding.id, finding.view}
        for strip in self.strips:
            unused_pictures -= {strip.id, strip.view}
        for name in unused_pictures:
            del self.pictures[name]
