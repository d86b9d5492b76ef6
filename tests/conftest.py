"""Offline settings, a drawn dataset, and two small models trained once for the whole run."""

import os
import shutil
import tempfile
from pathlib import Path

import matplotlib
import pytest
from filelock import FileLock
from hypothesis import settings

# Each of pytest-xdist's workers keeps to one core, or their threads would wait on each other.
if (WORKER := os.environ.get("PYTEST_XDIST_WORKER")) and hasattr(os, "sched_setaffinity"):
    allowed = sorted(os.sched_getaffinity(0))
    os.sched_setaffinity(0, allowed[int(WORKER[2:]) % len(allowed) :: int(os.environ["PYTEST_XDIST_WORKER_COUNT"])])

# Ultralytics reads these on import, in this process and in those that the tests start.
HOME = tempfile.TemporaryDirectory(prefix="insulator-yolo-tests-")
os.environ.update(YOLO_OFFLINE="true", YOLO_AUTOINSTALL="false", CI="true", HF_HUB_OFFLINE="1")
os.environ.update(YOLO_CONFIG_DIR=HOME.name, HF_HOME=HOME.name, XDG_CACHE_HOME=HOME.name)
Path(HOME.name, "Ultralytics").mkdir()
shutil.copy(Path(matplotlib.get_data_path(), "fonts/ttf/DejaVuSans.ttf"), Path(HOME.name, "Ultralytics/Arial.ttf"))

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def ultralytics_folders():
    from ultralytics import settings

    settings.update({f"{name}_dir": f"{HOME.name}/{name}" for name in ("datasets", "runs", "weights")})


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def _demo(factory, **counts):
    from insulator_yolo.datasets.demo import draw_demo

    return draw_demo(factory.mktemp("demo") / "set", **counts)


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    return _demo(tmp_path_factory, train=160, val=32, test=16)


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    return _demo(tmp_path_factory, train=4, val=2, test=0)


@pytest.fixture(scope="session")
def photos(demo):
    return sorted(demo.parent.glob("images/val/*.jpg"))


def _learn(cfg, data, factory, epochs):
    from helpers import LEARN
    from ultralytics import YOLO

    shared = (factory.getbasetemp().parent if WORKER else factory.getbasetemp()) / f"learnt-{Path(cfg).stem}"
    with FileLock(f"{shared}.lock"):
        if not (shared / "done").exists():
            YOLO(cfg).train(data=data, project=shared, exist_ok=True, epochs=epochs, **LEARN)
            (shared / "done").touch()
    return Path(shutil.copytree(shared / "train", factory.mktemp("run") / "train"), "weights/best.pt")


@pytest.fixture(scope="session")
def mle(demo, tmp_path_factory):
    """A trained MLE-YOLOv11n checkpoint."""
    return _learn("mle-yolo11n.yaml", demo, tmp_path_factory, epochs=10)


@pytest.fixture(scope="session")
def ae(demo, tmp_path_factory):
    """A trained AE-YOLO checkpoint, on a very small backbone."""
    from helpers import ae_yaml

    return _learn(ae_yaml(tmp_path_factory.mktemp("cfg")), demo, tmp_path_factory, epochs=8)
