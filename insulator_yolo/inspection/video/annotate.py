"""A copy of a video with its strings and findings drawn in."""

from bisect import bisect_right
from collections.abc import Iterator
from contextlib import closing
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np

from insulator_yolo.inspection.records import Shot
from insulator_yolo.inspection.video.clip import Clip, upright

WIDEST = 1920
STRING_INK, DEFECT_INK = (0, 199, 255), (255, 59, 48)


def annotate(source: Path, shots: list[Shot], labels: dict[int, str], file: Path) -> None:
    """Boxes glide from one inspected frame to the next. `labels` has the defects to draw, by track."""
    with closing(Clip(source)) as clip, av.open(str(file), "w", format="mp4") as output:
        stream = output.add_stream("libx264", clip.stream.average_rate or 30, {"preset": "veryfast"})
        codec = stream.codec_context
        codec.time_base = Fraction(1, 1000)
        for i, (second, frame) in enumerate(clip.frames(every=True)):
            picture = upright(frame)
            scale = min(WIDEST / max(picture.shape), 1)
            if not i:
                codec.height, codec.width = (round(side * scale / 2) * 2 for side in picture.shape[:2])
            picture = cv2.resize(picture, (codec.width, codec.height), interpolation=cv2.INTER_AREA)
            for corners, label in _boxes_at(second, shots, labels):
                left, top, right, bottom = (corners * scale).astype(int).tolist()
                ink = DEFECT_INK if label else STRING_INK
                cv2.rectangle(picture, (left, top), (right, bottom), ink, 2)
                cv2.putText(picture, label, (left, top - 6), cv2.FONT_HERSHEY_SIMPLEX, 0.7, ink, 2)
            drawn = av.VideoFrame.from_ndarray(np.asarray(picture, np.uint8), format="rgb24")
            drawn.pts, drawn.time_base = round(second * 1000), Fraction(1, 1000)
            output.mux(stream.encode(drawn))
        output.mux(stream.encode())


def _boxes_at(second: float, shots: list[Shot], labels: dict[int, str]) -> Iterator[tuple[np.ndarray, str]]:
    i = max(bisect_right(shots, second, key=lambda shot: shot.second or 0) - 1, 0)
    before, after = shots[i], shots[min(i + 1, len(shots) - 1)]
    share = (second - (before.second or 0)) / ((after.second or 0) - (before.second or 0) or 1)
    for boxes, later, names in ((before.strings, after.strings, None), (before.defects, after.defects, labels)):
        ends = {box.track: box.corners for box in later}
        for box in boxes:
            if (names is None or box.track in names) and (box.track in ends or share < 0.25):
                end = np.array(ends.get(box.track, box.corners))
                yield np.array(box.corners) * (1 - share) + end * share, names[box.track] if names else ""
