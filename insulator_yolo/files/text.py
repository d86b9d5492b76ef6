"""Reading the text files that people type."""

import json
from pathlib import Path

from insulator_yolo.errors import InputError

MAX_TEXT_BYTES = 50_000_000
UNREADABLE = "\ufffd"


def read_text(file: Path, encoding: str | None = None) -> str:
    """A file in UTF-8, UTF-16 or `encoding`. Other bytes become `UNREADABLE`, which matters only in a name."""
    if not file.is_file():
        raise InputError(f"{file}: no such file")
    if file.stat().st_size > MAX_TEXT_BYTES:
        raise InputError(f"{file}: over the limit of {MAX_TEXT_BYTES // 10**6} MB for a text file")
    content = file.read_bytes()
    unicode = json.detect_encoding(content)  # by the byte order mark, which outranks `encoding`
    try:
        return content.decode(encoding if encoding and unicode == "utf-8" else unicode, "replace")
    except LookupError:
        raise InputError(f"--encoding {encoding} is not known. Give one such as cp1252, cp1251 or gbk") from None


def read_lines(file: Path) -> list[str]:
    """The lines that hold something, stripped."""
    return [line.strip() for line in read_text(file).splitlines() if line.strip()]
