"""Layers without weights, for writing AE-YOLO's neck as YAML rows."""

from torch import Tensor, nn

from insulator_yolo.errors import InputError
from insulator_yolo.nn.registry import layer


@layer
class Level(nn.Module):
    """One map of a `TimmBackbone`'s pyramid.

    Args:
        c1: The width of each of the pyramid's levels.
        level: 3, 4 or 5, for the map at stride 8, 16 or 32.

    Raises:
        InputError: If the input is no pyramid, or lacks that level.
    """

    def __init__(self, c1: dict[int, int], level: int) -> None:
        super().__init__()
        if not isinstance(c1, dict):
            raise InputError("`from` must be the number of a TimmBackbone row")
        if level not in c1:
            raise InputError(f"level must be one of {list(c1)}, not {level}")
        self.level = level
        self.c2 = c1[level]

    def forward(self, pyramid: dict[int, Tensor]) -> Tensor:
        """Pick the map."""
        return pyramid[self.level]


@layer
class Sum(nn.Module):
    """The element-wise sum of its inputs.

    Args:
        c1: The widths of the inputs.

    Raises:
        InputError: If there is only one input, or the widths differ.
    """

    def __init__(self, c1: list[int]) -> None:
        super().__init__()
        if len(c1) < 2 or len(set(c1)) > 1:
            raise InputError(f"Sum takes two or more inputs of one width, not widths {c1}. Project them with Conv rows")

    def forward(self, maps: list[Tensor]) -> Tensor:
        """Add maps of one shape."""
        first, *others = maps
        return sum(others, start=first)
