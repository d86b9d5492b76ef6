"""AE-YOLO's training objective (equations 5 to 8)."""

import math
from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from ultralytics.utils.metrics import bbox_iou
from ultralytics.utils.ops import xywh2xyxy
from ultralytics.utils.tal import TaskAlignedAssigner

from insulator_yolo.errors import InputError

VARIANCE_CAP = 1.0
SCORE_POWER = 0.5  # the assigner ranks anchors by score and IoU, raised to these powers as in Ultralytics
IOU_POWER = 6.0


@dataclass(frozen=True)
class LossSettings:
    """The `loss:` key of a model YAML. The defaults are the paper's."""

    box: float | None = None  # None: the `box` training argument, which is 7.5 unless set
    cls: float | None = None  # None: the `cls` training argument, which is 0.5 unless set
    ae: float = 1.0
    objectness: float = 1.0  # within the cls term
    focal_alpha: float = 0.25
    focal_gamma: float = 2.0
    variance: float = 0.01
    l2: float = 0.001

    @staticmethod
    def from_yaml(cfg: dict) -> LossSettings:
        """Read the settings of a model.

        Args:
            cfg: The content of its YAML.

        Returns:
            The defaults, with the changes that `loss:` makes.

        Raises:
            InputError: If `loss:` has an unknown key or a value out of range.
        """
        given = cfg.get("loss") or {}
        try:
            values = {key: float(value) for key, value in given.items()}
            settings = LossSettings(**values)
            in_range = all(0 <= value < math.inf for value in values.values())
            if in_range and settings.focal_alpha <= 1:
                return settings
        except AttributeError, TypeError, ValueError:
            pass
        file = cfg.get("yaml_file", "Model YAML")
        keys = ", ".join(field.name for field in fields(LossSettings))
        raise InputError(
            f"{file}: `loss: {given}` must map some of {keys} to numbers of 0 or more, with focal_alpha at most 1"
        )


def focal_loss(logits: Tensor, targets: Tensor, alpha: float, gamma: float) -> Tensor:
    """Compute equation 6 for each element.

    Args:
        logits: Scores before the sigmoid.
        targets: Of the same shape. A target between 0 and 1 is a positive whose best score is that value.
        alpha: The weight of positives. Negatives weigh `1 - alpha`.
        gamma: How strongly elements that are nearly right are discounted.

    Returns:
        The losses, in the shape of `logits`.
    """
    balance = torch.where(targets > 0, alpha, 1 - alpha)
    error = (targets - logits.sigmoid()).abs()
    error = error.clamp(min=1e-12)  # a power under 1 has no gradient at 0
    cross_entropy = F.binary_cross_entropy_with_logits(logits, targets, reduction="none")
    return balance * error.pow(gamma) * cross_entropy


def ciou_loss(boxes: Tensor, targets: Tensor) -> Tensor:
    """Compute equation 7 for each pair of boxes.

    Args:
        boxes: (N, 4) predicted corners.
        targets: (N, 4) true corners.

    Returns:
        (N,) losses.
    """
    ciou = bbox_iou(boxes, targets, xywh=False, CIoU=True)  # (N, 1)
    return 1 - ciou.squeeze(-1)


def autoencoder_loss(codes: list[Tensor], variance: float, l2: float) -> Tensor:
    """Compute equation 8, with each variance capped. As printed it has no minimum: variance outgrows its L2 penalty.

    Args:
        codes: The (B, C, H, W) code of each FPA.
        variance: The weight of the reward for codes that vary, over positions and over the batch.
        l2: The weight of the penalty on their size.

    Returns:
        The mean loss of the codes.
    """
    terms = []
    for code in codes:
        code = code.float()
        over_positions = _capped_variance(code, axes=(2, 3))
        over_batch = _capped_variance(code, axes=(0,))
        penalty = l2 * code.square().mean()
        reward = variance * (over_positions + over_batch)
        terms.append(penalty - reward)
    return torch.stack(terms).mean()


def _capped_variance(code: Tensor, axes: tuple[int, ...]) -> Tensor:
    deviation = code - code.mean(axes, keepdim=True)
    return deviation.square().mean().clamp(max=VARIANCE_CAP)


def _training_outputs(predictions: Any) -> dict:
    """In validation a head returns its decoded boxes first."""
    return predictions[1] if isinstance(predictions, tuple) else predictions


def _padded_labels(batch: dict, device: torch.device) -> tuple[Tensor, ...]:
    """Classes (B, L, 1), corners in pixels (B, L, 4), and 1 for each row that is no padding (B, L, 1).

    L is the most labels that one picture has.
    """
    count, _, height, width = batch["img"].shape
    to_pixels = torch.tensor([width, height, width, height], device=device)
    corners = xywh2xyxy(batch["bboxes"].to(device) * to_pixels)
    classes = batch["cls"].to(device).view(-1, 1)
    rows = torch.cat([classes, corners, torch.ones_like(classes)], 1)
    picture_of_row = batch["batch_idx"].to(device)
    by_picture = [rows[picture_of_row == picture] for picture in range(count)]
    padded = pad_sequence(by_picture, batch_first=True)
    return padded.split((1, 4, 1), 2)


