"""What several test files share."""

import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import numpy as np
import pytest
import torch
import yaml
from typer.testing import CliRunner
from ultralytics import YOLO
from ultralytics.cfg import get_cfg
from ultralytics.nn.tasks import DetectionModel

from insulator_yolo.cli import app
from insulator_yolo.datasets.records import BENCHMARK_CLASSES
from insulator_yolo.files.shipped import shipped_file

ROOT = Path(__file__).parent.parent
YOLO_SCRIPT = Path(sys.executable).with_name("yolo")
SMALL_BACKBONE = "test_efficientnet"
QUICK = dict(epochs=1, imgsz=64, batch=2, nbs=2, plots=False, pretrained=False, device="cpu")
LEARN = dict(imgsz=128, rect=True, batch=8, nbs=8, optimizer="AdamW", lr0=0.004, warmup_epochs=0.5, warmup_bias_lr=0)
LEARN |= dict(scale=0.1, hsv_s=0.1, hsv_v=0.1, close_mosaic=0, val=False, plots=False, pretrained=False, device="cpu")


def shipped_yaml(name):
    return yaml.safe_load(shipped_file(name).read_text())


def write_yaml(content, file="model.yaml"):
    Path(file).write_text(yaml.safe_dump(content))
    return Path(file).absolute()


def ae_yaml(folder=".", backbone=SMALL_BACKBONE, **keys):
    cfg = shipped_yaml("ae-yolo-mobilenetv3.yaml") | keys
    cfg["backbone"][0][3][0] = backbone
    return write_yaml(cfg, Path(folder, "ae.yaml"))


def build(cfg, nc=3):
    """A model that can compute its loss."""
    model = DetectionModel(cfg, nc=nc, verbose=False)
    model.args = get_cfg()
    return model


def batch(pictures=2, boxes=2, size=(96, 160)):
    generator = torch.Generator().manual_seed(0)
    return {
        "img": torch.rand(pictures, 3, *size, generator=generator),
        "cls": torch.zeros(boxes, 1),
        "bboxes": torch.rand(boxes, 4, generator=generator) * 0.3 + 0.3,
        "batch_idx": torch.zeros(boxes),
    }


def untrained(cfg, file, names=BENCHMARK_CLASSES):
    """A checkpoint with random weights, whose scores vary enough to give detections."""
    torch.manual_seed(0)
    model = DetectionModel(cfg, nc=len(names), verbose=False)
    for norm in model.modules():
        if isinstance(norm, torch.nn.BatchNorm2d):
            norm.momentum = 1.0
    model(torch.rand(4, 3, 96, 128))
    model.names = dict(enumerate(names))
    torch.save({"model": model.eval(), "train_args": {"imgsz": 128, "task": "detect"}}, file)
    return Path(file).absolute()


def reversed_classes(checkpoint, file):
    """The same detector with its classes in the opposite order and in capitals."""
    model = YOLO(checkpoint)
    for branch in model.model.model[-1].cv3:
        branch[-1].weight.data, branch[-1].bias.data = branch[-1].weight.flip(0), branch[-1].bias.flip(0)
    model.model.names = dict(enumerate(name.upper() for name in reversed(model.names.values())))
    model.save(file)
    return Path(file).absolute()


def assert_onnx_matches(checkpoint, onnx_file, sizes):
    onnxruntime = pytest.importorskip("onnxruntime")
    session, model = onnxruntime.InferenceSession(onnx_file), YOLO(checkpoint).model
    for shape in sizes:
        images = torch.nn.functional.interpolate(torch.rand(shape[0], 3, 12, 12), shape[1:], mode="bilinear")
        with torch.no_grad():
            expected = model(images)[0].numpy()
        found = session.run(None, {"images": images.numpy()})[0]
        np.testing.assert_allclose(found[:, :4], expected[:, :4], atol=0.05, rtol=1e-3)
        np.testing.assert_allclose(found[:, 4:], expected[:, 4:], atol=1e-3)


def cli(*args):
    return CliRunner().invoke(app, list(map(str, args)), catch_exceptions=False)


def run(*command, **options):
    """The output of a command that must succeed."""
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout[-3000:] + result.stderr[-3000:]
    return result.stdout + result.stderr


def python(code, *args, **options):
    return run(sys.executable, "-c", code, *args, **options)


def install(way, tmp_path):
    """The interpreter of a new environment that has this package from a wheel, from git or as an editable."""
    source = tmp_path / "source"
    source.mkdir()
    for name in ("insulator_yolo", "model_yamls", "data_yamls", "startup"):
        shutil.copytree(ROOT / name, source / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    # The new environment borrows this one's dependencies. A plain path does not run the start-up files found there.
    venv.create(tmp_path / "env", symlinks=True)
    (next(tmp_path.glob("env/lib/*/site-packages")) / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    interpreter, offline = tmp_path / "env/bin/python", ["--no-deps", "--no-build-isolation", "--no-index"]
    if way == "wheel":
        run(interpreter, "-m", "pip", "wheel", *offline, source)
    if way == "git":
        for step in (
            ["init"],
            ["add", "."],
            ["-c", "user.name=t", "-c", "user.email=t@example.org", "commit", "-m", "t"],
        ):
            run("git", *step, cwd=source)
    target = {"wheel": list(tmp_path.glob("*.whl")), "git": [f"git+{source.as_uri()}"], "editable": ["-e", source]}
    run(interpreter, "-m", "pip", "install", "--ignore-installed", *offline, *target[way])
    if way != "editable":
        shutil.rmtree(source)
    return interpreter
