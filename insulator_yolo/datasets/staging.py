"""Putting a new dataset in its folder whole or not at all, and never over a user's own work."""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from insulator_yolo.datasets.provenance import RECORD, file_stamps
from insulator_yolo.errors import InputError
from insulator_yolo.files.atomic import replacing


class Draft(NamedTuple):
    """Where to build a dataset.

    Attributes:
        dataset: The folder to make, which becomes the output.
        scratch: A folder for anything else, which is deleted afterwards.
    """

    dataset: Path
    scratch: Path


@contextmanager
def staging(out: Path) -> Iterator[Draft]:
    """Give a hidden place to build a dataset, which becomes `out` if the block completes.

    Args:
        out: An absolute path. It may be missing, empty, or an earlier output in which nothing was added or edited.

    Yields:
        The folders to build in.

    Raises:
        InputError: If `out` is anything else, before the block or after it.
    """
    _require_replaceable(out)
    with replacing(out) as dataset:
        scratch = dataset.with_name(f"{dataset.name}-scratch")
        scratch.mkdir()
        yield Draft(dataset, scratch)
        _require_replaceable(out)
        earlier = scratch / "earlier-output"
        if out == Path.cwd():  # renaming it would strand the user's shell
            _swap_contents(out, dataset, earlier)
        elif out.exists():
            out.rename(earlier)


def _swap_contents(out: Path, dataset: Path, earlier: Path) -> None:
    """Move file by file. `data.yaml` goes first and comes last, so that half a dataset never looks whole."""
    earlier.mkdir()
    for file in reversed(_data_yaml_last(out)):
        shutil.move(file, earlier / file.name)
    for file in _data_yaml_last(dataset):
        shutil.move(file, out / file.name)
    dataset.rmdir()


def _data_yaml_last(folder: Path) -> list[Path]:
    return sorted(folder.iterdir(), key=lambda file: file.name == "data.yaml")


def _require_replaceable(out: Path) -> None:
    if out.exists() and not out.is_dir():
        raise InputError(f"{out} is a file. Give --out a new or empty folder")
    if foreign := _first_foreign_file(out):
        raise InputError(f"{out} holds files that prepare did not write, such as {foreign}. Give --out a new folder")


def _first_foreign_file(out: Path) -> str | None:
    """The name of a file that the folder's record does not list, or that has changed since."""
    try:
        record = json.loads((out / RECORD).read_bytes())
        written = dict(record["files"])
    except OSError, ValueError, KeyError, TypeError:
        any_file = next(out.glob("*"), None)
        return any_file.name if any_file else None
    for name, stamp in file_stamps(out).items():
        if written.get(name) != stamp:
            return name
    return None
