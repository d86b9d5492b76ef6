"""Train on crops around the objects, which a data YAML asks for with `crops: SIDE`.

A defect covers a thousandth of a photo, so whole photos spend nearly all the computation on background. Crops alone
would never show a whole string, so one batch in four holds whole photos, about as many pixels of them.
"""

import math
import random
from typing import Any

import cv2
import numpy as np
from ultralytics.data.augment import Compose, Format, RandomHSV
from ultralytics.data.dataset import YOLODataset
from ultralytics.utils.instance import Instances
from ultralytics.utils.ops import xywh2xyxy

WHOLE_EVERY = 4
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
    """Pictures are first resized to `imgsz`, as for prediction. A crop is `side` pixels of that, zoomed by `scale`."""

    def __init__(self, *args: Any, side: int, **kwargs: Any) -> None:
        self.side, self.batches = side, 0
        super().__init__(*args, **kwargs)

    def build_transforms(self, hyp: Any) -> Compose:
        self.zoom = max(hyp.scale) if isinstance(hyp.scale, list | tuple) else 1 + hyp.scale
        return Compose([RandomHSV(hyp.hsv_h, hyp.hsv_s, hyp.hsv_v), Format(bgr=hyp.bgr)])

    def __getitems__(self, indices: list[int]) -> list[dict]:
        """PyTorch's loader asks for a batch at a time, so that the shape can change from one to the next."""
        self.batches += 1
        if self.batches % WHOLE_EVERY:
            return [self[i] for i in indices]
        turned, shape = random.random() < 0.5, np.array(self.load_image(indices[0])[2])
        size = -(-(shape if turned else shape[::-1]) // self.stride) * self.stride
        count = max(math.ceil(len(indices) * self.side**2 / size.prod()), 2)
        return [self._whole(i, size, turned) for i in indices[:count]]

    def __getitem__(self, index: int) -> dict:
        picture, boxes = self._load(index)
        small = (boxes[:, 2:] - boxes[:, :2]).max(1) < self.side / 2
        draw = random.random()
        choices = boxes[small] if draw < ON_SMALL and small.any() else boxes[~small]
        if draw > ON_SMALL + ON_LARGE or not len(choices):
            choices = np.array([[0, 0, *picture.shape[1::-1]]])
        box = random.choice(choices)
        point, at = np.random.uniform(box[:2], box[2:]), np.random.uniform(0.15, 0.85, 2) * self.side
        pose = random_pose(self.zoom, random.random() < 0.5)
        return self._sample(index, *cut(picture, boxes, pose, point, at, np.full(2, self.side)))

    def _whole(self, index: int, size: np.ndarray, turned: bool) -> dict:
        picture, boxes = self._load(index)
        centre, at = np.array(picture.shape[1::-1]) / 2, np.random.uniform(0.4, 0.6, 2) * size
        return self._sample(index, *cut(picture, boxes, random_pose(self.zoom, turned), centre, at, size))

    def _load(self, index: int) -> tuple[np.ndarray, np.ndarray]:
        picture = self.load_image(index)[0]
        return picture, xywh2xyxy(self.labels[index]["bboxes"]) * (picture.shape[1::-1] * 2)

    def _sample(self, index: int, view: np.ndarray, boxes: np.ndarray, kept: np.ndarray) -> dict:
        instances = Instances(boxes[kept].astype(np.float32), np.zeros((0, 1, 2), np.float32), None, "xyxy", False)
        label = self.labels[index]
        return self.transforms(dict(im_file=label["im_file"], img=view, cls=label["cls"][kept], instances=instances))
