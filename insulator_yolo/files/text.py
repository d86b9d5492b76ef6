"""Reading the text files that people type."""

import json
from pathlib import Path

from insulator_yolo.errors import InputError

MAX_TEXT_BYTES = 50_000_000
UNREADABLE = "\ufffd"


def read_text(file: Path, encoding: str | None = None) -> str:
    """Read a text file in UTF-8, UTF-16 or a given code page.

    Args:
        file: The file.
        encoding: Its code page, if it is not Unicode. A byte order mark outranks this.

    Returns:
        The text. Bytes that do not decode become `UNREADABLE`, which matters only in a name.

    Raises:
        InputError: If the file is missing or too large, or the code page is unknown.
    """
    if not file.is_file():
        raise InputError(f"{file}: no such file")
    if file.stat().st_size > MAX_TEXT_BYTES:
        megabytes = MAX_TEXT_BYTES // 10**6
        raise InputError(f"{file}: over the limit of {megabytes} MB for a text file")
    content = file.read_bytes()
    codec: str = json.detect_encoding(content)  # plain UTF-8 unless the first bytes say otherwise
    if encoding and codec == "utf-8":
        codec = encoding
    try:
        return content.decode(codec, "replace")
    except LookupError:
        raise InputError(f"--encoding {encoding} is not known. Give one such as cp1252, cp1251 or gbk") from None


def read_lines(file: Path) -> list[str]:
    """Read a list with one entry a line.

    Args:
        file: A text file in Unicode.

    Returns:
        The lines that hold something, stripped.

    Raises:
        InputError: If the file is missing or too large.
    """
    lines = read_text(file).splitlines()
    return [line.strip() for line in lines if line.strip()]
