"""Time epochs of stock YOLO11n under the stock trainer, given all cores, and under `insulator_yolo.Trainer`.

Usage: python benchmarks/trainer.py DATA.yaml [--pictures 128] [--epochs 3]

Each trainer runs in a new process with the same seed. An epoch is loading, steps, optimiser and EMA; the first is
left out as warm-up. Raise both options to compare how well they learn.
"""

import argparse
import statistics
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import torch
from machine import describe
from ultralytics import YOLO

from insulator_yolo import Trainer
from insulator_yolo.runtime import cpu


def train(ours: bool, data: str, pictures: int, epochs: int) -> tuple[float, float, float]:
    """The median seconds of an epoch, the last epoch's loss, and val mAP50."""
    model, times = YOLO("yolo11n.yaml"), []
    if not ours:
        model.add_callback("on_train_start", lambda _: torch.set_num_threads(cpu.cores()))
    model.add_callback("on_train_epoch_start", lambda _: times.append(-time.perf_counter()))
    model.add_callback("on_train_epoch_end", lambda _: times.append(times.pop() + time.perf_counter()))
    with tempfile.TemporaryDirectory() as folder:
        metrics = model.train(
            trainer=Trainer if ours else None,
            **dict(data=data, fraction=pictures, epochs=epochs, imgsz=640, device="cpu", project=folder),
            **dict(close_mosaic=0, val=False, plots=False),
        )
    return statistics.median(times[1:]), float(sum(model.trainer.tloss.values())), metrics.box.map50


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data")
    parser.add_argument("--pictures", type=int, default=128)
    parser.add_argument("--epochs", type=int, default=3)
    args = parser.parse_args()
    results = {}
    for name in ("stock", "insulator_yolo"):
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            results[name] = pool.submit(train, name != "stock", args.data, args.pictures, args.epochs).result()
    print(describe())
    for name, (seconds, loss, map50) in results.items():
        print(
            f"{name:>15}: {seconds:.1f} s an epoch, {args.pictures / seconds:.2f} images/s, {loss=:.3f}, {map50=:.3f}"
        )
    print(f"ratio: {results['stock'][0] / results['insulator_yolo'][0]:.2f}")
