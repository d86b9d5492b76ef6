"""Ultralytics' detection loss on one sheet, silent about the places that the sheet ignores."""

import numpy as np
import torch
from torch import Tensor
from ultralytics.cfg import get_cfg
from ultralytics.nn.tasks import DetectionModel
from ultralytics.utils.loss import v8DetectionLoss
from ultralytics.utils.ops import xyxy2xywhn
from ultralytics.utils.tal import make_anchors

from recipe.classes import NAMES
from recipe.pictures.labelled import Box, Labelled

SILENT = -20.0  # a logit whose loss as a negative is nil
CLASS_GAIN = 1.0


class SheetLoss:
    """Runs a model on a sheet, and gives its box, class and distribution losses."""

    def __init__(self, model: DetectionModel) -> None:
        self.model = model
        model.args = get_cfg(overrides={"cls": CLASS_GAIN})
        self.criterion = v8DetectionLoss(model)

    def __call__(self, sheet: Labelled) -> Tensor:
        """The three losses."""
        rgb = torch.from_numpy(np.ascontiguousarray(sheet.pixels[None, ..., ::-1]))
        output = self.model(rgb.permute(0, 3, 1, 2) / 255)
        cells, strides = make_anchors(output["feats"], self.model.stride)
        output["scores"] = output["scores"].masked_fill(silenced(sheet, cells * strides), SILENT)

        rows = torch.tensor(np.reshape(sheet.boxes, (-1, 5)), dtype=torch.float32)
        targets = {
            "batch_idx": torch.zeros(len(rows)),
            "cls": rows[:, 0],
            "bboxes": xyxy2xywhn(rows[:, 1:], *sheet.size),
        }
        return self.criterion(output, targets)[0]


def silenced(sheet: Labelled, anchors: Tensor) -> Tensor:
    """Which scores give no loss: those in an ignored box of their class, unless they are in a labelled one too.

    Args:
        sheet: The labels.
        anchors: The pixel at which each score is predicted. Shape (anchors, 2).

    Returns:
        A mask of shape (classes, anchors).
    """
    reach = 8  # the assigner widens a tiny box, so it may choose an anchor that lies this many pixels outside
    return _covered(sheet.ignored, anchors, 0) & ~_covered(sheet.boxes, anchors, reach)


def _covered(boxes: list[Box], anchors: Tensor, margin: float) -> Tensor:
    x, y = anchors.numpy().T
    mask = np.zeros((len(NAMES), len(anchors)), bool)
    for box in boxes:
        in_columns = (x > box.left - margin) & (x < box.right + margin)
        in_rows = (y > box.top - margin) & (y < box.bottom + margin)
        mask[box.kind] |= in_columns & in_rows
    return torch.from_numpy(mask)
