"""Train on crops around the objects, which a data YAML asks for with `crops: SIDE`.

A defect covers a thousandth of a photo, so whole photos spend nearly all the computation on background. Here a sample
is a grid of views from several photos. Every other one shows small objects. Those between show large objects at full
length, one whole photo, or many photos from afar. All kinds have one shape and share each batch: in batches of their
own, BatchNorm learns statistics that fit none.
"""

import random
from itertools import pairwise, product
from typing import Any, NamedTuple

import cv2
import numpy as np
from ultralytics.data.augment import Compose, Format, RandomHSV
from ultralytics.data.dataset import YOLODataset
from ultralytics.utils.instance import Instances
from ultralytics.utils.ops import xywh2xyxy

KINDS = ("crops", "strips", "crops", "whole", "crops", "strips", "crops", "far")
ON_SMALL, ON_LARGE = 0.72, 0.2  # shares of the crops. The rest fall anywhere.
FARTHEST, NEAREST = 8, 2  # how many distant photos fit side by side
DECODED = 128  # pictures kept in memory to draw views from
STRETCH = 1.35  # the most by which a view changes the aspect ratio


def random_pose(zoom: float, turned: bool, degrees: float = 0) -> np.ndarray:
    """A 2x2 matrix of flips, a stretch, and up to `zoom` and `degrees` either way. It swaps the axes if `turned`."""
    size, stretch = zoom ** random.uniform(-1, 1), STRETCH ** random.uniform(-0.5, 0.5)
    matrix = np.diag([random.choice((-1, 1)) * size * stretch, random.choice((-1, 1)) * size / stretch])
    if degrees:
        matrix = cv2.getRotationMatrix2D((0, 0), random.uniform(-degrees, degrees), 1)[:, :2] @ matrix
    return matrix[::-1] if turned else matrix


