"""Reading the text files that people type."""

from pathlib import Path

import charset_normalizer

from insulator_yolo.errors import InputError

MAX_TEXT_BYTES = 50_000_000


def read_text(file: Path) -> str:
    """A typed or spreadsheet-saved file, in whatever encoding it was saved."""
    if not file.is_file():
        raise InputError(f"{file}: no such file")
    if file.stat().st_size > MAX_TEXT_BYTES:
        raise InputError(f"{file}: over the limit of {MAX_TEXT_BYTES // 10**6} MB for a text file")
    match = charset_normalizer.from_path(file).best()
    if match is None:
        raise InputError(f"{file}: not a text file. If it is a workbook, save it as CSV")
    return str(match)


def read_lines(file: Path) -> list[str]:
    """The lines that hold something, stripped."""
    return [line.strip() for line in read_text(file).splitlines() if line.strip()]