class AnchorLoss:
    """Focal and CIoU loss for `AnchorDetect`, with Ultralytics' task-aligned assigner choosing among the anchors.

    Args:
        model: A detection model whose `args` hold the `box` and `cls` gains.
        settings: Its YAML's loss settings.
    """

    positives = 10  # anchors for each object

    def __init__(self, model: Any, settings: LossSettings) -> None:
        self.head = model.model[-1]
        self.args = model.args
        self.settings = settings
        self.class_weights = getattr(model, "class_weights", None)
        strides = self.head.stride.tolist()
        self.assigner = TaskAlignedAssigner(self.positives, self.head.nc, SCORE_POWER, IOU_POWER, strides, reg_max=1)

    def __call__(self, predictions: Any, batch: dict) -> tuple[Tensor, dict[str, Tensor]]:
        """Return the box and class losses times the batch size, and each by name for the log."""
        outputs = _training_outputs(predictions)
        logits = outputs["scores"].float().transpose(1, 2)  # (B, N, classes)
        objectness = outputs["objectness"][:, 0].float()  # (B, N)
        boxes, centres = self.head.decode({**outputs, "boxes": outputs["boxes"].float()})
        boxes = boxes.transpose(1, 2)  # (B, N, 4)

        true_classes, true_boxes, is_label = _padded_labels(batch, logits.device)
        scores = logits.detach().sigmoid()
        strides = self.head.anchor_strides(outputs["feats"])
        _, target_boxes, target_scores, is_positive, _ = self.assigner(
            scores, boxes.detach(), centres.float(), true_classes, true_boxes, is_label, strides
        )

        weights = target_scores.sum(2)[is_positive]
        box_losses = ciou_loss(boxes[is_positive], target_boxes[is_positive])
        box_loss = (box_losses * weights).sum() / weights.sum().clamp(min=1)
        class_loss = self.focal(logits, target_scores, is_label.sum())
        class_loss = class_loss + self.objectness(objectness, target_scores)

        loss = torch.stack([box_loss * self.args.box, class_loss * self.args.cls])
        logged_box, logged_class = loss.detach()
        return loss * len(logits), {"box_loss": logged_box, "cls_loss": logged_class}

    def focal(self, logits: Tensor, targets: Tensor, count: Tensor) -> Tensor:
        """Sum equation 6 over every anchor and class.

        Args:
            logits: (B, N, classes) scores before the sigmoid.
            targets: (B, N, classes) scores that the assigner asks for.
            count: The number of objects in the batch.

        Returns:
            The loss for each object.
        """
        losses = focal_loss(logits, targets, self.settings.focal_alpha, self.settings.focal_gamma)
        if self.class_weights is not None:
            losses = losses * self.class_weights
        return losses.sum() / count.clamp(min=1)

    def objectness(self, logits: Tensor, targets: Tensor) -> Tensor:
        """Compute a loss for the objectness output, to which the paper gives none.

        Under focal loss alone, background scores stay so high that validation's NMS times out and drops pictures.

        Args:
            logits: (B, N) objectness before the sigmoid.
            targets: (B, N, classes) scores that the assigner asks for.

        Returns:
            The weighted cross-entropy, divided by the sum of the targets.
        """
        loss = F.binary_cross_entropy_with_logits(logits, targets.sum(2), reduction="sum")
        return self.settings.objectness * loss / targets.sum().clamp(min=1)


class WithAutoencoderTerm:
    """Adds `ae_loss` to any detection loss, and otherwise stands in for it.

    Args:
        detection: The loss of the model's head.
        settings: The YAML's loss settings.
    """

    def __init__(self, detection: Callable, settings: LossSettings) -> None:
        vars(self).update(detection=detection, settings=settings)  # past `__setattr__`

    def __call__(self, predictions: Any, batch: dict) -> tuple[Tensor, dict[str, Tensor]]:
        """Return the detection losses and the new term, times the batch size, and each by name for the log."""
        loss, logged = self.detection(predictions, batch)
        settings = self.settings
        codes = _training_outputs(predictions)["codes"]
        term = settings.ae * autoencoder_loss(codes, settings.variance, settings.l2)
        batch_size = len(codes[0])
        loss = torch.cat([loss, term[None] * batch_size])
        return loss, {**logged, "ae_loss": term.detach()}

    # The trainer steps and restores an end-to-end loss's schedule through these.
    def __getattr__(self, name: str) -> Any:
        return getattr(vars(self).get("detection"), name)

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(self.detection, name, value)
