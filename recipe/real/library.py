"""Each training photo once, at its best resolution, with every labelling of it.

The porcelain set holds each photo as up to four flips, which people labelled one by one.
"""

import json
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

import cv2
import numpy as np
from ultralytics.data.utils import img2label_paths
from ultralytics.utils.ops import xywhn2xyxy

from recipe.classes import STRING
from recipe.pictures.labelled import Box
from recipe.real.sets import DataSets

WIDEST = 1280  # pixels. No view magnifies a photo further.
QUALITIES = {"porcelain": 88, "cplid": 78, "ground": 70}
FLIP_SUFFIXES = "hvd"
FLIPS = [(1, 1), (-1, 1), (1, -1), (-1, -1)]  # the directions of x and y
THUMBNAIL = (32, 32)  # enough to tell how a copy is flipped
SAME_OBJECT_IOU = 0.3


@dataclass
class Photo:
    """A real photo.

    Attributes:
        name: Its file's stem.
        source: `porcelain`, `cplid` or `ground`.
        pixels: Blue, green and red bytes.
        labellings: The boxes that each labeller drew.
        agreed: The mean box of each object that at least half of the labellers saw.
        disputed: The same for the other objects.
        decoys: Healthy places that an earlier model took for defects.
        outlines: The corners of a turned box around each agreed string, or None where it is not known.
    """

    name: str
    source: str
    pixels: np.ndarray
    labellings: list[list[Box]]
    decoys: list[Box] = field(default_factory=list)
    outlines: list[np.ndarray | None] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.agreed, self.disputed = merge_labellings(self.labellings)
        self.strings = [box for box in self.agreed if box.kind == STRING]
        self.defects = [box for box in self.agreed if box.kind != STRING]
        self.outlines = self.outlines or [None] * len(self.strings)

    @property
    def size(self) -> tuple[int, int]:
        """The width and height."""
        return self.pixels.shape[1], self.pixels.shape[0]


def merge_labellings(labellings: list[list[Box]]) -> tuple[list[Box], list[Box]]:
    """The mean boxes of the objects that at least half of the labellings have, and those of the others."""
    objects: list[list[Box]] = []
    for labelling in labellings:
        unmatched = list(objects)
        for box in labelling:
            alike = [boxes for boxes in unmatched if boxes[0].kind == box.kind]
            best = max(alike, key=lambda boxes: box.iou(boxes[0]), default=None)
            if best and box.iou(best[0]) > SAME_OBJECT_IOU:
                unmatched.remove(best)
                best.append(box)
            else:
                objects.append([box])
    agreed, disputed = [], []
    for boxes in objects:
        mean = Box(boxes[0].kind, *np.mean(boxes, 0)[1:].tolist())
        (agreed if 2 * len(boxes) >= len(labellings) else disputed).append(mean)
    return agreed, disputed


def write_library(sets: DataSets, folder: Path) -> None:
    """Write a picture for each training photo, and then `index.json` with their labels."""
    folder.mkdir(exist_ok=True)
    copies = defaultdict(list)
    for file in sets.training_photos("large") + sets.training_photos("defects"):
        copies["porcelain", file.stem.rstrip(FLIP_SUFFIXES)].append(file)
    for file in sets.training_photos("cplid"):
        copies["cplid", file.stem].append(file)
    for file in sets.training_ground():
        copies["ground", file.stem].append(file)

    index = []
    for (source, stem), files in copies.items():
        pixels = cv2.imread(files[0])
        shrink = min(WIDEST / pixels.shape[1], 1)
        pixels = cv2.resize(pixels, None, fx=shrink, fy=shrink, interpolation=cv2.INTER_AREA)
        name = f"{source}-{stem}"
        cv2.imwrite(folder / f"{name}.webp", pixels, [cv2.IMWRITE_WEBP_QUALITY, QUALITIES[source]])
        # A large copy's labels repeat those of a small one.
        labelled = [] if source == "ground" else [file for file in files if "large" not in file.parts[-4:]]
        index.append({"name": name, "source": source, "labellings": [_labels_on(pixels, file) for file in labelled]})
    (folder / "index.json").write_text(json.dumps(index))


def read_library(folder: Path) -> list[Photo]:
    """Read what `write_library` wrote, with the decoys and outlines that later steps have put beside it."""
    decoys, outlines = (_read_if_made(folder / f"{name}.json") for name in ("decoys", "outlines"))
    photos = []
    for entry in json.loads((folder / "index.json").read_text()):
        name = entry["name"]
        photo = Photo(
            name,
            entry["source"],
            cv2.imread(folder / f"{name}.webp"),
            labellings=[[Box(*row) for row in rows] for rows in entry["labellings"]],
            decoys=[Box(*row) for row in decoys.get(name, [])],
            outlines=[corners and np.array(corners) for corners in outlines.get(name, [])],
        )
        photos.append(photo)
    return photos


def _read_if_made(file: Path) -> dict:
    return json.loads(file.read_text()) if file.exists() else {}


def _labels_on(pixels: np.ndarray, copy: Path) -> list[Box]:
    """The labels of a copy that may be flipped, moved onto `pixels`."""
    wanted = cv2.resize(pixels, THUMBNAIL, interpolation=cv2.INTER_AREA)
    given = cv2.resize(cv2.imread(copy), THUMBNAIL, interpolation=cv2.INTER_AREA)
    flip = min(FLIPS, key=lambda flip: cv2.absdiff(wanted, given[:: flip[1], :: flip[0]]).sum())
    text = Path(img2label_paths([str(copy)])[0]).read_text()
    rows = np.array(text.split(), float).reshape(-1, 5)
    rows[:, 1:3] = 0.5 + (rows[:, 1:3] - 0.5) * flip
    corners = xywhn2xyxy(rows[:, 1:], *pixels.shape[1::-1]).round(1)
    return [Box(int(kind), *box) for kind, box in zip(rows[:, 0], corners.tolist())]
