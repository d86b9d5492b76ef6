"""Search for MLE-YOLOv11n's learning rate, class gain and zoom on val, with Ultralytics' tuner.

Usage: python examples/tune.py DATA.yaml [TRIALS] [EPOCHS] [IMGSZ]
"""

import sys
from pathlib import Path

from ultralytics import YOLO

SPACE = {"lr0": (0.0005, 0.01), "cls": (0.3, 2.0), "scale": (0.1, 0.7)}  # the least and the most of each


def main(data: str, trials: str = "20", epochs: str = "30", imgsz: str = "640") -> None:
    project = Path("runs").absolute()
    YOLO("mle-yolo11n.yaml").tune(
        data=data,
        space=SPACE,
        iterations=int(trials),
        epochs=int(epochs),
        imgsz=int(imgsz),
        optimizer="AdamW",  # `auto` would ignore lr0
        lr0=0.002,
        plots=False,
        project=project,
        name="tune",
        exist_ok=True,
    )
    print("Train with the best of them: yolo train model=mle-yolo11n.yaml optimizer=AdamW", end=" ")
    print(f"data={data} cfg={project / 'tune/best_hyperparameters.yaml'}")


if __name__ == "__main__":  # the data loader's workers import this file too
    main(*sys.argv[1:])
