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

# Other pictures and videos are listed as not inspected, unless a file that we can read has the same name.
RAW_SUFFIXES = {".dng", ".raw", ".arw", ".cr2", ".cr3", ".crw", ".nef", ".nrw", ".iiq", ".orf", ".raf", ".rw2", ".pef"}
RAW_SUFFIXES |= {".3fr", ".gpr", ".srw", ".x3f", ".braw", ".r3d"}
RARE_SUFFIXES = {".hif", ".jxl", ".jxr", ".exr", ".tga", ".psd", ".insp", ".insv", ".360", ".osv", ".asf", ".vob"}
RARE_SUFFIXES |= {".h264", ".h265", ".hevc", ".264", ".265", ".mjpg", ".mjpeg", ".m2t", ".dv", ".j2k", ".jpf", ".jpx"}
MEDIA_SUFFIXES = {  # Python's own table, which is the same on every machine
    suffix for suffix, kind in mimetypes.MimeTypes().types_map[True].items() if kind.startswith(("image/", "video/"))
}
FOREIGN = RAW_SUFFIXES | RARE_SUFFIXES | MEDIA_SUFFIXES - {".svg", ".ico"}


class Item(NamedTuple):
    """`stamp` changes whenever the file or its SRT does. `problem` is set if it is not worth opening."""

    name: str
    path: Path
    srt: Path | None = None
    stamp: tuple = (0,)
    problem: str = ""

    @property
    def is_video(self) -> bool:
        return self.path.suffix.lower() in VIDEO_SUFFIXES


def list_flight(flight: Path) -> tuple[Path, list[Item]]:
    """The folder that names are relative to, and the photos and videos below it. A flight may be one file."""
    if not flight.exists():
        raise InputError(f"{flight}: no such folder or file")
    root, errors = (flight if flight.is_dir() else flight.parent).resolve(), list[OSError]()
    if flight.is_dir():
        files = list(files_in(root, _is_our_output, errors.append))
    else:
        files = [file for file in root.iterdir() if file.name == flight.name or file.suffix.lower() == ".srt"]
    items = list(_items(root, files))
    for error in errors:
        folder = Path(error.filename)
        items.append(Item(folder.relative_to(root).as_posix(), folder, problem=f"a folder: {error.strerror}"))
    if not items:
        raise InputError(f"{flight}: it holds no photo or video")
    return root, items


def _is_our_output(folder: Path) -> bool:
    return folder.name in (PICTURES, VIDEOS) and folder.with_name(DATABASE).exists()


def _stem(file: Path) -> str:
    return fold(os.path.splitext(file)[0])  # noqa: PTH122  # several times as fast as a new Path


def _items(root: Path, files: list[Path]) -> Iterator[Item]:
    suffixes = PHOTO_SUFFIXES | VIDEO_SUFFIXES
    readable = {file for file in files if file.suffix.lower() in suffixes}
    stems, srts = set(map(_stem, readable)), {_stem(file): file for file in files if file.suffix.lower() == ".srt"}
    for file in files:
        item = Item(file.relative_to(root).as_posix(), file)
        if file in readable:
            srt = srts.get(_stem(file)) if item.is_video else None
            yield item._replace(srt=srt, stamp=_stamp(file) + (_stamp(srt) if srt else ()))
        elif file.suffix.lower() in FOREIGN and _stem(file) not in stems:
            yield item._replace(problem=f"{file.suffix} files are not read. Convert it to JPEG or MP4")


def _stamp(file: Path) -> tuple:
    """Its size first. The change time also shows an edit that put the modification time back."""
    try:
        status = file.stat()
    except OSError:  # opening it will say why
        return (0,)
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns
