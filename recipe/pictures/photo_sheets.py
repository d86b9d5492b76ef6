"""Sheets of real photos, cut as `crops: 224` cuts them for `yolo train`."""

from pathlib import Path
from threading import Lock

import numpy as np
from numpy.random import Generator
from ultralytics.cfg import get_cfg
from ultralytics.utils.ops import xywhn2xyxy

from insulator_yolo.runtime.overrides import keep_pictures
from insulator_yolo.training.crops import CropDataset
from recipe.classes import BROKEN, MISSING, PHOTO_NAMES
from recipe.pictures.labelled import Box, Labelled

IMGSZ = 832
PHOTO_SHEET_HEIGHT = 480  # what `CropDataset` chooses for photos of 16:9
CROP_SIDE = 224
BUFFERED = 500  # photos
AUGMENTATION = {"scale": 0.55, "hsv_h": 0.06, "hsv_s": 0.85, "hsv_v": 0.5, "degrees": 25}


class PhotoSheets:
    """Draws sheets from folders of labelled photos. A folder that is named twice is drawn from twice as often."""

    def __init__(self, folders: list[Path]) -> None:
        self.lock = Lock()  # the dataset keeps a buffer of decoded photos
        with keep_pictures():
            self.dataset = CropDataset(
                img_path=[str(folder) for folder in folders],
                data={"names": dict(enumerate(PHOTO_NAMES)), "channels": 3},
                imgsz=IMGSZ,
                hyp=get_cfg(overrides=AUGMENTATION),
                side=CROP_SIDE,
                skip_large=True,
            )
        # A sheet's crops come from the photos in the buffer, so fill it before the first step.
        self.dataset.max_buffer_length = BUFFERED
        for index in np.linspace(0, len(self.dataset) - 1, BUFFERED, dtype=int).tolist():
            self.dataset.load_image(index)

    def draw(self, rng: Generator) -> Labelled:
        """Draw one sheet."""
        with self.lock:
            sample = self.dataset[int(rng.integers(len(self.dataset)))]
        rgb = sample["img"].permute(1, 2, 0).numpy()
        sheet = Labelled(rgb[..., ::-1])
        corners = xywhn2xyxy(sample["bboxes"].numpy(), *sheet.size)
        for kind, box in zip(sample["cls"].flatten().int().tolist(), corners):
            sheet.boxes.append(Box(kind, *box))
            if kind == BROKEN:  # some of these have lost their whole shell
                sheet.ignored.append(Box(MISSING, *box))
        for kind in np.flatnonzero(sample["unlabelled"]).tolist():
            sheet.ignored.append(Box(kind, 0, 0, *sheet.size))
        return sheet
