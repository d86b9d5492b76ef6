"""Short runs on val for what the AE-YOLO paper leaves open: the loss's targets, assignment and anchors.

Usage: python benchmarks/anchor_choices.py DATA.yaml [CHOICE ...]

The ImageNet backbone is frozen and its maps are computed once, at 448x256 with no augmentation. So a run of the neck
and head takes two minutes on one core, and compares nothing else.
"""

import sys
from contextlib import nullcontext
from copy import deepcopy
from unittest.mock import patch

import numpy as np
import torch
import yaml
from ultralytics.cfg import get_cfg
from ultralytics.nn.tasks import DetectionModel
from ultralytics.utils.nms import non_max_suppression
from ultralytics.utils.ops import xyxy2xywh

from insulator_yolo.evaluation.coco import Matches
from insulator_yolo.evaluation.detections import Split
from insulator_yolo.files.pictures import read_picture
from insulator_yolo.files.shipped import shipped_file
from insulator_yolo.loss import AnchorLoss
from insulator_yolo.runtime import cpu

SIZE, STEPS, BATCH = (448, 256), 430, 4
CFG = yaml.safe_load(shipped_file("ae-yolo-efficientnetv2.yaml").read_text())
COCO_ANCHORS = [[10, 13, 16, 30, 33, 23], [30, 61, 62, 45, 59, 119], [116, 90, 156, 198, 373, 326]]
focal = AnchorLoss.focal


def as_printed(self, logits, targets, _objects):
    return focal(self, logits, (targets > 0).float(), (targets > 0).sum())


CHOICES = {
    "shipped": (nullcontext(), {}),
    "focal-only": (nullcontext(), {"loss": {"objectness": 0}}),
    "focal-only-hard-targets": (patch.object(AnchorLoss, "focal", as_printed), {"loss": {"objectness": 0}}),
    "30-positives": (patch.object(AnchorLoss, "positives", 30), {}),
    "coco-anchors": (nullcontext(), {"anchors": COCO_ANCHORS}),
    "stock-head": (nullcontext(), {"head": [*CFG["head"][:-1], [CFG["head"][-1][0], 1, "Detect", ["nc"]]]}),
}


@torch.no_grad()
def pyramids(split: Split) -> list[dict]:
    backbone = DetectionModel(deepcopy(CFG), verbose=False).model[0].eval()
    backbone.load_imagenet()
    pictures = (torch.tensor(np.asarray(read_picture(path).resize(SIZE))) for path in split.paths)
    maps = (backbone(picture.permute(2, 0, 1)[None] / 255) for picture in pictures)
    return [{level: pyramid[level].half() for level in (3, 4, 5)} for pyramid in maps]


def predict(model, maps: list[dict]):
    stacked = {level: torch.cat([pyramid[level] for pyramid in maps]).float() for level in maps[0]}
    return model.predict({level: x.contiguous(memory_format=torch.channels_last) for level, x in stacked.items()})


def train(keys: dict, split: Split, maps: list[dict]):
    torch.manual_seed(0)
    model = DetectionModel(deepcopy(CFG | keys), nc=len(split.names), verbose=False)
    model.args, model.model[0].forward = get_cfg(), lambda pyramid: pyramid
    optimiser = torch.optim.AdamW(model.to(memory_format=torch.channels_last).parameters(), 0.003, weight_decay=0)
    schedule = torch.optim.lr_scheduler.LambdaLR(optimiser, lambda i: min((i + 1) / 20, 1 - 0.95 * i / STEPS))
    rng = np.random.default_rng(0)
    order = np.concatenate([rng.permutation(len(maps)) for _ in range(STEPS * BATCH // len(maps) + 1)])
    for chosen in order[: STEPS * BATCH].reshape(STEPS, BATCH):
        rows = [(k, c, *np.divide(box, split.sizes[i] * 2)) for k, i in enumerate(chosen) for *box, c in split.truth[i]]
        picture, classes, boxes = torch.tensor(rows).float().split((1, 1, 4), 1)
        batch = dict(
            img=torch.empty(BATCH, 3, *SIZE[::-1]), cls=classes, bboxes=xyxy2xywh(boxes), batch_idx=picture[:, 0]
        )
        optimiser.zero_grad()
        model.loss(batch, predict(model, [maps[i] for i in chosen]))[0].sum().backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 10)
        optimiser.step()
        schedule.step()
    return model.eval()


@torch.no_grad()
def score(model, split: Split, maps: list[dict]) -> str:
    found = []
    for pyramid, size in zip(maps, split.sizes):
        rows = non_max_suppression(predict(model, [pyramid])[0], 0.001, 0.7, multi_label=True, max_nms=2000)[0]
        found.append(rows.numpy() * [*np.divide(size * 2, SIZE * 2), 1, 1])
    matches = Matches(split, found)
    rates = matches.at_threshold(list(split.names), 0.25)
    return (
        f"mAP50 {matches.map50:.3f}, at conf 0.25 precision {rates['precision'] or 0:.2f}, recall {rates['recall']:.2f}"
    )


if __name__ == "__main__":
    with cpu.threads(cpu.cores()), cpu.reuse_memory():
        training, val = ((split, pyramids(split)) for split in (Split(sys.argv[1], name) for name in ("train", "val")))
        for name in sys.argv[2:] or CHOICES:
            change, keys = CHOICES[name]
            with change:
                print(f"{name}: {score(train(keys, *training), *val)}", flush=True)
