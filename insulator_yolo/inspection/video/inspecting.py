"""Inspecting one video: its frames go through the same detection as photos, and tracking joins what they show."""

from collections.abc import Callable, Iterator
from contextlib import closing

import av
from PIL import Image

from insulator_yolo.errors import InputError
from insulator_yolo.files.digests import short_hash
from insulator_yolo.inspection.inputs.flight import Item
from insulator_yolo.inspection.inputs.thermal import named_thermal
from insulator_yolo.inspection.records import PARTLY, THERMAL, Result, Shot
from insulator_yolo.inspection.search.detection import Finder
from insulator_yolo.inspection.search.frame import Frame
from insulator_yolo.inspection.video.clip import Clip, upright
from insulator_yolo.inspection.video.srt import parse_subtitles, read_srt
from insulator_yolo.inspection.video.tracking import Tracker


def inspect_video(
    item: Item,
    result: Result,
    finder: Finder,
    conf: float,
    rate: float,
    map_frames: Callable,
    reached: Callable[[float], None],
) -> None:
    """Fill in the result. `map_frames` works as `map` does, and may share the frames among threads."""
    if named_thermal(item.path):
        result.status = THERMAL
        return

    def detect(sample: tuple[float, Image.Image]) -> tuple:
        second, picture = sample
        frame = Frame(picture.size, lambda _: picture)
        return second, frame, *finder(frame)

    with closing(Clip(item.path)) as clip:
        contents = clip.contents()
    result.content = short_hash(contents.digest)
    telemetry = read_srt(item.srt)
    if telemetry.problem and contents.subtitles:
        telemetry = parse_subtitles(contents.subtitles, "its subtitle track")

    tracker = Tracker(result, conf, rate)
    with closing(Clip(item.path)) as clip:
        samples = ((second, Image.fromarray(upright(frame))) for second, frame in _sample(clip, rate))
        for second, frame, *boxes in map_frames(detect, samples):
            result.size = tuple(frame.size.tolist())
            strings, defects = (
                [box for box in some if box.score >= conf] for some in tracker.see(second, frame, *boxes)
            )
            result.shots.append(Shot(second, telemetry.at(second), strings, defects))
            reached(min(second / (clip.seconds or 1), 1))
    if not result.shots:
        raise InputError(clip.damage or "it has no frames")
    tracker.finish()

    lost = [shot.second for shot in result.shots if not shot.place.source]
    gap = telemetry.problem or f"its subtitles have none for them, first at {lost[0] if lost else 0:.1f} s"
    notes = [clip.damage, f"{len(lost)} of {len(result.shots)} frames have no position: {gap}" if lost else ""]
    result.message, result.unordered = "; ".join(filter(None, notes)), telemetry.unordered
    if clip.damage:
        result.status = PARTLY
        result.shots += telemetry.shots_from((result.shots[-1].second or 0) + 1)


def _sample(clip: Clip, rate: float) -> Iterator[tuple[float, av.VideoFrame]]:
    """The first frame of each 1 / `rate` seconds, by the frames' own times, and the last if it adds enough."""
    taken, last = -1.0, None
    for last in clip.frames(every=rate > 4):
        if taken < 0 or int(last[0] * rate + 1e-3) > int(taken * rate + 1e-3):
            taken = last[0]
            yield last
    if last and (last[0] - taken) * rate > 0.5:
        yield last
