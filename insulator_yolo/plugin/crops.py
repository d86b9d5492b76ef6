"""Train on crops around the objects, which a data YAML asks for with `crops: SIDE`.

A defect covers a thousandth of a photo, so whole photos spend nearly all the computation on background. Here most
samples are a grid of crops from several photos, and some stay whole, so that the model still sees entire strings.
Both kinds have one shape and share each batch: in batches of their own, BatchNorm learns statistics that fit neither.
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

WHOLE_EVERY = 2
ON_SMALL, ON_LARGE = 0.7, 0.22  # shares of the crops. The rest fall anywhere.
STRETCH = 1.2  # the most by which a view changes the aspect ratio


def random_pose(zoom: float, turned: bool) -> np.ndarray:
    """A 2x2 matrix of flips, a stretch and a zoom of up to `zoom` either way, which swaps the axes if `turned`."""
    size, stretch = zoom ** random.uniform(-1, 1), STRETCH ** random.uniform(-0.5, 0.5)
    matrix = np.diag([random.choice((-1, 1)) * size * stretch, random.choice((-1, 1)) * size / stretch])
    return matrix[::-1] if turned else matrix


def cut(
    picture: np.ndarray, boxes: np.ndarray, pose: np.ndarray, point: np.ndarray, at: np.ndarray, size: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The view of width and height `size` in which `point` lands on `at`, its boxes, and which of them show enough."""
    shift = at - pose @ point
    warp = np.column_stack([pose, shift + pose.sum(1) / 2 - 0.5])  # OpenCV counts from pixel centres
    view = cv2.warpAffine(picture, warp, tuple(size.tolist()), borderValue=(114,) * 4)
    corners = np.sort(boxes.reshape(-1, 2, 2) @ pose.T + shift, axis=1)
    inside = corners.clip(0, size)
    whole, shown = np.diff(corners, axis=1)[:, 0], np.diff(inside, axis=1)[:, 0]
    enough = (shown.prod(1) >= 0.4 * whole.prod(1)) | (shown.min(1) >= size.min() / 6)
    return np.atleast_3d(view), inside.reshape(-1, 4), enough & (shown.min(1) >= 2)


class CropDataset(YOLODataset):
    """Pictures are first resized to `imgsz`, as for prediction. A crop is about `side` pixels, zoomed by `scale`."""

    def __init__(self, *args: Any, side: int, **kwargs: Any) -> None:
        self.side, self.samples = side, 0
        super().__init__(*args, **kwargs)
        aspect = np.median([min(label["shape"]) / max(label["shape"]) for label in self.labels])
        self.size = np.ceil(np.array([1, aspect]) * self.imgsz / self.stride).astype(int) * self.stride

    def build_transforms(self, hyp: Any) -> Compose:
        self.zoom = max(hyp.scale) if isinstance(hyp.scale, list | tuple) else 1 + hyp.scale
        self.recolour = RandomHSV(hyp.hsv_h, hyp.hsv_s, hyp.hsv_v)
        return Compose([Format(bgr=hyp.bgr)])

    def __getitem__(self, index: int) -> dict:
        self.samples += 1
        whole = self.samples % WHOLE_EVERY == 0
        edges = [
            np.linspace(0, side, 2 if whole else max(round(side / self.side), 1) + 1, dtype=int) for side in self.size
        ]
        canvas = np.empty((*self.size[::-1], self.channels), np.uint8)
        rows: list[np.ndarray] = []
        for (left, right), (top, bottom) in product(*map(pairwise, edges)):
            # Further crops come from pictures that are decoded already, as in Ultralytics' mosaic.
            source = random.choice(self.buffer or range(len(self))) if rows else index
            picture = self.load_image(source)[0]
            boxes = xywh2xyxy(self.labels[source]["bboxes"]) * (picture.shape[1::-1] * 2)
            size = np.array([right - left, bottom - top])
            placement = self._place_whole(picture, size) if whole else self._place_crop(picture, boxes, size)
            view, boxes, kept = cut(picture, boxes, *placement, size)
            canvas[top:bottom, left:right] = self.recolour({"img": view})["img"]
            rows.append(np.column_stack([boxes + [left, top] * 2, self.labels[source]["cls"]])[kept])
        labels = np.concatenate(rows, dtype=np.float32)
        instances = Instances(labels[:, :4], np.zeros((0, 1, 2), np.float32), None, "xyxy", normalized=False)
        return self.transforms(dict(im_file=self.im_files[index], img=canvas, cls=labels[:, 4:], instances=instances))

    def _place_whole(self, picture: np.ndarray, size: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        pose = random_pose(self.zoom, turned=picture.shape[0] > picture.shape[1])
        return pose, np.array(picture.shape[1::-1]) / 2, np.random.uniform(0.4, 0.6, 2) * size

    def _place_crop(
        self, picture: np.ndarray, boxes: np.ndarray, size: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        small, draw = (boxes[:, 2:] - boxes[:, :2]).max(1) < 0.75 * self.side, random.random()
        choices = boxes[small] if draw < ON_SMALL and small.any() else boxes[~small]
        if draw > ON_SMALL + ON_LARGE or not len(choices):
            choices = np.array([[0, 0, *picture.shape[1::-1]]])
        box = choices[random.randrange(len(choices))]
        pose = random_pose(self.zoom, turned=random.random() < 0.5)
        return pose, np.random.uniform(box[:2], box[2:]), np.random.uniform(0.2, 0.8, 2) * size
