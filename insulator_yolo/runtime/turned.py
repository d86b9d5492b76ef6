"""A rectangle at any angle, such as the one that lies along a string."""

import math
from typing import NamedTuple, Self

import cv2
import numpy as np

SAME_OBJECT_IOU = 0.5
PIECE_SHARE = 0.75  # of one box that lies in the other
SIMILAR_THICKNESS = 0.6  # the thinner box's share of the thicker one


class TurnedBox(NamedTuple):
    """A rectangle in the form of Ultralytics' oriented boxes.

    Attributes:
        x: Of its centre, in pixels.
        y: Likewise.
        length: Its side along its axis.
        thickness: Its side across its axis.
        angle: Of its axis, in radians clockwise from level.
    """

    x: float
    y: float
    length: float
    thickness: float
    angle: float

    @classmethod
    def around(cls, points: np.ndarray) -> Self:
        """Fit a box to points.

        Args:
            points: (N, 2).

        Returns:
            The smallest box that holds them. Its axis is its longer side, at -45 to 135 degrees.
        """
        (x, y), (length, thickness), degrees = cv2.minAreaRect(points.astype(np.float32))
        if thickness > length:
            length, thickness, degrees = thickness, length, degrees + 90
        return cls(x, y, length, thickness, math.radians((degrees + 45) % 180 - 45))

    @classmethod
    def upright(cls, corners: np.ndarray | list[float]) -> Self:
        """Return the box with these left, top, right and bottom sides. Its axis is its longer side."""
        left, top, right, bottom = map(float, corners)
        x, y = (left + right) / 2, (top + bottom) / 2
        width, height = right - left, bottom - top
        if width >= height:
            return cls(x, y, width, height, 0)
        return cls(x, y, height, width, math.pi / 2)

    @property
    def directions(self) -> np.ndarray:
        """(2, 2): the unit vectors along the axis and across it."""
        cos, sin = math.cos(self.angle), math.sin(self.angle)
        return np.array([(cos, sin), (-sin, cos)])

    @property
    def outline(self) -> np.ndarray:
        """(4, 2): the corners, in order."""
        shares = np.array([(0, 0), (1, 0), (1, 1), (0, 1)])
        return self.to_picture(shares * (self.length, self.thickness))

    @property
    def bounds(self) -> np.ndarray:
        """The left, top, right and bottom of the upright box around it."""
        outline = self.outline
        return np.concatenate([outline.min(axis=0), outline.max(axis=0)])

    def to_picture(self, points: np.ndarray) -> np.ndarray:
        """Turn (..., 2) distances along and across the box, from its first corner, into points of the picture."""
        from_centre = points - (self.length / 2, self.thickness / 2)
        return from_centre @ self.directions + (self.x, self.y)

    def from_picture(self, points: np.ndarray) -> np.ndarray:
        """Undo `to_picture`."""
        from_centre = (points - (self.x, self.y)) @ self.directions.T
        return from_centre + (self.length / 2, self.thickness / 2)  # noqa: RUF005  these are arrays

    def holds(self, points: np.ndarray) -> np.ndarray:
        """Tell which of the picture's (..., 2) points lie in the box."""
        distances = self.from_picture(points)
        return ((distances >= 0) & (distances <= (self.length, self.thickness))).all(axis=-1)

    def boxes_to_picture(self, corners: np.ndarray) -> np.ndarray:
        """Turn (N, 4) boxes that lie along this one into upright boxes of the picture."""
        middles = self.to_picture((corners[:, :2] + corners[:, 2:]) / 2)
        return self._around_ellipses(middles, corners)

    def boxes_from_picture(self, corners: np.ndarray) -> np.ndarray:
        """Turn (N, 4) upright boxes of the picture into boxes that lie along this one."""
        middles = self.from_picture((corners[:, :2] + corners[:, 2:]) / 2)
        return self._around_ellipses(middles, corners)

    def _around_ellipses(self, middles: np.ndarray, corners: np.ndarray) -> np.ndarray:
        """Each new box bounds the ellipse inside the old one. Bounding its empty corners would make it too large."""
        old_radii = (corners[:, 2:] - corners[:, :2]) / 2
        radii = np.sqrt(np.square(old_radii) @ np.square(self.directions))
        return np.hstack([middles - radii, middles + radii])

    def moved(self, x: float, y: float) -> Self:
        """Return the box shifted right and down."""
        return self._replace(x=self.x + x, y=self.y + y)

    def scaled(self, factor: float) -> Self:
        """Return the box as it lies in a picture that is this many times as large."""
        x, y, length, thickness, angle = self
        return type(self)(x * factor, y * factor, length * factor, thickness * factor, angle)


class Scored(NamedTuple):
    """A turned box, and a score from 0 to 1."""

    box: TurnedBox
    score: float


def best_of_each_turned(found: list[Scored]) -> list[Scored]:
    """Keep the best box of each long object. Two show one object if they overlap much, or one is a piece of the other.

    Args:
        found: In any order.

    Returns:
        One box for each object, best first.
    """
    kept: list[Scored] = []
    for candidate in sorted(found, key=lambda scored: -scored.score):
        if not any(_is_same_object(candidate.box, better.box) for better in kept):
            kept.append(candidate)
    return kept


def _is_same_object(first: TurnedBox, second: TurnedBox) -> bool:
    if math.hypot(first.x - second.x, first.y - second.y) > max(first.length, second.length) / 2:
        return False
    shared, _ = cv2.intersectConvexConvex(first.outline.astype(np.float32), second.outline.astype(np.float32))
    smaller, larger = sorted(box.length * box.thickness for box in (first, second))
    thinner, thicker = sorted(box.thickness for box in (first, second))
    is_piece = shared > PIECE_SHARE * smaller and thinner > SIMILAR_THICKNESS * thicker
    return is_piece or shared > SAME_OBJECT_IOU * (smaller + larger - shared)
