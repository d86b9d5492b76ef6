"""What the training loop does differently on crops."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from ultralytics.utils.torch_utils import unwrap_model

SILENT = -20.0  # a logit whose loss as a negative is nil


class CropSteps:
    """One epoch's steps. Crops learn in a few epochs, which is too soon for the stock schedule and weight average.

    So the rate falls at every step, the average spans the last twelfth of the steps so far, and the classes that a
    sample leaves unlabelled give no loss.
    """

    def __init__(self, trainer: Any) -> None:
        self.trainer, self.steps = trainer, 0
        self.unlabelled = torch.zeros(0, dtype=torch.bool)
        self.hook = unwrap_model(trainer.model).model[-1].register_forward_hook(self._silence)
        if trainer.ema:
            trainer.ema.decay = lambda step: min(step / (step + 12), 0.9999)

    def before_step(self, batch: dict) -> None:
        trainer = self.trainer
        self.unlabelled = torch.from_numpy(np.stack(batch.pop("unlabelled")))[..., None]  # (B, classes, 1)
        progress = trainer.epoch + self.steps / len(trainer.train_loader)
        self.steps += 1
        if progress > trainer.args.warmup_epochs:
            for group in trainer.optimizer.param_groups:
                group["lr"] = group["initial_lr"] * trainer.lf(progress)

    def _silence(self, _head: nn.Module, _inputs: tuple, output: dict) -> None:
        if self.unlabelled.any():
            for branch in (output["one2many"], output["one2one"]) if "one2one" in output else (output,):
                scores: Tensor = branch["scores"]  # (B, classes, anchors)
                branch["scores"] = scores.masked_fill(self.unlabelled.to(scores.device), SILENT)
