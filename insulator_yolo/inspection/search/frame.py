"""A photo or video frame, decoded no larger than is needed, and the report's pictures of it."""

import io
from collections.abc import Callable

import numpy as np
from PIL import Image

from insulator_yolo.inspection.records import Finding
from insulator_yolo.inspection.search.geometry import centres, sides

CROP_SIDE, VIEW_SIDE = 400, 960


class Frame:
    """`decode` gives the upright picture at no less than a share of its full `size`."""

    def __init__(self, size: tuple[int, int], decode: Callable[[float], Image.Image]) -> None:
        self.size, self._decode = np.array(size), decode
        self.whole = np.array([0, 0, *size])
        self._picture: Image.Image | None = None

    def at(self, scale: float) -> Image.Image:
        """The whole picture, in enough detail for views at this scale."""
        scale = min(scale, 1)
        if self._picture is None or self._picture.width < int(scale * self.size[0]):
            self._picture = self._decode(scale)
        return self._picture

    def view(self, region: np.ndarray, scale: float) -> Image.Image:
        picture = self.at(scale)
        box = (region * np.tile(picture.size / self.size, 2)).clip(0, picture.size * 2)
        size = (sides(region) * scale).round().clip(1).astype(int)
        return picture.resize(tuple(size), Image.Resampling.BILINEAR, tuple(box))

    def pictures(self, findings: list[Finding]) -> dict[str, bytes]:
        """JPEGs by name: each finding from close, and the whole frame."""
        views = {f.view: (self.whole, VIEW_SIDE / self.size.max()) for f in findings}
        for finding in findings:
            region = crop_region(np.array(finding.box.corners), self.size)
            views[finding.id] = region, CROP_SIDE / sides(region).max()
        return {name: _jpeg(self.view(*view)) for name, view in views.items()}


def crop_region(box: np.ndarray, size: np.ndarray) -> np.ndarray:
    """The square around a defect that the report shows."""
    side = min(max(3.5 * sides(box).max(), 96), size.min())
    corner = (centres(box) - side / 2).clip(0, size - side)
    return np.concatenate([corner, corner + side])


def _jpeg(picture: Image.Image) -> bytes:
    picture.save(content := io.BytesIO(), "JPEG", quality=85)
    return content.getvalue()
