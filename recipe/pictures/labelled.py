"""A picture with its labels, and sheets of such pictures."""

from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np

LEAST_CONTRAST = 8  # the deviation of the levels in a box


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
    """

    pixels: np.ndarray
    boxes: list[Box] = field(default_factory=list)
    ignored: list[Box] = field(default_factory=list)

    @property
    def size(self) -> tuple[int, int]:
        """The width and height."""
        return self.pixels.shape[1], self.pixels.shape[0]

    def ignore_featureless(self) -> None:
        """Ignore the boxes in which nothing can be seen, as where the picture is burnt out."""
        for box in list(self.boxes):
            patch = self.pixels[int(box.top) : int(box.bottom) + 1, int(box.left) : int(box.right) + 1]
            if patch.std((0, 1)).max() < LEAST_CONTRAST:
                self.boxes.remove(box)
                self.ignored.append(box)


def side_by_side(pictures: list[Labelled]) -> Labelled:
    """Join pictures of one height, from left to right."""
    return _join(pictures, axis=1)


def stacked(pictures: list[Labelled]) -> Labelled:
    """Join pictures of one width, from top to bottom."""
    return _join(pictures, axis=0)


def _join(pictures: list[Labelled], axis: int) -> Labelled:
    joined = Labelled(np.concatenate([picture.pixels for picture in pictures], axis))
    start = 0
    for picture in pictures:
        shift = (start, 0) if axis == 1 else (0, start)
        joined.boxes += [box.moved(*shift) for box in picture.boxes]
        joined.ignored += [box.moved(*shift) for box in picture.ignored]
        start += picture.pixels.shape[axis]
    return joined
