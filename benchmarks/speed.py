"""`YOLO(...).predict` for each model beside stock YOLO11n and YOLO26n, on each runtime, batch and size.

Usage: python benchmarks/speed.py DATA.yaml [MODEL ...] [--exports DIR] [--only-export] [--quick]

A time is the median for one square picture of the val split, with resizing and NMS. Batch 1 at a model's own size or
at 640 px runs a fixed-size export, and the rest a dynamic one. "Stock path" is the same weights with the plugin's
fusing and packing taken out, given all cores. Exports are kept in DIR, since making them takes longer than timing.
"""

import argparse
import logging
import shutil
import statistics
import time
import timeit
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from unittest.mock import patch

import cv2
import torch
from machine import describe
from ultralytics import YOLO
from ultralytics.data.utils import check_det_dataset
from ultralytics.nn.backends.pytorch import PyTorchBackend
from ultralytics.nn.tasks import BaseModel, DetectionModel
from ultralytics.utils import LOGGER

from insulator_yolo import evaluate
from insulator_yolo.files.pictures import files_in
from insulator_yolo.files.shipped import user_or_shipped
from insulator_yolo.model import Detector
from insulator_yolo.runtime.cores import cores

MODELS = ["mle-yolo11n.yaml", "insulator-n.pt", "ae-yolo-efficientnetv2.yaml"]
EXPORTS = {"ONNX Runtime": dict(format="onnx"), "OpenVINO": dict(format="openvino")}
EXPORTS["OpenVINO INT8"] = dict(format="openvino", quantize=8, fraction=0.03)  # enough pictures for timing
RUNTIMES = ["Stock path", "PyTorch", *EXPORTS]


def checkpoint(name: str, folder: Path) -> Path:
    """Untrained weights take as long as trained ones, but for NMS on a few boxes."""
    file = folder / f"{Path(name).stem}.pt"
    if name.endswith(".pt"):
        shutil.copy(user_or_shipped(name), file)
    elif not file.exists():
        torch.save({"model": DetectionModel(name, nc=3, verbose=False), "train_args": {"imgsz": 640}}, file)
    return file


def exported(file: Path, runtime: str, size: int | None, data: Path) -> Path:
    """Of a fixed size, or dynamic."""
    if runtime not in EXPORTS:
        return file
    folder = file.with_name(f"{file.stem} {runtime} {size}")
    if not (made := [path for path in folder.glob("*") if path.suffix != ".pt"]):
        folder.mkdir(exist_ok=True)
        options = EXPORTS[runtime] | ({"data": data} if "INT8" in runtime else {})
        made = [YOLO(shutil.copy(file, folder)).export(imgsz=size or 640, dynamic=not size, **options)]
    return Path(made[0])


def loading_for(runtime: str) -> ExitStack:
    stack = ExitStack()
    if runtime == "Stock path":
        stack.enter_context(patch.object(Detector, "fuse", BaseModel.fuse))
        stack.enter_context(patch.object(PyTorchBackend, "load_model", PyTorchBackend.load_model.__wrapped__))
    return stack


def predictor(file: Path, runtime: str, photos: list, size: int) -> partial:
    pictures = [cv2.resize(photo, (size, size)) for photo in photos]
    predict = partial(YOLO(file, task="detect"), pictures, imgsz=size, verbose=False, device="cpu")
    with loading_for(runtime):
        predict.func(pictures[:1], **predict.keywords)
    torch.set_num_threads(cores() if runtime not in EXPORTS else 1)
    return predict


def medians(predictors: list[partial], rounds: int, repeats: int) -> list[float]:
    """Milliseconds a call. The predictors take turns, so that a slow spell of the machine falls on all."""
    seconds: list[list[float]] = [[] for _ in predictors]
    for _ in range(rounds):
        for predict, taken in zip(predictors, seconds):
            time.sleep(0.05)  # for the last one's threads to stop spinning
            taken += timeit.repeat(predict, number=1, repeat=repeats)
    return [1000 * statistics.median(taken) for taken in seconds]


def main(data: Path, models: list[str], exports: Path, only_export: bool, quick: bool) -> None:
    LOGGER.setLevel(logging.ERROR)
    exports.mkdir(parents=True, exist_ok=True)
    files = [checkpoint(name, exports) for name in ("yolo11n.yaml", "yolo26n.yaml", *(models or MODELS))]
    own = {file: YOLO(file).overrides["imgsz"] for file in files}
    fixed = [(file, 1, size, size) for file in files for size in sorted({640, own[file]})]
    dynamic = [(file, batch, size, None) for batch, size in ((16, 640), (1, 1280), (16, 1280)) for file in files]
    groups = [(fixed, 6, 5)]  # cases that take turns, with their rounds and repeats
    groups += [] if quick else [([case], 1, 3 if case[1] == 1 else 1) for case in dynamic]
    cases = [case for group, *_ in groups for case in group]
    made = {(case, runtime): exported(case[0], runtime, case[3], data) for runtime in RUNTIMES for case in cases}
    if only_export:
        return
    photos = [cv2.imread(str(file)) for file in list(files_in(Path(check_det_dataset(data)["val"])))[:16]]
    times: dict = {}
    for runtime in RUNTIMES:  # the stock path goes first, because ours changes how the process keeps memory
        for group, rounds, repeats in groups:
            batch = group[0][1]
            predictors = [predictor(made[case, runtime], runtime, photos[:batch], case[2]) for case in group]
            found = medians(predictors, rounds, repeats)
            times |= {(case, runtime): milliseconds / batch for case, milliseconds in zip(group, found)}
    print(describe(), f"| Model | Batch | Size | {' | '.join(RUNTIMES)} |", sep="\n")
    for case in cases:
        cells = (f"{times[case, runtime]:.1f}" for runtime in RUNTIMES)
        print(f"| {case[0].stem} | {case[1]} | {case[2]} | {' | '.join(cells)} |")
    for name in [] if quick else [name for name in models or MODELS if name.endswith(".pt")]:
        for runtime in RUNTIMES[:2]:
            with loading_for(runtime):
                print(f"{name}, {runtime}: val mAP50 {evaluate([name], data)['map50']:.4f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("models", nargs="*")
    parser.add_argument("--exports", type=Path, default=Path("runs/speed"))
    parser.add_argument("--only-export", action="store_true")
    parser.add_argument("--quick", action="store_true", help="only the fixed sizes")
    main(**vars(parser.parse_args()))
