"""Inspecting the files of a flight with one model, in this process."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from insulator_yolo.errors import InputError
from insulator_yolo.files.digests import file_digest
from insulator_yolo.inspection.inputs.cameras import photo_shot
from insulator_yolo.inspection.inputs.flight import Item
from insulator_yolo.inspection.inputs.tags import read_tags
from insulator_yolo.inspection.inputs.thermal import is_thermal
from insulator_yolo.inspection.photo import inspect_photo
from insulator_yolo.inspection.records import THERMAL, UNREADABLE, Result
from insulator_yolo.inspection.search.detection import Finder
from insulator_yolo.inspection.video.srt import read_srt
from insulator_yolo.runtime.backends.choice import open_network


@dataclass(frozen=True)
class Options:
    """All that a file's result depends on, but the file."""

    model: Path
    conf: float
    strings: Sequence[str]
    defects: Sequence[str]
    tile: bool
    rate: float
    device: str | None


class Worker:
    def __init__(self, options: Options, threads: int) -> None:
        self.options, self.threads = options, threads
        self.network = open_network(options.model, options.device, threads)
        self.finder = Finder(self.network, options.strings, options.defects, options.conf, options.tile)
        self.pool = ThreadPoolExecutor(threads)

    def results(self, items: Sequence[Item], advance: Callable[[float], None] = lambda _: None) -> Iterator[Result]:
        """Threads take a photo each, then share each video's frames. `advance` is told of the bytes that are done."""
        photos = (item for item in items if not item.is_video)
        yield from self.pool.map(lambda item: self._inspect(item, advance), photos, buffersize=2 * self.threads)
        yield from (self._inspect(item, advance) for item in items if item.is_video)

    def _inspect(self, item: Item, advance: Callable[[float], None]) -> Result:
        result, shown = Result(item.name), 0.0

        def reached(share: float) -> None:
            nonlocal shown
            advance((share - shown) * item.stamp[0])
            shown = share

        try:
            if item.problem or not item.path.is_file() or not item.stamp[0]:
                raise InputError(item.problem or "the file is empty or missing")
            result.digest = file_digest(item.path)
            if item.is_video:
                from insulator_yolo.inspection.video.inspecting import inspect_video

                map_frames = partial(self.pool.map, buffersize=self.threads + 1)
                inspect_video(item, result, self.finder, self.options.conf, self.options.rate, map_frames, reached)
            else:
                inspect_photo(item.path, result, self.finder, self.options.conf)
        except (InputError, OSError) as error:
            reason = getattr(error, "strerror", None) or str(error).removeprefix(f"{item.path}: ")
            result = failed(item, reason)
        reached(1)
        return result


def failed(item: Item, reason: str) -> Result:
    """The result for a file that cannot be inspected, with any places that it gives, so that their towers know."""
    if item.is_video:
        telemetry = read_srt(item.srt)
        return Result(item.name, UNREADABLE, reason, unordered=telemetry.unordered, shots=telemetry.shots_from(0))
    if not item.path.is_file():  # opening a pipe would wait for ever
        return Result(item.name, UNREADABLE, reason)
    tags = read_tags(item.path)
    if is_thermal(item.path, tags):
        return Result(item.name, THERMAL)
    return Result(item.name, UNREADABLE, reason, shots=[photo_shot(tags)])
