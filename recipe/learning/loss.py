"""Ultralytics' detection losses, silent about the places that a sheet ignores."""

import torch
from torch import Tensor, nn
from torch.nn import functional
from ultralytics.cfg import get_cfg
from ultralytics.nn.modules import OBB
from ultralytics.nn.tasks import DetectionModel
from ultralytics.utils.loss import v8DetectionLoss, v8OBBLoss
from ultralytics.utils.ops import xyxy2xywh
from ultralytics.utils.tal import make_anchors

from recipe.learning.batches import NO_CLASS, Batch
from recipe.learning.distillation import Distillation
from recipe.learning.outputs import Output, run_model

SILENT = -20.0  # a logit whose loss as a negative is nil
GAINS = {"box": 5.0, "cls": 1.0, "dfl": 1.0}  # whether there is a defect matters more than where its box ends
REACH = 8  # the assigner widens a tiny box, so it may choose an anchor that lies this many pixels outside
RHYTHM_GAIN = 3.0


class Objective(nn.Module):
    """A model with everything that only its training needs. Calling it on a batch gives the losses by name.

    Args:
        model: A detector with upright or turned boxes.
        teacher: A trained model whose answers it should copy.
        rhythm: Whether it should also mark the centre of every rendered disc.
    """

    def __init__(self, model: DetectionModel, teacher: DetectionModel | None = None, rhythm: bool = False) -> None:
        super().__init__()
        self.model = model
        model.args = get_cfg(overrides=GAINS)
        head = model.model[-1]
        self.is_turned = isinstance(head, OBB)
        self.criterion = v8OBBLoss(model) if self.is_turned else v8DetectionLoss(model)
        self.distillation = Distillation(model, teacher) if teacher else None
        width = head.cv2[0][0].conv.in_channels
        self.disc_head = nn.Conv2d(width, 2, 3, padding=1) if rhythm else None

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        """Run the model on a batch, and give its losses."""
        images = batch.images()
        output = run_model(self.model, images)
        cells, strides = make_anchors(output.head["feats"], self.model.stride)
        silent = silenced(batch, cells * strides, classes=self.criterion.nc)

        masked = output.head | {"scores": output.head["scores"].masked_fill(silent, SILENT)}
        parts = self.criterion(masked, self._targets(batch))[0] / len(images)
        losses = dict(zip(self.criterion.loss_names, parts))
        if self.distillation:
            losses |= self.distillation(images, output, ~silent)
        if self.disc_head:
            losses["rhythm"] = self._rhythm(self.disc_head, output, batch.discs)
        return losses

    def _targets(self, batch: Batch) -> dict[str, Tensor]:
        """The labels in Ultralytics' form."""
        rows = batch.turned if self.is_turned else batch.boxes
        sheets, places = torch.nonzero(rows[..., 0] != NO_CLASS, as_tuple=True)
        kinds, boxes = rows[sheets, places, 0], rows[sheets, places, 1:]
        if not self.is_turned:
            boxes = xyxy2xywh(boxes)
        height, width = batch.pixels.shape[1:3]
        boxes[:, 0:4:2] /= width
        boxes[:, 1:4:2] /= height
        return {"batch_idx": sheets.float(), "cls": kinds, "bboxes": boxes}

    @staticmethod
    def _rhythm(disc_head: nn.Module, output: Output, maps: Tensor) -> Tensor:
        wanted, near = maps[:, :2], maps[:, 2:]
        logits = disc_head(output.head["feats"][0].float())
        errors = functional.binary_cross_entropy_with_logits(logits, wanted, reduction="none")
        return RHYTHM_GAIN * (errors * near).sum() / near.sum().clamp(min=1)


def silenced(batch: Batch, anchors: Tensor, classes: int) -> Tensor:
    """Which scores give no loss: those in an ignored box of their class, unless they are in a labelled one too.

    Args:
        batch: The labels.
        anchors: The pixel at which each score is predicted. Shape (anchors, 2).
        classes: How many classes the model has.

    Returns:
        A mask of shape (sheets, classes, anchors).
    """
    return _covered(batch.ignored, anchors, classes, 0) & ~_covered(batch.boxes, anchors, classes, REACH)


def _covered(rows: Tensor, anchors: Tensor, classes: int, margin: float) -> Tensor:
    kinds, left, top, right, bottom = rows.unsqueeze(-1).unbind(2)  # each (sheets, boxes, 1)
    x, y = anchors.T
    inside = (x > left - margin) & (x < right + margin) & (y > top - margin) & (y < bottom + margin)
    is_of_class = kinds == torch.arange(classes, device=rows.device)  # (sheets, boxes, classes)
    return is_of_class.transpose(1, 2).float() @ inside.float() > 0
