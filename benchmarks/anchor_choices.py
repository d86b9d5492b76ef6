"""Short runs on val for what the AE-YOLO paper leaves open: targets, normalisation, assignment and anchors.

Usage: python benchmarks/anchor_choices.py DATA.yaml [CHOICE ...]

The docs' figures are for a data YAML with `crops: 160`.
"""

import sys
import tempfile
from contextlib import nullcontext
from pathlib import Path
from unittest.mock import patch

import numpy as np
import yaml
from ultralytics import YOLO

from insulator_yolo.loss import AnchorLoss
from insulator_yolo.shipped import shipped_file

RECIPE = dict(epochs=5, imgsz=640, batch=16, nbs=16, optimizer="AdamW", lr0=0.0015, cos_lr=True, lrf=0.3)
RECIPE |= dict(warmup_epochs=0.3, warmup_bias_lr=0, scale=0.3, hsv_s=0.4, close_mosaic=0, val=False, plots=False)
focal = AnchorLoss.classification


def loss(hard: bool, per_anchor: bool):
    def classification(self, logits, targets, objects):
        return focal(
            self, logits, (targets > 0).float() if hard else targets, (targets > 0).sum() if per_anchor else objects
        )

    return patch.object(AnchorLoss, "classification", classification)


CHOICES = {
    "shipped": (nullcontext(), {}),
    "hard-targets-per-anchor": (loss(hard=True, per_anchor=True), {}),
    "hard-targets": (loss(hard=True, per_anchor=False), {}),
    "30-positives": (patch.object(AnchorLoss, "positives", 30), {}),
    "coco-anchors": (
        nullcontext(),
        {"anchors": [[10, 13, 16, 30, 33, 23], [30, 61, 62, 45, 59, 119], [116, 90, 156, 198, 373, 326]]},
    ),
}

if __name__ == "__main__":
    for name in sys.argv[2:] or CHOICES:
        change, keys = CHOICES[name]
        with change, tempfile.TemporaryDirectory() as folder:
            file = Path(folder, "model.yaml")
            file.write_text(yaml.safe_dump(yaml.safe_load(shipped_file("ae-yolo-mobilenetv3.yaml").read_text()) | keys))
            box = YOLO(file).train(data=sys.argv[1], project=folder, **RECIPE).box
        at = np.searchsorted(box.px, 0.25)
        precision, recall = box.p_curve[:, at].mean(), box.r_curve[:, at].mean()
        print(
            f"RESULT {name}: mAP50 {box.map50:.3f} {box.ap50.round(2)}, at conf 0.25 {precision=:.2f} {recall=:.2f}",
            flush=True,
        )
