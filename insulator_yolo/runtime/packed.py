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
        self.packed: tuple = None, None  # an input's shape and the weights for it, swapped as one between threads

    def __reduce__(self) -> tuple:
        return type(self), (self.block,)  # packed weights can be neither copied nor saved

    def __call__(self, x: Tensor) -> Tensor:
        conv = self.block.conv
        act = self.block.act
        if type(self.block) is FoldedConv:
            x = self.block.pad(x)
        if _needs_plain_pytorch(conv, x):
            return act(conv(x))

        geometry = conv.padding, conv.stride, conv.dilation, conv.groups
        packed_shape, weight = self.packed
        if packed_shape != x.shape:  # weights packed for another size still work, but several times more slowly
            weight = torch.ops.mkldnn._reorder_convolution_weight(conv.weight, *geometry, x.shape)
            self.packed = x.shape, weight
        x = x.contiguous(memory_format=torch.channels_last)
        activation = ACTIVATIONS[type(act)]
        return torch.ops.mkldnn._convolution_pointwise(x, weight, conv.bias, *geometry, activation, [], "")


def _needs_plain_pytorch(conv: nn.Module, x: Tensor) -> bool:
    if torch.compiler.is_compiling() or torch.jit.is_tracing():
        return True
    if torch.is_grad_enabled() or conv._forward_hooks:
        return True
    return not x.is_cpu or x.dtype != torch.float32


def pack(network: nn.Module) -> None:
    """Speed up a network's convolutions. On other CPUs than x86 it stays as it is.

    Args:
        network: A fused network whose weights will not change again.
    """
    if not SUPPORTED:
        return
    for block in network.modules():
        is_fused_conv = type(block) in (Conv, DWConv, FoldedConv) and not hasattr(block, "bn")
        if is_fused_conv and type(block.act) in ACTIVATIONS:
            block.forward = _PackedConv(block)
