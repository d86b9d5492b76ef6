"""The files of a flight."""

import mimetypes
import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from insulator_yolo.datasets.names import fold
from insulator_yolo.errors import InputError
from insulator_yolo.files.pictures import JPEG_ALIASES, SUFFIXES, files_in
from insulator_yolo.inspection.store import DATABASE, PICTURES, VIDEOS

PHOTO_SUFFIXES = SUFFIXES | JPEG_ALIASES
VIDEO_SUFFIXES = {".mp4", ".mov", ".m4v", ".3gp", ".mkv", ".webm", ".avi", ".ts", ".mts", ".m2ts", ".mpg", ".mpeg"}
VIDEO_SUFFIXES |= {".wmv", ".flv", ".mxf"}
READABLE_SUFFIXES = PHOTO_SUFFIXES | VIDEO_SUFFIXES

# Other pictures and videos are listed as not inspected, unless a file that we can read has the same name.
RAW_SUFFIXES = {".dng", ".raw", ".arw", ".cr2", ".cr3", ".crw", ".nef", ".nrw", ".iiq", ".orf", ".raf", ".rw2", ".pef"}
RAW_SUFFIXES |= {".3fr", ".gpr", ".srw", ".x3f", ".braw", ".r3d"}
RARE_SUFFIXES = {".hif", ".jxl", ".jxr", ".exr", ".tga", ".psd", ".insp", ".insv", ".360", ".osv", ".asf", ".vob"}
RARE_SUFFIXES |= {".h264", ".h265", ".hevc", ".264", ".265", ".mjpg", ".mjpeg", ".m2t", ".dv", ".j2k", ".jpf", ".jpx"}
MEDIA_SUFFIXES = {  # Python's own table, which is the same on every machine
    suffix for suffix, kind in mimetypes.MimeTypes().types_map[True].items() if kind.startswith(("image/", "video/"))
}
UNREAD_SUFFIXES = RAW_SUFFIXES | RARE_SUFFIXES | (MEDIA_SUFFIXES - {".svg", ".ico"})


class FlightFile(NamedTuple):
    """A photo or video of a flight.

    Attributes:
        name: Its path relative to the flight, with forward slashes.
        path: Its absolute path.
        srt: The subtitles beside a video.
        stamp: Changes whenever the file or its SRT does. It starts with the file's size.
        problem: Why it is not worth opening, if it is not.
    """

    name: str
    path: Path
    srt: Path | None = None
    stamp: tuple = (0,)
    problem: str = ""

    @property
    def is_video(self) -> bool:
        """Whether its suffix is a video's."""
        return self.path.suffix.lower() in VIDEO_SUFFIXES

    @property
    def size(self) -> int:
        """In bytes, or 0 if it will not be opened."""
        return self.stamp[0]


def list_flight(flight: Path) -> tuple[Path, list[FlightFile]]:
    """Find the photos and videos of a flight.

    Args:
        flight: A folder, which is searched to any depth, or one file.

    Returns:
        The folder that the files' names are relative to, and the files. A picture in a format that is not read, and a
        folder that cannot be listed, are among them with their `problem`.

    Raises:
        InputError: If the flight does not exist, or holds no photo or video.
    """
    if not flight.exists():
        raise InputError(f"{flight}: no such folder or file")
    listing_errors: list[OSError] = []
    if flight.is_dir():
        root = flight.resolve()
        paths = list(files_in(root, _is_our_output, listing_errors.append))
    else:
        root = flight.parent.resolve()
        paths = [path for path in root.iterdir() if path.name == flight.name or _is_srt(path)]

    files = list(_photos_and_videos(root, paths))
    for error in listing_errors:
        folder = Path(error.filename)
        name = folder.relative_to(root).as_posix()
        files.append(FlightFile(name, folder, problem=f"a folder: {error.strerror}"))
    if not files:
        raise InputError(f"{flight}: it holds no photo or video")
    return root, files


def _photos_and_videos(root: Path, paths: list[Path]) -> Iterator[FlightFile]:
    readable = {path for path in paths if path.suffix.lower() in READABLE_SUFFIXES}
    readable_stems = set(map(_stem, readable))
    srt_by_stem = {_stem(path): path for path in filter(_is_srt, paths)}
    for path in paths:
        file = FlightFile(path.relative_to(root).as_posix(), path)
        if path in readable:
            srt = srt_by_stem.get(_stem(path)) if file.is_video else None
            stamp = _stamp(path)
            if srt:
                stamp += _stamp(srt)
            yield file._replace(srt=srt, stamp=stamp)
        elif path.suffix.lower() in UNREAD_SUFFIXES and _stem(path) not in readable_stems:
            yield file._replace(problem=f"{path.suffix} files are not read. Convert it to JPEG or MP4")


def _is_our_output(folder: Path) -> bool:
    return folder.name in (PICTURES, VIDEOS) and folder.with_name(DATABASE).exists()


def _is_srt(path: Path) -> bool:
    return path.suffix.lower() == ".srt"


def _stem(path: Path) -> str:
    """The whole path without its suffix, in one letter case."""
    stem, _ = os.path.splitext(path)  # noqa: PTH122  # several times as fast as a new Path
    return fold(stem)


def _stamp(path: Path) -> tuple:
    """Its size first. The change time also shows an edit that put the modification time back."""
    try:
        status = path.stat()
    except OSError:  # opening it will say why
        return (0,)
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns
