"""What every reader produces."""

import math
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from insulator_yolo.sheets import Corners

SPLITS = ("train", "val", "test")
BENCHMARK_CLASSES = ("pollution-flashover", "broken", "insulator")
_SPLIT_NAME = re.compile(
    r"(?:obj_|instances_|images_)?(?:(?P<train>train(?:ing|val)?)|(?P<val>val(?:id(?:ation)?)?)|(?P<test>test(?:ing)?))"
    r"[ _-]?(?:\d{4}|data|set|images)?"
)


class Box(NamedTuple):
    """A labelled object. The corners are fractions of the upright picture."""

    name: str
    corners: Corners


@dataclass(eq=False)
class Picture:
    """A picture with its labels. `name` is its path inside its source, and `split` is None until it has one."""

    path: Path
    name: Path
    split: str | None = None
    boxes: list[Box] = field(default_factory=list)
    scene: str | None = None  # pictures of one scene stay in one split


def split_named(name: str) -> str | None:
    """The split that a folder, file stem or cell such as `Valid`, `train2017` or `obj_test_data` stands for."""
    match = _SPLIT_NAME.fullmatch(name.strip().lower())
    return match.lastgroup if match else None


def split_of(path: Path) -> str | None:
    """The split that the deepest telling part of a relative path names."""
    return next(filter(None, map(split_named, reversed(path.parts))), None)


def box_fault(corners: Corners, tolerance: float = 0.01) -> str | None:
    """`empty` or `out of range`, or None for a sound box."""
    x1, y1, x2, y2 = corners
    if not all(map(math.isfinite, corners)):
        return "out of range"
    if x2 - x1 < 1e-5 or y2 - y1 < 1e-5:
        return "empty"
    return "out of range" if min(corners) < -tolerance or max(corners) > 1 + tolerance else None


def enclosing(points: list) -> Corners:
    """The box around (x, y) pairs."""
    xs, ys = zip(*((float(x), float(y)) for x, y in points))
    if math.isnan(sum(xs + ys)):
        raise ValueError("a point is not a number")
    return min(xs), min(ys), max(xs), max(ys)
