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

MIN_FOLDED_FACTOR = 0.05  # a folded SCAM divides by CRC's factors


@layer
class FEM(nn.Module):
    """Feature enhancement: four thin branches with different receptive fields, added to the input.

    Args:
        c1: Input and output channels.
        scale: The factor on the residual branch.
        dilation: Of the last convolution in the two long-range branches.
        linear: Whether the fourth branch has no activation, as in the paper. A YAML that does not say so gets one,
            since checkpoints hold such YAMLs and are rebuilt from them to be trained further.

    Raises:
        InputError: If `scale` is not 0 to 1, or `dilation` is not 1 to 32.
    """

    linear = False  # for a checkpoint that holds no value

    def __init__(self, c1: int, scale: float = 0.1, dilation: int = 5, linear: bool = False) -> None:
        super().__init__()
        require_range("scale", scale, 0, 1)
        require_range("dilation", dilation, 1, 32)
        width = max(c1 // 32, 8)  # of one branch
        self.scale = scale
        self.linear = linear
        self.reduce = Conv(c1, 4 * width, act=not linear)  # the leading 1x1 of all four branches
        self.local = Conv(width, width, 3)
        self.horizontal = _long_range_branch(width, (1, 3), dilation)
        self.vertical = _long_range_branch(width, (3, 1), dilation)
        self.project = nn.Conv2d(4 * width, c1, 1)

    def forward(self, x: Tensor) -> Tensor:
        """Enhance a (B, C, H, W) map, which keeps its shape."""
        *starts, plain = self.reduce(x).chunk(4, 1)
        if self.linear:  # on copies, since Ultralytics' activations work in place
            starts = [self.local.act(start.clone()) for start in starts]
        local, horizontal, vertical = starts
        local = self.local(local)
        horizontal = self.horizontal(horizontal)
        vertical = self.vertical(vertical)
        branches = torch.cat([local, horizontal, vertical, plain], 1)
        return torch.add(x, self.project(branches), alpha=self.scale)

    def fold(self) -> None:
        """Move `scale` into the last convolution."""
        for parameter in self.project.parameters():
            parameter.data *= self.scale
        self.scale = 1


def _long_range_branch(width: int, first_kernel: tuple[int, int], dilation: int) -> nn.Sequential:
    """A strip convolution, the same strip turned, and a dilated 3x3."""
    return nn.Sequential(
        Conv(width, width, first_kernel),
        Conv(width, width, first_kernel[::-1]),
        Conv(width, width, 3, d=dilation),
    )


@layer
class CRC(nn.Module):
    """Concatenation with a learned weight for each channel.

    The paper's weights sum to 1, which would shrink features by the channel count. Ours have a mean size of 1.

    Args:
        c1: The widths of the inputs.

    Raises:
        InputError: If there is only one input.
    """

    def __init__(self, c1: list[int]) -> None:
        super().__init__()
        if len(c1) < 2:
            raise InputError("it joins two or more inputs, so write `from` as a list such as [-1, 6]")
        self.c2 = sum(c1)
        self.weight = nn.Parameter(torch.ones(self.c2))

    def forward(self, maps: list[Tensor]) -> Tensor:
        """Join maps of one height and width into (B, sum of their channels, H, W)."""
        joined = torch.cat(maps, 1)
        factors = self.factors().type_as(joined)
        return joined * factors.view(1, -1, 1, 1)

    def factors(self) -> Tensor:
        """Return the (C,) weights, scaled to a mean size of 1."""
        mean_size = self.weight.abs().mean()
        return self.weight / mean_size.clamp(min=1e-4)

    def fold_into(self, conv: nn.Conv2d) -> nn.Module:
        """Move the weights into the convolution that follows.

        Args:
            conv: The only reader of this layer's output.

        Returns:
            The layer that takes this one's place.
        """
        conv.weight.data *= self.factors().view(1, -1, 1, 1)
        return Concat()


@layer
class SCAM(nn.Module):
    """Spatial context: one context vector for the picture, added where a spatial gate lets it in.

    The value projection is linear, so it is applied to pooled vectors and its full map is never computed. After
    fusing, its input and output may both lack CRC's positive `factors`, which then apply to those vectors instead.

    Args:
        c1: Input and output channels.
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
        """Add context to a (B, C, H, W) map, which keeps its shape."""
        factors = getattr(self, "factors", 1)  # (1, C, 1, 1)
        positions = x.flatten(2)  # (B, C, HW)
        gate = self._gate(x, positions, factors)
        context = self._context(x, positions, factors) / factors
        if torch.jit.is_tracing():  # NCNN's converter has no addcmul
            return x + context * gate
        return torch.addcmul(x, context, gate)  # a product of its own would not be channels-last

    def _gate(self, x: Tensor, positions: Tensor, factors: Tensor | int) -> Tensor:
        """(B, 1, H, W): how well each position's value matches the map's maximum and its average."""
        batch, channels, height, width = x.shape
        maximum = global_max(x)
        average = x.mean((2, 3), keepdim=True)
        probes = []
        for pooled in (maximum, average):
            channel_weights = (pooled * factors).softmax(1)  # (B, C, 1, 1)
            probe = F.conv_transpose2d(channel_weights, self.value.weight, groups=self.value.groups)
            probes.append((probe * factors).reshape(batch, 1, channels))
        matches = torch.cat(probes, 1) @ positions  # (B, 2, HW)
        matches = matches.reshape(batch, 2, height, width)
        return self.gate(matches).sigmoid()

    def _context(self, x: Tensor, positions: Tensor, factors: Tensor | int) -> Tensor:
        """(B, C, 1, 1): the positions' values, averaged by attention."""
        batch, channels = x.shape[:2]
        attention = self.query_key(x).flatten(2).softmax(2)  # (B, 1, HW)
        pooled = attention @ positions.transpose(1, 2)  # (B, 1, C)
        pooled = pooled.reshape(batch, channels, 1, 1)
        return self.project(self.value(pooled * factors))


@layer
class MFCA(nn.Module):
    """A replacement for `Concat`, of the same output width.

    Args:
        c1: The widths of the inputs.
        scale: As in `FEM`.
        dilation: As in `FEM`.
        linear: As in `FEM`.
    """

    def __init__(self, c1: list[int], scale: float = 0.1, dilation: int = 5, linear: bool = False) -> None:
        super().__init__()
        self.c2 = sum(c1)
        self.enhance = nn.ModuleList(FEM(width, scale, dilation, linear) for width in c1)
        self.join: nn.Module = CRC(c1)
        self.context = SCAM(self.c2)

    def forward(self, maps: list[Tensor]) -> Tensor:
        """Join maps of one height and width into (B, sum of their channels, H, W)."""
        enhanced = [fem(x) for fem, x in zip(self.enhance, maps)]
        return self.context(self.join(enhanced))

    def fold_into(self, conv: nn.Conv2d) -> nn.Module:
        """Move CRC's weights into the convolution that follows, if they are positive and so keep each maximum.

        Args:
            conv: The only reader of this layer's output.

        Returns:
            This layer.
        """
        if not isinstance(self.join, CRC):
            return self
        factors = self.join.factors().detach().view(1, -1, 1, 1)
        if factors.min() > MIN_FOLDED_FACTOR:
            self.context.register_buffer("factors", factors)
            self.context.query_key.weight.data *= factors
            self.join = self.join.fold_into(conv)
        return self
