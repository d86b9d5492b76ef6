"""Train MLE-YOLOv11n on drawn insulators for about five minutes, and save pictures of what it finds.

It downloads nothing, and writes only to runs/demo.
"""

import os
import shutil
from pathlib import Path

import matplotlib
import torch

from insulator_yolo.datasets.demo import draw_demo

out = Path("runs/demo").absolute()

# Ultralytics fetches a font unless its settings folder has one, so give it a folder that does, before importing it.
(out / "Ultralytics").mkdir(parents=True, exist_ok=True)
shutil.copy(Path(matplotlib.get_data_path(), "fonts/ttf/DejaVuSans.ttf"), out / "Ultralytics/Arial.ttf")
os.environ.update(YOLO_CONFIG_DIR=str(out), YOLO_OFFLINE="true")

from ultralytics import YOLO  # noqa: E402

data = draw_demo(out / "data")
model = YOLO("mle-yolo11n.yaml")
model.train(
    data=data,
    time=4 / 60,  # hours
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
