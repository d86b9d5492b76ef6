"""Inspecting one video: its frames go through the same search as photos, and tracking joins what they show."""

from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial

import av
from PIL import Image

from insulator_yolo.errors import InputError
from insulator_yolo.files.digests import short_hash
from insulator_yolo.inspection.gallery import BestStrips
from insulator_yolo.inspection.inputs.flight import FlightFile
from insulator_yolo.inspection.inputs.thermal import named_thermal
from insulator_yolo.inspection.records import PARTLY_INSPECTED, THERMAL, Box, Result, Shot
from insulator_yolo.inspection.search.detection import CONFIDENT_SCORE, Finder
from insulator_yolo.inspection.search.frame import Frame
from insulator_yolo.inspection.video.clip import Clip, upright
from insulator_yolo.inspection.video.srt import Telemetry, parse_subtitles, read_srt
from insulator_yolo.inspection.video.tracking import Tracker

MAX_SKIPPING_RATE = 4  # frames a second. Above it, the frames that others depend on may be too few.
TIME_TOLERANCE = 1e-3  # of an interval, for times that were rounded


def inspect_video(
    file: FlightFile,
    result: Result,
    finder: Finder,
    conf: float,
    rate: float,
    map_frames: Callable,
    report_share: Callable[[float], None],
) -> None:
    """Search a video up to any damage, unless it is a thermal one.

    Args:
        file: The video, and any SRT file beside it.
        result: Where all that is found is written.
        finder: The search.
        conf: The lowest score that is reported.
        rate: How many frames of each second are searched.
        map_frames: Works as `map` does, and may share the frames among threads.
        report_share: Is told what share of the video is done.

    Raises:
        InputError: If no frame can be decoded.
    """
    if named_thermal(file.path):
        result.status = THERMAL
        return

    with closing(Clip(file.path)) as clip:
        contents = clip.contents()
    result.content = short_hash(contents.digest)
    telemetry = read_srt(file.srt)
    if telemetry.problem and contents.subtitles:
        telemetry = parse_subtitles(contents.subtitles, "its subtitle track")

    tracker = Tracker(result, rate, trusted_score=min(conf, CONFIDENT_SCORE))
    best_strips = BestStrips(result, conf)
    with closing(Clip(file.path)) as clip:
        samples = ((second, Image.fromarray(upright(frame))) for second, frame in _sample(clip, rate))
        for second, frame, strings, defects in map_frames(partial(_search, finder), samples):
            result.size = tuple(frame.size.tolist())
            strings, defects = tracker.see(second, frame, strings, defects)
            best_strips.see(second, frame, strings, defects)
            result.shots.append(Shot(second, telemetry.at(second), strings, defects))
            report_share(min(second / (clip.seconds or 1), 1))
    if not result.shots:
        raise InputError(clip.damage or "it has no frames")
    tracker.finish()
    best_strips.finish()
    result.drop_below(conf)

    problems = [clip.damage, _missing_positions(result.shots, telemetry)]
    result.message = "; ".join(filter(None, problems))
    result.unordered = telemetry.unordered
    if clip.damage:
        result.status = PARTLY_INSPECTED
        last_second = result.shots[-1].second or 0
        result.shots += telemetry.shots_from(last_second + 1)


def _sample(clip: Clip, rate: float) -> Iterator[tuple[float, av.VideoFrame]]:
    """The first frame of each 1 / `rate` seconds, by the frames' own times, and the last if it adds enough."""

    def interval_of(second: float) -> int:
        return int(second * rate + TIME_TOLERANCE)

    last_taken = None
    for second, frame in clip.frames(every=rate > MAX_SKIPPING_RATE):
        if last_taken is None or interval_of(second) > interval_of(last_taken):
            last_taken = second
            yield second, frame
    if last_taken is not None and (second - last_taken) * rate > 0.5:
        yield second, frame


def _search(finder: Finder, sample: tuple[float, Image.Image]) -> tuple[float, Frame, list[Box], list[Box]]:
    """A sampled picture's time, its frame, its strings and its defects."""
    second, picture = sample
    frame = Frame(picture.size, decode=lambda _: picture)
    strings, defects = finder(frame)
    return second, frame, strings, defects


def _missing_positions(shots: list[Shot], telemetry: Telemetry) -> str:
    """A note on the frames that have no position, if there are any."""
    seconds = [shot.second for shot in shots if not shot.place.source]
    if not seconds:
        return ""
    reason = telemetry.problem or f"its subtitles have none for them, first at {seconds[0]:.1f} s"
    return f"{len(seconds)} of {len(shots)} frames have no position: {reason}"
