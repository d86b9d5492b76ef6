"""MLLA, the window attention in MLE-YOLOv11n's P4 head (equations 8 and 9).

As printed, attention stays inside each window, so the order of the windows would change nothing. Here each window
also attends to the one before and the one after it along the serpentine scan. The cost stays linear in the area.
"""

import math
from copy import deepcopy
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from ultralytics.nn.modules import Conv, Detect

from insulator_yolo.errors import InputError
from insulator_yolo.nn.registry import layer, require_range

MASKED = -1e4  # finite, and within fp16's range


def serpentine_neighbours(rows: int, columns: int, device: torch.device) -> tuple[Tensor, Tensor]:
    """For each window in raster order, the windows before, at and after it in the scan, and which of them exist."""
    row = torch.arange(rows, device=device)[:, None]
    column = torch.arange(columns, device=device)[None]
    # Mirroring the odd rows is its own inverse, so this maps windows to steps and steps to windows.
    scan = (row * columns + column + row % 2 * (columns - 1 - 2 * column)).flatten()
    steps = scan[:, None] + torch.arange(-1, 2, device=device)  # (N, 3)
    exists = (steps >= 0) & (steps < rows * columns)
    return scan[steps * exists.long()], exists


@layer
class MLLA(nn.Module):
    """A convolution, attention along the serpentine scan of `window` x `window` windows, and a normalised residual."""

    fixed_size = False  # set for an export that has one size and cannot gather

    def __init__(self, c1: int, window: int = 8) -> None:
        super().__init__()
        require_range("window", window, 1, 32)
        self.window = window
        self.heads = c1 // 64 if c1 % 64 == 0 else 1
        self.stem = Conv(c1, c1, 3, g=math.gcd(c1, 4))  # a dense one would exceed the paper's FLOPs
        self.query = nn.Linear(c1, c1)
        self.key = nn.Linear(c1, c1, bias=False)  # softmax would cancel a bias
        self.value = nn.Linear(c1, c1)
        self.project = nn.Linear(c1, c1)
        self.norm = nn.LayerNorm(c1)

    def forward(self, x: Tensor) -> Tensor:
        # No tensor has more than four axes beside the batch, which is NCNN's limit, and each copy moves long runs.
        b, c, h, w = x.shape
        h, w = (int(h), int(w)) if self.fixed_size else (h, w)
        size, heads, depth = self.window, self.heads, self.norm.normalized_shape[0] // self.heads
        rows, columns = (h + size - 1) // size, (w + size - 1) // size

        def windows(maps: Tensor) -> Tensor:
            """(B, C, H, W) to (B, N, size * size, C). It always pads, since an export would freeze a condition."""
            maps = F.pad(maps, (0, columns * size - w, 0, rows * size - h)).permute(0, 2, 3, 1)
            maps = maps.reshape(maps.shape[0], rows, size, columns, -1).transpose(2, 3)
            return maps.reshape(maps.shape[0], rows * columns, size * size, -1)

        def by_head(tokens: Tensor) -> Tensor:
            """To (B, N * heads, size * size, depth)."""
            return tokens.reshape(b, rows * columns, size * size, heads, depth).transpose(2, 3).flatten(1, 2)

        neighbours, exists = serpentine_neighbours(rows, columns, x.device)  # (N, 3)
        real = windows(torch.ones(1, 1, h, w, device=x.device))[0, neighbours] * exists[:, :, None, None]
        mask = (1 - real.reshape(-1, 1, 3 * size * size).repeat(1, heads, 1)).reshape(1, -1, 1, 3 * size * size)
        mask = torch.tensor(mask.tolist(), device=x.device) if self.fixed_size else mask.type_as(x)
        wanted = (neighbours[:, None] * heads + torch.arange(heads, device=x.device)[:, None]).flatten()

        tokens = windows(self.stem(x))
        query = by_head(self.query(tokens) * depth**-0.5)
        key, value = (
            self._pick(by_head(linear(tokens)), wanted).reshape(b, -1, 3 * size * size, depth)
            for linear in (self.key, self.value)
        )
        attended = (query @ key.transpose(2, 3) + mask * MASKED).softmax(3) @ value
        attended = attended.reshape(b, rows * columns, heads, size * size, depth).transpose(2, 3)
        attended = attended.reshape(b, rows, columns, size, size * c).transpose(2, 3)
        attended = attended.reshape(b, rows * size, columns * size, c)[:, :h, :w]
        return self.norm(x.permute(0, 2, 3, 1) + self.project(attended)).permute(0, 3, 1, 2)

    def _pick(self, blocks: Tensor, wanted: Tensor) -> Tensor:
        if self.fixed_size:
            each = blocks.split(1, 1)
            return torch.cat([each[i] for i in wanted.tolist()], 1)
        return blocks.index_select(1, wanted)


@layer
class MLLADetect(Detect):
    """YOLO11's head, with MLLA in place of the 3x3 box convolutions of its second level.

    MLLA feeds both branches of that level. The light class branch keeps YOLO11's layout, because Ultralytics swaps
    it in whole when it transfers weights.
    """

    def __init__(self, c1: list[int], nc: int, window: int = 8, *, reg_max: int = 16, end2end: bool = False) -> None:
        if len(c1) < 2:
            raise InputError("MLLADetect puts MLLA on its second input, so give it the P3, P4 and P5 rows")
        super().__init__(nc, reg_max, end2end, c1)
        self.attention = MLLA(c1[1], window)
        output = self.cv2[1][-1]
        self.cv2[1] = nn.Sequential(Conv(c1[1], output.in_channels), nn.Identity(), output)
        if end2end:
            self.one2one_cv2 = deepcopy(self.cv2)

    def forward(self, maps: list[Tensor]) -> Any:
        return super().forward([maps[0], self.attention(maps[1]), *maps[2:]])
