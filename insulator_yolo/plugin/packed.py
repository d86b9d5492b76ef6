"""Faster inference on x86 CPUs, with the same outputs.

PyTorch reorders a convolution's weights for oneDNN on every call, and then passes over the output again for the
activation. Here the weights are reordered once and oneDNN applies the activation, as `torch.compile` would arrange
after minutes of compiling.
"""

import platform
from copy import deepcopy
from threading import Lock
from typing import Any
from weakref import WeakKeyDictionary

import torch
from torch import Tensor, nn
from ultralytics.nn.modules import Conv, DWConv

SUPPORTED = platform.machine() in ("x86_64", "AMD64") and torch.backends.mkldnn.is_available()
ACTIVATIONS = {nn.SiLU: "swish", nn.ReLU: "relu", nn.Identity: "none"}

# Packed weights can be neither copied nor saved, so they live in a twin that the network does not know of.
_twins: WeakKeyDictionary = WeakKeyDictionary()
_lock = Lock()


class _PackedConv:
    def __init__(self, conv: Any, activation: str) -> None:
        self.conv, self.activation = conv, activation
        self.geometry = conv.padding, conv.stride, conv.dilation, conv.groups
        self.packed: tuple = None, None

    def __call__(self, x: Tensor) -> Tensor:
        shape, weight = self.packed
        if shape != x.shape:  # weights packed for another size still work, but several times more slowly
            weight = torch.ops.mkldnn._reorder_convolution_weight(self.conv.weight, *self.geometry, x.shape)
            self.packed = x.shape, weight
        x = x.contiguous(memory_format=torch.channels_last)
        return torch.ops.mkldnn._convolution_pointwise(
            x, weight, self.conv.bias, *self.geometry, self.activation, [], ""
        )


def infer(network: Any, images: Tensor) -> Any:
    """The output of an Ultralytics model in eval mode, whose weights must not change after the first call."""
    if not (SUPPORTED and images.is_cpu and images.dtype == torch.float32):
        return network(images)
    with _lock:
        if network not in _twins:
            twin = deepcopy(network).fuse(verbose=False).to(memory_format=torch.channels_last).requires_grad_(False)
            for module in twin.modules():
                if type(module) in (Conv, DWConv) and type(module.act) in ACTIVATIONS:
                    module.forward = _PackedConv(module.conv, ACTIVATIONS[type(module.act)])
            _twins[network] = twin
    return _twins[network](images)
