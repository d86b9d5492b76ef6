"""Train a model's second neck on tiles until a deadline, while a copy of it holds its other answers steady."""

import math
import time
from collections import deque
from collections.abc import Iterable, Iterator
from copy import deepcopy
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from ultralytics.cfg import get_cfg
from ultralytics.utils.loss import v8DetectionLoss
from ultralytics.utils.ops import xyxy2xywh
from ultralytics.utils.tal import make_anchors

from insulator_yolo.learning.classes import Classes
from insulator_yolo.learning.patches import TILE, Patches, Tile
from insulator_yolo.learning.twin import SILENT_BELOW, add_twin, hand_over, levels_of, second_head, speaks_of
from insulator_yolo.model import input_of
from insulator_yolo.runtime.cores import cores
from insulator_yolo.runtime.cpu import has_native_bf16, reuse_memory, threads
from insulator_yolo.training.distillation import disagreement

TILES_IN_BATCH = {"labels": 4, "mistakes": 1, "others": 3}
REMEMBERED = 32  # batches, of about 12 MB each
REPLAYS = 2  # of earlier batches, after each new one
BATCHES_A_REPLAY = 8  # while few are remembered, fewer are replayed
CLASS_RATE = 1e-2  # of the layers that give the scores, where a new class starts from next to nothing
WARM_UP_STEPS = 20
LARGEST_GRADIENT = 10.0
GAINS = {"box": 1.5, "cls": 1.5, "dfl": 0.3}  # whether there is a defect matters more than where its box ends
AVERAGE_SPAN = 1 / 5  # the share of the steps so far that the average of the weights spans


class Pace(NamedTuple):
    """The highest learning rate, and the weight of the loss that holds the neck's features as they were."""

    rate: float
    steadiness: float


CAREFUL = Pace(6e-4, 4.0)  # where the second neck answers for a class that the base knows
BOLD = Pace(3e-3, 0.3)  # where it answers only for new ones, and so has nothing to forget


class Batch(NamedTuple):
    """Tiles after the frozen layers, which cost more than the rest of a step and so are run once.

    Attributes:
        features: The outputs of the rows before the second neck. Those that it does not read are None.
        old: The raw answers of the second neck as it was.
        checked: (tiles, classes, anchors): where the lack of a label means that the class is absent.
        targets: The labels, in Ultralytics' form.
    """

    features: list
    old: dict
    checked: Tensor
    targets: dict[str, Tensor]


