"""Small parts of the views that `inspect` takes, kept in memory, and the tiles that training cuts from them."""

import io
import math
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator
from PIL import Image

from insulator_yolo.inspection.search.frame import Frame
from insulator_yolo.inspection.search.gaps import GAP_CLASS, gap_scale
from insulator_yolo.inspection.search.geometry import centres, inside, sides
from insulator_yolo.inspection.search.looks import Look, String, agreed_defects
from insulator_yolo.learning.classes import Classes
from insulator_yolo.learning.lessons import Lesson
from insulator_yolo.runtime.boxes import Boxes
from insulator_yolo.runtime.turned import TurnedBox

# Sizes in the pixels of a view.
PATCH = 352
TILE = 192
LEAST_SEEN_SIDE = 12  # a defect that no view shows as large is cut at `USUAL_SIDE`
USUAL_SIDE = 40
LARGEST_SIDE = 0.7 * TILE

# The most patches of each kind from one photo.
MOST_LABELS, MOST_MISTAKES, MOST_ON_STRINGS = 6, 3, 6  # a missing disc is cut twice, as it is looked at twice

JPEG_QUALITY = 97
SHIFT = 0.3  # of a tile's side
ZOOM = 1.9
TURNED_SHARE = 0.6  # of the tiles. The others turn by right angles, which keeps their boxes exact.
RECOLOURED_SHARE = 0.25  # these get any hue, and the others a near one
LEAST_INSIDE = 0.6  # of a label's box


class Tile(NamedTuple):
    """A picture to train on.

    Attributes:
        pixels: (TILE, TILE, 3) in RGB.
        labels: In its pixels.
        checked: (classes, anchors): where the lack of a label means that the class is absent.
    """

    pixels: np.ndarray
    labels: Boxes
    checked: np.ndarray


@dataclass(frozen=True)
class Patch:
    """A square of a view.

    Attributes:
        lesson: Its photo's.
        labels: All of that photo's.
        region: The part of the photo that it shows.
        jpeg: Its `PATCH` by `PATCH` pixels, compressed to save memory.
    """

    lesson: Lesson
    labels: Boxes
    region: TurnedBox
    jpeg: bytes

    @classmethod
    def of(cls, lesson: Lesson, labels: Boxes, region: TurnedBox, picture: Image.Image) -> Patch:
        """Make a patch of a picture."""
        content = io.BytesIO()
        picture.save(content, "JPEG", quality=JPEG_QUALITY, subsampling="4:4:4")
        return cls(lesson, labels, region, content.getvalue())

    def tile(self, rng: Generator, classes: Classes, anchors: np.ndarray) -> Tile:
        """Cut a tile at a random place, size and angle, perhaps mirrored, and in other colours.

        Args:
            rng: The source of randomness.
            classes: The model's.
            anchors: (anchors, 2): the points of a tile at which the model predicts.

        Returns:
            The tile.
        """
        side = TILE * ZOOM ** rng.uniform(-1, 1)
        centre = PATCH / 2 + side * rng.uniform(-SHIFT, SHIFT, 2)
        quarters = rng.uniform(0, 4) if rng.random() < TURNED_SHARE else rng.integers(4)
        in_patch = TurnedBox(centre[0], centre[1], side, side, quarters * math.pi / 2)
        picture = Image.open(io.BytesIO(self.jpeg))
        pixels = np.asarray(Frame(picture.size, lambda _: picture).strip(in_patch, TILE / side))

        to_photo = self.region.length / PATCH
        x, y = self.region.to_picture(centre * to_photo)
        in_photo = TurnedBox(x, y, side * to_photo, side * to_photo, self.region.angle + in_patch.angle)
        scale = TILE / in_photo.length
        corners = in_photo.boxes_from_picture(self.labels.corners) * scale
        if rng.random() < 0.5:
            pixels = pixels[:, ::-1]
            left, top, right, bottom = corners.T
            corners = np.column_stack([TILE - right, top, TILE - left, bottom])
            points = in_photo.to_picture((anchors * (-1, 1) + (TILE, 0)) / scale)
        else:
            points = in_photo.to_picture(anchors / scale)

        checked = classes.checked(self.lesson, points)
        is_whole = inside(corners, np.array([[0, 0, TILE, TILE]]))[:, 0] >= LEAST_INSIDE
        for class_id, box, is_labelled in zip(self.labels.classes, corners, is_whole):
            # A piece of an object is neither that object nor background.
            checked[class_id, TurnedBox.upright(box).holds(anchors)] = is_labelled
        labels = Boxes(corners.clip(0, TILE), self.labels.scores, self.labels.classes)[is_whole]
        return Tile(_recoloured(rng, pixels), labels, checked)


