"""Inspecting the files of a flight with one model, in this process."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from insulator_yolo.errors import InputError
from insulator_yolo.files.digests import file_digest
from insulator_yolo.inspection.inputs.cameras import photo_shot
from insulator_yolo.inspection.inputs.flight import FlightFile
from insulator_yolo.inspection.inputs.tags import read_tags
from insulator_yolo.inspection.inputs.thermal import is_thermal
from insulator_yolo.inspection.photo import inspect_photo
from insulator_yolo.inspection.records import THERMAL, UNREADABLE, Result
from insulator_yolo.inspection.search.detection import open_finder
from insulator_yolo.inspection.video.srt import read_srt

type Advance = Callable[[float], None]  # is told how many more bytes of the flight are done


@dataclass(frozen=True)
class Options:
    """All that a file's result depends on, but the file. Each is the argument of `inspect` with the same name."""

    model: Path
    conf: float
    strings: Sequence[str]
    defects: Sequence[str]
    tile: bool
    rate: float
    device: str | None
    imgsz: int | None = None


class Worker:
    """An open model, and the threads that share it.

    Attributes:
        network: The model.
        finder: The search that uses it.
    """

    def __init__(self, options: Options, threads: int) -> None:
        """Open the model.

        Args:
            options: Which model, and how to search with it.
            threads: How many photos or frames are searched at once.

        Raises:
            InputError: If the model cannot be opened, or its classes are unclear.
        """
        self.options = options
        self.threads = threads
        self.finder = open_finder(
            options.model,
            options.strings,
            options.defects,
            options.conf,
            options.tile,
            options.imgsz,
            options.device,
            threads,
        )
        self.network = self.finder.network
        self._pool = ThreadPoolExecutor(threads)

    def results(self, files: Sequence[FlightFile], advance: Advance = lambda _: None) -> Iterator[Result]:
        """Inspect some files. The threads take a photo each, then share each video's frames.

        Args:
            files: Photos and videos.
            advance: Is told of the bytes that are done.

        Yields:
            One result for each file, with the photos first. That of a file that cannot be read says why.
        """
        inspect = partial(self._inspect, advance=advance)
        photos = [file for file in files if not file.is_video]
        videos = [file for file in files if file.is_video]
        yield from self._pool.map(inspect, photos, buffersize=2 * self.threads)
        yield from map(inspect, videos)

    def _inspect(self, file: FlightFile, advance: Advance) -> Result:
        share_reported = 0.0

        def report_share(share: float) -> None:
            nonlocal share_reported
            advance((share - share_reported) * file.size)
            share_reported = share

        try:
            result = self._search(file, report_share)
        except (InputError, OSError) as error:
            system_reason = getattr(error, "strerror", None)
            result = failed(file, system_reason or str(error).removeprefix(f"{file.path}: "))
        report_share(1)
        return result

    def _search(self, file: FlightFile, report_share: Callable[[float], None]) -> Result:
        if file.problem:
            raise InputError(file.problem)
        if not file.path.is_file() or not file.size:
            raise InputError("the file is empty or missing")

        result = Result(file.name, digest=file_digest(file.path))
        if file.is_video:
            from insulator_yolo.inspection.video.inspecting import inspect_video

            map_frames = partial(self._pool.map, buffersize=self.threads + 1)
            inspect_video(file, result, self.finder, self.options.conf, self.options.rate, map_frames, report_share)
        else:
            inspect_photo(file.path, result, self.finder, self.options.conf)
        return result


def failed(file: FlightFile, reason: str) -> Result:
    """Make the result for a file that cannot be inspected.

    Args:
        file: The photo or video.
        reason: What is wrong with it.

    Returns:
        A result with any places that the file still gives, so that their towers know of the gap.
    """
    result = Result(file.name, UNREADABLE, reason)
    if file.is_video:
        telemetry = read_srt(file.srt)
        result.unordered = telemetry.unordered
        result.shots = telemetry.shots_from(0)
    elif file.path.is_file():  # opening a pipe would wait for ever
        tags = read_tags(file.path)
        if is_thermal(file.path, tags):
            return Result(file.name, THERMAL)
        result.shots = [photo_shot(tags)]
    return result
