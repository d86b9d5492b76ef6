"""Positions from the subtitles that a DJI drone writes beside a video, or inside it."""

import re
from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import zip_longest
from pathlib import Path
from typing import NamedTuple

from insulator_yolo.errors import InputError
from insulator_yolo.files.text import read_text
from insulator_yolo.inspection.records import CAMERA, Place, Shot, is_fix

NUMBER = r"([-+]?\d{1,3}(?:\.\d{1,20})?)"
DECIMAL = r"([-+]?\d{1,3}\.\d{1,20})"
CLOCK = r"(\d{1,2}):(\d\d):(\d\d)[,.](\d{1,3})"
TIMING_LINE = re.compile(rf"{CLOCK}[ \t]*-->[ \t]*{CLOCK}")

# A position is `[latitude: 1.5] [longitude: 2.5]`, or `GPS(1.5, 2.5, ...)` in either order.
NAMED_LATITUDE = re.compile(rf"\blatitude\s{{0,9}}:\s{{0,9}}{NUMBER} ?]", re.IGNORECASE)
NAMED_LONGITUDE = re.compile(rf"\blongt?itude\s{{0,9}}:\s{{0,9}}{NUMBER} ?]", re.IGNORECASE)
UNNAMED_PAIR = re.compile(rf"\b(?:GPS|RTK)\s?\(\s?{DECIMAL}\s?,\s?{DECIMAL}\s?[,)]", re.IGNORECASE)

DATE = re.compile(r"\b(\d{4})[-.](\d\d?)[-.](\d\d?) (\d\d?:\d\d:\d\d)")
PITCH_ROLL_YAW = re.compile(rf"G\.PRY ?\({NUMBER}[^,]?, ?[^,]{{1,12}}, ?{NUMBER}")
YAW_PITCH = re.compile(rf"gb_yaw ?: ?{NUMBER} gb_pitch ?: ?{NUMBER}")
CUE_SLACK = 1.5  # seconds by which a cue may miss a frame


class Subtitle(NamedTuple):
    """Some text, and the seconds of the video between which it is shown."""

    start: float
    end: float
    text: str


class Cue(NamedTuple):
    """Where the camera was between two seconds of the video."""

    start: float
    end: float
    place: Place


@dataclass
class Telemetry:
    """Where the camera was during a video.

    Attributes:
        cues: In order of time.
        unordered: Whether the positions are as written, in a dialect that does not say which number is the latitude.
        problem: Why there are no positions, if there are none.
    """

    cues: list[Cue] = field(default_factory=list)
    unordered: bool = False
    problem: str = ""

    def at(self, second: float) -> Place:
        """Look up the camera's place.

        Args:
            second: A frame's time.

        Returns:
            The place, or an empty one if no cue is near that time.
        """
        if not self.cues:
            return Place()
        cues_started = bisect_right(self.cues, second, key=lambda cue: cue.start)
        cue = self.cues[max(cues_started - 1, 0)]
        if cue.start - CUE_SLACK <= second <= cue.end + CUE_SLACK:
            return cue.place
        return Place()

    def shots_from(self, second: float) -> list[Shot]:
        """Tell where the camera was in the part of a video that cannot be read.

        Args:
            second: The start of that part.

        Returns:
            About one shot a second, each with a position and no boxes.
        """
        last_of_each_second = {int(cue.start): cue for cue in self.cues if cue.start >= second}
        shots = []
        for cue in last_of_each_second.values():
            if cue.place.source:
                shots.append(Shot(cue.start, cue.place, strings=[], defects=[]))
        return shots


def read_srt(file: Path | None) -> Telemetry:
    """Read the SRT file beside a video.

    Args:
        file: The SRT file, if there is one.

    Returns:
        Its telemetry. That of a missing or unreadable file has only a `problem`.
    """
    if file is None:
        return Telemetry(problem="there is no SRT file beside it")
    try:
        return parse_srt(read_text(file))
    except (InputError, OSError) as error:
        reason = str(error).removeprefix(f"{file}: ")
        return Telemetry(problem=f"its SRT file could not be read: {reason}")


def parse_srt(text: str) -> Telemetry:
    """Read the positions in an SRT file's text.

    Args:
        text: Whole, or cut off anywhere.

    Returns:
        Its telemetry.
    """
    timings = list(TIMING_LINE.finditer(text))
    subtitles = []
    for timing, following in zip_longest(timings, timings[1:]):
        clocks = timing.groups()
        body_end = following.start() if following else len(text)
        body = text[timing.end() : body_end]
        subtitles.append(Subtitle(_seconds(*clocks[:4]), _seconds(*clocks[4:]), body))
    return parse_subtitles(subtitles, "its SRT file")


def parse_subtitles(subtitles: Iterable[Subtitle], source: str) -> Telemetry:
    """Read the positions in subtitles, in any of DJI's dialects.

    Args:
        subtitles: In any order.
        source: What to call them in a `problem`.

    Returns:
        Their telemetry. Positions that can only be longitude first are turned round.
    """
    cues = []
    is_known_dialect = False
    has_unnamed_pairs = False
    for start, end, text in subtitles:
        body = " ".join(text.split())
        place = _time_and_direction(body)
        named = _named_position(body)
        unnamed = _unnamed_position(body)
        if position := named or unnamed:
            is_known_dialect = True
            has_unnamed_pairs |= not named
            first, second = position
            if is_fix(first, second) or (unnamed and is_fix(second, first)):
                place = place._replace(latitude=first, longitude=second, source=CAMERA)
        cues.append(Cue(start, end, place))
    cues.sort(key=lambda cue: cue.start)

    positions = [cue.place.position for cue in cues if cue.place.source]
    if not positions:
        problem = "has no GPS fix" if is_known_dialect else "is in no known dialect"
        return Telemetry(cues, problem=f"{source} {problem}")
    fits_as_written = all(is_fix(first, second) for first, second in positions)
    fits_swapped = all(is_fix(second, first) for first, second in positions)
    if fits_as_written:
        return Telemetry(cues, unordered=has_unnamed_pairs and fits_swapped)
    if fits_swapped:
        return Telemetry([cue._replace(place=cue.place.swapped()) for cue in cues])
    return Telemetry(problem=f"{source} has positions in both orders")


def _named_position(body: str) -> tuple[float, float] | None:
    latitude = NAMED_LATITUDE.search(body)
    longitude = NAMED_LONGITUDE.search(body)
    if latitude and longitude:
        return float(latitude[1]), float(longitude[1])
    return None


def _unnamed_position(body: str) -> tuple[float, float] | None:
    if pair := UNNAMED_PAIR.search(body):
        return float(pair[1]), float(pair[2])
    return None


def _time_and_direction(body: str) -> Place:
    """All of a subtitle's place but its position."""
    place = Place()
    if date := DATE.search(body):
        year, month, day, clock = date.groups()
        place = place._replace(time=f"{year}-{month:0>2}-{day:0>2}T{clock:0>8}")
    if angles := PITCH_ROLL_YAW.search(body):
        pitch, yaw = angles.groups()
    elif angles := YAW_PITCH.search(body):
        yaw, pitch = angles.groups()
    else:
        return place
    return place._replace(heading=float(yaw) % 360, pitch=float(pitch))


def _seconds(hours: str, minutes: str, seconds: str, fraction: str) -> float:
    return int(hours) * 3600 + int(minutes) * 60 + float(f"{seconds}.{fraction}")
