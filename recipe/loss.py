"""Ultralytics' detection loss on one sheet, silent about the places that the sheet ignores."""

import numpy as np
import torch
from torch import Tensor, nn
from ultralytics.cfg import get_cfg
from ultralytics.nn.tasks import DetectionModel
from ultralytics.utils.loss import v8DetectionLoss
from ultralytics.utils.ops import xyxy2xywhn
from ultralytics.utils.tal import make_anchors

from recipe.classes import NAMES
from recipe.distillation import Teacher
from recipe.pictures.labelled import Box, Labelled
from recipe.pictures.photo_sheets import PHOTO_SHEET_HEIGHT

SILENT = -20.0  # a logit whose loss as a negative is nil
CLASS_GAIN = 1.0
WEIGHTS = {  # of the box, class, distribution and distillation losses
    "close": (0.5, 1, 0.5, 0),  # whether there is a gap matters more than where its box ends
    "wide": (1, 1, 1, 0),
    "photos": (0.5, 0.7, 0.5, 4),
}
COARSEST_LEVEL = 1  # the layer that hands the backbone's stride-32 map to the neck


class SheetLoss:
    """Runs a model on a sheet, and gives its box, class, distribution and distillation losses."""

    def __init__(self, model: DetectionModel, teacher: Teacher) -> None:
        self.teacher = teacher
        self.model = model
        model.args = get_cfg(overrides={"cls": CLASS_GAIN})
        self.criterion = v8DetectionLoss(model)
        self.is_close = False
        model.model[COARSEST_LEVEL].register_forward_hook(self._spare_last_blocks)

    def _spare_last_blocks(self, _layer: nn.Module, _inputs: tuple, features: Tensor) -> Tensor:
        """Close views are about 3 cells wide at stride 32. They have little to teach those costly blocks."""
        return features.detach() if self.is_close else features

    def __call__(self, kind: str, sheet: Labelled) -> Tensor:
        """The four losses, weighted for this kind of sheet."""
        self.is_close = kind == "close"
        rgb = torch.from_numpy(np.ascontiguousarray(sheet.pixels[None, ..., ::-1]))
        image = rgb.permute(0, 3, 1, 2) / 255
        output = self.model(image)
        cells, strides = make_anchors(output["feats"], self.model.stride)
        anchors = cells * strides
        silent = silenced(sheet, anchors)

        distillation = torch.zeros(())
        if kind == "photos":
            on_photo = anchors[:, 1] < PHOTO_SHEET_HEIGHT
            distillation = self.teacher.loss(image, output, on_photo & ~silent)
        output["scores"] = output["scores"].masked_fill(silent, SILENT)

        rows = torch.tensor(np.reshape(sheet.boxes, (-1, 5)), dtype=torch.float32)
        targets = {
            "batch_idx": torch.zeros(len(rows)),
            "cls": rows[:, 0],
            "bboxes": xyxy2xywhn(rows[:, 1:], *sheet.size),
        }
        losses = self.criterion(output, targets)[0]
        return torch.cat([losses, distillation[None]]) * torch.tensor(WEIGHTS[kind])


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
