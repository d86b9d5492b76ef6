"""Train a model's second neck on tiles until a deadline, while a copy of it holds its other answers steady."""

import math
import time
from collections.abc import Iterable
from copy import deepcopy
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from ultralytics.cfg import get_cfg
from ultralytics.utils.loss import v8DetectionLoss
from ultralytics.utils.ops import xyxy2xywh
from ultralytics.utils.tal import make_anchors

from insulator_yolo.learning.classes import Classes
from insulator_yolo.learning.patches import TILE, Patches, Tile
from insulator_yolo.learning.twin import SILENT_BELOW, add_twin, hand_over, second_levels
from insulator_yolo.model import input_of
from insulator_yolo.runtime.cpu import has_native_bf16
from insulator_yolo.training.distillation import disagreement

TILES_IN_BATCH = {"labels": 4, "mistakes": 1, "others": 3}
RATE = 6e-4
CLASS_RATE = 1e-2  # of the layers that give the scores, where a new class starts from next to nothing
WARM_UP_STEPS = 20
LARGEST_GRADIENT = 10.0
GAINS = {"box": 3.0, "cls": 1.0, "dfl": 0.6}  # whether there is a defect matters more than where its box ends
STEADY_ANSWERS, STEADY_FEATURES = 1.0, 4.0
AVERAGE_SPAN = 1 / 5  # the share of the steps so far that the average of the weights spans


