"""CBAM (Woo et al., 2018), as AE-YOLO uses it after each backbone stage.

Both gates are twice a sigmoid and start at exactly 1. Two fresh sigmoids would scale pretrained features by a quarter.
"""

import torch
from torch import Tensor, nn

from insulator_yolo.errors import InputError
from insulator_yolo.nn.registry import layer, require_range


def global_max(x: Tensor) -> Tensor:
    """(B, C, H, W) to (B, C, 1, 1). It takes one axis at a time, since NCNN's converter drops a maximum over two."""
    return x.amax(2, keepdim=True).amax(3, keepdim=True)


@layer
class CBAM(nn.Module):
    """A channel gate from a shared MLP over average and max pooling, then a spatial gate.

    Args:
        c1: Input and output channels.
        reduction: How many times narrower the MLP's hidden layer is.
        kernel: The side of the spatial gate's convolution.
    """

    def __init__(self, c1: int, reduction: int = 16, kernel: int = 7) -> None:
        super().__init__()
        require_range("reduction", reduction, 1, 64)
        if kernel < 1 or kernel % 2 == 0:
            raise InputError(f"kernel must be a positive odd number, not {kernel}")
        hidden = max(c1 // reduction, 8)
        self.squeeze = nn.Conv2d(c1, hidden, 1)
        self.excite = nn.Conv2d(hidden, c1, 1, bias=False)
        self.spatial = nn.Conv2d(2, 1, kernel, padding=kernel // 2, bias=False)
        nn.init.zeros_(self.excite.weight)
        nn.init.zeros_(self.spatial.weight)

    def forward(self, x: Tensor) -> Tensor:
        hidden = self.squeeze(x.mean((2, 3), keepdim=True)).relu() + self.squeeze(global_max(x)).relu()
        x = x * (2 * self.excite(hidden).sigmoid())
        return x * (2 * self.spatial(torch.cat([x.mean(1, keepdim=True), x.amax(1, keepdim=True)], 1)).sigmoid())
