"""Hold a model's answers on real photos near those of the model that it started from.

The labels of the photos are few and noisy, so they pull a model back only slowly once renders have moved it. A teacher
gives a target at every anchor, and the pull ends where the two agree.
"""

import torch
from torch import Tensor
from torch.nn import functional
from ultralytics.nn.tasks import DetectionModel

from recipe.classes import PHOTO_NAMES

SIDES = 4


class Teacher:
    """A fixed model, which several threads may ask at once."""

    def __init__(self, model: DetectionModel) -> None:
        # No BatchNorm is left after fusing. Training mode gives raw outputs, and treats grey areas as the student does.
        fused = model.eval().fuse(verbose=False)
        self.model = fused.to(memory_format=torch.channels_last).requires_grad_(False).train()

    def loss(self, image: Tensor, output: dict[str, Tensor], taught: Tensor) -> Tensor:
        """How far a student's raw output on one image is from the teacher's, where the mask `taught` is set."""
        return disagreement(output, self.model(image), taught)


def disagreement(student: dict[str, Tensor], teacher: dict[str, Tensor], taught: Tensor) -> Tensor:
    """The divergence of the scores of the photos' classes, plus that of the boxes where the teacher sees something.

    Args:
        student: `scores` of shape (1, classes, anchors), and `boxes` of shape (1, sides * bins, anchors), as logits.
        teacher: The same.
        taught: Which scores count. Shape (classes, anchors).
    """
    known = len(PHOTO_NAMES)
    taught = taught[:known]
    logits, teacher_logits = student["scores"][0, :known], teacher["scores"][0, :known]
    targets = teacher_logits.sigmoid()
    cross_entropy = functional.binary_cross_entropy_with_logits(logits, targets, reduction="none")
    entropy = functional.binary_cross_entropy_with_logits(teacher_logits, targets, reduction="none")
    score_loss = ((cross_entropy - entropy) * taught).sum()

    confidence = (targets * taught).amax(0)  # (anchors,)
    bins = student["boxes"][0].unflatten(0, (SIDES, -1)).log_softmax(1)  # (sides, bins, anchors)
    teacher_bins = teacher["boxes"][0].unflatten(0, (SIDES, -1)).log_softmax(1)
    divergence = functional.kl_div(bins, teacher_bins, reduction="none", log_target=True).sum(1).mean(0)
    box_loss = (divergence * confidence).sum()
    return (score_loss + box_loss) / confidence.sum().clamp(min=1)
