"""Hashes that name a file by its content, or a result by what it depends on."""

import hashlib
import json
from pathlib import Path

SHORT_HASH_DIGITS = 16


def file_digest(path: Path) -> str:
    """Hash a file's content.

    Args:
        path: The file.

    Returns:
        Its SHA-256, in hexadecimal.
    """
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def short_hash(*parts: object) -> str:
    """Make a short name for some values, which is the same on every machine and in every run.

    Args:
        *parts: Values that JSON can hold.

    Returns:
        The first hexadecimal digits of their SHA-256.
    """
    content = json.dumps(parts).encode()
    digest = hashlib.sha256(content).hexdigest()
    return digest[:SHORT_HASH_DIGITS]
