"""Train AE-YOLO from ImageNet weights, then get a photo's anomaly score and heat maps.

Usage: python examples/ae_yolo.py DATA.yaml PHOTO [EPOCHS]
"""

import sys

from ultralytics import YOLO

import insulator_yolo

data, photo, *epochs = sys.argv[1:]
model = YOLO("ae-yolo-mobilenetv3.yaml")
model.train(data=data, epochs=int(epochs[0]) if epochs else 100)
best = model.trainer.best
print("anomaly score:", insulator_yolo.anomaly_scores(best, [photo])[0])
print("heat maps:", *insulator_yolo.draw_heatmaps(best, [photo], best.parent.parent / "heatmaps"))
