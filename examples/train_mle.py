"""MLE-YOLOv11n from Python. It is plain Ultralytics: the installed plugin needs no import.

Usage: python examples/train_mle.py DATA.yaml PHOTO [EPOCHS]
"""

import sys

from ultralytics import YOLO


def main(data: str, photo: str, epochs: str = "100") -> None:
    model = YOLO("mle-yolo11n.yaml")  # add .load("yolo11n.pt") to start from YOLO11n's weights
    model.train(data=data, epochs=int(epochs))
    print("val mAP50:", model.val().box.map50)
    model.predict(photo, save=True)
    model.export(format="onnx", dynamic=True)


if __name__ == "__main__":  # the data loader's workers import this file too
    main(*sys.argv[1:])
