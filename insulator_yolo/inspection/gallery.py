"""The gallery's pictures: a straightened strip of each string, and a reduced picture of each photo.

They are cut from the picture as the search decoded it, so they show the detail that the model saw and cost no decoding.
"""

import io
from typing import NamedTuple

from PIL import Image

from insulator_yolo.inspection.records import Box, Result, Strip, corners_of
from insulator_yolo.inspection.search.frame import VIEW_SIDE, Frame
from insulator_yolo.inspection.search.geometry import centres
from insulator_yolo.runtime.turned import TurnedBox

MAX_STRIPS = 20  # of one shot. Only strings below the user's threshold are left out to keep to it.
MAX_HINTS = 4  # on one strip
JPEG_QUALITY = 85

# A strip's picture, in its own pixels. One that would be too thin at this length is longer.
STRIP_LENGTH = 512
MIN_STRIP_THICKNESS = 48


def choose_strips(
    result: Result, second: float | None, strings: list[Box], defects: list[Box], conf: float
) -> list[Strip]:
    """Choose the strings of one shot that the gallery shows.

    Args:
        result: The file's, with its `content` set.
        second: The shot's time, in a video.
        strings: All that the search found, best first.
        defects: Likewise.
        conf: The lowest score that is reported.

    Returns:
        A strip of each reported string, and of the best of the others.
    """
    reported_count = sum(string.score >= conf for string in strings)
    defect_centres = centres(corners_of(defects))
    strips = []
    for string in strings[: max(reported_count, MAX_STRIPS)]:
        strip = result.strip(second, string, hints=[])
        along, across = strip.region.from_picture(defect_centres).T
        is_shown = (along >= 0) & (along <= strip.region.length) & (across >= 0) & (across <= strip.region.thickness)
        hints = [defect for defect, shown in zip(defects, is_shown) if shown]
        strips.append(strip._replace(hints=hints[:MAX_HINTS]))
    return strips


def strip_scale(region: TurnedBox) -> float:
    """Choose the size of a strip's picture.

    Args:
        region: What it shows.

    Returns:
        Its pixels for each of the photo's, which is 1 at most.
    """
    return min(max(STRIP_LENGTH / region.length, MIN_STRIP_THICKNESS / region.thickness), 1)


def strip_pictures(frame: Frame, strips: list[Strip]) -> dict[str, bytes]:
    """Cut out the strips of one shot.

    Args:
        frame: The shot, as the search left it.
        strips: From `choose_strips`.

    Returns:
        The JPEG of each, by its id.
    """
    decoded_scale = _as_decoded(frame).width / frame.size[0]
    jpegs = {}
    for strip in strips:
        scale = min(strip_scale(strip.region), decoded_scale)
        jpegs[strip.id] = as_jpeg(frame.strip(strip.region, scale))
    return jpegs


def overview(frame: Frame) -> bytes:
    """Reduce a whole shot.

    Args:
        frame: The shot, as the search left it.

    Returns:
        Its JPEG.
    """
    scale = min(VIEW_SIDE / frame.size.max(), 1)
    width, height = (frame.size * scale).round().clip(1).astype(int)
    # The mean of four samples for each pixel looks as well as the mean of all, in a tenth of the time.
    samples = _as_decoded(frame).resize((2 * width, 2 * height), Image.Resampling.NEAREST)
    return as_jpeg(samples.reduce(2))


def as_jpeg(picture: Image.Image, quality: int = JPEG_QUALITY) -> bytes:
    """Compress a picture.

    Args:
        picture: In RGB.
        quality: As for Pillow.

    Returns:
        The content of its file.
    """
    content = io.BytesIO()
    picture.save(content, "JPEG", quality=quality)
    return content.getvalue()


def _as_decoded(frame: Frame) -> Image.Image:
    """Any decoding has enough detail for a view that is one pixel wide."""
    return frame.decoded(1 / frame.size[0])


class _Shown(NamedTuple):
    """A string in one frame of a video. Of two, the one with the greater `merit` is kept."""

    merit: float
    strip: Strip
    pictures: dict[str, bytes]


class BestStrips:
    """Takes a video's frames in order, and keeps one strip of each tracked string."""

    CLEARLY_BETTER = 1.1  # so that an approach to a string does not cut it out of every frame

    def __init__(self, result: Result, conf: float) -> None:
        """Start with no strings.

        Args:
            result: The video's, with its `content` set. It gets the strips and their pictures.
            conf: The lowest score that is reported.
        """
        self._result = result
        self._conf = conf
        self._best: dict[int, _Shown] = {}

    def see(self, second: float, frame: Frame, strings: list[Box], defects: list[Box]) -> None:
        """Take the next frame. A string is best shown where it is long and sure.

        Args:
            second: Its time.
            frame: The picture.
            strings: Each with its track's number.
            defects: All that the search found.
        """
        whole: dict[str, bytes] = {}
        for strip in choose_strips(self._result, second, strings, defects, self._conf):
            merit = strip.box.score * strip.region.length
            best = self._best.get(strip.box.track)
            if best is None or merit > self.CLEARLY_BETTER * best.merit:
                whole = whole or {strip.view: overview(frame)}
                self._best[strip.box.track] = _Shown(merit, strip, whole | strip_pictures(frame, [strip]))

    def finish(self) -> None:
        """Add the strips and their pictures to the result."""
        for shown in self._best.values():
            self._result.strips.append(shown.strip)
            self._result.pictures |= shown.pictures
