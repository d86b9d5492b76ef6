"""Unpacking a zip, within limits."""

import shutil
import zipfile
import zlib
from pathlib import Path, PureWindowsPath

from insulator_yolo.errors import InputError

MAX_MEMBERS = 1_000_000
MAX_BYTES = 500 * 10**9
MAX_EXPANSION = 100  # photos hardly compress. It applies from the size below, since a small zip may be all text.
SMALL = 200 * 10**6


def unpack(file: Path, folder: Path) -> None:
    """Extract a zip into `folder`, after checking all of its table of contents."""
    try:
        with zipfile.ZipFile(file) as archive:
            members = archive.infolist()
            _check(file, members, shutil.disk_usage(folder.parent).free)
            for member in members:
                member.filename = member.filename.replace("\\", "/")  # from some Windows tools
                archive.extract(member, folder)
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise InputError(f"{file}: not a folder, and cannot be unpacked as a zip: {error}") from error


def _check(file: Path, members: list[zipfile.ZipInfo], free: int) -> None:
    size = sum(member.file_size for member in members)
    if len(members) > MAX_MEMBERS:
        raise InputError(f"{file}: its {len(members):,} files are over the limit of {MAX_MEMBERS:,}")
    if size > MAX_BYTES or size > max(SMALL, MAX_EXPANSION * file.stat().st_size):
        raise InputError(
            f"{file}: it would unpack to {size / 1e9:.1f} GB. The limit is {MAX_EXPANSION} times the zip's size, "
            f"and {MAX_BYTES // 10**9} GB. If you trust it, unpack it yourself and give the folder"
        )
    if 2 * size > free:
        raise InputError(
            f"{file}: unpacking and copying it needs {2 * size / 1e9:.1f} GB, but {free / 1e9:.1f} GB is free"
        )
    for member in members:
        path = PureWindowsPath(member.filename)
        if path.anchor or ".." in path.parts:
            raise InputError(f"{file}: its file '{member.filename}' would be written outside the output folder")
