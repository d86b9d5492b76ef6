"""How a label file or a list mentions a picture, and the sets that files belong to.

A folder's *set* is its path without the words that say what kind of file it holds: `line1/test_labels` and
`line1/images/test` are both in the set (`line1`, `test`).
"""

import re
from functools import lru_cache
from pathlib import Path, PurePath, PurePosixPath
from typing import NamedTuple
from urllib.parse import unquote

from insulator_yolo.datasets.names import set_name, written_path

type SetPath = tuple[str, ...]


@lru_cache(maxsize=100_000)
def set_of(folder: PurePath) -> SetPath:
    """Find a folder's set.

    Args:
        folder: Its path inside the source.

    Returns:
        The telling parts of that path.
    """
    names = map(set_name, folder.parts)
    return tuple(filter(None, names))


class Reference(NamedTuple):
    """A mention of a picture.

    Attributes:
        file: The label file or list that holds it.
        written: The picture's name or path as the file gives it, if it does.
        sidecar: Whether the file labels one picture and is named after it. That name outranks `written`, which is
            often left over from before a renaming.
    """

    file: Path
    written: str = ""
    sidecar: bool = False

    @property
    def folder_set(self) -> SetPath:
        """The set of the file's folder."""
        return set_of(self.file.parent)

    @property
    def own_set(self) -> SetPath:
        """The narrowest set that the file belongs to. A file of many pictures may name its own, as `val.json` does."""
        if self.sidecar:
            return self.folder_set
        return set_of(self.file.with_suffix(""))

    @property
    def sets(self) -> list[SetPath]:
        """The sets that the file belongs to, the narrowest first."""
        if self.sidecar:
            return [self.folder_set]
        return [self.own_set, self.folder_set]

    @property
    def written_set(self) -> SetPath:
        """The set of the written path. A sidecar's is not trusted, and counts as none."""
        if self.sidecar:
            return ()
        return set_of(self.path.parent)

    @property
    def path(self) -> PurePosixPath:
        """The written path. Of an address it is the part that names the file."""
        text = self.written
        if query := re.search(r"\?(?:d|filepath)=([^&]+)", text):  # Label Studio's local storage
            text = unquote(query[1])
        elif "://" in text:
            text, _, _ = text.partition("?")
        text = re.sub(r".*\bupload[/\\]\d+[/\\]", "", text)  # its folder for uploads is not the user's
        return written_path(text)

    @property
    def described(self) -> str:
        """What messages call this mention."""
        if self.sidecar:
            return str(self.file)
        return f"'{self.written}' in {self.file}"
