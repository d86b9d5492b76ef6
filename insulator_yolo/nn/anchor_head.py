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


@layer
class AnchorDetect(Detect):
    """A depthwise-separable 3x3, BatchNorm, SiLU and a 1x1 to `anchors * (nc + 5)` outputs.

    The convolutions are shared. BatchNorms and biases are kept for each level, whose statistics differ. It derives
    from `Detect` because that is how Ultralytics finds a head's strides and tells it about exports.

    Args:
        c1: The widths of the levels, all equal.
        nc: The number of classes.
        anchors: For each level, its anchors in pixels as [w, h, w, h, ...].
    """

    def __init__(self, c1: list[int], nc: int, anchors: list[list[float]]) -> None:
        nn.Module.__init__(self)
        if len(set(c1)) > 1:
            raise InputError(f"a shared head needs inputs of one width, not {c1}. Project them with Conv rows")
        try:
            sizes = torch.tensor(anchors, dtype=torch.float).view(len(anchors), -1, 2)
        except TypeError, ValueError, RuntimeError:
            sizes = torch.empty(0)
        if len(sizes) != len(c1) or not sizes.numel() or sizes.min() <= 0:
            raise InputError(
                f"anchors must be {len(c1)} equally long lists of positive [w, h, w, h, ...], one an input"
            )
        c = c1[0]
        self.nc, self.nl, self.na = nc, len(c1), sizes.shape[1]
        self.stride = torch.zeros(self.nl)
        self.cv2 = ()  # Ultralytics looks through this for the stock box branches
        self.register_buffer("anchor_sizes", sizes)
        self.depthwise = nn.Conv2d(c, c, 3, padding=1, groups=c, bias=False)
        self.pointwise: nn.Module = nn.Conv2d(c, c, 1, bias=False)
        self.norms = nn.ModuleList(nn.BatchNorm2d(c) for _ in c1)
        self.act = nn.SiLU()
        self.output = nn.Conv2d(c, (nc + 5) * self.na, 1, bias=False)
        self.bias = nn.Parameter(torch.zeros(self.nl * (nc + 5) * self.na))  # flat, or MuSGD would treat it as a matrix
        nn.init.normal_(self.output.weight, std=0.01)

    def bias_init(self) -> None:
        """Start each anchor at its share of about 20 objects in a 640 px picture."""
        for bias, stride in zip(self.bias.data.view(self.nl, -1, self.na), self.stride):
            bias[4] = math.log(20 / self.nc / self.na / (640 / stride) ** 2)

    def fold(self) -> None:
        """Each level's BatchNorm becomes a copy of the shared 1x1 convolution."""
        if isinstance(self.pointwise, nn.Conv2d):
            self.norms = nn.ModuleList(fuse_conv_bn_eval(self.pointwise.eval(), norm.eval()) for norm in self.norms)  # type: ignore[arg-type]
            self.pointwise = nn.Identity()

    def forward(self, maps: list[Tensor]) -> Any:
        levels = []
        for x, norm, bias in zip(maps, self.norms, self.bias.view(self.nl, -1, 1, 1).unbind()):
            x = self.output(self.act(norm(self.pointwise(self.depthwise(x))))) + bias
            levels.append(x.reshape(x.shape[0], self.nc + 5, -1))  # (B, nc + 5, anchors * H * W)
        boxes, objectness, classes = torch.cat(levels, 2).split((4, 1, self.nc), 1)
        outputs = {"boxes": boxes, "objectness": objectness, "scores": objectness + classes, "feats": maps}
        if self.training:
            return outputs
        top_left, bottom_right = self.decode(outputs)[0].chunk(2, 1)
        corners = (top_left, bottom_right) if self.xyxy else ((top_left + bottom_right) / 2, bottom_right - top_left)
        y = torch.cat((*corners, outputs["scores"].sigmoid()), 1)
        return y if self.export else (y, outputs)

    def decode(self, outputs: dict) -> tuple[Tensor, Tensor]:
        """The boxes' corners (B, 4, N) and the centres of their cells (N, 2), in pixels."""
        centres, reaches = [], []
        for i, x in enumerate(outputs["feats"]):
            cells, ones = make_anchors([x], [1])  # (HW, 2) and (HW, 1)
            centres.append((cells * self.stride[i]).repeat(self.na, 1))
            reaches.append((self.anchor_sizes[i, :, None] / 2 * ones).flatten(0, 1))
        centre, reach = torch.cat(centres), torch.cat(reaches).T
        before, after = outputs["boxes"].clamp(max=MAX_LOG_SCALE).exp().chunk(2, 1)
        return torch.cat((centre.T - before * reach, centre.T + after * reach), 1), centre
