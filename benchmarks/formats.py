"""Whether each export of trained checkpoints finds PyTorch's boxes on real photos.

Usage: python benchmarks/formats.py DATA.yaml MODEL.pt [MODEL.pt ...] [--photos N]

A cell is the share of PyTorch's boxes over 0.25 that the export finds with an IoU of 0.9 (0.7 for INT8), and the mean
change in their scores. Dynamic exports run at another size than they were made at. INT8 is calibrated on train.
"""

import argparse
import logging
import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from machine import describe
from ultralytics import YOLO
from ultralytics.data.utils import check_det_dataset
from ultralytics.utils import LOGGER

from insulator_yolo import InputError
from insulator_yolo.files.pictures import files_in
from insulator_yolo.files.shipped import user_or_shipped
from insulator_yolo.inspection.search.geometry import iou

FORMATS = {
    f"{name} {variant}".strip(): dict(format=name.lower()) | options
    for name in ("ONNX", "OpenVINO", "TorchScript", "NCNN")
    for variant, options, formats in (
        ("", {}, "ONNX OpenVINO TorchScript NCNN"),
        ("dynamic with NMS", dict(dynamic=True, nms=True), "ONNX OpenVINO TorchScript"),
        ("FP16", dict(quantize=16), "ONNX OpenVINO NCNN"),
        ("INT8", dict(quantize=8, split="train", fraction=0.04), "ONNX OpenVINO"),
    )
    if name in formats
}


def boxes(model: YOLO, photos: list[Path], size: tuple[int, int]) -> list[np.ndarray]:
    return [model(photo, imgsz=size, rect=False, conf=0.05, verbose=False)[0].boxes.data.numpy() for photo in photos]


def agreement(expected: list[np.ndarray], found: list[np.ndarray], least: float) -> str:
    changes, count = [], 0
    for wanted, rows in zip(expected, found):
        for box in wanted[wanted[:, 4] > 0.25]:
            count += 1
            twins = rows[(iou(box[None], rows)[0] >= least) & (rows[:, 5] == box[5])]
            changes += [np.abs(twins[:, 4] - box[4]).min()] if len(twins) else []
    return f"{len(changes)} of {count}, {np.mean(changes or [1]):.3f}"


def column(name: str, data: Path, photos: list[Path]) -> list[str]:
    model, cells = YOLO(name), []
    side = model.overrides["imgsz"]
    size = (side * 5 // 8 // 32 * 32, side)
    expected = boxes(model, photos, size)
    for options in FORMATS.values():
        int8 = options.get("quantize") == 8
        with TemporaryDirectory() as scratch:
            options = options | dict(imgsz=320 if options.get("dynamic") else size) | ({"data": data} if int8 else {})
            try:
                export = YOLO(shutil.copy(user_or_shipped(name), scratch)).export(**options)
                cells.append(
                    agreement(expected, boxes(YOLO(export, task="detect"), photos, size), 0.7 if int8 else 0.9)
                )
            except InputError:
                cells.append("refused")
        print(name, options, cells[-1], file=sys.stderr, flush=True)
    return cells


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("models", nargs="+")
    parser.add_argument("--photos", type=int, default=12)
    args = parser.parse_args()
    LOGGER.setLevel(logging.ERROR)
    photos = list(files_in(Path(check_det_dataset(args.data)["val"])))
    columns = [column(name, args.data, photos[:: len(photos) // args.photos][: args.photos]) for name in args.models]
    print(describe(), f"| Format | {' | '.join(args.models)} |", sep="\n")
    for name, *cells in zip(FORMATS, *columns):
        print(f"| {name} | {' | '.join(cells)} |")
