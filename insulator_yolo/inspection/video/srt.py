"""Positions from the subtitles that a DJI drone writes beside a video, or inside it."""

import re
from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from insulator_yolo.errors import InputError
from insulator_yolo.files.text import read_text
from insulator_yolo.inspection.records import CAMERA, Place, Shot, is_fix

NUMBER = r"([-+]?\d{1,3}(?:\.\d{1,20})?)"
CLOCK = r"(\d{1,2}):(\d\d):(\d\d)[,.](\d{1,3})"
CUE = re.compile(rf"{CLOCK}[ \t]*-->[ \t]*{CLOCK}")
NAMED = [re.compile(rf"\b{name}\s{{0,9}}:\s{{0,9}}{NUMBER} ?]", re.I) for name in ("latitude", "longt?itude")]
PAIR = re.compile(r"\b(?:GPS|RTK)\s?\(\s?{0}\s?,\s?{0}\s?[,)]".format(r"([-+]?\d{1,3}\.\d{1,20})"), re.I)
DATE = re.compile(r"\b(\d{4})[-.](\d\d?)[-.](\d\d?) (\d\d?:\d\d:\d\d)")
GIMBAL = re.compile(rf"G\.PRY ?\({NUMBER}[^,]?, ?[^,]{{1,12}}, ?{NUMBER}")
YAW_PITCH = re.compile(rf"gb_yaw ?: ?{NUMBER} gb_pitch ?: ?{NUMBER}")
SLACK = 1.5  # seconds by which a cue may miss a frame


@dataclass
class Telemetry:
    """`problem` says why there are no positions. `unordered` ones are as written, in a dialect that names neither."""

    cues: list[tuple[float, float, Place]] = field(default_factory=list)
    unordered: bool = False
    problem: str = ""

    def at(self, second: float) -> Place:
        if not self.cues:
            return Place()
        start, end, place = self.cues[max(bisect_right(self.cues, second, key=lambda cue: cue[0]) - 1, 0)]
        return place if start - SLACK <= second <= end + SLACK else Place()

    def shots_from(self, second: float) -> list[Shot]:
        """Where the camera was from then on, about once a second, for a video that cannot be read that far."""
        places = {int(start): (start, place) for start, _, place in self.cues if start >= second}
        return [Shot(start, place, [], []) for start, place in places.values() if place.source]


def read_srt(file: Path | None) -> Telemetry:
    if file is None:
        return Telemetry(problem="there is no SRT file beside it")
    try:
        return parse_srt(read_text(file))
    except (InputError, OSError) as error:
        return Telemetry(problem=f"its SRT file could not be read: {str(error).removeprefix(f'{file}: ')}")


def parse_srt(text: str) -> Telemetry:
    marks = list(CUE.finditer(text))
    ends = [*(mark.start() for mark in marks[1:]), len(text)]
    subtitles = (
        (_seconds(*mark.groups()[:4]), _seconds(*mark.groups()[4:]), text[mark.end() : end])
        for mark, end in zip(marks, ends)
    )
    return parse_subtitles(subtitles, "its SRT file")


def parse_subtitles(subtitles: Iterable[tuple[float, float, str]], source: str) -> Telemetry:
    """Each subtitle is its start, its end and its text. `source` names them in a `problem`."""
    cues, paired, readable = [], False, False
    for start, end, text in subtitles:
        body = " ".join(text.split())
        named, pair = [pattern.search(body) for pattern in NAMED], PAIR.search(body)
        numbers = [float(found[1]) for found in named if found]
        if len(numbers) < 2:
            numbers, paired = (list(map(float, pair.groups())), True) if pair else ([], paired)
        readable |= bool(numbers)
        fix = bool(numbers) and (is_fix(*numbers) or (bool(pair) and is_fix(*numbers[::-1])))
        place = Place(numbers[0], numbers[1], CAMERA) if fix else Place()
        cues.append((start, end, place._replace(**_extras(body))))
    cues.sort(key=lambda cue: cue[0])
    fixes = [(place.latitude, place.longitude) for *_, place in cues if place.source]
    if not fixes:
        return Telemetry(cues, problem=f"{source} has no GPS fix" if readable else f"{source} is in no known dialect")
    as_written, reverse = (all(is_fix(*fix[::step]) for fix in fixes) for step in (1, -1))
    if not (as_written or reverse):
        return Telemetry(problem=f"{source} has positions in both orders")
    if not as_written:
        cues = [(start, end, swapped(place)) for start, end, place in cues]
    return Telemetry(cues, unordered=paired and as_written and reverse)


def swapped(place: Place) -> Place:
    return place._replace(latitude=place.longitude, longitude=place.latitude)


def _seconds(hours: str, minutes: str, seconds: str, fraction: str) -> float:
    return int(hours) * 3600 + int(minutes) * 60 + float(f"{seconds}.{fraction}")


def _extras(body: str) -> dict:
    extras: dict = {}
    if date := DATE.search(body):
        extras["time"] = "{}-{:0>2}-{:0>2}T{:0>8}".format(*date.groups())
    if angles := GIMBAL.search(body):
        extras |= dict(pitch=float(angles[1]), heading=float(angles[2]) % 360)
    elif angles := YAW_PITCH.search(body):
        extras |= dict(pitch=float(angles[2]), heading=float(angles[1]) % 360)
    return extras
