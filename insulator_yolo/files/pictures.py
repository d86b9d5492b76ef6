"""Finding and opening pictures, within limits."""

import os
import struct
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from PIL import ExifTags, Image, ImageOps

from insulator_yolo.errors import InputError

SUFFIXES = {".jpg", ".jpeg", ".mpo", ".png", ".bmp", ".tif", ".tiff", ".webp", ".avif", ".jp2"}
JPEG_ALIASES = {".jfif", ".jfi", ".jif", ".jpe", ".pjpeg"}  # which Ultralytics passes over
MAX_PIXELS = 160_000_000  # the largest survey cameras have 150 megapixels

warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning, module="PIL")  # we have our own limit


def is_picture(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES


def files_in(
    folder: Path, skip: Callable[[Path], bool] = lambda _: False, on_error: Callable[[OSError], None] | None = None
) -> Iterator[Path]:
    """Every file below a folder, in name order, without hidden files, macOS's resource forks and skipped folders."""
    seen = set()
    for parent, folders, names in os.walk(folder, onerror=on_error, followlinks=True):
        seen.add(Path(parent).resolve())
        visible = (f for f in sorted(folders) if not f.startswith(".") and f != "__MACOSX")
        folders[:] = [f for f in visible if Path(parent, f).resolve() not in seen and not skip(Path(parent, f))]
        yield from (Path(parent, name) for name in sorted(names) if not name.startswith("."))


def read_header(path: Path) -> tuple[tuple[int, int], int]:
    """The stored width and height, and the EXIF orientation (1 is upright)."""
    with opened(path) as image:
        orientation = image.getexif().get(ExifTags.Base.Orientation, 1)
        if orientation not in range(1, 9):
            orientation = 1
        turned_already = image.format == "TIFF" and orientation > 4  # for TIFF alone, Pillow gives the upright size
        return image.size[::-1] if turned_already else image.size, orientation


def read_picture(path: Path, at_least: int | None = None, mode: str = "RGB") -> Image.Image:
    """The upright picture. A JPEG may be decoded at reduced size, with sides of `at_least` pixels or more."""
    with opened(path) as image:
        if at_least:
            image.draft(mode, (at_least, at_least))
        ImageOps.exif_transpose(image, in_place=True)
        if image.mode.startswith("I;16"):  # converting would clip it to white
            return image.point(lambda value: value / 257).convert(mode)
        return image if image.mode == mode else image.convert(mode)


@contextmanager
def opened(path: Path) -> Iterator[Image.Image]:
    """A picture that is not decoded yet. Whatever Pillow raises on a damaged one becomes an `InputError`."""
    # Ultralytics replaces `Image.open` with one that tries to install a HEIF decoder whenever a file is corrupt.
    pillow_open = getattr(sys.modules.get("ultralytics.utils.patches"), "_image_open", Image.open)
    try:
        with pillow_open(path) as image:
            if image.width * image.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            yield image
    except Image.DecompressionBombError as error:
        raise InputError(f"{path}: the picture is over the limit of {MAX_PIXELS // 10**6} megapixels") from error
    except (OSError, SyntaxError, ValueError, TypeError, EOFError, struct.error) as error:
        reason = str(error).replace(repr(str(path)), "").strip()
        raise InputError(f"{path}: not a readable picture ({reason})") from error
