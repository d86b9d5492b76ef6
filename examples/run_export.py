"""Run an ONNX export with ONNX Runtime, NumPy and OpenCV alone: it needs neither this package nor PyTorch.

Usage: yolo export model=best.pt format=onnx
       python examples/run_export.py best.onnx PHOTO [CONF]
"""

import ast
import sys

import cv2
import numpy as np
import onnxruntime

GREY = 114  # what Ultralytics pads with
IOU = 0.5  # for NMS, as in Ultralytics


def letterbox(photo: np.ndarray, width: int, height: int) -> tuple[np.ndarray, float, tuple[int, int]]:
    """Fit a BGR photo into the network's input. Also give its zoom, and the x and y of its corner there."""
    zoom = min(width / photo.shape[1], height / photo.shape[0])
    inner_width, inner_height = round(photo.shape[1] * zoom), round(photo.shape[0] * zoom)
    left, top = (width - inner_width) // 2, (height - inner_height) // 2
    canvas = np.full((height, width, 3), GREY, np.uint8)
    canvas[top : top + inner_height, left : left + inner_width] = cv2.resize(photo, (inner_width, inner_height))
    return cv2.dnn.blobFromImage(canvas, 1 / 255, swapRB=True), zoom, (left, top)


def main(export: str, photo: str, conf: str = "0.25") -> None:
    session = onnxruntime.InferenceSession(export)
    metadata = session.get_modelmeta().custom_metadata_map
    names = ast.literal_eval(metadata["names"])
    height, width = ast.literal_eval(metadata["imgsz"])

    image, zoom, corner = letterbox(cv2.imread(photo), width, height)
    output, *anomaly = session.run(None, {"images": image})
    centres, sizes, class_scores = np.hsplit(output[0].T, [2, 4])  # a line for each candidate
    boxes = np.hstack([centres - sizes / 2 - corner, sizes]) / zoom  # left, top, width and height in the photo
    scores, classes = class_scores.max(1), class_scores.argmax(1)

    for kept in cv2.dnn.NMSBoxesBatched(boxes.tolist(), scores.tolist(), classes.tolist(), float(conf), IOU):
        print(names[classes[kept]], f"{scores[kept]:.3f}", *(f"{number:.1f}" for number in boxes[kept]), sep="\t")
    if anomaly:  # a model with FPAs has this second output
        print("anomaly score:", anomaly[0].item())


if __name__ == "__main__":
    main(*sys.argv[1:])
