"""Every example runs to its end on tiny data, with a loader worker as on a GPU or on many cores."""

import runpy
import shutil
from pathlib import Path

import numpy as np
import pytest
import yaml
from helpers import ROOT, python, untrained
from ultralytics import YOLO

from insulator_yolo.datasets.demo import draw_demo

# A worker imports the script that started it, so one without a guard would start training again.
WITH_A_WORKER = """
import runpy, sys
from ultralytics.data import build
from ultralytics.engine.model import Model

start_loader, train = build.InfiniteDataLoader.__init__, Model.train

def start_with_a_worker(loader, **options):
    start_loader(loader, **options | dict(num_workers=1, prefetch_factor=2))
    print("workers:", loader.num_workers)

build.InfiniteDataLoader.__init__ = start_with_a_worker
Model.train = lambda model, **options: train(model, **options | dict(imgsz=64, pretrained=False, plots=False))
del sys.argv[0]
runpy.run_path(sys.argv[0], run_name="__main__")
"""


def example(name, *arguments):
    output = python(WITH_A_WORKER, ROOT / "examples" / name, *arguments)
    assert "workers: 1" in output
    return output


def test_demo():
    example("demo.py", 0.01)
    assert len(list(Path("runs/demo/detections").glob("*.jpg"))) == 16


def test_train_mle(tiny, photos):
    output = example("train_mle.py", tiny, photos[0], 1)
    assert "val mAP50:" in output
    assert "export success" in output


def test_ae_yolo(tiny, photos):
    output = example("ae_yolo.py", tiny, photos[0], 1)
    assert float(output.partition("anomaly score:")[2].split()[0]) > 0
    assert Path(output.partition("heat maps:")[2].split()[0]).is_file()


def test_ensemble(mle):
    data = draw_demo("set", train=2, val=3, test=3)
    output = python(WITH_A_WORKER, ROOT / "examples/ensemble.py", data, mle, untrained("yolo11n.yaml", "other.pt"))
    assert output.count("test mAP50 gain on") == 2


def test_ablation(tiny, photos):
    output = example("ablation/run.py", tiny, photos[0], 1, 1)
    assert "yolo11n-eca beats yolo11n: Undecided: needs two seeds" in output
    assert Path(output.partition("heat maps:")[2].split()[0]).is_file()


def test_tune(tiny, capsys):
    runpy.run_path(ROOT / "examples/tune.py")["main"](str(tiny), "1", "1", "64")
    best = Path(capsys.readouterr().out.partition("cfg=")[2].split()[0])
    assert yaml.safe_load(best.read_text()).keys() == {"lr0", "cls", "scale"}
    assert Path("runs/tune/weights/best.pt").is_file()


def test_run_export_finds_what_ultralytics_does(ae, photos, capsys):
    pytest.importorskip("onnxruntime")
    export = YOLO(shutil.copy(ae, "ae.pt")).export(format="onnx", simplify=False)
    (expected,) = YOLO(export).predict(photos[0], conf=0.05)
    capsys.readouterr()
    runpy.run_path(ROOT / "examples/run_export.py")["main"](export, str(photos[0]), "0.05")
    *found, anomaly = (line.split("\t") for line in capsys.readouterr().out.splitlines())
    assert anomaly[0].startswith("anomaly score: 0.")
    assert [name for name, *_ in found] == [expected.names[int(label)] for label in expected.boxes.cls] != []
    scores, corners, sizes = np.hsplit(np.array([numbers for _, *numbers in found], float), [1, 3])
    height, width = expected.orig_shape
    boxes = np.hstack([corners, corners + sizes]).clip(0, [width, height, width, height])
    np.testing.assert_allclose(scores[:, 0], expected.boxes.conf, atol=0.002)
    np.testing.assert_allclose(boxes, expected.boxes.xyxy, atol=0.2)
