"""Copies of a flight's videos with their strings and findings drawn in."""

from bisect import bisect_right
from collections.abc import Iterator
from contextlib import closing
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np

from insulator_yolo.files.atomic import replacing
from insulator_yolo.inspection.records import Box, Shot
from insulator_yolo.inspection.store import VIDEOS, Store
from insulator_yolo.inspection.video.clip import Clip, upright

MAX_SIDE = 1920
DEFAULT_FRAME_RATE = 30
MILLISECOND = Fraction(1, 1000)
STRING_COLOUR = (0, 199, 255)
DEFECT_COLOUR = (255, 59, 48)
LINGER = 0.25  # the share of the way to the next inspected frame for which a box stays, if that frame lacks it


def annotate_videos(store: Store, flight: Path, shown: set[str]) -> None:
    """Write a copy of each video of the latest run into the inspection's folder.

    Args:
        store: The inspection's.
        flight: The folder that the videos' names are relative to.
        shown: The ids of the findings to draw.
    """
    for result in store.results():
        if not (result.content and result.is_video):
            continue
        labels = {}
        for finding in result.findings:
            if finding.id in shown:
                labels[finding.box.track] = f"{finding.box.name} {finding.box.score:.2f}"
        name = result.name
        if not name.lower().endswith(".mp4"):
            name += ".mp4"
        with replacing(store.folder / VIDEOS / name) as draft:
            _write_copy(flight / result.name, result.shots, labels, draft)


def _write_copy(source: Path, shots: list[Shot], labels: dict[int, str], target: Path) -> None:
    """Draw on every frame. `labels` has the defects to draw, by track."""
    with closing(Clip(source)) as clip, av.open(str(target), "w", format="mp4") as output:
        frame_rate = clip.stream.average_rate or DEFAULT_FRAME_RATE
        stream = output.add_stream("libx264", frame_rate, {"preset": "veryfast"})
        codec = stream.codec_context
        codec.time_base = MILLISECOND
        for i, (second, frame) in enumerate(clip.frames(every=True)):
            picture = upright(frame)
            height, width = picture.shape[:2]
            scale = min(MAX_SIDE / max(height, width), 1)
            if i == 0:
                codec.height = _nearest_even(height * scale)
                codec.width = _nearest_even(width * scale)
            picture = cv2.resize(picture, (codec.width, codec.height), interpolation=cv2.INTER_AREA)
            for corners, label in _boxes_at(second, shots, labels):
                _draw_box(picture, corners * scale, label)

            drawn = av.VideoFrame.from_ndarray(np.asarray(picture, np.uint8), format="rgb24")
            drawn.pts = round(second * 1000)
            drawn.time_base = MILLISECOND
            output.mux(stream.encode(drawn))
        output.mux(stream.encode())


def _nearest_even(side: float) -> int:
    """H.264 takes no odd sides."""
    return round(side / 2) * 2


def _draw_box(picture: np.ndarray, corners: np.ndarray, label: str) -> None:
    left, top, right, bottom = corners.astype(int).tolist()
    colour = DEFECT_COLOUR if label else STRING_COLOUR
    cv2.rectangle(picture, (left, top), (right, bottom), colour, thickness=2)
    cv2.putText(picture, label, (left, top - 6), cv2.FONT_HERSHEY_SIMPLEX, 0.7, colour, thickness=2)


def _boxes_at(second: float, shots: list[Shot], labels: dict[int, str]) -> Iterator[tuple[np.ndarray, str]]:
    """The corners and label of each box to draw at some time. A string's label is empty."""
    last_passed = max(bisect_right(shots, second, key=_second_of) - 1, 0)
    before = shots[last_passed]
    after = shots[min(last_passed + 1, len(shots) - 1)]
    interval = _second_of(after) - _second_of(before)
    share = (second - _second_of(before)) / (interval or 1)

    for _, corners in _glide(before.strings, after.strings, share):
        yield corners, ""
    for track, corners in _glide(before.defects, after.defects, share):
        if track in labels:
            yield corners, labels[track]


def _glide(before: list[Box], after: list[Box], share: float) -> Iterator[tuple[int, np.ndarray]]:
    """Each box's track, and its corners a share of the way from one inspected frame to the next."""
    ends = {box.track: box.corners for box in after}
    for box in before:
        if box.track in ends or share < LINGER:
            start = np.array(box.corners)
            end = np.array(ends.get(box.track, box.corners))
            yield box.track, start * (1 - share) + end * share


def _second_of(shot: Shot) -> float:
    return shot.second or 0
