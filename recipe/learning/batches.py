"""Turn the stream of sheets into batches of tensors."""

from collections import deque
from collections.abc import Callable, Iterator
from typing import NamedTuple, Self

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.utils.data import DataLoader, IterableDataset, get_worker_info

from recipe.chance import one_of, pick
from recipe.classes import MISSING
from recipe.pictures.labelled import Box, Labelled

type Sources = dict[Callable[[Generator], Labelled], float]

NO_CLASS = -1
DISC_STRIDE = 8
REMEMBERED = 100  # batches


class Batch(NamedTuple):
    """Sheets of one size.

    Attributes:
        pixels: Blue, green and red bytes. Shape (sheets, height, width, 3).
        boxes: Each label's class and corners. Shape (sheets, most boxes, 5), padded with `NO_CLASS`.
        ignored: The same for the ignored places.
        turned: The same for strings along their axes: class, centre, length, thickness and angle.
        discs: Maps of the present discs' centres, the lost ones', and the cells near either. Shape (sheets, 3, h, w).
    """

    pixels: Tensor
    boxes: Tensor
    ignored: Tensor
    turned: Tensor
    discs: Tensor

    @classmethod
    def of(cls, sheets: list[Labelled]) -> Self:
        """Stack sheets."""
        return cls(
            torch.from_numpy(np.stack([sheet.pixels for sheet in sheets])),
            _padded([sheet.boxes for sheet in sheets], columns=5),
            _padded([sheet.ignored for sheet in sheets], columns=5),
            _padded([[(0, *box) for box in sheet.turned] for sheet in sheets], columns=6),
            torch.from_numpy(np.stack([disc_maps(sheet.discs, sheet.size) for sheet in sheets])),
        )

    def images(self) -> Tensor:
        """The models' input: red, green and blue from 0 to 1, in shape (sheets, 3, height, width)."""
        return self.pixels.flip(3).permute(0, 3, 1, 2) / 255

    def upside_down(self) -> Self:
        """The batch turned by half a circle."""
        height, width = self.pixels.shape[1:3]
        size = self.boxes.new_tensor([width, height])
        boxes, ignored, turned = self.boxes.clone(), self.ignored.clone(), self.turned.clone()
        for rows in (boxes, ignored):
            rows[..., 1:] = size.repeat(2) - rows[..., 1:].roll(2, -1)
        turned[..., 1:3] = size - turned[..., 1:3]
        return type(self)(self.pixels.flip(1, 2), boxes, ignored, turned, self.discs.flip(2, 3))


def disc_maps(discs: list[Box], size: tuple[int, int]) -> np.ndarray:
    """The three maps of `Batch.discs`, for one sheet."""
    kinds, left, top, right, bottom = np.array(discs, np.float32).reshape(-1, 5).T[..., None]
    columns, rows = (np.arange(DISC_STRIDE / 2, side, DISC_STRIDE, dtype=np.float32) for side in size)

    def bumps(heights: np.ndarray, spread: np.ndarray) -> np.ndarray:
        across = np.exp(-np.minimum(np.square((columns - (left + right) / 2) / spread), 30))
        down = np.exp(-np.minimum(np.square((rows - (top + bottom) / 2) / spread), 30))
        return np.minimum((heights * down).T @ across, 1)

    diameters = right - left
    narrow = np.maximum(0.18 * diameters, DISC_STRIDE / 2)
    is_lost = kinds == MISSING
    return np.array([bumps(~is_lost, narrow), bumps(is_lost, narrow), bumps(np.ones_like(kinds), diameters / 2)])


def _padded(rows_of_sheets: list[list], columns: int) -> Tensor:
    most = max(1, *map(len, rows_of_sheets))
    padded = np.full((len(rows_of_sheets), most, columns), NO_CLASS, np.float32)
    for sheet, rows in zip(padded, rows_of_sheets):
        sheet[: len(rows)] = np.reshape(rows, (-1, columns))
    return torch.from_numpy(padded)


class _Stream(IterableDataset):
    def __init__(self, sources: Sources, size: int, seed: list[int]) -> None:
        self.sources = sources
        self.size = size
        self.seed = seed

    def __iter__(self) -> Iterator[Batch]:
        worker = get_worker_info()
        rng = np.random.default_rng([*self.seed, worker.id if worker else 0])
        while True:
            yield Batch.of([pick(rng, self.sources)(rng) for _ in range(self.size)])


def batches(sources: Sources, size: int, seed: list[int], workers: int, device: torch.device) -> Iterator[Batch]:
    """Endless batches. A GPU trains faster than cores compose, so it also gets earlier ones upside down.

    Args:
        sources: Functions that draw a sheet, each with its weight in the draw.
        size: The sheets in a batch.
        seed: The seed of the sheets.
        workers: How many processes compose. With 0, this one does.
        device: Where the batches go.
    """
    loader = DataLoader(
        _Stream(sources, size, seed),
        batch_size=None,
        num_workers=workers,
        pin_memory=device.type == "cuda",
        multiprocessing_context="fork" if workers else None,  # the workers share the sprites' memory
    )
    rng = np.random.default_rng(seed)
    earlier: deque[Batch] = deque(maxlen=REMEMBERED)
    for fresh in loader:
        earlier.append(Batch(*(part.to(device, non_blocking=True) for part in fresh)))
        yield earlier[-1]
        if device.type == "cuda":
            yield one_of(rng, earlier).upside_down()
