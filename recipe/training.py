"""Train one stage for a set time, on cores that other programs may be using too.

A step is one sheet. Each worker is a thread that computes a gradient on one core, with its own copy of the model, and
applies it to the shared weights. So no worker waits for another, where PyTorch's own threads all wait for the slowest.
BatchNorm keeps the statistics that it came with: those of one sheet would fit no photo.
"""

import logging
import math
import random
import time
from collections import defaultdict
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from copy import deepcopy
from pathlib import Path
from threading import Event, Lock

import numpy as np
import torch
from torch import Tensor, nn
from ultralytics.nn.tasks import DetectionModel
from ultralytics.utils.torch_utils import ModelEMA

from insulator_yolo.runtime.cpu import reuse_memory
from recipe.checkpoints import save_whole
from recipe.distillation import Teacher
from recipe.loss import SheetLoss
from recipe.pictures.mixture import Mixture
from recipe.stages import Stage

BACKBONE = "model.0."
FROZEN = ("network.conv_stem", "network.bn1", "network.blocks.0", "network.blocks.1", "dfl")
BACKBONE_RATE = 0.4  # as a share of the neck's and head's
WEIGHT_DECAY = 0.01
WARM_UP_STEPS = 100
LARGEST_GRADIENT = 10.0
AVERAGE_SPAN = 1 / 8  # the share of the steps so far that the average of the weights spans
SAVE_SECONDS = 120

log = logging.getLogger(__name__)


def rate_share(step: int, progress: float, final_rate: float) -> float:
    """The share of the highest learning rate: a warm-up by steps, and then a cosine as `progress` goes from 0 to 1."""
    warm_up = min((step + 1) / WARM_UP_STEPS, 1)
    cosine = (1 + math.cos(math.pi * min(progress, 1))) / 2
    return warm_up * (final_rate + (1 - final_rate) * cosine)


class Training:
    """One stage's training. It goes on from `state_file` if that exists."""

    def __init__(
        self, model: DetectionModel, teacher: Teacher, stage: Stage, mixture: Mixture, state_file: Path
    ) -> None:
        self.model = _made_trainable(model)
        self.teacher = teacher
        self.stage = stage
        self.mixture = mixture
        self.state_file = state_file
        self.optimizer = _optimizer(self.model, stage.rate)
        self.average = ModelEMA(self.model)
        self.average.decay = lambda step: step / (step + 1 / AVERAGE_SPAN)
        self.earlier_seconds = 0.0
        self.losses: dict[str, list[Tensor]] = defaultdict(list)
        self.lock = Lock()
        self.stopped = Event()
        if state_file.exists():
            self._resume()

    @property
    def steps(self) -> int:
        """The steps so far, in this run and earlier ones."""
        return self.average.updates

    def run(self, workers: int) -> DetectionModel:
        """Train until the stage's time is spent, and return the average of the late weights."""
        self.started = time.monotonic()
        random.seed(f"{self.stage.seed} {self.steps}")  # the photos' crops draw from the global generators
        np.random.seed([self.stage.seed, self.steps])
        generators = np.random.default_rng([self.stage.seed, self.steps]).spawn(workers)
        with reuse_memory(), ThreadPoolExecutor(workers) as pool:
            jobs = [pool.submit(self._work, rng) for rng in generators]
            try:
                while not wait(jobs, SAVE_SECONDS, FIRST_EXCEPTION).done:
                    self._save()
            finally:
                self.stopped.set()
        for job in jobs:
            job.result()
        self._save()
        return self.average.ema

    def _seconds(self) -> float:
        return self.earlier_seconds + time.monotonic() - self.started

    def _progress(self) -> float:
        return self._seconds() / (60 * self.stage.minutes)

    def _work(self, rng: np.random.Generator) -> None:
        torch.set_num_threads(1)
        with self.lock:
            copy = deepcopy(self.model)
        loss_of = SheetLoss(copy, self.teacher)
        while self._progress() < 1 and not self.stopped.is_set():
            kind, sheet = self.mixture.draw(rng)
            losses = loss_of(kind, sheet)
            losses.sum().backward()
            nn.utils.clip_grad_norm_(copy.parameters(), LARGEST_GRADIENT, error_if_nonfinite=True)
            with self.lock:
                self._step(copy)
                self.losses[kind].append(losses.detach())

    @torch.no_grad()
    def _step(self, copy: DetectionModel) -> None:
        """Apply a worker's gradient to the shared weights, and hand it the new weights."""
        pairs = list(zip(self.model.parameters(), copy.parameters()))
        for shared, own in pairs:
            shared.grad, own.grad = own.grad, None
        share = rate_share(self.steps, self._progress(), self.stage.final_rate)
        for group in self.optimizer.param_groups:
            group["lr"] = share * group["highest_rate"]
        self.optimizer.step()
        self.optimizer.zero_grad()
        self.average.update(self.model)
        for shared, own in pairs:
            own.copy_(shared)

    def _save(self) -> None:
        with self.lock:
            state = {
                "model": self.model.state_dict(),
                "average": self.average.ema.state_dict(),
                "optimizer": self.optimizer.state_dict(),
                "steps": self.steps,
                "seconds": self._seconds(),
            }
            save_whole(state, self.state_file)
            report = f"{self.stage.name}: {self._seconds() / 60:.0f} min, {self.steps} steps"
            for kind, losses in sorted(self.losses.items()):
                box, classes, _, distillation = torch.stack(losses).median(0).values
                report += f"; {kind}: box {box:.2f}, class {classes:.2f}, distillation {distillation:.2f}"
            self.losses.clear()
        log.info(report)

    def _resume(self) -> None:
        state = torch.load(self.state_file)
        self.model.load_state_dict(state["model"])
        self.average.ema.load_state_dict(state["average"])
        self.optimizer.load_state_dict(state["optimizer"])
        self.average.updates = state["steps"]
        self.earlier_seconds = state["seconds"]


def _made_trainable(model: DetectionModel) -> DetectionModel:
    model.to(memory_format=torch.channels_last).train()
    for name, parameter in model.named_parameters():
        parameter.requires_grad_(not any(f".{part}." in name for part in FROZEN))
    for module in model.modules():
        if isinstance(module, nn.BatchNorm2d):
            module.eval()
    return model


def _optimizer(model: DetectionModel, rate: float) -> torch.optim.AdamW:
    groups = defaultdict(list)
    for name, parameter in model.named_parameters():
        highest_rate = rate * BACKBONE_RATE if name.startswith(BACKBONE) else rate
        decay = WEIGHT_DECAY if parameter.ndim > 1 else 0
        groups[highest_rate, decay].append(parameter)
    settings = []
    for (highest_rate, decay), parameters in groups.items():
        settings.append({"params": parameters, "highest_rate": highest_rate, "weight_decay": decay})
    return torch.optim.AdamW(settings, fused=True)
