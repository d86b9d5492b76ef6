"""One network of an ensemble, and the view of a picture that it gets. Checkpoints store this class."""

from operator import itemgetter
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn
from ultralytics.data.augment import LetterBox
from ultralytics.utils.nms import non_max_suppression
from ultralytics.utils.ops import make_divisible

from insulator_yolo.ensemble.compiled import runner_of
from insulator_yolo.ensemble.fusion import IOU, mirror
from insulator_yolo.nn.fpa import anomaly_score
from insulator_yolo.nn.padding import LETTERBOX_GREY
from insulator_yolo.nn.registry import stored
from insulator_yolo.runtime.boxes import Boxes

# What a pass hands to fusion is fixed, so that no score depends on `conf`: its best boxes, and all that are confident.
LOWEST_SCORE = 0.001
CONFIDENT_SCORE = 0.05
BEST_BOXES = 30
MAX_BOXES = 1000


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
        self.file = file
        self.scale = scale
        self.class_ids = class_ids
        self.weight = weight

    def detect(self, pictures: Tensor, mirrored: bool) -> list[Boxes]:
        """Make one pass over some pictures.

        Args:
            pictures: (B, C, H, W) without padding, from 0 to 1.
            mirrored: Whether the network sees them flipped from left to right. The boxes are flipped back.

        Returns:
            For each picture, its detections in the ensemble's classes, with corners as fractions of the picture.
        """
        if mirrored:
            pictures = pictures.flip(3)
        images, origin, size = self._network_input(pictures)
        output = runner_of(self.network)(self.network, images)

        results = []
        for raw in output.float():
            found = self._best_boxes(raw)
            corners = (found.corners - np.tile(origin, 2)) / np.tile(size, 2)
            classes = np.take(self.class_ids, found.classes)
            found = Boxes(corners.astype(np.float32), found.scores, classes)
            results.append(mirror(found) if mirrored else found)
        return results

    def anomaly(self, pictures: Tensor) -> list[float]:
        """Score how unusual some pictures are. The network must have FPAs.

        Args:
            pictures: (B, C, H, W) without padding, from 0 to 1.

        Returns:
            The anomaly score of each.
        """
        images, _, _ = self._network_input(pictures)
        _, raw_outputs = self.network(images)
        return anomaly_score(raw_outputs["codes"], images).tolist()

    def _best_boxes(self, raw: Tensor) -> Boxes:
        """What the network's output for one picture hands to fusion, in pixels of its input."""
        (rows,) = non_max_suppression(
            raw[None],
            LOWEST_SCORE,
            IOU,
            multi_label=True,
            max_det=MAX_BOXES,
            max_nms=3 * MAX_BOXES,
            end2end=self.network.end2end,
        )
        found = Boxes.from_rows(rows.cpu().numpy())
        confident = np.count_nonzero(found.scores >= CONFIDENT_SCORE)
        return found[: max(BEST_BOXES, int(confident))]

    def _network_input(self, pictures: Tensor) -> tuple[Tensor, tuple[int, int], tuple[int, int]]:
        """The network's input as `predict` would make it, and the pictures' x, y and width, height in it.

        Ultralytics' `LetterBox` places the pictures. It pads only arrays, and these tensors stay on their device.
        """
        _, _, given_height, given_width = pictures.shape
        height = max(round(given_height * self.scale), 1)
        width = max(round(given_width * self.scale), 1)
        if self.scale != 1:
            pictures = F.interpolate(pictures, (height, width), mode="bilinear")
        stride = int(self.network.stride.max())
        padded_shape = make_divisible(height, stride), make_divisible(width, stride)
        margins = LetterBox(padded_shape, scaleup=False).get_params({"img": pictures[0, 0]})
        left, right, top, bottom = itemgetter("left", "right", "top", "bottom")(margins)
        images = F.pad(pictures, (left, right, top, bottom), value=LETTERBOX_GREY)
        images = images.contiguous(memory_format=torch.channels_last)
        return images, (left, top), (width, height)
