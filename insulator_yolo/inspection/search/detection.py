"""Find strings in a reduced frame, then look closely at each one for its defects."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from insulator_yolo.datasets.classes.strings_and_defects import class_roles
from insulator_yolo.inspection.records import Box
from insulator_yolo.inspection.search import geometry, quality
from insulator_yolo.inspection.search.frame import Frame
from insulator_yolo.inspection.search.geometry import best_of_each, same_string, sides
from insulator_yolo.inspection.search.looks import Look, agreed_defects, refine_string
from insulator_yolo.runtime.boxes import Boxes
from insulator_yolo.runtime.network import Network

# A string in a close look, as shares of the size that the model was trained on.
STRING_LENGTH = 0.62
MIN_STRING_THICKNESS = 0.1
MAX_STRING_LENGTH = 1.5
STRING_MARGIN = 0.05

# A scale is a view's pixels for each of the frame's.
MAX_CLOSE_SCALE = 2.0
SECOND_OVERVIEW_ZOOM = 1.6
MAX_SECOND_OVERVIEW_SCALE = 0.5
TILE_ZOOM = 2.5  # from one level of tiles to the next
FINE_ENOUGH_TILE_SCALE = 0.7

# Every confident string gets a close look, and so do the best few of the other candidates.
CONFIDENT_SCORE = 0.25
CANDIDATE_SCORE = 0.05
MAX_DOUBTFUL_STRINGS = 4

CUT_REACH = 4  # pixels of a view. A box this near to the view's edge is taken to be cut by it.


class Finder:
    """Searches frames for strings and defects with one network.

    Attributes:
        network: The detector.
        string_ids: The ids of its classes for whole strings.
        defect_ids: The ids of its classes for defects.
        min_score: The lowest score that is taken from the network.
        tile: Whether every part of a frame is searched at full size.
    """

    def __init__(
        self, network: Network, strings: Sequence[str], defects: Sequence[str], conf: float, tile: bool
    ) -> None:
        """Settle what to look for, and how hard.

        Args:
            network: The detector.
            strings: Its classes for whole strings, if their names do not say.
            defects: Its classes for defects, likewise.
            conf: The lowest score that will be reported. The search goes at least that low, and does not filter by it.
            tile: Search everywhere, and not only on strings. A network with no string class always does.

        Raises:
            InputError: If a class is unknown, or it is unclear which classes are defects.
        """
        self.network = network
        self.string_ids, self.defect_ids = class_roles(network.names, strings, defects)
        self.min_score = min(conf, CANDIDATE_SCORE)
        self.tile = tile or not self.string_ids

    def __call__(self, frame: Frame) -> tuple[list[Box], list[Box]]:
        """Search one frame.

        Args:
            frame: A photo, or a frame of a video.

        Returns:
            Its strings and its defects, each once, best first and down to a low score. A confident string has its
            `quality` measured.
        """
        overviews = self._overviews(frame)
        candidates = best_of_each(Boxes.joined(look.strings for look in overviews), same_string)
        refined, close_looks = self._look_at_candidates(frame, candidates)

        strings = self._as_records(best_of_each(refined, same_string))
        for i, string in enumerate(strings):
            if string.score >= CONFIDENT_SCORE:
                strings[i] = string._replace(quality=quality.measure(frame, np.array(string.corners)))
        defects = agreed_defects(overviews + close_looks)
        return strings, self._as_records(defects)

    def _overviews(self, frame: Frame) -> list[Look]:
        """Look at the frame as `predict` sees it, and larger if it has the pixels and is no close-up."""
        first_scale = self.network.side / frame.size.max()
        second_scale = first_scale * SECOND_OVERVIEW_ZOOM
        has_the_pixels = second_scale < MAX_SECOND_OVERVIEW_SCALE
        frame.decoded(second_scale if has_the_pixels else first_scale)  # once for both

        first = self._look(frame, frame.whole, first_scale)
        if self.tile:
            return [first, *self._look_everywhere(frame, first_scale)]
        if has_the_pixels and not _is_close_up(frame, first.strings):
            fixed_shape = self.network.shape
            tile_side = min(fixed_shape) / second_scale if fixed_shape else frame.size.max()
            return [first, *self._look_at_tiles(frame, tile_side, second_scale)]
        return [first]

    def _look_everywhere(self, frame: Frame, scale: float) -> list[Look]:
        """Look at ever finer tiles, from above `scale` to about full size."""
        looks = []
        while scale < FINE_ENOUGH_TILE_SCALE:
            scale = min(scale * TILE_ZOOM, 1)
            looks += self._look_at_tiles(frame, self.network.side / scale, scale)
        return looks

    def _look_at_tiles(self, frame: Frame, tile_side: float, scale: float) -> list[Look]:
        tiles = geometry.tiles(frame.size, tile_side)
        return [self._look(frame, tile, scale) for tile in tiles]

    def _look_at_candidates(self, frame: Frame, candidates: Boxes) -> tuple[Boxes, list[Look]]:
        """Look closely at the likely ones among strings that come best first. Gives all the strings, and the looks."""
        confident_count = np.count_nonzero(candidates.scores >= CONFIDENT_SCORE)
        candidate_count = np.count_nonzero(candidates.scores >= CANDIDATE_SCORE)
        chosen = range(min(confident_count + MAX_DOUBTFUL_STRINGS, candidate_count))

        strings = [candidates[i] for i in range(len(candidates))]
        # The most magnified goes first, so that the picture is decoded once, in enough detail for all.
        order = sorted(chosen, key=lambda i: -self._close_scale(strings[i]))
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
        margin = STRING_MARGIN * self.network.side
        region = geometry.region_around(string.corners[0], frame.size, scale, margin)
        return self._look(frame, region, scale)

    def _close_scale(self, string: Boxes) -> float:
        """The scale at which one string looks as those in training did."""
        thickness, length = np.sort(sides(string.corners[0])) / self.network.side
        wanted = max(STRING_LENGTH / length, MIN_STRING_THICKNESS / thickness)
        return min(wanted, MAX_STRING_LENGTH / length, MAX_CLOSE_SCALE)

    def _look(self, frame: Frame, region: np.ndarray, scale: float) -> Look:
        """Run the network on one view."""
        view = frame.view(region, scale)
        boxes = self.network(np.asarray(view), self.min_score)
        pixel_size = np.tile(sides(region) / view.size, 2)
        origin = np.tile(region[:2], 2)
        boxes = replace(boxes, corners=boxes.corners * pixel_size + origin)

        is_frame_edge = geometry.touching(region[None], frame.whole, reach=1)
        at_view_edge = geometry.touching(boxes.corners, region, CUT_REACH / scale)
        is_cut = (at_view_edge & ~is_frame_edge).any(axis=1)
        is_string = np.isin(boxes.classes, self.string_ids)
        is_defect = np.isin(boxes.classes, self.defect_ids)
        return Look(
            region,
            scale,
            strings=boxes[is_string & ~is_cut],
            defects=boxes[is_defect & ~is_cut],
            cut_strings=boxes[is_string & is_cut],
        )

    def _as_records(self, boxes: Boxes) -> list[Box]:
        """The boxes as they are stored: named, rounded, and numbered from 1."""
        records = []
        for i in range(len(boxes)):
            record = Box(
                name=self.network.names[int(boxes.classes[i])],
                corners=boxes.corners[i].round(1).tolist(),
                score=round(float(boxes.scores[i]), 4),
                track=i + 1,
            )
            records.append(record)
        return records


def _is_close_up(frame: Frame, strings: Boxes) -> bool:
    """Whether a confident string is longer than half of the frame's short side."""
    confident = strings[strings.scores >= CONFIDENT_SCORE]
    return bool((sides(confident.corners) > frame.size.min() / 2).any())
