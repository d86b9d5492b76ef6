"""The boxes of a whole split, held as arrays and given out in COCO's format a few at a time."""

import io
import json
from collections.abc import Sequence
from contextlib import redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from pycocotools.coco import COCO

if TYPE_CHECKING:
    from insulator_yolo.evaluation.detections import Split


class Annotations:
    """A split's true boxes, or a model's detections. Their ids count from 1, through all the pictures.

    Args:
        split: The pictures.
        rows: For each picture, its rows of x1, y1, x2, y2, score and class. A true box has no score.
    """

    def __init__(self, split: Split, rows: Sequence[np.ndarray]) -> None:
        self._split = split
        self._rows = rows
        self._first_ids = np.cumsum([1, *map(len, rows)])  # of each picture

    def __getitem__(self, box_id: int) -> dict:
        """One box as a COCO annotation."""
        picture = int(np.searchsorted(self._first_ids, box_id, side="right")) - 1
        row = self._rows[picture][box_id - self._first_ids[picture]]
        return _annotation(row.tolist(), picture, int(box_id))

    def as_coco(self, pictures: Sequence[int]) -> COCO:
        """Make a COCO dataset of some pictures.

        Args:
            pictures: Their numbers in the split, which are also their ids.

        Returns:
            The dataset, with every class of the split.
        """
        images = []
        annotations = []
        for picture in pictures:
            path = self._split.paths[picture]
            width, height = self._split.sizes[picture]
            images.append({"id": picture, "file_name": str(path), "width": width, "height": height})
            annotations += self._of_picture(picture)
        categories = [{"id": label, "name": name} for label, name in self._split.names.items()]
        coco = COCO()
        coco.dataset = {"info": {}, "images": images, "categories": categories, "annotations": annotations}
        with redirect_stdout(io.StringIO()):
            coco.createIndex()
        return coco

    def write_list(self, file: Path) -> None:
        """Write every box as one JSON list, which `COCO.loadRes` reads.

        Args:
            file: The file to write.
        """
        separator = ""
        with file.open("w", encoding="utf-8") as stream:
            stream.write("[")
            for picture in range(len(self._rows)):
                for annotation in self._of_picture(picture):
                    stream.write(separator + json.dumps(annotation))
                    separator = ", "
            stream.write("]")

    def _of_picture(self, picture: int) -> list[dict]:
        rows = self._rows[picture].tolist()
        first_id = int(self._first_ids[picture])
        return [_annotation(row, picture, box_id) for box_id, row in enumerate(rows, first_id)]


def _annotation(row: list[float], picture: int, box_id: int) -> dict:
    left, top, right, bottom, *score, label = row
    width = right - left
    height = bottom - top
    annotation = {
        "image_id": picture,
        "category_id": int(label),
        "bbox": [left, top, width, height],
        "iscrowd": 0,
        "id": box_id,
        "area": width * height,
    }
    if score:
        annotation["score"] = score[0]
    return annotation
