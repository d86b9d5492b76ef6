"""AE-YOLO's detection head (section IV-C): one head, shared by all levels, with three anchors a level.

The paper leaves the coding open. Here a box is four distances from its cell's centre, each half of the anchor's side
times the exponential of an output. A score is one sigmoid of the objectness and class outputs added together.
"""

import math
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_eval
from ultralytics.nn.modules import Detect
from ultralytics.utils.tal import make_anchors

from insulator_yolo.errors import InputError
from insulator_yolo.nn.registry import layer

MAX_LOG_SCALE = 4.0  # a box may reach 55 times its anchor, and stays within fp16's range
OBJECTNESS = 4  # an anchor's outputs are four box distances, this one, and the classes
TYPICAL_OBJECTS = 20  # in a picture of the side below
TYPICAL_SIDE = 640


def _anchor_sizes(anchors: list[list[float]], levels: int) -> Tensor:
    """A YAML's anchors as (levels, anchors, 2) widths and heights."""
    try:
        sizes = torch.tensor(anchors, dtype=torch.float).view(len(anchors), -1, 2)
    except TypeError, ValueError, RuntimeError:
        sizes = torch.empty(0)
    if len(sizes) != levels or not sizes.numel() or sizes.min() <= 0:
        raise InputError(f"anchors must be {levels} equally long lists of positive [w, h, w, h, ...], one an input")
    return sizes


@layer
class AnchorDetect(Detect):
    """A depthwise-separable 3x3, BatchNorm, SiLU and a 1x1 to `anchors * (nc + 5)` outputs.

    The convolutions are shared. BatchNorms and biases are kept for each level, whose statistics differ. It derives
    from `Detect` because that is how Ultralytics finds a head's strides and tells it about exports.

    Args:
        c1: The widths of the levels, all equal.
        nc: The number of classes.
        anchors: For each level, its anchors in pixels as [w, h, w, h, ...].

    Raises:
        InputError: If the widths differ, or the anchors do not fit the levels.
    """

    def __init__(self, c1: list[int], nc: int, anchors: list[list[float]]) -> None:
        nn.Module.__init__(self)
        if len(set(c1)) > 1:
            raise InputError(f"a shared head needs inputs of one width, not {c1}. Project them with Conv rows")
        sizes = _anchor_sizes(anchors, len(c1))
        self.nc = nc
        self.nl = len(c1)  # levels
        self.na = sizes.shape[1]  # anchors in a cell
        self.stride = torch.zeros(self.nl)
        self.cv2 = ()  # Ultralytics looks through this for the stock box branches
        self.register_buffer("anchor_sizes", sizes)

        width = c1[0]
        outputs = (nc + 5) * self.na
        self.depthwise = nn.Conv2d(width, width, 3, padding=1, groups=width, bias=False)
        self.pointwise: nn.Module = nn.Conv2d(width, width, 1, bias=False)
        self.norms = nn.ModuleList(nn.BatchNorm2d(width) for _ in c1)
        self.act = nn.SiLU()
        self.output = nn.Conv2d(width, outputs, 1, bias=False)
        self.bias = nn.Parameter(torch.zeros(self.nl * outputs))  # flat, or MuSGD would treat it as a matrix
        nn.init.normal_(self.output.weight, std=0.01)

    def bias_init(self) -> None:
        """Start each anchor's objectness at its share of the objects in a typical picture."""
        biases = self.bias.data.view(self.nl, -1, self.na)  # (levels, nc + 5, anchors)
        for bias, stride in zip(biases, self.stride):
            cells = (TYPICAL_SIDE / stride) ** 2
            share = TYPICAL_OBJECTS / self.nc / self.na / cells
            bias[OBJECTNESS] = math.log(share)

    def fold(self) -> None:
        """Turn each level's BatchNorm into a copy of the shared 1x1 convolution."""
        if not isinstance(self.pointwise, nn.Conv2d):
            return
        shared = self.pointwise.eval()
        fused = nn.ModuleList()
        for norm in self.norms:
            fused.append(fuse_conv_bn_eval(shared, norm.eval()))  # type: ignore[arg-type]
        self.norms = fused
        self.pointwise = nn.Identity()

    def forward(self, maps: list[Tensor]) -> Any:
        """Predict a box and scores for each of the N anchors of all levels.

        Args:
            maps: One (B, C, H, W) map a level.

        Returns:
            In training, the raw outputs by name. In an export, (B, 4 + nc, N) boxes and scores. Otherwise both.
        """
        biases = self.bias.view(self.nl, -1, 1, 1).unbind()
        levels = []
        for x, norm, bias in zip(maps, self.norms, biases):
            x = self.pointwise(self.depthwise(x))
            x = self.act(norm(x))
            x = self.output(x) + bias
            levels.append(x.reshape(x.shape[0], self.nc + 5, -1))  # (B, nc + 5, anchors * H * W)
        joined = torch.cat(levels, 2)  # (B, nc + 5, N)
        boxes, objectness, classes = joined.split((4, 1, self.nc), 1)
        outputs = {"boxes": boxes, "objectness": objectness, "scores": objectness + classes, "feats": maps}
        if self.training:
            return outputs

        corners, _ = self.decode(outputs)
        top_left, bottom_right = corners.chunk(2, 1)
        if self.xyxy:
            geometry = top_left, bottom_right
        else:
            centre = (top_left + bottom_right) / 2
            geometry = centre, bottom_right - top_left
        decoded = torch.cat((*geometry, outputs["scores"].sigmoid()), 1)
        return decoded if self.export else (decoded, outputs)

    def anchor_strides(self, maps: list[Tensor]) -> Tensor:
        """Give the stride of each of the N anchors, in the order of the outputs.

        Args:
            maps: One (B, C, H, W) map a level.

        Returns:
            (N,) pixels.
        """
        counts = [self.na * x.shape[2] * x.shape[3] for x in maps]
        return self.stride.cpu().repeat_interleave(torch.tensor(counts)).to(maps[0].device)

    def decode(self, outputs: dict) -> tuple[Tensor, Tensor]:
        """Turn raw outputs into boxes.

        Args:
            outputs: What `forward` returns in training.

        Returns:
            The boxes' corners (B, 4, N) and the centres of their cells (N, 2), in pixels.
        """
        level_centres = []
        level_half_sizes = []
        for level, x in enumerate(outputs["feats"]):
            cells, ones = make_anchors([x], [1])  # (HW, 2) and (HW, 1)
            pixels = cells * self.stride[level]
            level_centres.append(pixels.repeat(self.na, 1))
            halves = self.anchor_sizes[level, :, None] / 2 * ones  # (anchors, HW, 2)
            level_half_sizes.append(halves.flatten(0, 1))
        centres = torch.cat(level_centres)  # (N, 2)
        half_sizes = torch.cat(level_half_sizes).T  # (2, N)

        scales = outputs["boxes"].clamp(max=MAX_LOG_SCALE).exp()
        before, after = scales.chunk(2, 1)  # each (B, 2, N)
        top_left = centres.T - before * half_sizes
        bottom_right = centres.T + after * half_sizes
        return torch.cat((top_left, bottom_right), 1), centres
