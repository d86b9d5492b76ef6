"""Faster inference on x86 CPUs, with the same outputs.

PyTorch reorders a convolution's weights for oneDNN on every call, and then passes over the output again for the
activation. Here the weights are reordered once and oneDNN applies the activation, as `torch.compile` would arrange
after minutes of compiling.
"""

import platform
from typing import Any

import torch
from torch import Tensor, nn
from ultralytics.nn.modules import Conv, DWConv

from insulator_yolo.nn.folding import FoldedConv

SUPPORTED = platform.machine() in ("x86_64", "AMD64") and torch.backends.mkldnn.is_available()
ACTIVATIONS = {nn.SiLU: "swish", nn.ReLU: "relu", nn.Hardswish: "hardswish", nn.Identity: "none"}


class _PackedConv:
    """A block's `forward`. It steps aside for gradients, hooks, tracing and compiling."""

    def __init__(self, block: Any) -> None:
        self.block = block
        self.packed: tuple = None, None

    def __reduce__(self) -> tuple:
        return type(self), (self.block,)  # packed weights can be neither copied nor saved

    def __call__(self, x: Tensor) -> Tensor:
        conv, act = self.block.conv, self.block.act
        x = self.block.pad(x) if type(self.block) is FoldedConv else x
        watched = torch.is_grad_enabled() or conv._forward_hooks or torch.jit.is_tracing()
        if torch.compiler.is_compiling() or watched or not x.is_cpu or x.dtype != torch.float32:
            return act(conv(x))
        geometry, (shape, weight) = (conv.padding, conv.stride, conv.dilation, conv.groups), self.packed
        if shape != x.shape:  # weights packed for another size still work, but several times more slowly
            weight = torch.ops.mkldnn._reorder_convolution_weight(conv.weight, *geometry, x.shape)
            self.packed = x.shape, weight
        x = x.contiguous(memory_format=torch.channels_last)
        return torch.ops.mkldnn._convolution_pointwise(x, weight, conv.bias, *geometry, ACTIVATIONS[type(act)], [], "")


def pack(network: nn.Module) -> None:
    """Speed up a fused network whose weights will not change again."""
    for block in network.modules() if SUPPORTED else ():
        if type(block) in (Conv, DWConv, FoldedConv) and type(block.act) in ACTIVATIONS and not hasattr(block, "bn"):
            block.forward = _PackedConv(block)
