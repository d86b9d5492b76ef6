"""A rendered assembly of strings on a clear background, with its labels. Coordinates are pixels: x, then y."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import cv2
import numpy as np

from insulator_yolo.files.atomic import replacing

COLOUR_QUALITY, OPACITY_QUALITY = 82, 55
RINGING = 14  # compression leaves opacities up to this beside an edge
POINTS = ("centres", "rims", "defect_outlines")
STEPS_IN_PIXEL = 4


@dataclass
class Sprite:
    """One render.

    Attributes:
        pixels: Blue, green, red and opacity, of shape (height, width, 4). Colours are multiplied by opacity.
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
        fields = dict(vars(self))
        pixels = fields.pop("pixels")
        fields["colours"] = cv2.imencode(".webp", pixels[..., :3], [cv2.IMWRITE_WEBP_QUALITY, COLOUR_QUALITY])[1]
        fields["opacity"] = cv2.imencode(".webp", pixels[..., 3], [cv2.IMWRITE_WEBP_QUALITY, OPACITY_QUALITY])[1]
        for name in POINTS:
            fields[name] = (fields[name] * STEPS_IN_PIXEL).round().astype(np.int16)
        with replacing(file) as draft:
            np.savez_compressed(draft, **fields)

    @classmethod
    def load(cls, file: Path) -> Self:
        """Read what `save` wrote."""
        with np.load(file) as archive:
            fields = dict(archive)
        colours = cv2.imdecode(fields.pop("colours"), cv2.IMREAD_COLOR)
        opacity = cv2.imdecode(fields.pop("opacity"), cv2.IMREAD_GRAYSCALE)
        _, is_filled = cv2.threshold(opacity, RINGING, 1, cv2.THRESH_BINARY)
        pixels = cv2.merge([colours, opacity])
        fields["pixels"] = cv2.bitwise_and(pixels, pixels, mask=is_filled)
        for name in POINTS:
            fields[name] = fields[name] / STEPS_IN_PIXEL
        fields["material"] = str(fields["material"])
        fields["diameter"] = float(fields["diameter"])
        return cls(**fields)
