"""The loss that makes one detector answer as another does."""

from torch import Tensor
from torch.nn import functional

SIDES = 4


def disagreement(student: dict[str, Tensor], teacher: dict[str, Tensor], taught: Tensor) -> Tensor:
    """The divergence of the scores, plus that of the boxes where the teacher sees something.

    Args:
        student: `scores` of shape (pictures, classes, anchors), and `boxes` of shape (pictures, sides * bins, anchors).
            Both are logits.
        teacher: The same.
        taught: Which scores count.
    """
    targets = teacher["scores"].sigmoid()
    cross_entropy = functional.binary_cross_entropy_with_logits(student["scores"], targets, reduction="none")
    entropy = functional.binary_cross_entropy_with_logits(teacher["scores"], targets, reduction="none")
    score_loss = ((cross_entropy - entropy) * taught).sum()

    confidence = (targets * taught).amax(1)  # (pictures, anchors)
    bins = student["boxes"].unflatten(1, (SIDES, -1)).log_softmax(2)  # (pictures, sides, bins, anchors)
    teacher_bins = teacher["boxes"].unflatten(1, (SIDES, -1)).log_softmax(2)
    divergence = functional.kl_div(bins, teacher_bins, reduction="none", log_target=True).sum(2).mean(1)
    box_loss = (divergence * confidence).sum()
    return (score_loss + box_loss) / confidence.sum().clamp(min=1)
