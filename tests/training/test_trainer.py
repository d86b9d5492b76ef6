import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from helpers import QUICK, SMALL_BACKBONE, YOLO_SCRIPT, ae_yaml, run, shipped_yaml, untrained, write_yaml
from ultralytics import YOLO
from ultralytics.cfg import entrypoint
from ultralytics.models.yolo.detect import DetectionTrainer

from insulator_yolo import Trainer
from insulator_yolo.nn.backbone import TimmBackbone
from insulator_yolo.runtime import cpu


def observe(cfg, data, **options):
    """How the first step of a run is computed."""
    model, seen = YOLO(cfg), {}

    def watch(trainer):
        def record(_module, _inputs, output):
            layout = output.is_contiguous(memory_format=torch.channels_last)
            seen.update(dtype=output.dtype, channels_last=layout, threads=torch.get_num_threads())
            handle.remove()

        handle = trainer.model.model[2].register_forward_hook(record)

    model.add_callback("on_train_start", watch)
    model.train(data=data, **QUICK | options)
    return model, seen


@pytest.mark.parametrize("name", ["mle-yolo11n.yaml", "mle-yolo11n-sppelan.yaml"])
def test_our_models_get_the_trainer_by_default(name):
    assert YOLO(name)._smart_load("trainer") is Trainer


def test_in_fp32_a_step_has_the_stock_trainers_loss(tiny, monkeypatch):
    monkeypatch.setattr(cpu, "has_native_bf16", lambda: True)
    stock, theirs = observe(start := untrained("yolo11n.yaml", "start.pt"), tiny, imgsz=128, batch=4, pretrained=True)
    model, ours = observe(start, tiny, imgsz=128, batch=4, pretrained=True, trainer=Trainer, amp=False)
    assert type(stock.trainer) is DetectionTrainer
    assert not theirs["channels_last"]
    assert ours == dict(dtype=torch.float32, channels_last=True, threads=cpu.cores() - model.trainer.args.workers)
    losses = [float(sum(one.trainer.tloss.values())) for one in (model, stock)]
    assert losses[0] == pytest.approx(losses[1], rel=0.01)


@pytest.mark.parametrize("kind", ["mle", "ae"])
def test_bf16_runs_the_network_but_not_the_loss_or_the_checkpoint(kind, tiny, monkeypatch):
    monkeypatch.setattr(cpu, "has_native_bf16", lambda: True)
    model, seen = observe("mle-yolo11n.yaml" if kind == "mle" else ae_yaml(), tiny)
    assert (seen["dtype"], model.trainer.loss.dtype) == (torch.bfloat16, torch.float32)
    assert model.trainer.loss.isfinite()
    assert "predict" not in vars(model.model)


def test_pictures_are_never_rewritten(tiny, tmp_path, mle):
    shutil.copytree(tiny.parent, "set", ignore=shutil.ignore_patterns("*.cache"))
    pictures = sorted(Path("set").glob("images/*/*.jpg"))
    for picture in pictures:
        picture.write_bytes(picture.read_bytes() + b"maker's trailer")
    pictures[0].write_bytes(pictures[0].read_bytes()[:2000])
    before = [picture.read_bytes() for picture in pictures]
    model = YOLO("mle-yolo11n.yaml")
    model.train(data="set/data.yaml", **QUICK)
    assert len(model.trainer.train_loader.dataset) == 3
    for action in (
        lambda: YOLO(mle).val(data="set/data.yaml", plots=False),
        lambda: YOLO(mle).train(DetectionTrainer, data="set/data.yaml", **QUICK),
    ):
        for cache in Path("set").rglob("*.cache"):
            cache.unlink()
        action()
    assert [picture.read_bytes() for picture in pictures] == before