def cut(
    picture: np.ndarray, boxes: np.ndarray, pose: np.ndarray, point: np.ndarray, at: np.ndarray, size: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The view of width and height `size` in which `point` lands on `at`, its boxes, and which of them show enough.

    A tilted box bounds the ellipse inside the old one. Bounding its corners would make a round mark's box too large.
    """
    shift = at - pose @ point
    warp = np.column_stack([pose, shift + pose.sum(1) / 2 - 0.5])  # OpenCV counts from pixel centres
    view = cv2.warpAffine(picture, warp, tuple(size.tolist()), borderValue=(114,) * 4)
    centres = (boxes[:, :2] + boxes[:, 2:]) / 2 @ pose.T + shift
    radii = np.sqrt(((boxes[:, 2:] - boxes[:, :2]) / 2) ** 2 @ (pose**2).T)
    corners = np.stack([centres - radii, centres + radii], 1)
    inside = corners.clip(0, size)
    whole, shown = np.diff(corners, axis=1)[:, 0], np.diff(inside, axis=1)[:, 0]
    enough = (shown.prod(1) >= 0.4 * whole.prod(1)) | (shown.min(1) >= size.min() / 6)
    return np.atleast_3d(view), inside.reshape(-1, 4), enough & (shown.min(1) >= 3)


class View(NamedTuple):
    """What a tile shows: `point` of the picture lands on `at`, which is given in shares of the tile."""

    picture: np.ndarray
    boxes: np.ndarray
    pose: np.ndarray
    point: np.ndarray
    at: np.ndarray


class CropDataset(YOLODataset):
    """Pictures are first resized to `imgsz`, as for prediction. A crop is about `side` pixels, zoomed by `scale`.

    With `skip_large`, grids of crops leave out the classes that seldom fit in one, and mark them in `unlabelled`. A
    piece of a string is neither a string nor background, so the loss must say nothing about it.
    """

    def __init__(self, *args: Any, side: int, skip_large: bool, **kwargs: Any) -> None:
        self.side, self.samples = side, 0
        super().__init__(*args, **kwargs)
        self.max_buffer_length = DECODED
        shapes = np.array([label["shape"][::-1] for label in self.labels])
        aspect = np.median(shapes.min(1) / shapes.max(1))
        self.size = np.ceil(np.array([1, aspect]) * self.imgsz / self.stride).astype(int) * self.stride
        self.small = [
            (label["bboxes"][:, 2:] * shape / shape.max() * self.imgsz).max(1) < 0.75 * side
            for label, shape in zip(self.labels, shapes)
        ]
        classes = np.concatenate([label["cls"][:, 0] for label in self.labels]).astype(int)
        votes = np.bincount(classes, np.concatenate(self.small) - 0.5, len(self.data["names"]))
        self.large_classes = (votes < 0) & skip_large & (votes > 0).any()

    def build_transforms(self, hyp: Any) -> Compose:
        self.zoom = max(hyp.scale) if isinstance(hyp.scale, list | tuple) else 1 + hyp.scale
        self.degrees = hyp.degrees
        self.recolour = RandomHSV(hyp.hsv_h, hyp.hsv_s, hyp.hsv_v)
        return Compose([Format(bgr=hyp.bgr)])

    def __getitem__(self, index: int) -> dict:
        kind = KINDS[self.samples % len(KINDS)]
        self.samples += 1
        edges = [np.linspace(0, side, count + 1, dtype=int) for side, count in zip(self.size, self._grid(kind))]
        canvas = np.empty((*self.size[::-1], self.channels), np.uint8)
        rows: list[np.ndarray] = []
        for (left, right), (top, bottom) in product(*map(pairwise, edges)):
            size = np.array([right - left, bottom - top])
            on_small = kind == "crops" and random.random() < ON_SMALL
            source = self._another_picture(on_small) if rows else index
            view = self._view(kind, source, size, on_small)
            tile, boxes, kept = cut(*view[:4], view.at * size, size)
            canvas[top:bottom, left:right] = self.recolour({"img": tile})["img"]
            rows.append(np.column_stack([boxes + [left, top] * 2, self.labels[source]["cls"]])[kept])
        labels = np.concatenate(rows, dtype=np.float32)
        unlabelled = self.large_classes & (kind == "crops")
        labels = labels[~unlabelled[labels[:, 4].astype(int)]]
        instances = Instances(labels[:, :4], np.zeros((0, 1, 2), np.float32), None, "xyxy", normalized=False)
        sample = dict(im_file=self.im_files[index], img=canvas, cls=labels[:, 4:], instances=instances)
        return self.transforms(sample) | {"unlabelled": unlabelled}

    def _grid(self, kind: str) -> tuple[int, int]:
        """Columns and rows."""
        columns, rows = (max(round(side / self.side), 1) for side in self.size)
        if kind == "strips":
            return random.choice(((max(columns - 1, 1), 1), (1, max(rows - 1, 1))))
        if kind == "far":
            return (round(FARTHEST * (NEAREST / FARTHEST) ** random.random()),) * 2
        return (columns, rows) if kind == "crops" else (1, 1)

    def _another_picture(self, with_small_object: bool) -> int:
        """One that is decoded already, as in Ultralytics' mosaic."""
        drawn = random.choices(self.buffer or range(len(self)), k=8)
        return next((i for i in drawn if with_small_object and self.small[i].any()), drawn[0])

    def _view(self, kind: str, source: int, tile: np.ndarray, on_small: bool) -> View:
        picture, small = self.load_image(source)[0], self.small[source]
        if kind == "far":  # shrunk first, because warping would skip pixels
            shrink = 1.15 * tile.max() / max(picture.shape)
            picture = cv2.resize(picture, None, fx=shrink, fy=shrink, interpolation=cv2.INTER_AREA)
        shape = np.array(picture.shape[1::-1])
        boxes = xywh2xyxy(self.labels[source]["bboxes"]) * np.tile(shape, 2)
        choices = boxes[small] if on_small and small.any() else boxes[~small]
        anywhere = kind == "crops" and not on_small and random.random() > ON_LARGE / (1 - ON_SMALL)
        if anywhere or kind in ("whole", "far") or not len(choices):
            choices = np.array([[0, 0, *shape]])
        low, high = choices[random.randrange(len(choices))].reshape(2, 2)
        if kind == "crops":
            pose = random_pose(self.zoom, turned=random.random() < 0.5, degrees=self.degrees)
            return View(picture, boxes, pose, np.random.uniform(low, high), np.random.uniform(0.2, 0.8, 2))
        turned = random.random() < 0.3 if kind == "far" else (high - low).argmax() != tile.argmax()
        return View(picture, boxes, random_pose(self.zoom, turned), (low + high) / 2, np.random.uniform(0.4, 0.6, 2))
