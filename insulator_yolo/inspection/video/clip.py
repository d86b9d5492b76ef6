"""Decoding a video, up to any damage."""

import hashlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import av
import numpy as np

from insulator_yolo.errors import InputError
from insulator_yolo.files.pictures import MAX_PIXELS
from insulator_yolo.inspection.video.srt import Subtitle

# With the format left open, a playlist under a video's name could make FFmpeg fetch addresses.
CONTAINERS = "mov,matroska,avi,mpegts,mpeg,asf,flv,mxf"
TEXT_CODECS = {"mov_text", "subrip", "srt", "text", "ass", "ssa", "webvtt"}
MOV_TEXT_PREFIX = 2  # bytes that give the length of the text

SEEK_MARGIN = 2  # seconds. A container with no index may land after the place that is asked for.

# Seconds by which a whole video may end before the length that its file states.
MAX_SHORTFALL = 1.5
MAX_SHORTFALL_WITH_FRAMES_MISSING = 0.5


class Contents(NamedTuple):
    """What a video's file holds.

    Attributes:
        digest: The SHA-256 of its pictures alone.
        subtitles: Of its first track of text.
    """

    digest: str
    subtitles: list[Subtitle]


class Clip:
    """An open video, which can be read through once.

    Attributes:
        stream: Its pictures.
        start: The time of its first frame, in seconds.
        seconds: Its length as the file states it, or 0.
        damage: Once `frames` has ended, why it ended early, if it did.
    """

    def __init__(self, path: Path) -> None:
        """Open a video.

        Args:
            path: Its file.

        Raises:
            InputError: If it is not a video in a known container and codec.
        """
        try:
            self._container = av.open(str(path.absolute()), container_options={"format_whitelist": CONTAINERS})
        except av.FFmpegError as error:
            raise InputError(
                f"not a readable video ({error.strerror}). A recording that was cut off has no index"
            ) from error
        stream = self._container.streams.best("video")
        if not isinstance(stream, av.VideoStream) or stream.codec_context is None:
            self.close()
            raise InputError("it has no video in a known codec")
        stream.codec_context.thread_type = "AUTO"
        stream.codec_context.options = {"max_pixels": str(MAX_PIXELS)}

        container_seconds = (self._container.duration or 0) / av.time_base
        self.stream = stream
        self.start = _in_seconds(stream.start_time, stream.time_base)
        self.seconds = _in_seconds(stream.duration, stream.time_base) or container_seconds
        self.damage = ""

    def close(self) -> None:
        """Close the file."""
        self._container.close()

    def contents(self) -> Contents:
        """Read to the end, or to any damage, without decoding. Open the file again for its `frames`.

        Returns:
            The hash of its pictures, and its subtitles.
        """
        digest = hashlib.sha256()
        subtitles = []
        text_tracks = [track for track in self._container.streams.subtitles if _codec_name(track) in TEXT_CODECS]
        with suppress(av.FFmpegError):  # which `frames` reports
            for packet in self._container.demux(self.stream, *text_tracks[:1]):
                if packet.stream_index == self.stream.index:
                    digest.update(bytes(packet))
                elif subtitle := self._subtitle(packet, text_tracks[0]):
                    subtitles.append(subtitle)
        return Contents(digest.hexdigest(), subtitles)

    def frames(self, every: bool) -> Iterator[tuple[float, av.VideoFrame]]:
        """Decode to the end, or to any damage, which is then noted in `damage`.

        Args:
            every: Whether to decode even the frames that no other frame depends on.

        Yields:
            Each frame's time in seconds, which never falls, and the frame.
        """
        self.stream.codec_context.skip_frame = "DEFAULT" if every else "NONREF"
        second = 0.0
        packet_count = 0
        try:
            for packet in self._container.demux(self.stream):
                if packet.size:
                    packet_count += 1
                # None makes the decoder give up the good frames that it still holds.
                for frame in self.stream.decode(None if packet.is_corrupt else packet):
                    if frame.is_corrupt:
                        raise av.InvalidDataError(0, "a damaged frame")
                    second = max((frame.time or 0) - self.start, second)
                    yield round(second, 3), frame
                if packet.is_corrupt:
                    raise av.InvalidDataError(0, "the file is cut short")
            if self._ended_early(packet_count, second):
                raise av.InvalidDataError(0, "the file is cut short")
        except av.FFmpegError as error:
            self.damage = f"it could be read only to {second:.1f} s of {self.seconds:.1f} s ({error.strerror})"

    def frame_at(self, second: float) -> av.VideoFrame:
        """Decode one frame, from the key frame before it.

        Args:
            second: Its time, as `frames` gave it.

        Returns:
            The first frame that is no earlier.

        Raises:
            InputError: If the video ends or is damaged before it.
        """
        earlier = max(second - SEEK_MARGIN, 0)
        with suppress(av.FFmpegError):
            if earlier:
                self._container.seek(int((self.start + earlier) * av.time_base))
            for frame_second, frame in self.frames(every=True):
                if frame_second >= second:
                    return frame
        raise InputError(f"it has no frame at {second} s")

    def _subtitle(self, packet: av.Packet, track: av.stream.Stream) -> Subtitle | None:
        content = bytes(packet)
        if _codec_name(track) == "mov_text":
            content = content[MOV_TEXT_PREFIX:]
        text = content.decode(errors="replace")
        if not text.strip() or packet.pts is None or not packet.time_base:
            return None
        start = _in_seconds(packet.pts, packet.time_base) - self.start
        length = _in_seconds(packet.duration, packet.time_base)
        return Subtitle(start, start + length, text)

    def _ended_early(self, packet_count: int, last_second: float) -> bool:
        if not self.stream.frames:  # Matroska, for one, does not count its frames
            return last_second < self.seconds - MAX_SHORTFALL
        has_frames_missing = packet_count < self.stream.frames
        return has_frames_missing and last_second < self.seconds - MAX_SHORTFALL_WITH_FRAMES_MISSING


def upright(frame: av.VideoFrame) -> np.ndarray:
    """Turn a frame as a player shows it.

    Args:
        frame: As it was decoded.

    Returns:
        (H, W, 3) in RGB.
    """
    quarter_turns = round(frame.rotation / 90)
    picture = np.rot90(frame.to_ndarray(format="rgb24"), quarter_turns)
    return np.ascontiguousarray(picture)


def _in_seconds(ticks: int | None, time_base: Any) -> float:
    """A time in a stream's own units as seconds, or 0 if the file does not state it."""
    if not ticks or not time_base:
        return 0.0
    return float(ticks * time_base)


def _codec_name(stream: av.stream.Stream) -> str:
    return "" if stream.codec_context is None else stream.codec_context.name
