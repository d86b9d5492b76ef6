"""Run the detector on a view of a frame, and bring its boxes back to the frame."""

from dataclasses import dataclass, replace

import numpy as np

from insulator_yolo.inspection.search import geometry
from insulator_yolo.inspection.search.frame import Frame
from insulator_yolo.inspection.search.geometry import sides
from insulator_yolo.inspection.search.looks import Look
from insulator_yolo.runtime.boxes import Boxes
from insulator_yolo.runtime.network import Network
from insulator_yolo.runtime.turned import TurnedBox

CUT_REACH = 4  # pixels of a view. A box this near to the view's edge is taken to be cut by it.
GLIMPSE_SCORE = 0.02  # a string this faint gets no close look, but may get a place in the gallery


@dataclass(frozen=True)
class Viewer:
    """A detector, and what to take from it. A scale is a view's pixels for each of the frame's.

    Attributes:
        network: The detector.
        string_ids: The ids of its classes for whole strings.
        defect_ids: The ids of its classes for defects.
        min_score: The lowest score of a defect that is taken.
    """

    network: Network
    string_ids: list[int]
    defect_ids: list[int]
    min_score: float

    def look(self, frame: Frame, region: np.ndarray, scale: float) -> Look:
        """Look at an upright part of a frame.

        Args:
            frame: The picture.
            region: Left, top, right and bottom.
            scale: Of the view.

        Returns:
            Boxes in the frame's pixels. The frame's own edges cut none.
        """
        view = frame.view(region, scale)
        boxes = self.network(np.asarray(view), min(self.min_score, GLIMPSE_SCORE))
        pixel_size = np.tile(sides(region) / view.size, 2)
        origin = np.tile(region[:2], 2)
        boxes = replace(boxes, corners=boxes.corners * pixel_size + origin)

        is_frame_edge = geometry.touching(region[None], frame.whole, reach=1)
        at_view_edge = geometry.touching(boxes.corners, region, CUT_REACH / scale)
        is_cut = (at_view_edge & ~is_frame_edge).any(axis=1)
        return self._sorted(TurnedBox.upright(region), scale, boxes, is_cut)

    def look_along(self, frame: Frame, region: TurnedBox, scale: float) -> Look:
        """Look at a strip that lies at any angle.

        Args:
            frame: The picture.
            region: The strip.
            scale: Of the view.

        Returns:
            Defects in the frame's pixels, and strings in distances along and across the strip.
        """
        boxes = self.network(np.asarray(frame.strip(region, scale)), self.min_score)
        boxes = replace(boxes, corners=boxes.corners / scale)
        whole_strip = np.array([0, 0, region.length, region.thickness])
        is_cut = geometry.touching(boxes.corners, whole_strip, CUT_REACH / scale).any(axis=1)
        look = self._sorted(region, scale, boxes, is_cut)

        corners = region.boxes_to_picture(look.defects.corners).clip(0, np.tile(frame.size, 2))
        is_in_frame = sides(corners).min(axis=1) >= 1
        return look._replace(defects=replace(look.defects, corners=corners)[is_in_frame])

    def _sorted(self, region: TurnedBox, scale: float, boxes: Boxes, is_cut: np.ndarray) -> Look:
        is_string = np.isin(boxes.classes, self.string_ids)
        is_defect = np.isin(boxes.classes, self.defect_ids) & (boxes.scores >= self.min_score)
        return Look(
            region,
            scale,
            strings=boxes[is_string & ~is_cut],
            defects=boxes[is_defect & ~is_cut],
            cut_strings=boxes[is_string & is_cut],
        )
