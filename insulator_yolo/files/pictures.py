"""Finding and opening pictures, within limits."""

import os
import struct
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path, PurePath

from PIL import ExifTags, Image, ImageOps

from insulator_yolo.errors import InputError

SUFFIXES = {".jpg", ".jpeg", ".mpo", ".png", ".bmp", ".tif", ".tiff", ".webp", ".avif", ".jp2"}
JPEG_ALIASES = {".jfif", ".jfi", ".jif", ".jpe", ".pjpeg"}  # which Ultralytics passes over
MAX_PIXELS = 160_000_000  # the largest survey cameras have 150 megapixels

# EXIF orientations
UPRIGHT = 1
SIDEWAYS = range(5, 9)
ORIENTATIONS = range(1, 9)

warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning, module="PIL")  # we have our own limit


def is_picture(path: PurePath) -> bool:
    """Tell a picture by its extension.

    Args:
        path: A file, which need not exist.

    Returns:
        Whether it has one of `SUFFIXES`, in any letter case.
    """
    return path.suffix.lower() in SUFFIXES


def files_in(
    folder: Path,
    skip: Callable[[Path], bool] = lambda _: False,
    on_error: Callable[[OSError], None] | None = None,
) -> Iterator[Path]:
    """List every file below a folder, without hidden files and macOS's resource forks. Links are followed once.

    Args:
        folder: Where to start.
        skip: Tells a subfolder that is not to be entered.
        on_error: Takes the error of a folder that cannot be listed. By default it is passed over.

    Yields:
        The files of each folder in name order, and then those of its subfolders.
    """
    visited: set[Path] = set()

    def should_enter(subfolder: Path) -> bool:
        if subfolder.name.startswith(".") or subfolder.name == "__MACOSX":
            return False
        return subfolder.resolve() not in visited and not skip(subfolder)

    for parent_name, subfolders, names in os.walk(folder, onerror=on_error, followlinks=True):
        parent = Path(parent_name)
        visited.add(parent.resolve())
        subfolders[:] = [name for name in sorted(subfolders) if should_enter(parent / name)]
        for name in sorted(names):
            if not name.startswith("."):
                yield parent / name


def read_header(path: Path) -> tuple[tuple[int, int], int]:
    """Read a picture's size and orientation without decoding it.

    Args:
        path: The picture.

    Returns:
        The stored width and height, and the EXIF orientation.

    Raises:
        InputError: If it is damaged or too large.
    """
    with opened(path) as image:
        orientation = image.getexif().get(ExifTags.Base.Orientation)
        if orientation is None or orientation not in ORIENTATIONS:
            orientation = UPRIGHT
        width, height = image.size
        if image.format == "TIFF" and orientation in SIDEWAYS:  # for TIFF alone, Pillow gives the upright size
            width, height = height, width
        return (width, height), orientation


def read_picture(path: Path, at_least: int | None = None, mode: str = "RGB") -> Image.Image:
    """Decode a picture and turn it upright.

    Args:
        path: The picture.
        at_least: If given, a JPEG may be decoded at reduced size, with sides of this many pixels or more.
        mode: Pillow's name for the colours wanted.

    Returns:
        The picture, with 8 bits a channel.

    Raises:
        InputError: If it is damaged or too large.
    """
    with opened(path) as image:
        if at_least:
            image.draft(mode, (at_least, at_least))
        ImageOps.exif_transpose(image, in_place=True)
        if image.mode.startswith("I;16"):  # converting would clip it to white
            scaled = image.point(lambda value: value / 257)
            return scaled.convert(mode)
        if image.mode == mode:
            return image
        return image.convert(mode)


@contextmanager
def opened(path: Path) -> Iterator[Image.Image]:
    """Open a picture without decoding it.

    Args:
        path: The picture.

    Yields:
        Pillow's image, whose file is closed afterwards.

    Raises:
        InputError: If it is too large, or for whatever Pillow raises on a damaged one within the block.
    """
    # Ultralytics replaces `Image.open` with one that tries to install a HEIF decoder whenever a file is corrupt.
    ultralytics_patches = sys.modules.get("ultralytics.utils.patches")
    pillow_open = getattr(ultralytics_patches, "_image_open", Image.open)
    try:
        with pillow_open(path) as image:
            if image.width * image.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            yield image
    except Image.DecompressionBombError as error:
        megapixels = MAX_PIXELS // 10**6
        raise InputError(f"{path}: the picture is over the limit of {megapixels} megapixels") from error
    except (OSError, SyntaxError, ValueError, TypeError, EOFError, struct.error) as error:
        quoted_path = repr(str(path))
        reason = str(error).replace(quoted_path, "").strip()
        raise InputError(f"{path}: not a readable picture ({reason})") from error
