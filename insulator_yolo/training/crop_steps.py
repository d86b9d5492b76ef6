"""What the training loop does differently on crops."""

from typing import Any

import numpy as np
import torch
from torch import nn
from ultralytics.utils.torch_utils import unwrap_model

SILENT = -20.0  # a logit whose loss as a negative is nil
AVERAGED_PART = 12  # the weight average spans one part in this many of the steps so far
MAX_DECAY = 0.9999  # Ultralytics' own


def _average_decay(step: int) -> float:
    return min(step / (step + AVERAGED_PART), MAX_DECAY)


class CropSteps:
    """One epoch's steps. Crops learn in a few epochs, which is too soon for the stock schedule and weight average.

    So the rate falls at every step, the average spans the last twelfth of the steps so far, and the classes that a
    sample leaves unlabelled give no loss.

    Args:
        trainer: A trainer at the start of an epoch. Its model's head gets `hook`, to be removed when the epoch ends.
    """

    def __init__(self, trainer: Any) -> None:
        self.trainer = trainer
        self.steps = 0
        self.unlabelled = torch.zeros(0, dtype=torch.bool)
        head = unwrap_model(trainer.model).model[-1]
        self.hook = head.register_forward_hook(self._silence)
        if trainer.ema:
            trainer.ema.decay = _average_decay

    def before_step(self, batch: dict) -> None:
        """Set the learning rate, and note which classes to silence.

        Args:
            batch: The step's samples. Its `unlabelled` is taken out.
        """
        unlabelled = np.stack(batch.pop("unlabelled"))
        self.unlabelled = torch.from_numpy(unlabelled)[..., None]  # (B, classes, 1)

        trainer = self.trainer
        epochs_done = trainer.epoch + self.steps / len(trainer.train_loader)
        self.steps += 1
        if epochs_done > trainer.args.warmup_epochs:
            for group in trainer.optimizer.param_groups:
                group["lr"] = group["initial_lr"] * trainer.lf(epochs_done)

    def _silence(self, _head: nn.Module, _inputs: tuple, output: dict) -> None:
        if not self.unlabelled.any():
            return
        branches = [output]
        if "one2one" in output:  # an end-to-end head
            branches = [output["one2many"], output["one2one"]]
        for branch in branches:
            scores = branch["scores"]  # (B, classes, anchors)
            unlabelled = self.unlabelled.to(scores.device)
            branch["scores"] = scores.masked_fill(unlabelled, SILENT)
