"""What every reader produces."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from insulator_yolo.errors import InputError

SPLITS = ("train", "val", "test")
BENCHMARK_CLASSES = ("pollution-flashover", "broken", "insulator")


class SourceError(InputError):
    """A fault that stops `prepare`. Any other `InputError` in a label costs only its box or file."""


class Corners(NamedTuple):
    """An upright rectangle, in pixels or in fractions of a picture, measured from the top left."""

    left: float
    top: float
    right: float
    bottom: float

    @property
    def width(self) -> float:
        """From left to right, which is negative if they are swapped."""
        return self.right - self.left

    @property
    def height(self) -> float:
        """From top to bottom, which is negative if they are swapped."""
        return self.bottom - self.top

    @property
    def area(self) -> float:
        """Width times height."""
        return self.width * self.height

    @property
    def centre(self) -> tuple[float, float]:
        """The x and y of its middle."""
        x = (self.left + self.right) / 2
        y = (self.top + self.bottom) / 2
        return x, y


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

    @property
    def classes(self) -> set[str]:
        """The names of the classes that it shows."""
        return {box.name for box in self.boxes}


def classes_in(pictures: Iterable[Picture]) -> set[str]:
    """Collect the classes that some pictures show.

    Args:
        pictures: The pictures.

    Returns:
        The name of every class with a box on any of them.
    """
    names: set[str] = set()
    for picture in pictures:
        names |= picture.classes
    return names
