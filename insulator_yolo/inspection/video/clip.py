"""Decoding a video, up to any damage."""

import hashlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np

from insulator_yolo.errors import InputError
from insulator_yolo.files.pictures import MAX_PIXELS

# With the format left open, a playlist under a video's name could make FFmpeg fetch addresses.
CONTAINERS = "mov,matroska,avi,mpegts,mpeg,asf,flv,mxf"
TEXT_CODECS = {"mov_text", "subrip", "srt", "text", "ass", "ssa", "webvtt"}
MOV_TEXT_PREFIX = 2  # bytes that give the length of the text
SHORTFALL = 1.5  # seconds by which a whole video may end before the length that its file states


class Contents(NamedTuple):
    """A hash of a video's pictures alone, and its subtitles as their start, end and text."""

    digest: str
    subtitles: list[tuple[float, float, str]]


class Clip:
    """After `frames` ends, `damage` says why it ended early, if it did."""

    def __init__(self, path: Path) -> None:
        self.damage = ""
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
        self.stream, stream.codec_context.thread_type = stream, "AUTO"
        stream.codec_context.options = {"max_pixels": str(MAX_PIXELS)}
        self.start = float((stream.start_time or 0) * (stream.time_base or 0))
        self.seconds = float((stream.duration or 0) * (stream.time_base or 0))
        self.seconds = self.seconds or (self._container.duration or 0) / av.time_base

    def close(self) -> None:
        self._container.close()

    def contents(self) -> Contents:
        """Read to the end, or to any damage, without decoding. Open the file again for its `frames`."""
        digest, subtitles = hashlib.sha256(), []
        tracks = [track for track in self._container.streams.subtitles if _codec_name(track) in TEXT_CODECS][:1]
        prefix = MOV_TEXT_PREFIX if tracks and _codec_name(tracks[0]) == "mov_text" else 0
        with suppress(av.FFmpegError):  # which `frames` reports
            for packet in self._container.demux(self.stream, *tracks):
                if packet.stream_index == self.stream.index:
                    digest.update(bytes(packet))
                    continue
                text = bytes(packet)[prefix:].decode(errors="replace")
                if text.strip() and packet.pts is not None and packet.time_base:
                    start = float(packet.pts * packet.time_base) - self.start
                    length = float((packet.duration or 0) * packet.time_base)
                    subtitles.append((start, start + length, text))
        return Contents(digest.hexdigest(), subtitles)

    def frames(self, every: bool) -> Iterator[tuple[float, av.VideoFrame]]:
        """Frames with their times. Unless `every` is set, those that no other frame depends on are not decoded."""
        self.stream.codec_context.skip_frame = "DEFAULT" if every else "NONREF"
        second, packets = 0.0, 0
        try:
            for packet in self._container.demux(self.stream):
                packets += bool(packet.size)
                for frame in self.stream.decode(None if packet.is_corrupt else packet):
                    if frame.is_corrupt:
                        raise av.InvalidDataError(0, "a damaged frame")
                    second = max((frame.time or 0) - self.start, second)
                    yield round(second, 3), frame
                if packet.is_corrupt:
                    raise av.InvalidDataError(0, "the file is cut short")
            if self._ended_early(packets, second):
                raise av.InvalidDataError(0, "the file is cut short")
        except av.FFmpegError as error:
            self.damage = f"it could be read only to {second:.1f} s of {self.seconds:.1f} s ({error.strerror})"

    def _ended_early(self, packets: int, second: float) -> bool:
        if self.stream.frames:
            return packets < self.stream.frames and second < self.seconds - 0.5
        return second < self.seconds - SHORTFALL  # Matroska, for one, does not count its frames


def _codec_name(stream: av.stream.Stream) -> str:
    return "" if stream.codec_context is None else stream.codec_context.name


def upright(frame: av.VideoFrame) -> np.ndarray:
    """(H, W, 3) in RGB, turned as a player shows it."""
    return np.ascontiguousarray(np.rot90(frame.to_ndarray(format="rgb24"), round(frame.rotation / 90)))
