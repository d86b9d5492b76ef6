"""Train MLE-YOLOv11n on drawn insulators for about five minutes, and save pictures of what it finds.

It downloads nothing, and writes only to runs/demo.

Usage: python examples/demo.py [MINUTES]
"""

import os
import shutil
import sys
from pathlib import Path

import matplotlib
import torch

from insulator_yolo.datasets.demo import draw_demo


def keep_ultralytics_offline(out: Path) -> None:
    """Ultralytics fetches a font unless its settings folder has one, so give it a folder that does."""
    (out / "Ultralytics").mkdir(parents=True, exist_ok=True)
    shutil.copy(Path(matplotlib.get_data_path(), "fonts/ttf/DejaVuSans.ttf"), out / "Ultralytics/Arial.ttf")
    os.environ.update(YOLO_CONFIG_DIR=str(out), YOLO_OFFLINE="true")


def main(minutes: str = "4") -> None:
    out = Path("runs/demo").absolute()
    keep_ultralytics_offline(out)
    from ultralytics import YOLO  # which reads those settings on import

    data = draw_demo(out / "data")
    model = YOLO("mle-yolo11n.yaml")
    model.train(
        data=data,
        time=float(minutes) / 60,
        imgsz=192,
        rect=True,
        batch=8,
        nbs=8,
        scale=0.2,
        amp=not torch.cuda.is_available(),  # on a GPU, Ultralytics' AMP check downloads a model
        project=out,
        exist_ok=True,
    )
    model.predict(data.parent / "images/test", save=True, project=out, name="detections", exist_ok=True)
    print(f"The pictures of its detections are in {out / 'detections'}")


if __name__ == "__main__":  # the data loader's workers import this file too
    main(*sys.argv[1:])
