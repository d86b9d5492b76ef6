"""A picture with its labels, and sheets of such pictures."""

from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import pairwise
from math import ceil
from typing import NamedTuple, Self

import cv2
import numpy as np

from insulator_yolo.runtime.turned import TurnedBox

SHEET = (768, 448)
LEAST_CONTRAST = 6  # the deviation of the levels in a box


class Box(NamedTuple):
    """A class, and a rectangle in pixels."""

    kind: int
    left: float
    top: float
    right: float
    bottom: float

    @classmethod
    def around(cls, kind: int, points: np.ndarray, margin: float = 0) -> Self:
        """The smallest box that holds points of shape (n, 2), grown by `margin` on each side."""
        return cls(kind, *(points.min(0) - margin), *(points.max(0) + margin))

    @property
    def width(self) -> float:
        """The width in pixels."""
        return self.right - self.left

    @property
    def height(self) -> float:
        """The height in pixels."""
        return self.bottom - self.top

    @property
    def area(self) -> float:
        """The area in pixels."""
        return self.width * self.height

    @property
    def corners(self) -> np.ndarray:
        """The top left and bottom right points."""
        return np.array([(self.left, self.top), (self.right, self.bottom)])

    @property
    def outline(self) -> np.ndarray:
        """All four corners, in order."""
        _, left, top, right, bottom = self
        return np.array([(left, top), (right, top), (right, bottom), (left, bottom)])

    @property
    def centre(self) -> np.ndarray:
        """The middle point."""
        return np.array([self.left + self.right, self.top + self.bottom]) / 2

    @property
    def slices(self) -> tuple[slice, slice]:
        """The rows and columns that the box touches."""
        return slice(max(int(self.top), 0), ceil(self.bottom)), slice(max(int(self.left), 0), ceil(self.right))

    def iou(self, other: Self) -> float:
        """The area that two boxes share, over the area that they cover."""
        width = min(self.right, other.right) - max(self.left, other.left)
        height = min(self.bottom, other.bottom) - max(self.top, other.top)
        shared = max(width, 0) * max(height, 0)
        return shared and shared / (self.area + other.area - shared)

    def moved(self, x: float, y: float) -> Self:
        """The box shifted right and down."""
        return self._replace(left=self.left + x, top=self.top + y, right=self.right + x, bottom=self.bottom + y)

    def clipped(self, width: int, height: int) -> Self:
        """The part of the box inside a picture. It has no area if the box lies outside."""
        return self._replace(
            left=min(max(self.left, 0), width),
            top=min(max(self.top, 0), height),
            right=min(max(self.right, 0), width),
            bottom=min(max(self.bottom, 0), height),
        )


@dataclass
class Labelled:
    """A picture to train on.

    Attributes:
        pixels: Blue, green and red bytes, of shape (height, width, 3).
        boxes: The objects to find.
        ignored: Places where a class is neither right nor wrong, such as a gap that steel mostly hides.
        turned: The strings again, along their axes.
        without_axis: The strings that `turned` lacks.
        discs: A box around the centre of each rendered disc, as wide as the disc. A lost one has the class `MISSING`.
    """

    pixels: np.ndarray
    boxes: list[Box] = field(default_factory=list)
    ignored: list[Box] = field(default_factory=list)
    turned: list[TurnedBox] = field(default_factory=list)
    without_axis: list[Box] = field(default_factory=list)
    discs: list[Box] = field(default_factory=list)

    @property
    def size(self) -> tuple[int, int]:
        """The width and height."""
        return self.pixels.shape[1], self.pixels.shape[0]

    def ignore_featureless(self) -> None:
        """Ignore the boxes in which nothing can be seen, as where the picture is burnt out."""
        for box in list(self.boxes):
            _, deviations = cv2.meanStdDev(self.pixels[box.slices])
            if deviations.max() < LEAST_CONTRAST:
                self.boxes.remove(box)
                self.ignored.append(box)


def sheet_of(columns: int, rows: int, draw_view: Callable[[tuple[int, int]], Labelled]) -> Labelled:
    """A grid of views. `draw_view` is given each one's width and height."""
    width, height = SHEET
    sheet = Labelled(np.empty((height, width, 3), np.uint8))
    for top, bottom in pairwise(np.linspace(0, height, rows + 1, dtype=int).tolist()):
        for left, right in pairwise(np.linspace(0, width, columns + 1, dtype=int).tolist()):
            view = draw_view((right - left, bottom - top))
            sheet.pixels[top:bottom, left:right] = view.pixels
            view.ignored = [box.clipped(*view.size) for box in view.ignored]
            for name in ("boxes", "ignored", "turned", "without_axis", "discs"):
                getattr(sheet, name).extend(box.moved(left, top) for box in getattr(view, name))
    return sheet
