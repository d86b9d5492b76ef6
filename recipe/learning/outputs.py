"""Run a model for training: in bf16 where the device has it, with results that the losses can take in fp32."""

from typing import Any, NamedTuple

import torch
from torch import Tensor
from ultralytics.nn.tasks import DetectionModel

from insulator_yolo.runtime.cpu import has_native_bf16


class Output(NamedTuple):
    """The head's raw output, and the backbone's maps by pyramid level."""

    head: dict[str, Any]
    backbone: dict[int, Tensor]


def run_model(model: DetectionModel, images: Tensor) -> Output:
    """Run a model whose first layer is its whole backbone."""
    seen = []
    hook = model.model[0].register_forward_hook(lambda _layer, _inputs, maps: seen.append(maps))
    has_bf16 = images.is_cuda or has_native_bf16()
    with hook, torch.autocast(images.device.type, torch.bfloat16, enabled=has_bf16):
        head = model(images)
    for name in head.keys() - {"feats"}:
        head[name] = head[name].float()
    head["feats"] = [maps.float() for maps in head["feats"]]  # Ultralytics places the anchors in their precision
    return Output(head, seen[0])
