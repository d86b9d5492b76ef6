"""The search that any detector can do: find strings in a reduced frame, then look closely at each one's box."""

from dataclasses import dataclass, replace

import numpy as np

from insulator_yolo.inspection.search import geometry
from insulator_yolo.inspection.search.frame import Frame
from insulator_yolo.inspection.search.geometry import best_of_each, same_string, sides
from insulator_yolo.inspection.search.looks import Look, is_close_up, refine_string, worth_a_look
from insulator_yolo.inspection.search.viewer import Viewer
from insulator_yolo.runtime.boxes import Boxes

# A string in a close look, as shares of the size that the model was trained on.
STRING_LENGTH = 0.62
MIN_STRING_THICKNESS = 0.1
MAX_STRING_LENGTH = 1.5
STRING_MARGIN = 0.05

MAX_CLOSE_SCALE = 2.0
SECOND_OVERVIEW_ZOOM = 1.6
MAX_SECOND_OVERVIEW_SCALE = 0.5
TILE_ZOOM = 2.5  # from one level of tiles to the next
FINE_ENOUGH_TILE_SCALE = 0.7


@dataclass(frozen=True)
class OverviewSearch:
    """Searches with the detector alone.

    Attributes:
        viewer: The detector.
        side: The size for which views are scaled, which is usually the one that the detector was trained at.
        tile: Whether every part of a frame is searched at full size.
    """

    viewer: Viewer
    side: int
    tile: bool

    def __call__(self, frame: Frame) -> tuple[Boxes, list[Look]]:
        """Search one frame.

        Args:
            frame: The picture.

        Returns:
            The strings, some of which may be one, and all the looks that were taken.
        """
        overviews = self._overviews(frame)
        candidates = best_of_each(Boxes.joined(look.strings for look in overviews), same_string)
        refined, close_looks = self._look_at_candidates(frame, candidates)
        return refined, overviews + close_looks

    def _overviews(self, frame: Frame) -> list[Look]:
        """Look at the frame as `predict` sees it, and larger if it has the pixels and is no close-up."""
        first_scale = self.side / frame.size.max()
        second_scale = first_scale * SECOND_OVERVIEW_ZOOM
        has_the_pixels = second_scale < MAX_SECOND_OVERVIEW_SCALE
        frame.decoded(second_scale if has_the_pixels else first_scale)  # once for both

        first = self.viewer.look(frame, frame.whole, first_scale)
        if self.tile:
            return [first, *self._look_everywhere(frame, first_scale)]
        lengths = sides(first.strings.corners).max(axis=1)
        if has_the_pixels and not is_close_up(frame.size, lengths, first.strings.scores):
            fixed_shape = self.viewer.network.shape
            tile_side = min(fixed_shape) / second_scale if fixed_shape else frame.size.max()
            return [first, *self._look_at_tiles(frame, tile_side, second_scale)]
        return [first]

    def _look_everywhere(self, frame: Frame, scale: float) -> list[Look]:
        """Look at ever finer tiles, from above `scale` to about full size."""
        looks = []
        while scale < FINE_ENOUGH_TILE_SCALE:
            scale = min(scale * TILE_ZOOM, 1)
            looks += self._look_at_tiles(frame, self.side / scale, scale)
        return looks

    def _look_at_tiles(self, frame: Frame, tile_side: float, scale: float) -> list[Look]:
        tiles = geometry.tiles(frame.size, tile_side)
        return [self.viewer.look(frame, tile, scale) for tile in tiles]

    def _look_at_candidates(self, frame: Frame, candidates: Boxes) -> tuple[Boxes, list[Look]]:
        """Look closely at the likely ones among strings that come best first. Gives all the strings, and the looks."""
        strings = [candidates[i] for i in range(len(candidates))]
        # The most magnified goes first, so that the picture is decoded once, in enough detail for all.
        order = sorted(range(worth_a_look(candidates.scores)), key=lambda i: -self._close_scale(strings[i]))
        looks = []
        for i in order:
            strings[i], look = self._look_closely(frame, strings[i])
            looks.append(look)
        return Boxes.joined(strings), looks

    def _look_closely(self, frame: Frame, string: Boxes) -> tuple[Boxes, Look]:
        """Refine one string's box. If it goes on beyond the view, a wider look replaces the first."""
        look = self._look_around(frame, string)
        refined = refine_string(string, look)
        if refined.goes_on:
            longer = replace(string, corners=refined.box.corners)
            look = self._look_around(frame, longer)
            refined = refine_string(longer, look)
        return refined.box, look

    def _look_around(self, frame: Frame, string: Boxes) -> Look:
        scale = self._close_scale(string)
        region = geometry.region_around(string.corners[0], frame.size, scale, STRING_MARGIN * self.side)
        return self.viewer.look(frame, region, scale)

    def _close_scale(self, string: Boxes) -> float:
        """The scale at which one string looks as those in training did."""
        thickness, length = np.sort(sides(string.corners[0])) / self.side
        wanted = max(STRING_LENGTH / length, MIN_STRING_THICKNESS / thickness)
        return min(wanted, MAX_STRING_LENGTH / length, MAX_CLOSE_SCALE)