def test_a_killed_run_resumes(tiny, tmp_path):
    settings = [f"{key}={value}" for key, value in (QUICK | dict(epochs=4, data=tiny, project=tmp_path)).items()]
    last = tmp_path / "train/weights/last.pt"
    with subprocess.Popen(
        [YOLO_SCRIPT, "train", "model=mle-yolo11n.yaml", *settings], stdout=subprocess.DEVNULL
    ) as job:
        while not last.exists() and job.poll() is None:
            time.sleep(0.01)
        job.kill()
    model = YOLO(last)
    model.train(resume=True)
    assert 0 < model.trainer.start_epoch < 4
    assert np.loadtxt(model.trainer.csv, delimiter=",", skiprows=1)[-1, 0] == 4


def test_a_failure_while_saving_leaves_the_last_checkpoint_whole(tiny, monkeypatch):
    def tear(path, content):
        with path.open("wb") as file:
            file.write(content[:100])
        raise OSError("No space left on device")

    model = YOLO(ae_yaml())
    model.add_callback("on_model_save", lambda _: monkeypatch.setattr(Path, "write_bytes", tear))
    with pytest.raises(OSError, match="No space"):
        model.train(data=tiny, **QUICK | {"epochs": 2})
    assert YOLO(model.trainer.last).ckpt["epoch"] == 0


def test_tuning_starts_as_training_does(tiny, tmp_path, monkeypatch):
    """A run of `tune` goes through a checkpoint and the command line. Here that command runs in this process."""
    imagenet = []
    monkeypatch.setattr(TimmBackbone, "load_imagenet", lambda backbone: imagenet.append(backbone.name))
    monkeypatch.setattr(
        "ultralytics.engine.trainer.subprocess",
        SimpleNamespace(run=lambda command, check: entrypoint(" ".join(["yolo", *command[command.index("train") :]]))),
    )
    cfg = shipped_yaml("insulator-n.yaml")
    cfg["backbone"][0][3][0] = SMALL_BACKBONE
    YOLO(write_yaml(cfg)).tune(data=str(tiny), iterations=1, project=str(tmp_path), **QUICK | {"pretrained": True})
    tuned = YOLO(next(tmp_path.rglob("best.pt"))).model
    assert imagenet == [SMALL_BACKBONE]
    assert (type(tuned).__name__, hasattr(tuned, "untrained")) == ("Detector", False)
    assert tuned.model[-1].cv2[0][-1].bias[15] == pytest.approx(-7.5, abs=0.1)  # small boxes


def test_two_ranks_of_our_trainer_learn_the_same_weights_from_different_crops(tiny, tmp_path, monkeypatch):
    """The second step fails if the first left a parameter without a gradient."""
    data = write_yaml(dict(path=str(tiny.parent), train="images/train", val="images/val", nc=3, crops=64), "data.yaml")
    shared = QUICK | dict(data=str(data), imgsz=96, project=str(tmp_path), exist_ok=True, warmup_epochs=0, amp=False)
    models = {"mle": "mle-yolo11n.yaml", "ae": str(ae_yaml())}
    settings = [shared | dict(name=name, model=model) for name, model in models.items()]
    command = [sys.executable, Path(__file__).with_name("one_rank.py"), json.dumps(settings)]
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo" if sys.platform == "linux" else "lo0")
    first_env, second_env = (os.environ | dict(RANK=rank, LOCAL_RANK=rank, WORLD_SIZE="2") for rank in "01")
    with subprocess.Popen(command, env=second_env) as second_rank:
        try:
            run(*command, env=first_env, timeout=120)
            assert second_rank.wait(timeout=60) == 0
        finally:
            second_rank.kill()
    for name in models:
        first, second = (json.loads(Path(f"{name}-{rank}.json").read_text()) for rank in "01")
        assert first["loss"] != second["loss"]
        assert first["weights"] == second["weights"]
        assert first["crop_steps"] == second["crop_steps"] == 2
        assert not YOLO(f"{name}/weights/last.pt").model.model[-1]._forward_hooks


def test_a_fresh_head_starts_with_boxes_that_a_small_defect_can_match(tiny):
    trainer = Trainer(overrides=QUICK | dict(model="yolo11n.yaml", data=tiny))
    widths = trainer.get_model("yolo11n.yaml", verbose=False).eval()(torch.rand(1, 3, 64, 64))[0][0, 2, :64]
    assert 20 < widths.min() <= widths.max() < 30  # at stride 8
