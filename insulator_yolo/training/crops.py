"""Train on crops around the objects, which a data YAML asks for with `crops: SIDE`.

A defect covers a thousandth of a photo, so whole photos spend nearly all the computation on background. Here a sample
is a grid of views from several photos. Every other one shows small objects. Those between show large objects at full
length, one whole photo, or many photos from afar. All kinds have one shape and share each batch: in batches of their
own, BatchNorm learns statistics that fit none.
"""

import random
from itertools import pairwise, product
from typing import Any

import cv2
import numpy as np
from ultralytics.data.augment import Compose, Format, RandomHSV
from ultralytics.data.dataset import YOLODataset
from ultralytics.utils.instance import Instances
from ultralytics.utils.ops import xywh2xyxy

from insulator_yolo.training.views import View, cut, random_pose

KINDS = ("crops", "strips", "crops", "whole", "crops", "strips", "crops", "far")
DECODED = 128  # pictures kept in memory to draw views from
CANDIDATES = 8  # pictures drawn in search of one with a small object
SMALL = 0.75  # an object is small if its longer side is under this share of a crop's

# The shares of the crops that aim at an object. The rest fall anywhere.
ON_SMALL = 0.72
ON_LARGE = 0.2

# How many distant photos fit side by side, and how much larger than its tile each is.
FARTHEST = 8
NEAREST = 2
FAR_OVERFILL = 1.15

# The shares of the views whose axes are swapped.
TURNED_CROPS = 0.5
TURNED_FAR = 0.3

# Where in its tile the point that a view aims at may land.
OFF_CENTRE = (0.2, 0.8)
NEAR_CENTRE = (0.4, 0.6)


