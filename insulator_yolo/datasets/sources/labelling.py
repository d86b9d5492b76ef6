"""What one label file says about one picture, checked and turned into fractions of the upright picture."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import combinations
from typing import Any

from insulator_yolo.datasets.records import Box, Picture, SourceError
from insulator_yolo.datasets.sources.pairing import Reference
from insulator_yolo.datasets.sources.shapes import box_fault, enclosing
from insulator_yolo.errors import InputError
from insulator_yolo.files.contact_sheets import Corners
from insulator_yolo.files.pictures import read_header

MAX_BOXES = 10_000  # on one picture
MIN_SIDE = 10  # Ultralytics skips smaller pictures


class Labelling:
    """The boxes that one label file gives one picture.

    Args:
        picture: The picture.
        reference: How the label file names it.
        stated_size: The picture's width and height as the label file gives them, which may be blank or wrong.
        report: Takes a place and a problem that was found there.
    """

    def __init__(
        self, picture: Picture, reference: Reference, stated_size: Sequence[Any], report: Callable[[str, str], None]
    ) -> None:
        self.picture = picture
        self.reference = reference
        self.where = str(reference.file) if reference.sidecar else f"{reference.file}, {picture.name.name}"
        self.boxes: dict[Box, None] = {}  # an ordered set
        self._report = report
        stored, self._orientation = read_header(picture.path)
        if min(stored) < MIN_SIDE:
            raise InputError(f"{picture.name} is under {MIN_SIDE} pixels wide or high")
        sideways = self._orientation > 4
        width, height = stored[::-1] if sideways else stored
        stated = _size(stated_size)
        self._ignored_exif = sideways and stated == stored and width != height
        self.size: tuple[float, float] = width, height  # of the picture that the boxes were drawn on
        if stated and (self._ignored_exif or abs(stated[0] * height / (stated[1] * width) - 1) < 0.01):
            self.size = stated
        elif stated:
            sizes = f"it says {stated[0]:g}x{stated[1]:g}, but the picture is {width}x{height}"
            report(self.where, f"size ignored: {sizes}")

    def add_fractions(self, name: str, corners: Corners) -> None:
        """Add a box given in fractions of the upright picture. One that lies mostly inside it is clipped to it."""
        fault = box_fault(corners)
        left, top, right, bottom = (min(max(value, 0.0), 1.0) for value in corners)
        area = (corners[2] - corners[0]) * (corners[3] - corners[1])
        area_inside = (right - left) * (bottom - top)
        if fault == "empty" or not 2 * area_inside >= area > 0:
            raise InputError(f"it is {fault or 'out of range'}")
        box = Box(name.strip(), (round(left, 6), round(top, 6), round(right, 6), round(bottom, 6)))
        if not box.name:
            raise InputError("it has no class name")
        if box in self.boxes:
            raise InputError("it is doubled")
        if len(self.boxes) == MAX_BOXES:
            raise SourceError(f"{self.where}: over the limit of {MAX_BOXES:,} boxes on one picture")
        if fault:
            self._report(self.where, "box clipped: it reached past the picture's edge")
        self.boxes[box] = None

    def add_pixels(self, name: str, corners: Corners) -> None:
        """Add a box given in pixels of a picture of `size`."""
        if all(0 <= value <= 1 for value in corners) and any(0.001 < value < 0.999 for value in corners):
            raise InputError("its corners are fractions, where this format has pixels")
        width, height = self.size
        left, top, right, bottom = corners[0] / width, corners[1] / height, corners[2] / width, corners[3] / height
        if self._ignored_exif and right > left and bottom > top:
            left, top, right, bottom = enclosing([self._upright(left, top), self._upright(right, bottom)])
        self.add_fractions(name, (left, top, right, bottom))

    def _upright(self, x: float, y: float) -> tuple[float, float]:
        """Where a point of a photo that is stored sideways lies once the photo is upright."""
        return 1 - y if self._orientation in (6, 7) else y, 1 - x if self._orientation in (7, 8) else x


def _size(stated: Sequence[Any]) -> tuple[float, float] | None:
    with suppress(TypeError, ValueError):
        width, height = map(float, stated)
        if 0 < width < 1e9 and 0 < height < 1e9:
            return width, height
    return None


def merged_boxes(labellings: list[Labelling]) -> list[Box]:
    """The boxes of one picture. Its label files may repeat each other, or label different classes, as CPLID's do.

    Raises:
        SourceError: They were made for different pictures, or are rival versions.
    """
    boxes: dict[Box, None] = {}
    for labelling in labellings:
        boxes |= labelling.boxes
    for one, other in combinations(labellings, 2):
        if one.boxes != other.boxes and (_name_other_pictures(one, other) or _disagree(one, other)):
            raise SourceError(
                f"{_described(one)} and {_described(other)} could both label {one.picture.name}, and their boxes "
                "differ. Remove the one that is wrong, or add the picture that is missing"
            )
    return list(boxes)


def _name_other_pictures(one: Labelling, other: Labelling) -> bool:
    if one.reference.sidecar:
        return one.reference.file.parent == other.reference.file.parent
    return one.reference.file == other.reference.file


def _disagree(one: Labelling, other: Labelling) -> bool:
    """Whether each has a box of some class that the other lacks."""
    alone = defaultdict(set)
    for box in one.boxes.keys() ^ other.boxes.keys():
        alone[box.name].add(box in one.boxes)
    return any(len(owners) == 2 for owners in alone.values())


def _described(labelling: Labelling) -> str:
    file, written, sidecar = labelling.reference
    return str(file) if sidecar else f"'{written}' in {file}"
