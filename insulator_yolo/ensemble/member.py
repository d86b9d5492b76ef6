"""One network of an ensemble, and the view of a picture that it gets. Checkpoints store this class."""

from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn
from ultralytics.utils.nms import non_max_suppression

from insulator_yolo.ensemble.fusion import IOU, mirror
from insulator_yolo.nn.fpa import anomaly_score
from insulator_yolo.nn.padding import LETTERBOX_GREY
from insulator_yolo.nn.registry import stored

# What a pass hands to fusion is fixed, so that no score depends on `conf`: its best boxes, and all that are confident.
LOWEST_SCORE, BEST, CONFIDENT, MOST = 0.001, 30, 0.05, 1000


@stored
class Member(nn.Module):
    """A detector with what fusion needs to know of it.

    Args:
        network: Any Ultralytics detection model.
        file: The name of the checkpoint that it came from.
        scale: The size that it was trained on, as a share of the ensemble's.
        class_ids: The ensemble's id for each of its classes.
        weight: Its val mAP50.
    """

    def __init__(self, network: Any, file: str, scale: float, class_ids: list[int], weight: float) -> None:
        super().__init__()
        self.network: Any = network
        self.file, self.scale, self.class_ids, self.weight = file, scale, class_ids, weight

    def detect(self, pictures: Tensor, mirrored: bool) -> list[np.ndarray]:
        """Detections for each of (B, C, H, W) unpadded pictures, as `fusion` takes them."""
        images, origin, size = self._letterbox(pictures.flip(3) if mirrored else pictures)
        output, results = self.network(images), []
        for raw in (output[0] if isinstance(output, tuple) else output).float():
            options = dict(multi_label=True, max_det=MOST, max_nms=3 * MOST, end2end=self.network.end2end)
            found = non_max_suppression(raw[None], LOWEST_SCORE, IOU, **options)[0].cpu().numpy()
            found = found[: max(BEST, int((found[:, 4] >= CONFIDENT).sum()))]
            found[:, :4] = (found[:, :4] - origin * 2) / (size * 2)
            found[:, 5] = np.take(self.class_ids, found[:, 5].astype(int))
            results.append(mirror(found) if mirrored else found)
        return results

    def anomaly(self, pictures: Tensor) -> list[float]:
        """The anomaly score of each picture."""
        images = self._letterbox(pictures)[0]
        return anomaly_score(self.network(images)[1]["codes"], images).tolist()

    def _letterbox(self, pictures: Tensor) -> tuple[Tensor, list[int], list[int]]:
        """The network's input as `predict` would make it, and the picture's x, y and width, height in it."""
        size = [max(round(side * self.scale), 1) for side in pictures.shape[:1:-1]]
        if self.scale != 1:
            pictures = F.interpolate(pictures, size[::-1], mode="bilinear")
        spare_x, spare_y = (-side % int(self.network.stride.max()) for side in size)
        left, top = spare_x // 2, spare_y // 2
        images = F.pad(pictures, (left, spare_x - left, top, spare_y - top), value=LETTERBOX_GREY)
        return images.contiguous(memory_format=torch.channels_last), [left, top], size
