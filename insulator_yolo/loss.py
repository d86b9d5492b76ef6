"""AE-YOLO's training objective (equations 5 to 8)."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from ultralytics.utils.metrics import bbox_iou
from ultralytics.utils.ops import xywh2xyxy
from ultralytics.utils.tal import TaskAlignedAssigner

from insulator_yolo.errors import InputError

VARIANCE_CAP = 1.0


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

    @classmethod
    def from_yaml(cls_, cfg: dict) -> LossSettings:
        given, keys = cfg.get("loss") or {}, [field.name for field in fields(cls_)]
        try:
            values = {key: float(value) for key, value in given.items()}
            if all(0 <= value < float("inf") for value in values.values()) and values.get("focal_alpha", 0) <= 1:
                return cls_(**values)
        except AttributeError, TypeError, ValueError:
            pass
        raise InputError(
            f"{cfg.get('yaml_file', 'Model YAML')}: `loss: {given}` must map some of {', '.join(keys)} "
            "to numbers of 0 or more, with focal_alpha at most 1"
        )


def focal_loss(logits: Tensor, targets: Tensor, alpha: float, gamma: float) -> Tensor:
    """Equation 6 for each element. A target between 0 and 1 is a positive whose best score is that value."""
    balance = torch.where(targets > 0, alpha, 1 - alpha)
    error = (targets - logits.sigmoid()).abs().clamp(min=1e-12)  # a power under 1 has no gradient at 0
    return balance * error.pow(gamma) * F.binary_cross_entropy_with_logits(logits, targets, reduction="none")


def ciou_loss(boxes: Tensor, targets: Tensor) -> Tensor:
    """Equation 7 for each pair of (N, 4) corner boxes."""
    return 1 - bbox_iou(boxes, targets, xywh=False, CIoU=True).squeeze(-1)


def autoencoder_loss(codes: list[Tensor], variance: float, l2: float) -> Tensor:
    """Equation 8, with each variance capped. As printed it has no minimum: variance outgrows its L2 penalty."""
    terms = []
    for code in codes:
        code = code.float()
        spatial = (code - code.mean((2, 3), keepdim=True)).square().mean()
        across_batch = (code - code.mean(0, keepdim=True)).square().mean()
        reward = spatial.clamp(max=VARIANCE_CAP) + across_batch.clamp(max=VARIANCE_CAP)
        terms.append(l2 * code.square().mean() - variance * reward)
    return torch.stack(terms).mean()


def _training_outputs(predictions: Any) -> dict:
    """In validation a head returns its decoded boxes first."""
    return predictions[1] if isinstance(predictions, tuple) else predictions


class AnchorLoss:
    """Focal and CIoU loss for `AnchorDetect`, with Ultralytics' task-aligned assigner choosing among the anchors."""

    positives = 10  # anchors for each object

    def __init__(self, model: Any, settings: LossSettings) -> None:
        self.head, self.args, self.settings = model.model[-1], model.args, settings
        self.class_weights = getattr(model, "class_weights", None)
        self.assigner = TaskAlignedAssigner(self.positives, self.head.nc, 0.5, 6.0, self.head.stride.tolist())

    def __call__(self, predictions: Any, batch: dict) -> tuple[Tensor, dict[str, Tensor]]:
        outputs = _training_outputs(predictions)
        logits = outputs["scores"].float().transpose(1, 2)  # (B, N, nc)
        boxes, centres = self.head.decode({**outputs, "boxes": outputs["boxes"].float()})
        boxes = boxes.transpose(1, 2)  # (B, N, 4)
        classes, true_boxes, real = self._labels(batch, logits.device).split((1, 4, 1), 2)
        _, target_boxes, quality, positive, _ = self.assigner(
            logits.detach().sigmoid(), boxes.detach(), centres.float(), classes, true_boxes, real
        )
        weight = quality.sum(2)[positive]
        box = (ciou_loss(boxes[positive], target_boxes[positive]) * weight).sum() / weight.sum().clamp(min=1)
        cls = self.focal(logits, quality, real.sum()) + self.objectness(outputs["objectness"][:, 0].float(), quality)
        loss = torch.stack([box * self.args.box, cls * self.args.cls])
        return loss * len(logits), dict(zip(("box_loss", "cls_loss"), loss.detach()))

    def focal(self, logits: Tensor, targets: Tensor, count: Tensor) -> Tensor:
        """Equation 6 for every anchor and class, summed and divided by the number of objects."""
        focal = focal_loss(logits, targets, self.settings.focal_alpha, self.settings.focal_gamma)
        return (focal if self.class_weights is None else focal * self.class_weights).sum() / count.clamp(min=1)

    def objectness(self, logits: Tensor, targets: Tensor) -> Tensor:
        """The paper has this output but gives it no loss. Under focal loss alone, background scores stay so high
        that validation's NMS times out and drops pictures."""
        loss = F.binary_cross_entropy_with_logits(logits, targets.sum(2), reduction="sum")
        return self.settings.objectness * loss / targets.sum().clamp(min=1)

    @staticmethod
    def _labels(batch: dict, device: torch.device) -> Tensor:
        """(B, most labels of a picture, 6): class, corners in pixels, and 1. Unused rows are 0."""
        count, _, height, width = batch["img"].shape
        corners = xywh2xyxy(batch["bboxes"].to(device) * torch.tensor([width, height] * 2, device=device))
        classes = batch["cls"].to(device).view(-1, 1)
        rows, picture = torch.cat([classes, corners, torch.ones_like(classes)], 1), batch["batch_idx"].to(device)
        return nn.utils.rnn.pad_sequence([rows[picture == i] for i in range(count)], batch_first=True)


class WithAutoencoderTerm:
    """Adds `ae_loss` to any detection loss, and otherwise stands in for it."""

    def __init__(self, detection: Callable, settings: LossSettings) -> None:
        vars(self).update(detection=detection, settings=settings)

    def __call__(self, predictions: Any, batch: dict) -> tuple[Tensor, dict[str, Tensor]]:
        loss, items = self.detection(predictions, batch)
        codes = _training_outputs(predictions)["codes"]
        term = self.settings.ae * autoencoder_loss(codes, self.settings.variance, self.settings.l2)
        return torch.cat([loss, term[None] * len(codes[0])]), {**items, "ae_loss": term.detach()}

    # The trainer steps and restores an end-to-end loss's schedule through these.
    def __getattr__(self, name: str) -> Any:
        return getattr(vars(self).get("detection"), name)

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(self.detection, name, value)
