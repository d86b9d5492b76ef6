"""Reading the text files that people type."""

import json
from pathlib import Path

from insulator_yolo.errors import InputError

MAX_TEXT_BYTES = 50_000_000
UNREADABLE = "\ufffd"


def read_text(file: Path) -> str:
    """A UTF-8 or UTF-16 file. Other bytes become `UNREADABLE`, which matters only if they are in a name."""
    if not file.is_file():
        raise InputError(f"{file}: no such file")
    if file.stat().st_size > MAX_TEXT_BYTES:
        raise InputError(f"{file}: over the limit of {MAX_TEXT_BYTES // 10**6} MB for a text file")
    content = file.read_bytes()
    return content.decode(json.detect_encoding(content), "replace")


def read_lines(file: Path) -> list[str]:
    """The lines that hold something, stripped."""
    return [line.strip() for line in read_text(file).splitlines() if line.strip()]