class CropDataset(YOLODataset):
    """Grids of views in place of whole pictures. Pictures are first resized to `imgsz`, as for prediction.

    Args:
        *args: As for Ultralytics' `YOLODataset`.
        side: Roughly a crop's side in pixels. The `scale` training argument zooms it.
        skip_large: Whether grids of crops leave out the classes that seldom fit in one, and mark them in
            `unlabelled`. A piece of a string is neither a string nor background, so the loss must say nothing of it.
        **kwargs: As for `YOLODataset`.
    """

    def __init__(self, *args: Any, side: int, skip_large: bool, **kwargs: Any) -> None:
        self.side = side
        self.samples = 0  # made so far
        super().__init__(*args, **kwargs)
        self.max_buffer_length = DECODED
        self.size = self._sample_size()
        self.small = [self._small_objects(label) for label in self.labels]
        self.large_classes = self._mostly_large_classes() & skip_large

    def _sample_size(self) -> np.ndarray:
        """The width and height of every sample: a typical photo's, lying down, in whole strides."""
        shapes = np.array([label["shape"] for label in self.labels])
        aspect = np.median(shapes.min(1) / shapes.max(1))
        strides = np.array([1, aspect]) * self.imgsz / self.stride
        return np.ceil(strides).astype(int) * self.stride

    def _small_objects(self, label: dict) -> np.ndarray:
        """Which of a picture's objects are small."""
        size = np.array(label["shape"][::-1])
        _, relative_sides = np.hsplit(label["bboxes"], 2)
        sides = relative_sides * size / size.max() * self.imgsz
        return sides.max(1) < SMALL * self.side

    def _mostly_large_classes(self) -> np.ndarray:
        """Which classes are more often large than small. None counts unless another is mostly small."""
        classes = np.concatenate([label["cls"] for label in self.labels])
        votes = np.where(np.concatenate(self.small), 1, -1)
        lead_of_small = np.bincount(classes.ravel().astype(int), votes, len(self.data["names"]))
        return (lead_of_small < 0) & (lead_of_small > 0).any()

    def build_transforms(self, hyp: Any) -> Compose:
        """Take up the training arguments that apply to crops.

        Args:
            hyp: Ultralytics' training arguments.

        Returns:
            The one step that is left once a sample is put together.
        """
        is_range = isinstance(hyp.scale, list | tuple)
        self.zoom = max(hyp.scale) if is_range else 1 + hyp.scale
        self.degrees = hyp.degrees
        self.recolour = RandomHSV(hyp.hsv_h, hyp.hsv_s, hyp.hsv_v)
        return Compose([Format(bgr=hyp.bgr)])

    def __getitem__(self, index: int) -> dict:
        """Make a sample of the next kind, whose first tile shows this picture."""
        kind = KINDS[self.samples % len(KINDS)]
        self.samples += 1
        canvas, corners, classes = self._draw_grid(kind, index)

        unlabelled = self.large_classes & (kind == "crops")
        is_labelled = ~unlabelled[classes.ravel().astype(int)]
        no_segments = np.zeros((0, 1, 2), np.float32)
        sample = {
            "im_file": self.im_files[index],
            "img": canvas,
            "cls": classes[is_labelled],
            "instances": Instances(corners[is_labelled], no_segments, None, "xyxy", normalized=False),
        }
        return self.transforms(sample) | {"unlabelled": unlabelled}

    def _draw_grid(self, kind: str, first_source: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """A sample's pixels, and the (N, 4) corners and (N, 1) classes of its objects."""
        width, height = self.size
        columns, rows = self._grid(kind)
        x_edges = np.linspace(0, width, columns + 1, dtype=int)
        y_edges = np.linspace(0, height, rows + 1, dtype=int)
        tiles = product(pairwise(x_edges), pairwise(y_edges))

        canvas = np.empty((height, width, self.channels), np.uint8)
        corners = []
        classes = []
        for number, ((left, right), (top, bottom)) in enumerate(tiles):
            size = np.array([right - left, bottom - top])
            on_small = kind == "crops" and random.random() < ON_SMALL
            source = self._another_picture(on_small) if number else first_source
            view = self._view(kind, source, size, on_small)
            landing = view.at * size
            pixels, boxes, kept = cut(view.picture, view.boxes, view.pose, view.point, landing, size)
            canvas[top:bottom, left:right] = self.recolour({"img": pixels})["img"]
            corners.append(boxes[kept] + [left, top, left, top])
            classes.append(self.labels[source]["cls"][kept])
        return canvas, np.vstack(corners, dtype=np.float32), np.vstack(classes, dtype=np.float32)

    def _grid(self, kind: str) -> tuple[int, int]:
        """Columns and rows."""
        width, height = self.size
        columns = max(round(width / self.side), 1)
        rows = max(round(height / self.side), 1)
        if kind == "crops":
            return columns, rows
        if kind == "strips":
            upright = max(columns - 1, 1), 1
            lying = 1, max(rows - 1, 1)
            return random.choice((upright, lying))
        if kind == "far":
            across = round(FARTHEST * (NEAREST / FARTHEST) ** random.random())
            return across, across
        return 1, 1

    def _another_picture(self, with_small_object: bool) -> int:
        """One that is decoded already, as in Ultralytics' mosaic."""
        candidates = random.choices(self.buffer or range(len(self)), k=CANDIDATES)
        if with_small_object:
            for candidate in candidates:
                if self.small[candidate].any():
                    return candidate
        return candidates[0]

    def _view(self, kind: str, source: int, tile_size: np.ndarray, on_small: bool) -> View:
        """Choose what one tile shows of a picture."""
        picture = self.load_image(source)[0]
        if kind == "far":  # shrunk first, because warping would skip pixels
            shrink = FAR_OVERFILL * tile_size.max() / max(picture.shape)
            picture = cv2.resize(picture, None, fx=shrink, fy=shrink, interpolation=cv2.INTER_AREA)
        height, width = picture.shape[:2]
        boxes = xywh2xyxy(self.labels[source]["bboxes"]) * np.array([width, height, width, height])

        targets = _targets(kind, boxes, self.small[source], on_small)
        if not len(targets):
            targets = np.array([[0, 0, width, height]])
        target = targets[random.randrange(len(targets))]
        top_left, bottom_right = target.reshape(2, 2)

        if kind == "crops":
            turned = random.random() < TURNED_CROPS
            pose = random_pose(self.zoom, turned, self.degrees)
            point = np.random.uniform(top_left, bottom_right)
            return View(picture, boxes, pose, point, np.random.uniform(*OFF_CENTRE, 2))
        lies_across_tile = (bottom_right - top_left).argmax() != tile_size.argmax()
        turned = random.random() < TURNED_FAR if kind == "far" else lies_across_tile
        pose = random_pose(self.zoom, turned)
        centre = (top_left + bottom_right) / 2
        return View(picture, boxes, pose, centre, np.random.uniform(*NEAR_CENTRE, 2))


def _targets(kind: str, boxes: np.ndarray, is_small: np.ndarray, on_small: bool) -> np.ndarray:
    """The boxes that a view may aim at. With none, it aims at the whole picture."""
    nothing = boxes[:0]
    if kind in ("whole", "far"):
        return nothing
    if on_small and is_small.any():
        return boxes[is_small]
    if kind == "crops" and not on_small:
        falls_anywhere = random.random() > ON_LARGE / (1 - ON_SMALL)
        if falls_anywhere:
            return nothing
    return boxes[~is_small]
