"""The shipped model's search: a small network finds the strings, and the detector sees a strip along each one."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from insulator_yolo.files.shipped import PACKAGE
from insulator_yolo.inspection.search.frame import Frame
from insulator_yolo.inspection.search.geometry import centres, sides
from insulator_yolo.inspection.search.looks import Look, String, is_close_up, refine_string, worth_a_look
from insulator_yolo.inspection.search.viewer import Viewer
from insulator_yolo.runtime.boxes import Boxes
from insulator_yolo.runtime.network import Network
from insulator_yolo.runtime.turned import Scored, TurnedBox, best_of_each_turned

STRING_FINDER = PACKAGE / "weights/insulator-strings.pt"
STRING_CLASS = "insulator"
SHIPPED_CLASSES = {"pollution-flashover", "broken", STRING_CLASS, "missing-disc"}

COARSE_OVERVIEW = 0.4  # of the string finder's size, for strings that are too large in the fine one

# A string in its strip, in the strip's pixels.
LENGTH = 516
MIN_THICKNESS = 40
MAX_LENGTH = 2000
END_MARGIN = 48
SIDE_MARGIN = 32
MAX_SCALE = 2.0
STRIP_STEPS = (64, 32)  # a runtime prepares anew for each size, so lengths and heights are multiples of these


@dataclass(frozen=True)
class StripSearch:
    """Searches with two networks.

    Attributes:
        viewer: The detector.
        string_finder: A network that gives each string as a turned box.
    """

    viewer: Viewer
    string_finder: Network

    def __call__(self, frame: Frame) -> tuple[list[String], list[Look]]:
        """Search one frame.

        Args:
            frame: The picture.

        Returns:
            Each string once, best first, and all the looks that the detector took.
        """
        candidates = self._candidates(frame)
        if not candidates:
            return [], []
        frame.decoded(max(strip_scale(candidate.box) for candidate in candidates))  # once for all

        refined, looks = [], []
        for candidate in candidates:
            string, look = self._look_closely(frame, candidate)
            refined.append(string)
            looks.append(look)
        distinct = best_of_each_turned(refined)

        lengths = np.array([string.box.length for string in distinct])
        if is_close_up(frame.size, lengths, np.array([string.score for string in distinct])):
            looks.append(self.viewer.look(frame, frame.whole, self.viewer.network.side / frame.size.max()))

        strings = []
        for box, score in distinct:
            corners = box.bounds.clip(0, np.tile(frame.size, 2))
            strings.append(String(corners, score, self.viewer.string_ids[0], box))
        return strings, looks

    def _candidates(self, frame: Frame) -> list[Scored]:
        """The strings that are worth a look, best first."""
        fine_scale = self.string_finder.side / frame.size.max()
        found = []
        for scale in min(fine_scale, 1), fine_scale * COARSE_OVERVIEW:
            view = np.asarray(frame.view(frame.whole, scale))
            for box, score in self.string_finder.turned_boxes(view, self.viewer.min_score):
                found.append(Scored(box.scaled(1 / scale), score))
        distinct = best_of_each_turned(found)
        return distinct[: worth_a_look(np.array([string.score for string in distinct]))]

    def _look_closely(self, frame: Frame, string: Scored) -> tuple[Scored, Look]:
        """Refine one string. If it goes on beyond its strip, a longer strip replaces the first."""
        refined, look, goes_on = self._look_along(frame, string)
        if goes_on:
            refined, look, _ = self._look_along(frame, string._replace(box=refined.box))
        return refined, look

    def _look_along(self, frame: Frame, string: Scored) -> tuple[Scored, Look, bool]:
        scale = strip_scale(string.box)
        region = strip_around(string.box, scale)
        look = self.viewer.look_along(frame, region, scale)

        first_corner, _, last_corner, _ = region.from_picture(string.box.outline)
        in_strip = Boxes.from_rows(np.array([[*first_corner, *last_corner, string.score, 0]]))
        refined = refine_string(in_strip, look)
        (corners,) = refined.box.corners
        x, y = region.to_picture(centres(corners))
        length, thickness = sides(corners)
        box = TurnedBox(x, y, length, thickness, region.angle)
        return Scored(box, refined.box.scores[0]), look, refined.goes_on


def knows_small_views(network: Network) -> bool:
    """Tell whether a detector has the shipped classes, and so likely its training, and takes views of any shape."""
    return SHIPPED_CLASSES.issubset(network.names.values()) and network.shape is None


def suits_strips(network: Network, strings: Sequence[str]) -> bool:
    """Tell whether the string finder may search for a detector.

    Args:
        network: The detector.
        strings: The classes that the user takes for strings, if any were named.

    Returns:
        Whether it knows strips, and means the same strings.
    """
    return knows_small_views(network) and set(strings) <= {STRING_CLASS}


def strip_scale(string: TurnedBox) -> float:
    """Return the scale at which a string looks as those in training did."""
    wanted = max(LENGTH / string.length, MIN_THICKNESS / string.thickness)
    return min(wanted, MAX_LENGTH / string.length, MAX_SCALE)


def strip_around(string: TurnedBox, scale: float) -> TurnedBox:
    """Return the part of the frame that the detector sees of a string, at this scale."""
    length_step, height_step = STRIP_STEPS
    length = math.ceil((string.length * scale + 2 * END_MARGIN) / length_step) * length_step
    height = math.ceil((string.thickness * scale + 2 * SIDE_MARGIN) / height_step) * height_step
    return string._replace(length=length / scale, thickness=height / scale)
