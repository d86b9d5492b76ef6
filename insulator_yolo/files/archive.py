"""Unpacking a zip, within limits."""

import shutil
import zipfile
import zlib
from pathlib import Path, PureWindowsPath

from insulator_yolo.errors import InputError

GB = 10**9
MAX_MEMBERS = 1_000_000
MAX_BYTES = 500 * GB
MAX_EXPANSION = 100  # photos hardly compress
BYTES_ALWAYS_ALLOWED = 200 * 10**6  # whatever the expansion, since a small zip may be all text


def unpack(file: Path, folder: Path) -> None:
    """Extract a zip, after checking all of its table of contents.

    Args:
        file: The zip.
        folder: Where its files go. Its parent must exist.

    Raises:
        InputError: If the zip is damaged, is too large, or would write outside the folder.
    """
    try:
        with zipfile.ZipFile(file) as archive:
            members = archive.infolist()
            _check_size(file, members, folder)
            _check_paths(file, members)
            for member in members:
                member.filename = member.filename.replace("\\", "/")  # from some Windows tools
                archive.extract(member, folder)
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise InputError(f"{file}: not a folder, and cannot be unpacked as a zip: {error}") from error


def _check_size(file: Path, members: list[zipfile.ZipInfo], folder: Path) -> None:
    if len(members) > MAX_MEMBERS:
        raise InputError(f"{file}: its {len(members):,} files are over the limit of {MAX_MEMBERS:,}")

    packed = file.stat().st_size
    unpacked = sum(member.file_size for member in members)
    allowed = max(BYTES_ALWAYS_ALLOWED, MAX_EXPANSION * packed)
    if unpacked > min(allowed, MAX_BYTES):
        raise InputError(
            f"{file}: it would unpack to {unpacked / GB:.1f} GB. The limit is {MAX_EXPANSION} times the zip's size, "
            f"and {MAX_BYTES // GB} GB. If you trust it, unpack it yourself and give the folder"
        )

    needed = 2 * unpacked
    free = shutil.disk_usage(folder.parent).free
    if needed > free:
        raise InputError(f"{file}: unpacking and copying it needs {needed / GB:.1f} GB, but {free / GB:.1f} GB is free")


def _check_paths(file: Path, members: list[zipfile.ZipInfo]) -> None:
    for member in members:
        path = PureWindowsPath(member.filename)  # which knows drives and both kinds of slash
        if path.anchor or ".." in path.parts:
            raise InputError(f"{file}: its file '{member.filename}' would be written outside the output folder")
