"""Writing a file in one step, so that a reader or a killed run never meets half of one."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory


@contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """Give a draft to write, which takes the target's place once the block completes.

    The target stays as it was if the block raises or writes no draft.

    Args:
        target: The file or folder to make. Its parent folders are made if they are missing.

    Yields:
        A path with the target's name, in a hidden scratch folder beside the target. The block may put other files
        in that folder, which is deleted afterwards.

    Raises:
        OSError: If the target cannot be replaced, as when it is a folder that holds files.
    """
    target.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=f".{target.name}.partial-", dir=target.parent) as scratch:
        draft = Path(scratch, target.name)
        yield draft
        if draft.exists():
            draft.replace(target)
