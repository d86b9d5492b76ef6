"""Train AE-YOLO from ImageNet weights, then get a photo's anomaly score and heat maps.

Usage: python examples/ae_yolo.py DATA.yaml PHOTO [EPOCHS]
"""

import sys

from ultralytics import YOLO

import insulator_yolo


def main(data: str, photo: str, epochs: str = "100") -> None:
    model = YOLO("ae-yolo-mobilenetv3.yaml")
    model.train(data=data, epochs=int(epochs))
    best = model.trainer.best
    print("anomaly score:", insulator_yolo.anomaly_scores(best, [photo])[0])
    print("heat maps:", *insulator_yolo.draw_heatmaps(best, [photo], best.parent.parent / "heatmaps"))


if __name__ == "__main__":  # the data loader's workers import this file too
    main(*sys.argv[1:])
