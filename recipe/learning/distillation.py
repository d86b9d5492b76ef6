"""Teach a small model the answers and the features of a larger one."""

import torch
from torch import Tensor, nn
from torch.nn import functional
from ultralytics.nn.tasks import DetectionModel

from insulator_yolo.training.distillation import disagreement
from recipe.learning.outputs import Output, run_model

LEVELS = (4, 5)  # of the backbones' pyramids
ANSWER_GAIN, FEATURE_GAIN = 2.0, 2.0


class Distillation(nn.Module):
    """Gives the losses between a student and a fixed teacher that has the same strides and classes."""

    def __init__(self, student: DetectionModel, teacher: DetectionModel) -> None:
        super().__init__()
        teacher.requires_grad_(False).eval()
        teacher.model[-1].training = True  # so that the head gives its raw output
        self.teach = lambda images: run_model(teacher, images)  # no submodule, so that it is not saved or trained
        own, wanted = student.model[0].c2, teacher.model[0].c2
        self.adapters = nn.ModuleList(nn.Conv2d(own[level], wanted[level], 1) for level in LEVELS)

    def forward(self, images: Tensor, student: Output, taught: Tensor) -> dict[str, Tensor]:
        """The losses on a batch. `taught` says which scores count, in shape (sheets, classes, anchors)."""
        with torch.no_grad():
            teacher = self.teach(images)
        errors = []
        for level, adapter in zip(LEVELS, self.adapters):
            copied = adapter(_standardised(student.backbone[level]))
            errors.append(functional.mse_loss(copied, _standardised(teacher.backbone[level])))
        answers = disagreement(student.head, teacher.head, taught)
        return {"answers": ANSWER_GAIN * answers, "features": FEATURE_GAIN * torch.stack(errors).mean()}


def _standardised(maps: Tensor) -> Tensor:
    """Give each channel a mean of 0 and a deviation of 1. A few of ConvNeXt's are far larger than the rest."""
    return functional.batch_norm(maps.float(), None, None, training=True)
