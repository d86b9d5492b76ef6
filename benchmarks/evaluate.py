"""Time `insulator-yolo evaluate` beside `yolo val`, from start to exit, on the test split and on ten times as much.

Usage: python benchmarks/evaluate.py MODEL.pt DATA.yaml

The larger set repeats the pictures, each with a band of noise so that some count as other photos. `yolo val` is given
all cores, which by itself it does not take.
"""

import json
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import yaml
from machine import describe
from PIL import Image

from insulator_yolo.datasets.data_yaml import label_file
from insulator_yolo.evaluation.detections import Split
from insulator_yolo.runtime import cpu

YOLO_VAL = f"""
import sys, torch, ultralytics
model = ultralytics.YOLO(sys.argv[1])
model.add_callback("on_val_start", lambda _: torch.set_num_threads({cpu.cores()}))
print(model.val(data=sys.argv[2], split="test", project=sys.argv[3]).box.map50)
"""


def enlarge(split: Split, root: Path, times: int) -> Path:
    rng = np.random.default_rng(0)
    for kind in ("images", "labels"):
        (root / kind).mkdir()
    for i, path in enumerate(split.paths * times):
        picture = Image.open(path)
        noise = Image.fromarray(rng.integers(0, 256, (1, 12), np.uint8))
        picture.paste(noise.resize((picture.width, picture.height // 8), Image.Resampling.BICUBIC))
        picture.save(root / f"images/{i}.jpg", quality=90)
        shutil.copyfile(label_file(path), root / f"labels/{i}.txt")
    (root / "data.yaml").write_text(
        yaml.safe_dump(dict(train="images", val="images", test="images", names=split.names))
    )
    return root / "data.yaml"


def timed(*command: object) -> tuple[float, str]:
    start = time.perf_counter()
    output = subprocess.run(list(map(str, command)), check=True, capture_output=True, text=True).stdout
    return time.perf_counter() - start, output


if __name__ == "__main__":
    model, data = sys.argv[1:]
    print(describe())
    with tempfile.TemporaryDirectory() as folder:
        for file in (data, enlarge(Split(data, "test"), Path(folder), 10)):
            options = ["--data", file, "--split", "test", "--out", folder, "--json", f"{folder}/r.json"]
            mine = timed(Path(sys.executable).with_name("insulator-yolo"), "evaluate", model, *options)[0]
            theirs, output = timed(sys.executable, "-c", YOLO_VAL, model, file, folder)
            result = json.loads(Path(folder, "r.json").read_text())
            print(f"{result['pictures']} pictures of {result['photos']} photos:", end=" ")
            print(f"evaluate {mine:.1f} s, mAP50 {result['map50']:.4f};", end=" ")
            print(
                f"yolo val {theirs:.1f} s, mAP50 {float(output.split()[-1]):.4f}; ratio {mine / theirs:.2f}", flush=True
            )
