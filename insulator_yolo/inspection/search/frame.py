"""A photo or video frame, decoded no larger than is needed, and the report's pictures of it."""

import io
import math
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from insulator_yolo.files.pictures import SIDEWAYS, read_header, read_picture
from insulator_yolo.inspection.records import Finding
from insulator_yolo.inspection.search.geometry import centred_region, sides
from insulator_yolo.runtime.network import PADDING_GREY
from insulator_yolo.runtime.turned import TurnedBox

# The report's pictures, in their own pixels.
CROP_SIDE = 400
VIEW_SIDE = 960
JPEG_QUALITY = 85

CROP_CONTEXT = 3.5  # a crop's side, in lengths of its defect
MIN_CROP_REGION = 96  # pixels of the frame


class Frame:
    """An upright picture, of which any part can be viewed at any scale.

    Attributes:
        size: Its full width and height.
        whole: The region that covers all of it.
    """

    def __init__(self, size: tuple[int, int], decode: Callable[[float], Image.Image]) -> None:
        """Make a frame without decoding anything yet.

        Args:
            size: Its full width and height.
            decode: Takes a share of the full size, and gives the picture at no less than that.
        """
        self.size = np.array(size)
        self.whole = np.array([0, 0, *size])
        self._decode = decode
        self._picture: Image.Image | None = None

    @classmethod
    def of_file(cls, path: Path) -> Frame:
        """Open a photo without decoding it yet.

        Args:
            path: The photo.

        Returns:
            Its frame, upright.

        Raises:
            InputError: If it is damaged or too large.
        """
        (width, height), orientation = read_header(path)

        def decode(scale: float) -> Image.Image:
            short_side = math.ceil(min(width, height) * scale)
            return read_picture(path, short_side)

        return cls((height, width) if orientation in SIDEWAYS else (width, height), decode)

    def decoded(self, scale: float) -> Image.Image:
        """Decode the picture, unless it is already decoded in enough detail.

        Args:
            scale: Of the views that will be taken from it.

        Returns:
            The whole picture, at that scale or larger, up to its full size.
        """
        scale = min(scale, 1)
        width_needed = int(scale * self.size[0])
        if self._picture is None or self._picture.width < width_needed:
            self._picture = self._decode(scale)
        return self._picture

    def view(self, region: np.ndarray, scale: float) -> Image.Image:
        """Cut out a part of the frame.

        Args:
            region: Left, top, right and bottom, in full-size pixels.
            scale: The view's pixels for each of those.

        Returns:
            The part, resized.
        """
        picture = self.decoded(scale)
        width, height = picture.size
        decoded_scale = np.tile(picture.size / self.size, 2)
        source = (region * decoded_scale).clip(0, [width, height, width, height])
        view_size = (sides(region) * scale).round().clip(1).astype(int)
        return picture.resize(tuple(view_size), Image.Resampling.BILINEAR, tuple(source))

    def strip(self, region: TurnedBox, scale: float) -> Image.Image:
        """Cut out a part of the frame that lies at any angle.

        Args:
            region: In full-size pixels. What lies beyond the frame is grey.
            scale: The strip's pixels for each of those.

        Returns:
            The part, with its axis level. A point of it, divided by `scale`, is what `region.to_picture` takes.
        """
        picture = self.decoded(scale)
        decoded_scale = picture.size / self.size
        bounds = region.bounds * np.tile(decoded_scale, 2)
        top_left = np.floor(bounds[:2] - 1).clip(0, np.subtract(picture.size, 1))
        bottom_right = np.ceil(bounds[2:] + 1).clip(top_left + 1, picture.size)
        pixels = np.asarray(picture.crop((*top_left, *bottom_right)))

        # Warping skips pixels where it shrinks, so it makes a larger strip, whose pixels are then averaged.
        excess = max(round(decoded_scale[0] / scale), 1)
        size = np.round([region.length * scale, region.thickness * scale]).clip(1).astype(int)
        step = 1 / (scale * excess)
        first_centre = region.to_picture(np.full(2, step / 2)) * decoded_scale - top_left - 0.5
        to_source = np.column_stack([(region.directions * step * decoded_scale).T, first_centre])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        large = cv2.warpAffine(pixels, to_source, size * excess, flags=flags, borderValue=(PADDING_GREY,) * 3)
        return Image.fromarray(cv2.resize(large, size.tolist(), interpolation=cv2.INTER_AREA))

    def pictures(self, findings: list[Finding]) -> dict[str, bytes]:
        """Make the report's pictures.

        Args:
            findings: Those that this frame shows best.

        Returns:
            JPEGs: the whole frame under the findings' `view`, and a crop of each finding under its `id`.
        """
        jpegs = {}
        if findings:
            overview = self.view(self.whole, VIEW_SIDE / self.size.max())
            jpegs[findings[0].view] = _as_jpeg(overview)
        for finding in findings:
            region = crop_region(np.array(finding.box.corners), self.size)
            crop = self.view(region, CROP_SIDE / sides(region).max())
            jpegs[finding.id] = _as_jpeg(crop)
        return jpegs


def crop_region(corners: np.ndarray, size: np.ndarray) -> np.ndarray:
    """Choose the square around a defect that the report shows.

    Args:
        corners: (4,): the defect's box.
        size: The frame's width and height.

    Returns:
        A region within the frame.
    """
    side = max(CROP_CONTEXT * sides(corners).max(), MIN_CROP_REGION)
    return centred_region(corners, min(side, size.min()), size)


def _as_jpeg(picture: Image.Image) -> bytes:
    content = io.BytesIO()
    picture.save(content, "JPEG", quality=JPEG_QUALITY)
    return content.getvalue()
