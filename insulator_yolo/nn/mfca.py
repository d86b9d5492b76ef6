"""MFCA, the neck fusion of MLE-YOLOv11n (equations 3 to 7): FEM on each input, then CRC, then SCAM.

The paper gives no widths. These are as thin as its parameter count demands.
"""

import math

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from ultralytics.nn.modules import Concat, Conv

from insulator_yolo.errors import InputError
from insulator_yolo.nn.cbam import global_max
from insulator_yolo.nn.registry import layer, require_range


@layer
class FEM(nn.Module):
    """Feature enhancement: four thin branches with different receptive fields, added to the input.

    Args:
        c1: Input and output channels.
        scale: The factor on the residual branch.
        dilation: Of the last convolution in the two long-range branches.
    """

    def __init__(self, c1: int, scale: float = 0.1, dilation: int = 5) -> None:
        super().__init__()
        require_range("scale", scale, 0, 1)
        require_range("dilation", dilation, 1, 32)
        c = max(c1 // 32, 8)
        self.scale = scale
        self.reduce = Conv(c1, 4 * c)  # the leading 1x1 of all four branches
        self.local = Conv(c, c, 3)
        self.horizontal = nn.Sequential(Conv(c, c, (1, 3)), Conv(c, c, (3, 1)), Conv(c, c, 3, d=dilation))
        self.vertical = nn.Sequential(Conv(c, c, (3, 1)), Conv(c, c, (1, 3)), Conv(c, c, 3, d=dilation))
        self.project = nn.Conv2d(4 * c, c1, 1)

    def forward(self, x: Tensor) -> Tensor:
        a, b, c, d = self.reduce(x).chunk(4, 1)
        branches = torch.cat([self.local(a), self.horizontal(b), self.vertical(c), d], 1)
        return torch.add(x, self.project(branches), alpha=self.scale)

    def fold(self) -> None:
        for parameter in self.project.parameters():
            parameter.data *= self.scale
        self.scale = 1


@layer
class CRC(nn.Module):
    """Concatenation with a learned weight for each channel.

    The paper's weights sum to 1, which would shrink features by the channel count. Ours have a mean size of 1.
    """

    def __init__(self, c1: list[int]) -> None:
        super().__init__()
        if len(c1) < 2:
            raise InputError("it joins two or more inputs, so write `from` as a list such as [-1, 6]")
        self.c2 = sum(c1)
        self.weight = nn.Parameter(torch.ones(self.c2))

    def forward(self, maps: list[Tensor]) -> Tensor:
        x = torch.cat(maps, 1)
        return x * self.factors().type_as(x).view(1, -1, 1, 1)

    def factors(self) -> Tensor:
        return self.weight / self.weight.abs().mean().clamp(min=1e-4)

    def fold_into(self, conv: nn.Conv2d) -> nn.Module:
        """The layer that takes this one's place once the convolution that follows it has its weights."""
        conv.weight.data *= self.factors().view(1, -1, 1, 1)
        return Concat()


@layer
class SCAM(nn.Module):
    """Spatial context: one context vector for the picture, added where a spatial gate lets it in.

    The value projection is linear, so it is applied to pooled vectors and its full map is never computed. After
    fusing, its input and output may both lack CRC's positive `factors`, which then apply to those vectors instead.
    """

    def __init__(self, c1: int) -> None:
        super().__init__()
        groups = c1 // math.gcd(c1, 16)
        self.query_key = nn.Conv2d(c1, 1, 1, bias=False)
        self.value = nn.Conv2d(c1, c1, 1, groups=groups, bias=False)
        self.gate = nn.Conv2d(2, 1, 1)
        self.project = nn.Conv2d(c1, c1, 1, groups=groups, bias=False)
        nn.init.normal_(self.project.weight, std=0.01)  # near the identity, so that transferred weights keep working

    def forward(self, x: Tensor) -> Tensor:
        b, c, h, w = x.shape
        flat, factors = x.flatten(2), getattr(self, "factors", 1)  # (B, C, HW) and (1, C, 1, 1)
        probes = []
        for pooled in (global_max(x), x.mean((2, 3), keepdim=True)):
            probe = F.conv_transpose2d((pooled * factors).softmax(1), self.value.weight, groups=self.value.groups)
            probes.append((probe * factors).reshape(b, 1, c))
        gate = self.gate((torch.cat(probes, 1) @ flat).reshape(b, 2, h, w)).sigmoid()  # (B, 1, H, W)
        attention = self.query_key(x).flatten(2).softmax(2)  # (B, 1, HW)
        context = self.project(self.value((attention @ flat.transpose(1, 2)).reshape(b, c, 1, 1) * factors))
        if torch.jit.is_tracing():  # NCNN's converter has no addcmul
            return x + context / factors * gate
        return torch.addcmul(x, context / factors, gate)  # a product of its own would not be channels-last


@layer
class MFCA(nn.Module):
    """A replacement for `Concat`, of the same output width. `scale` and `dilation` are FEM's."""

    def __init__(self, c1: list[int], scale: float = 0.1, dilation: int = 5) -> None:
        super().__init__()
        self.c2 = sum(c1)
        self.enhance = nn.ModuleList(FEM(c, scale, dilation) for c in c1)
        self.join: nn.Module = CRC(c1)
        self.context = SCAM(self.c2)

    def forward(self, maps: list[Tensor]) -> Tensor:
        return self.context(self.join([fem(x) for fem, x in zip(self.enhance, maps)]))

    def fold_into(self, conv: nn.Conv2d) -> nn.Module:
        """Move CRC's weights into the convolution that follows, if they are positive and so keep each maximum."""
        if isinstance(self.join, CRC) and (factors := self.join.factors().detach().view(1, -1, 1, 1)).min() > 0.05:
            self.context.register_buffer("factors", factors)
            self.context.query_key.weight.data *= factors
            self.join = self.join.fold_into(conv)
        return self
