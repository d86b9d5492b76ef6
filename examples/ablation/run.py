"""Ask whether a layer of your own helps YOLO11n, and see where each of the two models looks.

Usage: python examples/ablation/run.py DATA.yaml PHOTO [EPOCHS] [SEEDS]

The same study from a terminal in this folder:
    INSULATOR_YOLO_LAYERS=my_layers.py insulator-yolo study yolo11n.yaml yolo11n-eca.yaml --data DATA.yaml \
        --out runs/ablation --epochs 100 --seeds 3
"""

import os
import sys
from pathlib import Path

import insulator_yolo

HERE = Path(__file__).parent


def main(data: str, photo: str, epochs: str = "100", seeds: str = "3") -> None:
    os.environ["INSULATOR_YOLO_LAYERS"] = str(HERE / "my_layers.py")
    models = ["yolo11n.yaml", HERE / "yolo11n-eca.yaml"]  # the baseline comes first
    study = insulator_yolo.study(models, data, "runs/ablation", epochs=int(epochs), seeds=int(seeds))
    for gain in study.gains:
        print(f"{gain.claim}: {gain.verdict}. Gain in mAP50: {gain.map50.value:+.3f}, in {gain.map50.interval}")

    checkpoints = [study.out / f"runs/{name}-seed0/weights/last.pt" for name in ("yolo11n", "yolo11n-eca")]
    print("heat maps:", *insulator_yolo.draw_heatmaps(checkpoints, photo, study.out / "heatmaps"))


if __name__ == "__main__":  # the data loader's workers import this file too
    main(*sys.argv[1:])
