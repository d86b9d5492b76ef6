"""What is known of each photo: its labelled boxes, and where the lack of a label means something."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

from insulator_yolo.datasets.names import fold
from insulator_yolo.runtime.turned import TurnedBox


class Label(NamedTuple):
    """A class name, and the left, top, right and bottom in a photo's upright pixels."""

    name: str
    corners: list[float]


@dataclass(eq=False)
class Lesson:
    """One photo that a person has checked, wholly or in part.

    Attributes:
        path: The photo.
        group: Photos of one tower or scene share it, and are held out together.
        labels: The boxes that are right.
        defect_free: The regions that hold no defect but those in `labels`.
        string_free: The regions that hold no string but those in `labels`.
        undecided: The regions that teach nothing, even inside those.
        unchecked: The folded names of the classes of which those regions say nothing.
    """

    path: Path
    group: str
    labels: list[Label] = field(default_factory=list)
    defect_free: list[TurnedBox] = field(default_factory=list)
    string_free: list[TurnedBox] = field(default_factory=list)
    undecided: list[TurnedBox] = field(default_factory=list)
    unchecked: set[str] = field(default_factory=set)

    def is_checked(self, points: np.ndarray, name: str, is_string: bool) -> np.ndarray:
        """Tell where a person would have labelled an object, had there been one.

        Args:
            points: (N, 2) in the photo.
            name: The object's class.
            is_string: Whether that is a class of whole strings.

        Returns:
            (N,) booleans.
        """
        if fold(name) in self.unchecked:
            return np.zeros(len(points), bool)
        if is_string:
            return covered(points, self.string_free)
        return covered(points, self.defect_free) & ~covered(points, self.undecided)


def covered(points: np.ndarray, regions: list[TurnedBox]) -> np.ndarray:
    """Tell which of (N, 2) points lie in any of the regions."""
    inside = np.zeros(len(points), bool)
    for region in regions:
        inside |= region.holds(points)
    return inside
