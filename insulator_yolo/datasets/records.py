"""What every reader produces."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from insulator_yolo.errors import InputError
from insulator_yolo.files.contact_sheets import Corners

SPLITS = ("train", "val", "test")
BENCHMARK_CLASSES = ("pollution-flashover", "broken", "insulator")


class SourceError(InputError):
    """A fault that stops `prepare`. Any other `InputError` in a label costs only its box or file."""


class Box(NamedTuple):
    """A labelled object. The corners are fractions of the upright picture."""

    name: str
    corners: Corners


@dataclass(eq=False)
class Picture:
    """A picture with its labels.

    Attributes:
        path: Where the file is.
        name: Its path inside its source.
        split: None until it has one.
        boxes: What it shows.
        scene: Pictures of one scene stay in one split.
        unchecked: The classes whose boxes a model drew and no person checked.
    """

    path: Path
    name: Path
    split: str | None = None
    boxes: list[Box] = field(default_factory=list)
    scene: str | None = None
    unchecked: set[str] = field(default_factory=set)
