"""Finding and opening pictures, within limits."""

import os
import sys
import warnings
from collections.abc import Iterator
from pathlib import Path

from PIL import ExifTags, Image, ImageOps

from insulator_yolo.errors import InputError

SUFFIXES = {".jpg", ".jpeg", ".mpo", ".png", ".bmp", ".tif", ".tiff", ".webp", ".avif", ".jp2"}
MAX_PIXELS = 160_000_000  # the largest survey cameras have 150 megapixels

warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning, module="PIL")  # we have our own limit


def is_picture(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES


def files_in(folder: Path) -> Iterator[Path]:
    """Every file below a folder, in name order, without hidden files and macOS's resource forks."""
    seen = set()
    for parent, folders, names in os.walk(folder, followlinks=True):
        seen.add(Path(parent).resolve())
        visible = (f for f in sorted(folders) if not f.startswith(".") and f != "__MACOSX")
        folders[:] = [f for f in visible if Path(parent, f).resolve() not in seen]
        yield from (Path(parent, name) for name in sorted(names) if not name.startswith("."))


def read_header(path: Path) -> tuple[tuple[int, int], int]:
    """The stored width and height, and the EXIF orientation (1 is upright)."""
    try:
        with _open(path) as image:
            orientation = image.getexif().get(ExifTags.Base.Orientation, 1)
            return image.size, orientation if orientation in range(1, 9) else 1
    except (OSError, SyntaxError, Image.DecompressionBombError) as error:
        raise _unreadable(path, error) from error


def read_picture(path: Path, at_least: int | None = None, mode: str = "RGB") -> Image.Image:
    """The upright picture. A JPEG may be decoded at reduced size, with sides of `at_least` pixels or more."""
    try:
        with _open(path) as image:
            if at_least:
                image.draft(mode, (at_least, at_least))
            ImageOps.exif_transpose(image, in_place=True)
            if image.mode.startswith("I;16"):  # converting would clip it to white
                return image.point(lambda value: value / 257).convert(mode)
            return image.convert(mode)
    except (OSError, SyntaxError, Image.DecompressionBombError) as error:
        raise _unreadable(path, error) from error


def _open(path: Path) -> Image.Image:
    # Ultralytics replaces `Image.open` with one that tries to install a HEIF decoder whenever a file is corrupt.
    image = getattr(sys.modules.get("ultralytics.utils.patches"), "_image_open", Image.open)(path)
    if image.width * image.height > MAX_PIXELS:
        image.close()
        raise Image.DecompressionBombError
    return image


def _unreadable(path: Path, error: Exception) -> InputError:
    if isinstance(error, Image.DecompressionBombError):
        return InputError(f"{path}: the picture is over the limit of {MAX_PIXELS // 10**6} megapixels")
    return InputError(f"{path}: not a readable picture ({str(error).replace(repr(str(path)), '').strip()})")
