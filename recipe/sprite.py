"""A rendered assembly of strings on a clear background, with its labels. Coordinates are pixels: x, then y."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np


@dataclass
class Sprite:
    """One render.

    Attributes:
        pixels: Blue, green, red and opacity, of shape (height, width, 4). Colours are not multiplied by opacity.
        material: `glass`, `porcelain` or `composite`.
        diameter: A disc's diameter.
        centres: The centre of every disc, missing ones too, from the tower's end. Shape (strings, discs, 2).
        rims: Points around every disc. Shape (strings, points, 2).
        defect_classes: Each defect's class.
        defect_outlines: Points that span each defect. Shape (defects, points, 2).
        defect_visibility: The share of each defect that the assembly itself does not hide.
    """

    pixels: np.ndarray
    material: str
    diameter: float
    centres: np.ndarray
    rims: np.ndarray
    defect_classes: np.ndarray
    defect_outlines: np.ndarray
    defect_visibility: np.ndarray

    @property
    def axes(self) -> np.ndarray:
        """Each string's first and last disc centres. Shape (strings, 2, 2)."""
        return self.centres[:, [0, -1]]

    def save(self, file: Path) -> None:
        """Write the sprite in one step, so that a killed run leaves no half of one."""
        unfinished = file.with_suffix(".part")
        with unfinished.open("wb") as stream:
            np.savez_compressed(stream, **vars(self))
        unfinished.replace(file)

    @classmethod
    def load(cls, file: Path) -> Self:
        """Read what `save` wrote."""
        with np.load(file) as archive:
            fields = dict(archive)
        fields["material"] = str(fields["material"])
        fields["diameter"] = float(fields["diameter"])
        return cls(**fields)
