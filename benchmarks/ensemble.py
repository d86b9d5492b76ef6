"""Time an ensemble beside the loop that it replaces: `predict` for each member and flip, then WBF, on all cores.

Usage: python benchmarks/ensemble.py DATA.yaml A.pt B.pt ...

Both get the same members, weights and two passes, with no boost. Times are for loaded, warm models, and the
warm-up, in which the ensemble's members move to OpenVINO, is printed too. For the val set
the loop is tried one picture at a time and in batches, and its best time counts. mAP50 is scored alike for both.
"""

import statistics
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import torch
from ensemble_boxes import weighted_boxes_fusion
from machine import describe
from ultralytics import YOLO

from insulator_yolo import build_ensemble
from insulator_yolo.evaluation.coco import Matches
from insulator_yolo.evaluation.detections import Split
from insulator_yolo.runtime import cpu

WARM_UP_PICTURES = 48


def loop(models: list, weights: list, paths: list, conf: float, batch: int = 1) -> list[np.ndarray]:
    fused = []
    for start in range(0, len(paths), batch):
        images, passes = [cv2.imread(str(path)) for path in paths[start : start + batch]], []
        for model in models:
            for flip in (False, True):
                results = model.predict(
                    [cv2.flip(i, 1) if flip else i for i in images], conf=conf, iou=0.5, verbose=False
                )
                passes.append([(r.boxes.xyxyn.numpy(), r.boxes.conf.numpy(), r.boxes.cls.numpy()) for r in results])
        for image, *found in zip(images, *passes):
            boxes, scores, classes = map(list, zip(*found))
            boxes[1::2] = [np.abs([1, 0, 1, 0] - box[:, [2, 1, 0, 3]]) for box in boxes[1::2]]
            boxes, scores, classes = weighted_boxes_fusion(boxes, scores, classes, np.repeat(weights, 2), iou_thr=0.5)
            fused.append(np.column_stack([boxes * (image.shape[1::-1] * 2), scores, classes]))
    return fused


def ours(model: YOLO, paths: list, conf: float) -> list[np.ndarray]:
    batches = (paths[start : start + 8] for start in range(0, len(paths), 8))
    return [result.boxes.data.numpy() for batch in batches for result in model.predict(batch, conf=conf, verbose=False)]


def timed(job) -> tuple[float, list]:
    torch.set_num_threads(cpu.cores())
    start = time.perf_counter()
    result = job()
    return time.perf_counter() - start, result


if __name__ == "__main__":
    data, *files = sys.argv[1:]
    with tempfile.TemporaryDirectory() as folder:
        built = build_ensemble(files, data, Path(folder, "E.pt"))
        jobs = {"loop": partial(loop, [YOLO(f) for f in files], list(built.members.values()))}
        jobs["ensemble"] = partial(ours, YOLO(built.file))
    val = Split(data, "val")
    print(describe())
    warm_up = (val.paths * WARM_UP_PICTURES)[:WARM_UP_PICTURES]
    for name, job in jobs.items():
        seconds_to_warm, _ = timed(partial(job, warm_up, 0.25))
        print(f"the first {WARM_UP_PICTURES} pictures: {name} {seconds_to_warm:.1f} s", flush=True)
    # For one photo the loop may drop weak boxes before fusing, as users do. For mAP both need them all.
    rounds = [
        [timed(partial(job, [path], 0.25 if name == "ensemble" else 0.05))[0] for name, job in jobs.items()]
        for path in val.paths[:22]
    ]
    theirs, mine = (statistics.median(times) for times in zip(*rounds[2:]))
    print(f"one photo: loop {theirs * 1e3:.0f} ms, ensemble {mine * 1e3:.0f} ms, ratio {theirs / mine:.2f}")
    jobs["loop in batches of 8"], seconds = partial(jobs["loop"], batch=8), {}
    for name, job in jobs.items():
        seconds[name], found = timed(partial(job, val.paths, 0.001))
        print(
            f"{len(val.paths)} pictures: {name} {seconds[name]:.1f} s, mAP50 {Matches(val, found).map50:.3f}",
            flush=True,
        )
    mine = seconds.pop("ensemble")
    print(f"ratio {min(seconds.values()) / mine:.2f}")