class Tuning:
    """The training of one model. Its backbone and first neck stay as they are.

    Args:
        model: A detector that already has the new classes. It is changed in place.
        classes: Its classes.
        old_count: How many of them the base model had.
        taught: The ids of those that have labels. The model's answers for the others do not change.
    """

    def __init__(self, model: Any, classes: Classes, old_count: int, taught: list[int]) -> None:
        self.twin_row = add_twin(model)
        *twin_rows, whole_head = model.model[self.twin_row :]
        old_strings = {class_id for class_id in classes.string_ids if class_id < old_count}  # the search rests on them
        hand_over(whole_head, taught, silenced=sorted(set(taught) - old_strings))
        self.model = model.eval().requires_grad_(False)
        self.classes = classes
        self.old_count = old_count
        self.device = next(model.parameters()).device
        self.rng = np.random.default_rng(0)

        head = second_head(whole_head)
        head.training = True  # for raw outputs. The batch norms stay settled.
        self.pace = CAREFUL if speaks_of(head)[:old_count].any() else BOLD
        self.backbone = model.model[: len(model.yaml["backbone"])]
        self.top = nn.Sequential(*twin_rows, head)
        self.old_top = deepcopy(self.top).to(memory_format=torch.channels_last)

        self.parameters = list(nn.ModuleList([*twin_rows, *levels_of(head)]).parameters())
        self.optimizer = _optimizer(self.parameters, head, self.pace.rate)
        self.criterion = _criterion(self.top)
        maps = [torch.empty(1, 1, TILE // stride, TILE // stride) for stride in head.stride.int().tolist()]
        cells, strides = make_anchors(maps, head.stride.cpu())
        self.anchors = (cells * strides).numpy()

    def run(self, patches: Patches, deadline: float, least_steps: int, share_of_rate: float = 1) -> int:
        """Train one round, and leave the average of its late weights in the model.

        Args:
            patches: What the tiles are cut from.
            deadline: A `time.monotonic()` at which the learning rate has fallen to 0.
            least_steps: How many steps are taken even if that is too soon.
            share_of_rate: The round's highest learning rate, as a share of the usual one.

        Returns:
            The number of steps.
        """
        self.model.to(memory_format=torch.channels_last)
        for weights in self.parameters:
            weights.requires_grad_()
        average = [weights.detach().clone() for weights in self.parameters]
        batches = self._batches(patches)
        started = time.monotonic()
        steps, progress = 0, 0.0
        with threads(cores()), reuse_memory():
            while progress < 1:
                steps += 1
                warm_up = min(steps / WARM_UP_STEPS, 1)
                cosine = (1 + math.cos(math.pi * progress)) / 2
                self._step(next(batches), share_of_rate * warm_up * cosine)
                for mean, weights in zip(average, self.parameters):
                    mean.lerp_(weights.detach(), 1 / (1 + AVERAGE_SPAN * steps))
                share_of_time = (time.monotonic() - started) / max(deadline - started, 1e-3)
                progress = min(share_of_time, steps / least_steps)

        for mean, weights in zip(average, self.parameters):
            weights.requires_grad_(False).copy_(mean)
        self.model.to(memory_format=torch.contiguous_format)
        return steps

    def _step(self, batch: Batch, share_of_rate: float) -> None:
        for group in self.optimizer.param_groups:
            group["lr"] = group["highest"] * share_of_rate
        self._loss(batch).backward()
        nn.utils.clip_grad_norm_(self.parameters, LARGEST_GRADIENT)
        self.optimizer.step()
        self.optimizer.zero_grad()

    def _batches(self, patches: Patches) -> Iterator[Batch]:
        """Endless batches: each new one, and then some earlier ones again."""
        remembered: deque[Batch] = deque(maxlen=REMEMBERED)
        while True:
            remembered.append(self._new_batch(patches))
            yield remembered[-1]
            replays = min(REPLAYS, len(remembered) // BATCHES_A_REPLAY)
            for i in self.rng.integers(len(remembered), size=replays):
                yield remembered[i]

    def _new_batch(self, patches: Patches) -> Batch:
        tiles = []
        for kind, count in TILES_IN_BATCH.items():
            choices = getattr(patches, kind) or patches.others
            for i in self.rng.integers(len(choices), size=count):
                tiles.append(choices[i].tile(self.rng, self.classes, self.anchors))
        pixels = torch.from_numpy(np.stack([tile.pixels for tile in tiles])).to(self.device)
        checked = torch.from_numpy(np.stack([tile.checked for tile in tiles])).to(self.device)
        with self._fastest_precision():
            outputs = _run_rows(self.backbone, pixels.permute(0, 3, 1, 2) / 255, [])
        features = [None] * self.twin_row
        for row, output in enumerate(outputs):
            if row in self.model.save:
                features[row] = output
        return Batch(features, self._answers(self.old_top, features), checked, _targets(tiles, self.device))

    def _answers(self, top: nn.Sequential, features: list) -> dict:
        with self._fastest_precision():
            return _in_float(_run_rows(top, None, features)[-1])

    def _fastest_precision(self) -> torch.autocast:
        kind = self.device.type
        has_bf16 = torch.cuda.is_bf16_supported() if kind == "cuda" else kind == "cpu" and has_native_bf16()
        return torch.autocast(kind, torch.bfloat16, enabled=has_bf16)

    def _loss(self, batch: Batch) -> Tensor:
        """What people checked is taught by the labels, and all else by the model as it was."""
        new, old = self._answers(self.top, batch.features), batch.old
        speaks = old["scores"] > SILENT_BELOW  # a class that was not handed over stays silent
        masked = new | {"scores": new["scores"].masked_fill(~(batch.checked & speaks), SILENT_BELOW)}
        taught = self.criterion(masked, batch.targets)[0].sum() / len(batch.checked)
        held = ~batch.checked & speaks
        held[:, self.old_count :] = False
        drifts = [(now - then).square().mean() / then.var() for now, then in zip(new["feats"], old["feats"])]
        return taught + disagreement(new, old, held) + self.pace.steadiness * torch.stack(drifts).mean()


def _optimizer(parameters: list[nn.Parameter], head: Any, rate: float) -> torch.optim.AdamW:
    """An optimiser in which the layers that give the scores have a rate of their own."""
    last_layers = {weights for branch in head.cv3 for weights in branch[-1].parameters()}
    groups = [
        {"params": [weights for weights in parameters if weights not in last_layers], "highest": rate},
        {"params": [weights for weights in parameters if weights in last_layers], "highest": CLASS_RATE},
    ]
    return torch.optim.AdamW(groups, weight_decay=0, fused=True)


def _criterion(top: nn.Sequential) -> v8DetectionLoss:
    """Ultralytics' loss for some last rows alone. It wants a whole model, but reads only its head and gains."""
    stand_in = nn.Module()
    stand_in.model = top
    stand_in.args = get_cfg(overrides=GAINS)
    return v8DetectionLoss(stand_in)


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
