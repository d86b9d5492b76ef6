"""Decoding an MP4 or MOV file, up to any damage."""

from collections.abc import Iterator
from pathlib import Path

import av
import numpy as np

from insulator_yolo.errors import InputError
from insulator_yolo.pictures import MAX_PIXELS


class Clip:
    """After `frames` ends, `damage` says why it ended early, if it did."""

    def __init__(self, path: Path) -> None:
        self.damage = ""
        try:  # with the format left open, a playlist under this name could make FFmpeg fetch addresses
            self._container = av.open(str(path.absolute()), format="mov")
        except av.FFmpegError as error:
            raise InputError(
                f"not a readable video ({error.strerror}). A recording that was cut off has no index"
            ) from error
        stream = self._container.streams.best("video")
        if not isinstance(stream, av.VideoStream) or stream.codec_context is None:
            self.close()
            raise InputError("it has no video in a known codec")
        self.stream, stream.thread_type = stream, "AUTO"
        stream.codec_context.options = {"max_pixels": str(MAX_PIXELS)}
        self.seconds = float((stream.duration or 0) * (stream.time_base or 0))

    def close(self) -> None:
        self._container.close()

    def frames(self, every: bool) -> Iterator[tuple[float, av.VideoFrame]]:
        """Frames with their times. Unless `every` is set, those that no other frame depends on are not decoded."""
        self.stream.codec_context.skip_frame = "DEFAULT" if every else "NONREF"
        start, second, packets = float((self.stream.start_time or 0) * (self.stream.time_base or 0)), 0.0, 0
        try:
            for packet in self._container.demux(self.stream):
                packets += bool(packet.size)
                for frame in self.stream.decode(None if packet.is_corrupt else packet):
                    if frame.is_corrupt:
                        raise av.InvalidDataError(0, "a damaged frame")
                    second = max((frame.time or 0) - start, 0)
                    yield round(second, 3), frame
                if packet.is_corrupt:
                    raise av.InvalidDataError(0, "the file is cut short")
            if packets < self.stream.frames and second < self.seconds - 0.5:
                raise av.InvalidDataError(0, "the file is cut short")
        except av.FFmpegError as error:
            self.damage = f"it could be read only to {second:.1f} s of {self.seconds:.1f} s ({error.strerror})"


def upright(frame: av.VideoFrame) -> np.ndarray:
    """(H, W, 3) in RGB, turned as a player shows it."""
    return np.ascontiguousarray(np.rot90(frame.to_ndarray(format="rgb24"), round(frame.rotation / 90)))
