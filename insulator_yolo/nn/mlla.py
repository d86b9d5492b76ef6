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
HEAD_WIDTH = 64
NEIGHBOURS = 3  # the windows that one window attends to: the one before, itself, and the one after


def serpentine_neighbours(rows: int, columns: int, device: torch.device) -> tuple[Tensor, Tensor]:
    """Find each window's neighbours in a scan that turns round at the end of every row.

    Args:
        rows: Of the grid of N windows.
        columns: Of that grid.
        device: Where to make the results.

    Returns:
        For each window in raster order, the (N, 3) windows before, at and after it in the scan, and which of them
        exist.
    """
    row = torch.arange(rows, device=device)[:, None]
    column = torch.arange(columns, device=device)[None]
    raster = row * columns + column  # (rows, columns)
    is_odd = row % 2
    to_mirrored = columns - 1 - 2 * column
    # Mirroring the odd rows is its own inverse, so this maps windows to steps and steps to windows.
    scan = (raster + is_odd * to_mirrored).flatten()
    steps = scan[:, None] + torch.arange(-1, 2, device=device)  # (N, 3)
    exists = (steps >= 0) & (steps < rows * columns)
    return scan[steps * exists.long()], exists


class _WindowGrid:
    """Cuts maps into N square windows of T cells, and puts them together again.

    No tensor has more than four axes beside the batch, which is NCNN's limit, and each copy moves long runs.
    """

    def __init__(self, height: int, width: int, side: int) -> None:
        self.height = height
        self.width = width
        self.side = side
        self.rows = (height + side - 1) // side
        self.columns = (width + side - 1) // side
        self.count = self.rows * self.columns
        self.cells = side * side

    def cut(self, maps: Tensor) -> Tensor:
        """(B, C, H, W) to (B, N, T, C). It always pads, since an export would freeze a condition."""
        batch = maps.shape[0]
        right = self.columns * self.side - self.width
        below = self.rows * self.side - self.height
        maps = F.pad(maps, (0, right, 0, below))
        maps = maps.permute(0, 2, 3, 1)  # channels last
        maps = maps.reshape(batch, self.rows, self.side, self.columns, -1)
        maps = maps.transpose(2, 3)  # (B, rows, columns, side, side * C)
        return maps.reshape(batch, self.count, self.cells, -1)

    def assemble(self, windows: Tensor, channels: int) -> Tensor:
        """(B, N, T, ...) with C values in a cell, to (B, H, W, C)."""
        batch = windows.shape[0]
        rows, columns, side = self.rows, self.columns, self.side
        maps = windows.reshape(batch, rows, columns, side, side * channels)
        maps = maps.transpose(2, 3)  # (B, rows, side, columns, side * C)
        maps = maps.reshape(batch, rows * side, columns * side, channels)
        return maps[:, : self.height, : self.width]


