"""Any model as a function from a picture to boxes, which several threads may call at once."""

from dataclasses import replace

import cv2
import numpy as np

from insulator_yolo.errors import InputError
from insulator_yolo.runtime.boxes import Boxes
from insulator_yolo.runtime.turned import Scored, TurnedBox

PADDING_GREY = 114
NMS_IOU = 0.6
MAX_BOXES = 300  # from one picture
ROLES_KEY = "roles"  # under which `learn` records a model's classes of strings and of defects
PRECISIONS = {8: "int8", 16: "fp16 weights"}  # by an export's `quantize`


class Network:
    """A detector, ready to run. Each library that can run one has a subclass in `backends`.

    Attributes:
        names: Its classes' names, by id.
        runtime: The library that runs it.
        precision: Of its arithmetic. It is fp32 unless the user's own export says otherwise.
        fallback: Why it is not on the faster runtime that is installed, if it is not.
        side: The size of the pictures that it was trained on, in pixels.
        stride: The number of pixels that its input's sides must be multiples of.
        end2end: Whether it gives finished boxes, which need no NMS.
        shape: Its only height and width, if it has one.
        roles: The names of its `strings` and of its `defects`, if it records them.
        view_sizes: The sizes for which a search scales its views, if not `side` alone.
    """

    names: dict[int, str]
    runtime: str
    precision = "fp32"
    fallback = ""
    side: int
    stride: int
    end2end: bool
    shape: tuple[int, int] | None = None
    roles: dict[str, list[str]] | None = None
    view_sizes: tuple[int, ...] = ()

    def __call__(self, image: np.ndarray, min_score: float) -> Boxes:
        """Find the objects in a picture.

        Args:
            image: (H, W, 3) in RGB. It is shrunk only if the network has a fixed shape that is too small for it.
            min_score: The lowest score of a box that is wanted.

        Returns:
            Boxes in the picture's pixels, each at least a pixel wide and high.
        """
        height, width = image.shape[:2]
        canvas, (shown_height, shown_width) = self._on_canvas(image)
        output = self._run(canvas)
        if self.end2end:
            boxes = Boxes.from_rows(output.astype(float))
            boxes = boxes[boxes.scores >= min_score]
        else:
            boxes = suppress_overlaps(output, min_score)

        enlargement = np.tile([width / shown_width, height / shown_height], 2)
        corners = (boxes.corners * enlargement).clip(0, [width, height, width, height])
        sides = corners[:, 2:] - corners[:, :2]
        return replace(boxes, corners=corners)[sides.min(axis=1) >= 1]

    def turned_boxes(self, image: np.ndarray, min_score: float) -> list[Scored]:
        """Find the objects in a picture, with a network that gives oriented boxes of one class at any input size.

        Args:
            image: (H, W, 3) in RGB.
            min_score: The lowest score of a box that is wanted.

        Returns:
            Boxes in the picture's pixels, best first, each with its longer side as its axis.
        """
        canvas, _ = self._on_canvas(image)
        anchors = self._run(canvas).T  # (anchors, 6): centre, sides, score and angle
        anchors = anchors[anchors[:, 4] >= min_score].tolist()
        rectangles = [((x, y), (width, height), np.degrees(angle)) for x, y, width, height, _, angle in anchors]
        scores = [score for *_, score, _ in anchors]
        kept = cv2.dnn.NMSBoxesRotated(rectangles, scores, 0, NMS_IOU)
        return [Scored(TurnedBox.around(cv2.boxPoints(rectangles[i])), scores[i]) for i in kept[:MAX_BOXES]]

    def _on_canvas(self, image: np.ndarray) -> tuple[np.ndarray, tuple[int, int]]:
        """The picture at the top left of an input that the network takes, and its height and width there."""
        size = np.array(image.shape[:2])
        padded_size = np.ceil(size / self.stride).astype(int) * self.stride
        canvas_size = np.array(self.shape or padded_size)
        if (size > canvas_size).any():
            scale = (canvas_size / size).min()
            height, width = (size * scale).round().clip(1).astype(int)
            image = cv2.resize(image, (width, height), interpolation=cv2.INTER_AREA)
        height, width = image.shape[:2]
        canvas = np.full((*canvas_size, 3), PADDING_GREY, np.uint8)
        canvas[:height, :width] = image
        return canvas, (height, width)

    def _run(self, image: np.ndarray) -> np.ndarray:
        """The model's raw output for one (H, W, 3) picture of bytes."""
        raise NotImplementedError


def suppress_overlaps(output: np.ndarray, min_score: float) -> Boxes:
    """Apply NMS within each class. Ultralytics' own would cost the seconds that PyTorch takes to import.

    Args:
        output: (4 + classes, anchors): each anchor's centre, width and height, then its score for each class.
        min_score: The lowest score of a box that is wanted.

    Returns:
        At most `MAX_BOXES` boxes, best first.
    """
    is_wanted = output[4:].max(axis=0) >= min_score
    anchors = output[:, is_wanted].T.astype(float)  # (N, 4 + classes)
    centres, sizes, class_scores = np.split(anchors, [2, 4], axis=1)
    top_lefts = centres - sizes / 2
    boxes = Boxes(
        corners=np.hstack([top_lefts, top_lefts + sizes]),
        scores=class_scores.max(axis=1),
        classes=class_scores.argmax(axis=1),
    )
    rectangles = np.hstack([top_lefts, sizes]).tolist()
    kept = cv2.dnn.NMSBoxesBatched(rectangles, boxes.scores.tolist(), boxes.classes.tolist(), 0, NMS_IOU)
    return boxes[list(kept[:MAX_BOXES])]


def require_yolo(model: object, head: str, channels: int) -> None:
    """Refuse a model whose input or output a `Network` cannot handle.

    Args:
        model: Its name, for the message.
        head: The class name of its last layer.
        channels: How many channels its input has.

    Raises:
        InputError: If it is an RT-DETR, or does not take colour pictures.
    """
    if "DETR" in head or channels != 3:
        raise InputError(
            f"{model}: `inspect` needs a YOLO detector of colour pictures, and cannot read RT-DETR's boxes"
        )
