"""The training loop."""

import logging
import math
import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import torch
from timm.layers import DropPath
from torch import nn
from ultralytics.utils.torch_utils import ModelEMA

from recipe.learning.batches import Batch
from recipe.learning.checkpoints import save_whole
from recipe.learning.loss import Objective
from recipe.runs import Run

BACKBONE = "model.model.0."
FIRST_LAYERS = (".conv_stem.", "network.bn1.", ".blocks.0.", ".blocks.1.")
WEIGHT_DECAY = 0.05
WARM_UP_STEPS = 100
FINAL_RATE = 0.02  # as a share of the highest
LARGEST_GRADIENT = 10.0
AVERAGE_SPAN = 1 / 10  # the share of the steps so far that the average of the weights spans
SAVE_SECONDS = 60
LOG_SECONDS = 60

log = logging.getLogger(__name__)


def rate_share(step: int, progress: float) -> float:
    """The share of the highest learning rate: a warm-up by steps, and then a cosine as `progress` goes from 0 to 1."""
    warm_up = min((step + 1) / WARM_UP_STEPS, 1)
    cosine = (1 + math.cos(math.pi * progress)) / 2
    return warm_up * (FINAL_RATE + (1 - FINAL_RATE) * cosine)


class Training:
    """One run's training. It goes on from `state_file` if that exists."""

    def __init__(self, objective: Objective, run: Run, state_file: Path) -> None:
        self.objective = objective.train()
        self.run = run
        self.state_file = state_file
        _drop_paths(objective.model, run.drop_path)
        if run.settled:
            _settle(objective.model)
        self.optimizer = _optimizer(objective, run)
        self.average = ModelEMA(objective.model)
        self.average.decay = lambda step: step / (step + 1 / AVERAGE_SPAN)
        self.parts = {"objective": objective, "average": self.average.ema, "optimizer": self.optimizer}
        if state_file.exists():
            state = torch.load(state_file)
            self.average.updates = state.pop("steps")
            for name, part in self.parts.items():
                part.load_state_dict(state[name])

    @property
    def steps(self) -> int:
        """The steps so far, those before a restart included."""
        return self.average.updates

    def finish(self, batches: Iterator[Batch], deadline: float = math.inf) -> nn.Module:
        """Train to the end of the schedule, and return the average of the late weights.

        Args:
            batches: An endless supply.
            deadline: A `time.time()`. If the steps would outlast it, the schedule follows the clock and ends there.
        """
        started = logged = saved = time.time()
        progress = self.steps / self.run.steps
        history: list[torch.Tensor] = []
        while progress < 1:
            losses = self._step(next(batches), rate_share(self.steps, progress))
            history.append(torch.stack(list(losses.values())).detach())
            now = time.time()
            progress = max(self.steps / self.run.steps, (now - started) / max(deadline - started, 1))
            if now - logged > LOG_SECONDS or progress >= 1:
                logged = now
                medians = torch.stack(history).median(0).values.tolist()
                history.clear()
                figures = ", ".join(f"{name} {loss:.2f}" for name, loss in zip(losses, medians))
                log.info("%s: %d steps in %.0f s; %s", self.run.name, self.steps, now - started, figures)
            if now - saved > SAVE_SECONDS:
                saved = now
                self.save()
        return self.average.ema

    def save(self) -> None:
        """Write the state that a restart goes on from."""
        state = {name: part.state_dict() for name, part in self.parts.items()}
        save_whole({"steps": self.steps, **state}, self.state_file)

    def _step(self, batch: Batch, share_of_rate: float) -> dict[str, torch.Tensor]:
        for group in self.optimizer.param_groups:
            group["lr"] = share_of_rate * group["highest_rate"]
        losses = self.objective(batch)
        torch.stack(list(losses.values())).sum().backward()
        nn.utils.clip_grad_norm_(self.objective.parameters(), LARGEST_GRADIENT)
        self.optimizer.step()
        self.optimizer.zero_grad()
        self.average.update(self.objective.model)
        return losses


def _drop_paths(model: nn.Module, most: float) -> None:
    """Let each of the backbone's residual blocks be skipped at random, the deeper ones more often."""
    blocks = [module for module in model.modules() if hasattr(module, "drop_path")]
    for depth, block in enumerate(blocks, 1):
        block.drop_path = DropPath(most * depth / len(blocks))


def _settle(model: nn.Module) -> None:
    """Stop the batch norms' statistics, so that a batch may be tiny, and the first layers, which cost the most."""
    for name, parameter in model.named_parameters():
        if any(part in name for part in FIRST_LAYERS):
            parameter.requires_grad_(False)
    for module in model.modules():
        if isinstance(module, nn.BatchNorm2d):
            module.eval()


def _optimizer(objective: Objective, run: Run) -> torch.optim.AdamW:
    groups = defaultdict(list)
    for name, parameter in objective.named_parameters():
        highest_rate = run.backbone_rate if name.startswith(BACKBONE) else run.rate
        decay = WEIGHT_DECAY if parameter.ndim > 1 else 0
        groups[highest_rate, decay].append(parameter)
    settings = []
    for (highest_rate, decay), parameters in groups.items():
        settings.append({"params": parameters, "highest_rate": highest_rate, "weight_decay": decay})
    return torch.optim.AdamW(settings, fused=True)
