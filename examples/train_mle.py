"""MLE-YOLOv11n from Python. It is plain Ultralytics: the installed plugin needs no import.

Usage: python examples/train_mle.py DATA.yaml PHOTO [EPOCHS]
"""

import sys

from ultralytics import YOLO

data, photo, *epochs = sys.argv[1:]
model = YOLO("mle-yolo11n.yaml")  # add .load("yolo11n.pt") to start from YOLO11n's weights
model.train(data=data, epochs=int(epochs[0]) if epochs else 100)
print("val mAP50:", model.val().box.map50)
model.predict(photo, save=True)
model.export(format="onnx", dynamic=True)
