"""One folder being read: its files, and the pictures, classes and problems found so far.

Readers know their format's syntax. What they share is here: finding the picture that a label means, turning pixels
into fractions of the upright picture, and making one bad box or file cost no more than itself.
"""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import unquote
from xml.etree.ElementTree import ParseError

from insulator_yolo.datasets.records import Box, Picture, box_fault, enclosing, split_of
from insulator_yolo.errors import InputError
from insulator_yolo.pictures import SUFFIXES, files_in, is_picture, read_header
from insulator_yolo.sheets import Corners

MAX_LABEL_BYTES = 1_000_000_000
MIN_SIDE = 10  # Ultralytics skips smaller pictures


def fold(name: str) -> str:
    """A name without the differences that file systems and typists add."""
    return unicodedata.normalize("NFC", name).strip().casefold()


def _shared_start(a: Sequence[str], b: Sequence[str]) -> int:
    return next((i for i, (x, y) in enumerate(zip(a, b)) if x != y), min(len(a), len(b)))


class Source:
    """Paths in `files` and in a reader's calls are relative to `folder`."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.files = [file.relative_to(folder) for file in files_in(folder)]
        self.inspections: list[Path] = []  # their detections, which are not in `files`
        self.classes: list[str] = []
        self.pictures: dict[Path, Picture] = {}
        self.problems: list[str] = []
        self._headers: dict[Path, tuple[tuple[int, int], int]] = {}
        self._by_stem = defaultdict(list)
        for file in filter(is_picture, self.files):
            self._by_stem[fold(file.stem)].append(file)

    def with_suffix(self, *suffixes: str) -> list[Path]:
        return [file for file in self.files if file.suffix.lower() in suffixes]

    def read(self, file: Path) -> bytes:
        """The bytes of a label file."""
        if (self.folder / file).stat().st_size > MAX_LABEL_BYTES:
            raise InputError(f"over the limit of {MAX_LABEL_BYTES // 10**9} GB for a label file")
        return (self.folder / file).read_bytes()

    def json_with(self, *keys: str, among: list[Path] | None = None) -> list[Path]:
        """The JSON files that mention all these keys. They need not parse: the reader reports that."""
        found = []
        for file in self.with_suffix(".json") if among is None else among:
            with self.costing(file, "file"):
                content = self.read(file).replace(b"\0", b"")  # ASCII keys look the same in UTF-16, but for the zeros
                if all(f'"{key}"'.encode() in content for key in keys):
                    found.append(file)
        return found

    def report(self, where: object, problem: object) -> None:
        self.problems.append(f"{where}: {str(problem).replace(f'{self.folder}{os.sep}', '')}")

    @contextmanager
    def costing(self, where: object, what: str) -> Iterator[None]:
        """If the block meets malformed data, report that `what` is left out and carry on."""
        try:
            yield
        except KeyError as error:
            self.report(where, f"{what} left out: {error} is missing or unknown")
        except (
            ValueError,
            TypeError,
            IndexError,
            AttributeError,
            ArithmeticError,
            RecursionError,
            ParseError,
        ) as error:
            self.report(where, f"{what} left out: {error}")

    def has_picture(self, stem: str) -> bool:
        return fold(stem) in self._by_stem

    def find(self, label_file: Path, *names: str) -> Path:
        """The picture with the first of these names that any has. Among several, the one nearest the label file."""
        wanted = [PurePosixPath(fold(n).replace("\\", "/")) for name in names if name for n in (name, unquote(name))]
        split = split_of(label_file.with_suffix(""))

        def nearness(file: Path) -> tuple:
            parts = [fold(part) for part in reversed(file.parts)]
            return (
                _shared_start(parts[1:], name.parts[-2::-1]),
                split_of(file.parent) == split,
                _shared_start(file.parent.parts, label_file.parent.parts),
                len(set(file.parent.parts) & set(label_file.parent.parts)),
                any(parts[0] == other.name for other in wanted),
                not file.parent.name.startswith("Segmentation"),  # VOC's masks
                -len(parts),
            )

        for name in wanted:
            found = self._by_stem.get(name.stem if name.suffix in SUFFIXES else name.name, [])
            if len(found) > 1:
                found = sorted(found, key=nearness, reverse=True)
                if nearness(found[0]) == nearness(found[1]):
                    raise InputError(f"it could mean {found[0]} or {found[1]}")
            if found:
                return found[0]
        raise InputError(f"no picture is named {names[0]}")

    def add_picture(self, file: Path, label_file: Path | None = None) -> Picture:
        """The record of a picture, made on first use."""
        if file not in self.pictures:
            self._headers[file] = read_header(self.folder / file)
            if min(self._headers[file][0]) < MIN_SIDE:
                raise InputError(f"{file} is under {MIN_SIDE} pixels wide or high")
            split = split_of(file.parent) or (split_of(label_file.with_suffix("")) if label_file else None)
            self.pictures[file] = Picture(self.folder / file, file, split)
        return self.pictures[file]

    def add_box(self, picture: Picture, name: str, corners: Corners, where: object) -> None:
        """Add a box given in fractions. One that lies mostly inside the picture is clipped to it."""
        x1, y1, x2, y2 = corners
        left, top, right, bottom = clipped = tuple(min(max(value, 0.0), 1.0) for value in corners)
        fault = box_fault(corners)
        if fault == "empty" or not 2 * (right - left) * (bottom - top) >= (x2 - x1) * (y2 - y1) > 0:
            raise InputError(f"it is {fault or 'out of range'}")
        box = Box(name.strip(), tuple(round(value, 6) for value in clipped))  # type: ignore[arg-type]
        if not box.name:
            raise InputError("it has no class name")
        if box in picture.boxes:
            raise InputError("it is doubled")
        if fault:
            self.report(where, "box clipped: it reached past the picture's edge")
        picture.boxes.append(box)

    def add_pixel_box(self, picture: Picture, name: str, corners: Any, size: tuple[Any, Any], where: object) -> None:
        """Add a box given in pixels of a picture whose width and height the label file states as `size`."""
        stored, orientation = self._headers[picture.name]
        width, height = stored[::-1] if orientation > 4 else stored
        stated = tuple(float(side) if re.fullmatch(r"\d+(\.\d*)?", str(side)) else 0 for side in size)
        unrotated = orientation > 4 and stated == stored and width != height  # the labelling tool ignored EXIF
        resized = min(stated) > 0 and abs(stated[0] * height / (stated[1] * width) - 1) < 0.01
        if not (unrotated or resized) and min(stated) > 0 and not picture.boxes:
            self.report(where, f"size ignored: it says {size[0]}x{size[1]}, but the picture is {width}x{height}")
        x1, y1, x2, y2 = (
            float(v) / side for v, side in zip(corners, (stated if unrotated or resized else (width, height)) * 2)
        )
        if unrotated and x2 > x1 and y2 > y1:
            flip_x, flip_y = orientation in (6, 7), orientation in (7, 8)
            x1, y1, x2, y2 = enclosing(
                [(1 - y if flip_x else y, 1 - x if flip_y else x) for x, y in ((x1, y1), (x2, y2))]
            )
        self.add_box(picture, name, (x1, y1, x2, y2), where)
