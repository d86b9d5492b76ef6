"""Parameters, GFLOPs and training speed of model YAMLs, at 640x640 with three classes.

Usage: python benchmarks/models.py [YAML ...]

GFLOPs are PyTorch's count on a whole input. Training is forward, loss and backward on batches of 2, under the
trainer's CPU settings.
"""

import statistics
import sys
import timeit

import torch
from machine import describe
from torch.utils.flop_counter import FlopCounterMode
from ultralytics.cfg import get_cfg
from ultralytics.nn.tasks import DetectionModel

from insulator_yolo.runtime import cpu

BACKBONES = ("mobilenetv3", "efficientnetv2", "resnet50", "densenet201", "convnext-tiny")


def seconds(step, repeats: int) -> float:
    return statistics.median(timeit.repeat(step, number=1, repeat=repeats + 1)[1:])


def measure(name: str) -> str:
    model = DetectionModel(name, nc=3, verbose=False).to(memory_format=torch.channels_last)
    model.args = get_cfg()
    parameters = sum(p.numel() for p in model.parameters())
    images = torch.rand(2, 3, 640, 640).contiguous(memory_format=torch.channels_last)
    batch = dict(img=images, cls=torch.zeros(2, 1), bboxes=torch.full((2, 4), 0.4), batch_idx=torch.arange(2.0))

    def step() -> None:
        with torch.autocast("cpu", torch.bfloat16, cpu.has_native_bf16()):
            loss = model(batch)[0].sum()
        loss.backward()

    training = 2 / seconds(step, 2)
    model.eval().fuse(verbose=False).to(memory_format=torch.channels_last)
    with torch.no_grad(), FlopCounterMode(display=False) as counter:
        model(images[:1])
    flops = counter.get_total_flops()
    return f"| `{name}` | {parameters / 1e6:.2f} M | {flops / 1e9:.1f} | {training:.2f} |"


if __name__ == "__main__":
    names = sys.argv[1:] or ["yolo11n.yaml", "mle-yolo11n.yaml", *(f"ae-yolo-{name}.yaml" for name in BACKBONES)]
    with cpu.threads(cpu.cores()), cpu.reuse_memory():
        rows = [measure(name) for name in names]
    print(describe(), "| Model | Parameters | GFLOPs | Training images/s |", *rows, sep="\n")
