"""Paste sprites and clutter on a background, and label what is still in sight."""

import cv2
import numpy as np

from insulator_yolo.runtime.turned import TurnedBox
from recipe.classes import BROKEN, FLASHOVER, MISSING, STRING
from recipe.pictures.labelled import Box, Labelled
from recipe.pictures.pose import Pose
from recipe.sprite import Sprite

# A defect that shows less than these is ignored: it is neither a label nor background.
LEAST_VISIBLE = {MISSING: 0.35, BROKEN: 0.3, FLASHOVER: 0.4, STRING: 0.3}
LEAST_DIAMETER = {MISSING: 11, BROKEN: 20, FLASHOVER: 28}  # pixels of a disc
LEAST_DEFECT_SIDE = 6  # pixels
LEAST_INSIDE = 0.7  # of a defect's box
LEAST_STRING_LENGTH = 2  # disc diameters
LEAST_CHANGE = 22  # levels, on average, between a sprite and what it covers
DAMAGE_MARGIN = 0.07  # disc diameters. The photos' boxes of breaks and burns have a little room.


class Scene:
    """A picture that is built from back to front."""

    def __init__(self, background: Labelled) -> None:
        self.size = background.size
        self.pixels = background.pixels
        self.ignored = list(background.ignored)
        self.layers = 0
        self.front = np.zeros(self.pixels.shape[:2], np.uint8)  # the number of the layer that each pixel shows
        self.pasted: list[tuple[Sprite, Pose, int]] = []
        self.faint: set[int] = set()  # the layers that look like what lay behind them

    def add_layer(self, layer: np.ndarray) -> None:
        """Lay blue, green, red and opacity over everything so far. The colours are multiplied by the opacity."""
        opacity = cv2.extractChannel(layer, 3)
        behind = cv2.multiply(self.pixels, cv2.cvtColor(255 - opacity, cv2.COLOR_GRAY2BGR), scale=1 / 255)
        self.pixels = cv2.add(behind, cv2.cvtColor(layer, cv2.COLOR_BGRA2BGR))
        self.layers += 1
        self.front = cv2.max(self.front, cv2.threshold(opacity, 127, self.layers, cv2.THRESH_BINARY)[1])

    def add_sprite(self, sprite: Sprite, pose: Pose, colour_matrix: np.ndarray | None = None) -> None:
        """Paste a sprite. `colour_matrix` is 4x4, and mixes its blue, green, red and opacity."""
        layer = pose.warp(sprite.pixels, self.size)
        if colour_matrix is not None:
            layer = cv2.transform(layer, colour_matrix)
        behind = self.pixels
        self.add_layer(layer)
        self.pasted.append((sprite, pose, self.layers))
        change = cv2.mean(cv2.absdiff(self.pixels, behind), cv2.compare(self.front, self.layers, cv2.CMP_EQ))
        if max(change) < LEAST_CHANGE:
            self.faint.add(self.layers)

    def labelled(self) -> Labelled:
        """The picture as it stands, with its labels."""
        picture = Labelled(self.pixels, [], list(self.ignored))
        for sprite, pose, layer in self.pasted:
            self._label_strings(picture, sprite, pose, layer)
            self._label_defects(picture, sprite, pose, layer)
            self._label_discs(picture, sprite, pose)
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
            if is_long and is_wide and is_seen:
                picture.boxes.append(box)
                picture.turned.append(TurnedBox.around(inside))
            else:
                picture.ignored.append(box)

    def _label_discs(self, picture: Labelled, sprite: Sprite, pose: Pose) -> None:
        radius = sprite.diameter * pose.scale / 2
        if 2 * radius < LEAST_DIAMETER[MISSING]:
            return
        centres = self._inside(pose.apply(sprite.centres.reshape(-1, 2)))
        gaps = pose.apply(sprite.defect_outlines[sprite.defect_classes == MISSING].mean(1))
        is_lost = (np.abs(centres[:, None] - gaps).max(2) < 0.3 * radius).any(1)
        for (x, y), lost in zip(centres.tolist(), is_lost.tolist()):
            picture.discs.append(Box(MISSING if lost else STRING, x - radius, y - radius, x + radius, y + radius))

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
        """The share of points that no later layer hides. Nothing of a faint layer shows."""
        columns, rows = points.astype(int).T
        if layer in self.faint:
            return 0
        return np.count_nonzero(self.front[rows, columns] <= layer) / max(len(points), 1)
