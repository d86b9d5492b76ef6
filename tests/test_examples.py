"""Every example runs to its end on tiny data, with a loader worker as on a GPU or on many cores."""

from pathlib import Path

from helpers import ROOT, python, untrained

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
