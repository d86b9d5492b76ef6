"""The flight's own files, where they are still at hand."""

from contextlib import closing
from functools import lru_cache
from pathlib import Path

from PIL import Image

from insulator_yolo.errors import InputError
from insulator_yolo.files.digests import file_digest, short_hash
from insulator_yolo.files.pictures import UPRIGHT, opened, read_header, read_picture
from insulator_yolo.inspection.gallery import as_jpeg
from insulator_yolo.inspection.photo import open_frame
from insulator_yolo.inspection.records import VIEW, Result
from insulator_yolo.inspection.store import Store

FULL_QUALITY = 95
REMEMBERED_FILES = 1024
HOW_TO_POINT = "If the flight has moved, run: insulator-yolo review DIR --flight FOLDER"


def original_file(flight: Path, name: str, content: str, digest: str, is_video: bool) -> Path | None:
    """Find an inspected file. Flights reuse names, so the name alone does not do.

    Args:
        flight: The folder that its name is relative to.
        name: As in its `Result`.
        content: Likewise.
        digest: Likewise.
        is_video: Likewise.

    Returns:
        Its path, if the file there still shows the picture that was inspected.
    """
    path = flight / name
    try:
        if not path.is_file():
            return None
        if content == digest:  # format 1 knew a file only by its bytes
            return path if file_digest(path) == digest else None
        status = path.stat()
        stamp = (status.st_size, status.st_mtime_ns, status.st_ctime_ns)
        return path if _content_of(path, is_video, stamp) == content else None
    except InputError, OSError:
        return None


def find_original(store: Store, view: str) -> tuple[Path, float | None] | None:
    """Find the file that one of an inspection's pictures is from.

    Args:
        store: The inspection's.
        view: The picture's id.

    Returns:
        The file and the picture's second in it, or None if either is unknown or gone.
    """
    kind, content = store.find(view) or ("", "")
    last_seen = store.last_seen(content) if kind == VIEW else None
    if last_seen is None:
        return None
    _, result = last_seen
    path = original_file(store.flight(), result.name, content, result.digest, result.is_video)
    return (path, store.views_of(content)[view]) if path else None


def read_original(path: Path, second: float | None) -> Image.Image:
    """Decode a photo, or a frame of a video, upright and at full size.

    Args:
        path: The file.
        second: The frame's time, in a video.

    Returns:
        The picture.

    Raises:
        InputError: If it is damaged.
    """
    if second is None:
        return read_picture(path)
    from insulator_yolo.inspection.video.clip import Clip, upright

    with closing(Clip(path)) as clip:
        return Image.fromarray(upright(clip.frame_at(second)))


def as_plain_jpeg(path: Path, second: float | None) -> bytes:
    """Give a photo or frame in the one form that every browser shows as it was inspected.

    Args:
        path: The file.
        second: The frame's time, in a video.

    Returns:
        The file itself if it is an upright JPEG, or else the picture as one.

    Raises:
        InputError: If it is damaged.
    """
    if second is None:
        _, orientation = read_header(path)
        with opened(path) as image:
            if image.format in ("JPEG", "MPO") and orientation == UPRIGHT:
                return path.read_bytes()
    return as_jpeg(read_original(path, second), FULL_QUALITY)


def point_at(store: Store, flight: Path) -> None:
    """Record a flight's new place.

    Args:
        store: Its inspection's.
        flight: The folder that it was moved to, or its one file.

    Raises:
        InputError: If none of the inspected files is there.
    """
    folder = (flight.parent if flight.is_file() else flight).resolve()
    example = ""
    for result in store.results():
        if not result.content:
            continue
        example = example or result.name
        if original_file(folder, result.name, result.content, result.digest, result.is_video):
            store.change_settings({"flight": store.way_to(folder)})
            return
    raise InputError(f"--flight {flight}: none of the inspected files is there. Give the folder that holds {example}")


@lru_cache(REMEMBERED_FILES)
def _content_of(path: Path, is_video: bool, _stamp: tuple) -> str:
    if is_video:
        from insulator_yolo.inspection.video.clip import Clip

        with closing(Clip(path)) as clip:
            return short_hash(clip.contents().digest)
    result = Result(path.name)
    open_frame(path, result)
    return result.content
