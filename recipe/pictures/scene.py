"""Paste sprites and clutter on a background, and label what is still in sight."""

from dataclasses import dataclass

import cv2
import numpy as np

from recipe.classes import BROKEN, FLASHOVER, MISSING, STRING
from recipe.pictures.labelled import Box, Labelled
from recipe.sprite import Sprite

# A defect that shows less than these is ignored: it is neither a label nor background.
LEAST_VISIBLE = {MISSING: 0.45, BROKEN: 0.3, FLASHOVER: 0.4, STRING: 0.3}
LEAST_DIAMETER = {MISSING: 12, BROKEN: 20, FLASHOVER: 28}  # pixels of a disc
LEAST_DEFECT_SIDE = 6  # pixels
LEAST_INSIDE = 0.7  # of a defect's box
LEAST_STRING_LENGTH = 2.5  # disc diameters
DAMAGE_MARGIN = 0.04  # disc diameters. The photos' boxes of breaks and burns have a little room.


@dataclass(frozen=True)
class Pose:
    """Where a sprite goes.

    Attributes:
        anchor: A point of the sprite.
        target: The point of the picture on which the anchor lands.
        scale: The magnification.
        degrees: The turn, anticlockwise.
        mirrored: Whether the sprite's top and bottom are swapped first.
    """

    anchor: tuple[float, float]
    target: tuple[float, float]
    scale: float = 1
    degrees: float = 0
    mirrored: bool = False

    @property
    def linear(self) -> np.ndarray:
        """The 2x2 matrix that mirrors, turns and magnifies."""
        turn = cv2.getRotationMatrix2D((0, 0), self.degrees, self.scale)[:, :2]
        return turn * (1, -1 if self.mirrored else 1)

    def apply(self, points: np.ndarray) -> np.ndarray:
        """Turn points of the sprite, in shape (..., 2), into points of the picture."""
        return (points - self.anchor) @ self.linear.T + self.target

    def warp(self, pixels: np.ndarray, size: tuple[int, int]) -> np.ndarray:
        """Turn a sprite's pixels into a layer of this width and height."""
        shrink = 1.0
        while self.scale / shrink < 0.6:  # warping alone would skip pixels
            pixels = cv2.resize(pixels, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
            shrink /= 2
        first_centre = self.apply(np.full(2, 0.5 / shrink)) - 0.5  # OpenCV counts from the centres of pixels
        return cv2.warpAffine(pixels, np.column_stack([self.linear / shrink, first_centre]), size)


class Scene:
    """A picture that is built from back to front."""

    def __init__(self, background: Labelled) -> None:
        self.size = background.size
        self.pixels = background.pixels
        self.ignored = list(background.ignored)
        self.layers = 0
        self.front = np.zeros(self.pixels.shape[:2], np.uint8)  # the number of the layer that each pixel shows
        self.pasted: list[tuple[Sprite, Pose, int]] = []

    def add_layer(self, layer: np.ndarray) -> None:
        """Lay blue, green, red and opacity over everything so far. The colours are multiplied by the opacity."""
        opacity = layer[..., 3]
        behind = cv2.multiply(self.pixels, cv2.cvtColor(255 - opacity, cv2.COLOR_GRAY2BGR), scale=1 / 255)
        self.pixels = cv2.add(behind, cv2.cvtColor(layer, cv2.COLOR_BGRA2BGR))
        self.layers += 1
        self.front[opacity > 127] = self.layers

    def add_sprite(self, sprite: Sprite, pose: Pose, colour_matrix: np.ndarray | None = None) -> None:
        """Paste a sprite. `colour_matrix` is 4x4, and mixes its blue, green, red and opacity."""
        layer = pose.warp(cv2.cvtColor(sprite.pixels, cv2.COLOR_RGBA2mRGBA), self.size)
        if colour_matrix is not None:
            layer = cv2.transform(layer, colour_matrix)
        self.add_layer(layer)
        self.pasted.append((sprite, pose, self.layers))

    def labelled(self) -> Labelled:
        """The picture as it stands, with its labels."""
        picture = Labelled(self.pixels, [], list(self.ignored))
        for sprite, pose, layer in self.pasted:
            self._label_strings(picture, sprite, pose, layer)
            self._label_defects(picture, sprite, pose, layer)
        return picture

    def _label_strings(self, picture: Labelled, sprite: Sprite, pose: Pose, layer: int) -> None:
        diameter = sprite.diameter * pose.scale
        for rims in pose.apply(sprite.rims):
            inside = self._inside(rims)
            if not len(inside):
                continue
            box = Box.around(STRING, inside)
            is_long = max(box.width, box.height) >= LEAST_STRING_LENGTH * diameter
            is_wide = min(box.width, box.height) >= diameter / 2
            is_seen = self._uncovered(inside, layer) >= LEAST_VISIBLE[STRING]
            (picture.boxes if is_long and is_wide and is_seen else picture.ignored).append(box)

    def _label_defects(self, picture: Labelled, sprite: Sprite, pose: Pose, layer: int) -> None:
        diameter = sprite.diameter * pose.scale
        outlines = pose.apply(sprite.defect_outlines)
        for kind, outline, visibility in zip(sprite.defect_classes.tolist(), outlines, sprite.defect_visibility):
            whole = Box.around(kind, outline, 0 if kind == MISSING else DAMAGE_MARGIN * diameter)
            box = whole.clipped(*self.size)
            if not box.area:
                continue
            core = (outline + outline.mean(0)) / 2
            is_inside = box.area >= LEAST_INSIDE * whole.area
            is_large = diameter >= LEAST_DIAMETER[kind] and max(box.width, box.height) >= LEAST_DEFECT_SIDE
            is_seen = visibility * self._uncovered(self._inside(core), layer) >= LEAST_VISIBLE[kind]
            (picture.boxes if is_inside and is_large and is_seen else picture.ignored).append(box)
            if kind == MISSING and sprite.material == "porcelain":  # the photos call a bare porcelain cap broken
                picture.ignored.append(box._replace(kind=BROKEN))

    def _inside(self, points: np.ndarray) -> np.ndarray:
        return points[((points >= 0) & (points < self.size)).all(1)]

    def _uncovered(self, points: np.ndarray, layer: int) -> float:
        """The share of points that no later layer hides."""
        columns, rows = points.astype(int).T
        return np.count_nonzero(self.front[rows, columns] <= layer) / max(len(points), 1)