@layer
class MLLA(nn.Module):
    """A convolution, attention along the serpentine scan of square windows, and a normalised residual.

    Args:
        c1: Input and output channels.
        window: The side of a window, in cells.

    Raises:
        InputError: If `window` is not 1 to 32.
    """

    fixed_size = False  # set for an export that has one size and cannot gather

    def __init__(self, c1: int, window: int = 8) -> None:
        super().__init__()
        require_range("window", window, 1, 32)
        self.window = window
        self.heads = c1 // HEAD_WIDTH if c1 % HEAD_WIDTH == 0 else 1
        self.stem = Conv(c1, c1, 3, g=math.gcd(c1, 4))  # a dense one would exceed the paper's FLOPs
        self.query = nn.Linear(c1, c1)
        self.key = nn.Linear(c1, c1, bias=False)  # softmax would cancel a bias
        self.value = nn.Linear(c1, c1)
        self.project = nn.Linear(c1, c1)
        self.norm = nn.LayerNorm(c1)

    def forward(self, x: Tensor) -> Tensor:
        """Attend over a (B, C, H, W) map, which keeps its shape. It has N windows of T cells, and heads of depth D."""
        batch, channels, height, width = x.shape
        if self.fixed_size:
            height, width = int(height), int(width)
        grid = _WindowGrid(height, width, self.window)
        neighbours, exists = serpentine_neighbours(grid.rows, grid.columns, x.device)  # (N, 3)
        is_absent = self._absent_cells(grid, neighbours, exists, x)

        tokens = grid.cut(self.stem(x))  # (B, N, T, C)
        query = self._by_head(self.query(tokens) * self._depth**-0.5, grid)
        key = self._by_head(self.key(tokens), grid)
        value = self._by_head(self.value(tokens), grid)
        key = self._with_neighbours(key, neighbours, grid)
        value = self._with_neighbours(value, neighbours, grid)

        logits = query @ key.transpose(2, 3) + is_absent * MASKED  # (B, N * heads, T, 3T)
        attended = logits.softmax(3) @ value  # (B, N * heads, T, D)
        attended = attended.reshape(batch, grid.count, self.heads, grid.cells, self._depth)
        attended = grid.assemble(attended.transpose(2, 3), channels)  # (B, H, W, C)
        output = x.permute(0, 2, 3, 1) + self.project(attended)
        return self.norm(output).permute(0, 3, 1, 2)

    @property
    def _depth(self) -> int:
        return self.norm.normalized_shape[0] // self.heads

    def _absent_cells(self, grid: _WindowGrid, neighbours: Tensor, exists: Tensor, x: Tensor) -> Tensor:
        """(1, N * heads, 1, 3T): 1 for the keys that are padding, or lie past an end of the scan."""
        keys = NEIGHBOURS * grid.cells
        ones = torch.ones(1, 1, grid.height, grid.width, device=x.device)
        is_real = grid.cut(ones)[0, neighbours]  # (N, 3, T, 1)
        is_real = is_real * exists[:, :, None, None]
        is_real = is_real.reshape(-1, 1, keys).repeat(1, self.heads, 1)  # (N, heads, 3T)
        is_absent = (1 - is_real).reshape(1, -1, 1, keys)
        if self.fixed_size:  # as a constant of the export
            return torch.tensor(is_absent.tolist(), device=x.device)
        return is_absent.type_as(x)

    def _by_head(self, tokens: Tensor, grid: _WindowGrid) -> Tensor:
        """(B, N, T, C) to (B, N * heads, T, D)."""
        tokens = tokens.reshape(tokens.shape[0], grid.count, grid.cells, self.heads, self._depth)
        return tokens.transpose(2, 3).flatten(1, 2)

    def _with_neighbours(self, blocks: Tensor, neighbours: Tensor, grid: _WindowGrid) -> Tensor:
        """(B, N * heads, T, D) to (B, N * heads, 3T, D): each window's cells between those of its neighbours."""
        head = torch.arange(self.heads, device=blocks.device)[:, None]
        wanted = neighbours[:, None] * self.heads + head  # (N, heads, 3)
        wanted = wanted.flatten()
        if self.fixed_size:
            each = blocks.split(1, 1)
            gathered = torch.cat([each[i] for i in wanted.tolist()], 1)
        else:
            gathered = blocks.index_select(1, wanted)
        return gathered.reshape(blocks.shape[0], -1, NEIGHBOURS * grid.cells, self._depth)


@layer
class MLLADetect(Detect):
    """YOLO11's head, with MLLA in place of the 3x3 box convolutions of its second level.

    MLLA feeds both branches of that level. The light class branch keeps YOLO11's layout, because Ultralytics swaps
    it in whole when it transfers weights.

    Args:
        c1: The widths of the levels.
        nc: The number of classes.
        window: The side of MLLA's windows, in cells.
        reg_max: As in Ultralytics' `Detect`.
        end2end: As in Ultralytics' `Detect`.

    Raises:
        InputError: If there is no second level.
    """

    def __init__(self, c1: list[int], nc: int, window: int = 8, *, reg_max: int = 16, end2end: bool = False) -> None:
        if len(c1) < 2:
            raise InputError("MLLADetect puts MLLA on its second input, so give it the P3, P4 and P5 rows")
        super().__init__(nc, reg_max, end2end, c1)
        width = c1[1]
        self.attention = MLLA(width, window)
        box_output = self.cv2[1][-1]
        self.cv2[1] = nn.Sequential(Conv(width, box_output.in_channels), nn.Identity(), box_output)
        if end2end:
            self.one2one_cv2 = deepcopy(self.cv2)

    def forward(self, maps: list[Tensor]) -> Any:
        """Detect in one (B, C, H, W) map a level, as `Detect` does."""
        first, second, *others = maps
        return super().forward([first, self.attention(second), *others])