class Patches(NamedTuple):
    """Patches by what they are about."""

    labels: list[Patch]
    mistakes: list[Patch]
    others: list[Patch]

    def add(self, more: Patches) -> None:
        """Take in some more of each kind."""
        for pool, patches in zip(self, more):
            pool += patches


def cut_patches(
    lesson: Lesson, frame: Frame, searched: tuple[list[String], list[Look]], classes: Classes, rng: Generator
) -> Patches:
    """Cut patches from the views that the search took of one photo.

    Args:
        lesson: The photo's.
        frame: The photo.
        searched: What `Finder.search` gave.
        classes: The model's.
        rng: The source of randomness.

    Returns:
        Patches of its labels, of the base model's false findings, and of its strings and surroundings.
    """
    strings, looks = searched
    labels = classes.labels_of(lesson)

    def patch_at(point: np.ndarray, scale: float, angle: float) -> Patch:
        region = TurnedBox(point[0], point[1], PATCH / scale, PATCH / scale, angle)
        return Patch.of(lesson, labels, region, frame.strip(region, scale))

    def as_seen(point: np.ndarray) -> Patch:
        look = _sharpest_look(looks, point)
        return patch_at(point, look.scale, look.region.angle)

    patches = Patches([], [], [])
    for i in rng.permutation(len(labels))[:MOST_LABELS]:
        corners = labels.corners[i]
        if classes.names[labels.classes[i]] == GAP_CLASS:
            patches.labels.append(patch_at(centres(corners), gap_scale(corners), 0))
        look = _sharpest_look(looks, centres(corners))
        side = sides(corners).max()
        scale = look.scale if side * look.scale >= LEAST_SEEN_SIDE else USUAL_SIDE / side
        patches.labels.append(patch_at(centres(corners), min(scale, LARGEST_SIDE / side), look.region.angle))

    found = agreed_defects(looks)
    is_checked = classes.checked(lesson, centres(found.corners)).any(axis=0)
    is_labelled = inside(found.corners, classes.defects_of(lesson).corners).any(axis=1)
    patches.mistakes.extend(map(as_seen, centres(found[is_checked & ~is_labelled].corners)[:MOST_MISTAKES]))
    rejected = [region for region in lesson.string_free if region not in lesson.defect_free]
    for region in rejected[:MOST_MISTAKES]:
        patches.mistakes.append(as_seen(np.array([region.x, region.y])))

    points = [rng.uniform(0, frame.size)]
    for i in range(MOST_ON_STRINGS if strings else 0):
        string = strings[i % len(strings)]
        box = string.turned or TurnedBox.upright(string.corners)
        points.append(box.to_picture(rng.uniform(0, (box.length, box.thickness))))
    patches.others.extend(map(as_seen, points))
    return patches


def _sharpest_look(looks: list[Look], point: np.ndarray) -> Look:
    """The most magnified view that shows a point, or else the most magnified of all."""
    return max(looks, key=lambda look: (look.region.holds(point), look.scale))


def _recoloured(rng: Generator, pixels: np.ndarray) -> np.ndarray:
    hue_turn = rng.uniform(0, 180) if rng.random() < RECOLOURED_SHARE else rng.normal(0, 5)
    levels = np.arange(256)
    hues = (levels + hue_turn) % 180
    saturations = levels * rng.uniform(0.4, 1.6)
    values = 255 * (levels / 255) ** (1.8 ** rng.uniform(-1, 1)) * rng.uniform(0.7, 1.35)
    table = np.column_stack([hues, saturations, values]).clip(0, 255).astype(np.uint8)
    hsv = cv2.cvtColor(np.ascontiguousarray(pixels), cv2.COLOR_RGB2HSV)
    pixels = cv2.cvtColor(cv2.LUT(hsv, table[:, None]), cv2.COLOR_HSV2RGB)
    return cv2.GaussianBlur(pixels, (5, 5), 0.1 + rng.random() ** 2)