class Tuning:
    """The training of one model. Its backbone and first neck stay as they are, so one pass serves the copy too.

    Args:
        model: A detector that already has the new classes. It is changed in place.
        classes: Its classes.
        old_count: How many of them the base model had.
        taught: The ids of those that have labels. The model's answers for the others do not change.
    """

    def __init__(self, model: Any, classes: Classes, old_count: int, taught: list[int]) -> None:
        settled_rows = add_twin(model)
        head = model.model[-1]
        old_strings = {class_id for class_id in classes.string_ids if class_id < old_count}  # the search rests on them
        hand_over(head, taught, silenced=sorted(set(taught) - old_strings))
        self.model = model.eval().requires_grad_(False).to(memory_format=torch.channels_last)
        self.classes = classes
        self.old_count = old_count
        self.device = next(model.parameters()).device
        self.settled, self.top = model.model[:settled_rows], model.model[settled_rows:]
        self.old_top = deepcopy(self.top)
        self.top[-1].training = self.old_top[-1].training = True  # for raw outputs. The batch norms stay settled.

        self.parameters = list(nn.ModuleList([*self.top[:-1], *second_levels(head)]).parameters())
        for weights in self.parameters:
            weights.requires_grad_()
        last_layers = {weights for branch in self.top[-1].cv3 for weights in branch[-1].parameters()}
        groups = [
            {"params": [weights for weights in self.parameters if weights not in last_layers], "highest": RATE},
            {"params": [weights for weights in self.parameters if weights in last_layers], "highest": CLASS_RATE},
        ]
        self.optimizer = torch.optim.AdamW(groups, weight_decay=0, fused=True)
        self.criterion = v8DetectionLoss(model)
        self.criterion.hyp = get_cfg(overrides=GAINS)
        maps = [torch.empty(1, 1, TILE // stride, TILE // stride) for stride in model.stride.int().tolist()]
        cells, strides = make_anchors(maps, model.stride.cpu())
        self.anchors = (cells * strides).numpy()

    def run(self, patches: Patches, deadline: float, least_steps: int) -> int:
        """Train, and leave the average of the late weights in the model.

        Args:
            patches: What the tiles are cut from.
            deadline: A `time.monotonic()` at which the learning rate has fallen to 0.
            least_steps: How many steps are taken even if that is too soon.

        Returns:
            The number of steps.
        """
        rng = np.random.default_rng(0)
        average = [weights.detach().clone() for weights in self.parameters]
        started = time.monotonic()
        steps, progress = 0, 0.0
        while progress < 1:
            steps += 1
            warm_up = min(steps / WARM_UP_STEPS, 1)
            for group in self.optimizer.param_groups:
                group["lr"] = group["highest"] * warm_up * (1 + math.cos(math.pi * progress)) / 2
            self._loss(self._draw(patches, rng)).backward()
            nn.utils.clip_grad_norm_(self.parameters, LARGEST_GRADIENT)
            self.optimizer.step()
            self.optimizer.zero_grad()
            for mean, weights in zip(average, self.parameters):
                mean.lerp_(weights.detach(), 1 / (1 + AVERAGE_SPAN * steps))
            share_of_time = (time.monotonic() - started) / max(deadline - started, 1e-3)
            progress = min(share_of_time, steps / least_steps)

        for mean, weights in zip(average, self.parameters):
            weights.requires_grad_(False).copy_(mean)
        self.model.eval().to(memory_format=torch.contiguous_format)
        return steps

    def _draw(self, patches: Patches, rng: np.random.Generator) -> list[Tile]:
        tiles = []
        for kind, count in TILES_IN_BATCH.items():
            choices = getattr(patches, kind) or patches.others
            for i in rng.integers(len(choices), size=count):
                tiles.append(choices[i].tile(rng, self.classes, self.anchors))
        return tiles

    def _loss(self, tiles: list[Tile]) -> Tensor:
        """What people checked is taught by the labels, and all else by the model as it was."""
        pixels = torch.from_numpy(np.stack([tile.pixels for tile in tiles])).to(self.device)
        checked = torch.from_numpy(np.stack([tile.checked for tile in tiles])).to(self.device)
        has_bf16 = torch.cuda.is_bf16_supported() if pixels.is_cuda else has_native_bf16() and pixels.is_cpu
        with torch.autocast(self.device.type, torch.bfloat16, enabled=has_bf16):
            features = _run_rows(self.settled, pixels.permute(0, 3, 1, 2) / 255, [])
            new = _in_float(_run_rows(self.top, features[-1], features)[-1])
            old = _in_float(_run_rows(self.old_top, features[-1], features)[-1])

        speaks = old["scores"] > SILENT_BELOW  # the silent levels of a class stay silent
        masked = new | {"scores": new["scores"].masked_fill(~(checked & speaks), SILENT_BELOW)}
        taught = self.criterion(masked, _targets(tiles, self.device))[0].sum() / len(tiles)
        held = ~checked & speaks
        held[:, self.old_count :] = False
        drifts = [(now - then).square().mean() / then.var() for now, then in zip(new["feats"], old["feats"])]
        return taught + STEADY_ANSWERS * disagreement(new, old, held) + STEADY_FEATURES * torch.stack(drifts).mean()


def _run_rows(rows: Iterable[Any], x: Any, earlier: list) -> list:
    """The outputs of a model's earlier rows, followed by those of these rows."""
    outputs = list(earlier)
    for row in rows:
        x = row(input_of(row, x, outputs))
        outputs.append(x)
    return outputs


def _in_float(raw: dict) -> dict:
    """A head's raw output in fp32. In bf16, neighbouring pixels could not be told apart."""
    feats = [maps.float() for maps in raw["feats"]]
    return {"boxes": raw["boxes"].float(), "scores": raw["scores"].float(), "feats": feats}


def _targets(tiles: list[Tile], device: torch.device) -> dict[str, Tensor]:
    """The labels in Ultralytics' form."""
    targets = {
        "batch_idx": np.repeat(np.arange(len(tiles)), [len(tile.labels) for tile in tiles]),
        "cls": np.concatenate([tile.labels.classes for tile in tiles]),
        "bboxes": xyxy2xywh(np.vstack([tile.labels.corners for tile in tiles])) / TILE,
    }
    return {key: torch.tensor(values, dtype=torch.float, device=device) for key, values in targets.items()}
