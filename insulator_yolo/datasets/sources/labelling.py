"""What one label file says about one picture, checked and turned into fractions of the upright picture."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import combinations
from typing import Any

from insulator_yolo.datasets.records import Box, Corners, Picture, SourceError
from insulator_yolo.datasets.sources.reference import Reference
from insulator_yolo.datasets.sources.shapes import (
    EMPTY,
    OUT_OF_RANGE,
    Point,
    as_fractions,
    box_fault,
    enclosing,
    rounded,
)
from insulator_yolo.errors import InputError
from insulator_yolo.files.pictures import SIDEWAYS, read_header

MAX_BOXES = 10_000  # on one picture
MIN_SIDE = 10  # Ultralytics skips smaller pictures
MAX_STATED_SIDE = 1e9
SAME_SHAPE = 0.01  # how far two aspect ratios may differ
DECIMALS = 6


class Labelling:
    """The boxes that one label file gives one picture.

    Args:
        picture: The picture.
        reference: How the label file names it.
        stated_size: The picture's width and height as the label file gives them, which may be blank or wrong.
        report: Takes a place and a problem that was found there.

    Attributes:
        where: What messages call this labelling.
        boxes: The boxes so far, as an ordered set.
        size: The width and height of the picture that the boxes were drawn on.

    Raises:
        InputError: If the picture is unreadable or tiny.
    """

    def __init__(
        self,
        picture: Picture,
        reference: Reference,
        stated_size: Sequence[Any],
        report: Callable[[str, str], None],
    ) -> None:
        self.picture = picture
        self.reference = reference
        self.where = str(reference.file)
        if not reference.sidecar:
            self.where += f", {picture.name.name}"
        self.boxes: dict[Box, None] = {}
        self._report = report

        stored, self._orientation = read_header(picture.path)
        if min(stored) < MIN_SIDE:
            raise InputError(f"{picture.name} is under {MIN_SIDE} pixels wide or high")
        width, height = stored
        is_sideways = self._orientation in SIDEWAYS
        if is_sideways:
            width, height = height, width
        self.size: tuple[float, float] = width, height

        stated = _usable_size(stated_size)
        self._drawn_sideways = is_sideways and stated == stored and width != height  # the tool ignored EXIF
        if stated:
            self._adopt_size(*stated)

    def _adopt_size(self, stated_width: float, stated_height: float) -> None:
        """Trust the label file's size if the picture may just have been resized or turned since."""
        width, height = self.size
        stretch = stated_width * height / (stated_height * width)
        if self._drawn_sideways or abs(stretch - 1) < SAME_SHAPE:
            self.size = stated_width, stated_height
        else:
            sizes = f"it says {stated_width:g}x{stated_height:g}, but the picture is {width}x{height}"
            self._report(self.where, f"size ignored: {sizes}")

    def add_fractions(self, name: str, corners: Corners) -> None:
        """Add a box. One that lies mostly inside the picture is clipped to it.

        Args:
            name: Its class.
            corners: Fractions of the upright picture.

        Raises:
            InputError: If it is empty, mostly outside, unnamed or doubled.
            SourceError: If the picture has `MAX_BOXES` already.
        """
        fault = box_fault(corners)
        clipped = Corners._make(map(_clip, corners))
        is_mostly_inside = 2 * clipped.area >= corners.area > 0
        if fault == EMPTY or not is_mostly_inside:
            raise InputError(f"it is {fault or OUT_OF_RANGE}")
        box = Box(name.strip(), rounded(clipped, DECIMALS))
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
        """Add a box that is given in pixels.

        Args:
            name: Its class.
            corners: Pixels of a picture of `size`.

        Raises:
            InputError: If the corners look like fractions, and as for `add_fractions`.
        """
        if _look_like_fractions(corners):
            raise InputError("its corners are fractions, where this format has pixels")
        fractions = as_fractions(corners, *self.size)
        if self._drawn_sideways and fractions.width > 0 and fractions.height > 0:
            first = self._upright(fractions.left, fractions.top)
            second = self._upright(fractions.right, fractions.bottom)
            fractions = enclosing([first, second])
        self.add_fractions(name, fractions)

    def _upright(self, x: float, y: float) -> Point:
        """Where a point of a photo that is stored sideways lies once the photo is upright."""
        across, down = y, x
        if self._orientation in (6, 7):
            across = 1 - across
        if self._orientation in (7, 8):
            down = 1 - down
        return across, down


def _clip(fraction: float) -> float:
    return min(max(fraction, 0.0), 1.0)


def _look_like_fractions(corners: Corners) -> bool:
    all_small = all(0 <= value <= 1 for value in corners)
    return all_small and any(0.001 < value < 0.999 for value in corners)


def _usable_size(stated: Sequence[Any]) -> tuple[float, float] | None:
    with suppress(TypeError, ValueError):
        width, height = map(float, stated)
        if 0 < width < MAX_STATED_SIDE and 0 < height < MAX_STATED_SIDE:
            return width, height
    return None


def merged_boxes(labellings: list[Labelling]) -> list[Box]:
    """Join what several label files say of one picture. They may repeat each other, or label different classes.

    Args:
        labellings: All labellings of the picture.

    Returns:
        Each distinct box once.

    Raises:
        SourceError: If they were made for different pictures, or are rival versions.
    """
    for one, other in combinations(labellings, 2):
        if one.boxes == other.boxes:
            continue
        if _name_other_pictures(one.reference, other.reference) or _disagree(one, other):
            raise SourceError(
                f"{one.reference.described} and {other.reference.described} could both label {one.picture.name}, "
                "and their boxes differ. Remove the one that is wrong, or add the picture that is missing"
            )
    boxes: dict[Box, None] = {}
    for labelling in labellings:
        boxes |= labelling.boxes
    return list(boxes)


def _name_other_pictures(one: Reference, other: Reference) -> bool:
    """Two entries of one file, or two files of one folder, were not meant for the same picture."""
    if one.sidecar:
        return one.file.parent == other.file.parent
    return one.file == other.file


def _disagree(one: Labelling, other: Labelling) -> bool:
    """Whether, in some class, each has a box that the other lacks."""
    return bool(_classes_with_extra_boxes(one, other) & _classes_with_extra_boxes(other, one))


def _classes_with_extra_boxes(one: Labelling, other: Labelling) -> set[str]:
    return {box.name for box in one.boxes if box not in other.boxes}
