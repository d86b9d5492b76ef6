"""CBAM (Woo et al., 2018), as AE-YOLO uses it after each backbone stage.

Both gates are twice a sigmoid and start at exactly 1. Two fresh sigmoids would scale pretrained features by a quarter.
"""

import torch
from torch import Tensor, nn

from insulator_yolo.errors import InputError
from insulator_yolo.nn.registry import layer, require_range


def global_max(x: Tensor) -> Tensor:
    """Pool each channel to its maximum, one axis at a time, since NCNN's converter drops a maximum over two.

    Args:
        x: (B, C, H, W).

    Returns:
        (B, C, 1, 1).
    """
    return x.amax(2, keepdim=True).amax(3, keepdim=True)


@layer
class CBAM(nn.Module):
    """A channel gate from a shared MLP over average and max pooling, then a spatial gate.

    Args:
        c1: Input and output channels.
        reduction: How many times narrower the MLP's hidden layer is.
        kernel: The side of the spatial gate's convolution.

    Raises:
        InputError: If `reduction` is not 1 to 64, or `kernel` is not positive and odd.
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
        """Gate a (B, C, H, W) map by channel, and then by position."""
        x = x * self._channel_gate(x)
        return x * self._spatial_gate(x)

    def _channel_gate(self, x: Tensor) -> Tensor:
        average = x.mean((2, 3), keepdim=True)  # (B, C, 1, 1)
        from_average = self.squeeze(average).relu()
        from_maximum = self.squeeze(global_max(x)).relu()
        logits = self.excite(from_average + from_maximum)
        return 2 * logits.sigmoid()

    def _spatial_gate(self, x: Tensor) -> Tensor:
        average = x.mean(1, keepdim=True)  # (B, 1, H, W)
        maximum = x.amax(1, keepdim=True)
        logits = self.spatial(torch.cat([average, maximum], 1))
        return 2 * logits.sigmoid()
