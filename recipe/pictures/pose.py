"""Place a sprite or a photo in a view."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

LEAST_WARPED_SCALE = 0.6  # below this, warping alone would skip pixels
SPARE = 8  # pixels of the source that are kept around the part in view


@dataclass(frozen=True)
class Pose:
    """Where a picture goes.

    Attributes:
        anchor: A point of the picture.
        target: The point of the view on which the anchor lands.
        scale: The magnification.
        degrees: The turn, anticlockwise.
        mirrored: Whether the picture's top and bottom are swapped first.
        stretch: Its width is first multiplied by this, and its height divided.
    """

    anchor: tuple[float, float]
    target: tuple[float, float]
    scale: float = 1
    degrees: float = 0
    mirrored: bool = False
    stretch: float = 1

    @cached_property
    def linear(self) -> np.ndarray:
        """The 2x2 matrix that stretches, mirrors, turns and magnifies."""
        turn = cv2.getRotationMatrix2D((0, 0), self.degrees, self.scale)[:, :2]
        return turn * (self.stretch, (-1 if self.mirrored else 1) / self.stretch)

    def apply(self, points: np.ndarray) -> np.ndarray:
        """Turn points of the picture, in shape (..., 2), into points of the view."""
        return (points - self.anchor) @ self.linear.T + self.target

    def warp(self, pixels: np.ndarray, size: tuple[int, int], border: int = 0) -> np.ndarray:
        """The view of this width and height. Where the picture ends, every channel is `border`."""
        width, height = size
        view_corners = np.array([(0, 0), (width, 0), (0, height), size])
        in_view = (view_corners - self.target) @ np.linalg.inv(self.linear).T + self.anchor
        last = np.array(pixels.shape[1::-1]) - 2 * SPARE
        left, top = (in_view.min(0) - SPARE).clip(0, last).astype(int)
        right, bottom = (in_view.max(0) + SPARE).clip((left + 2 * SPARE, top + 2 * SPARE)).astype(int)
        pixels = pixels[top:bottom, left:right]

        shrink = 1.0
        while self.scale / shrink < LEAST_WARPED_SCALE and min(pixels.shape[:2]) > 1:
            pixels = cv2.resize(pixels, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
            shrink /= 2
        first_centre = self.apply(np.add((left, top), 0.5 / shrink)) - 0.5  # OpenCV counts from the centres of pixels
        matrix = np.column_stack([self.linear / shrink, first_centre])
        return cv2.warpAffine(pixels, matrix, size, borderValue=(border,) * 4)
