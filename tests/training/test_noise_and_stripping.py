from pathlib import Path

import pytest
import torch
import yaml
from helpers import QUICK, write_yaml
from ultralytics import YOLO

from insulator_yolo import InputError, Trainer

NETWORK = {"nc": 3, "backbone": [[-1, 1, "Conv", [8, 3, 8]]], "head": [[[-1], 1, "Detect", ["nc"]]]}


def noisy_grey(tiny, noise):
    data = write_yaml(yaml.safe_load(tiny.read_text()) | {"path": str(tiny.parent), "noise": noise}, "data.yaml")
    trainer = Trainer(overrides=QUICK | {"model": write_yaml(NETWORK), "data": data})
    return trainer.preprocess_batch({"img": torch.full((2, 3, 64, 64), 102, dtype=torch.uint8)})["img"]


@pytest.mark.parametrize("noise", [0, 0.01])
def test_noise_has_the_data_yamls_standard_deviation(tiny, noise):
    images = noisy_grey(tiny, noise)
    assert (images.mean(), images.std()) == pytest.approx((0.4, noise), abs=3e-4)


def test_noise_in_levels_of_grey_is_refused(tiny):
    with pytest.raises(InputError, match="`noise: 3` must be a standard deviation from 0 to 1"):
        noisy_grey(tiny, 3)


def test_a_kill_while_the_optimiser_is_taken_out_leaves_a_whole_checkpoint(tiny, monkeypatch):
    save = torch.save

    def die_halfway(content, file, **options):
        if content["epoch"] >= 0:
            return save(content, file, **options)
        Path(file).write_bytes(b"half")
        raise KeyboardInterrupt

    monkeypatch.setattr(torch, "save", die_halfway)
    with pytest.raises(KeyboardInterrupt):
        YOLO(write_yaml(NETWORK)).train(data=tiny, trainer=Trainer, save_dir="run", **QUICK)
    assert YOLO("run/weights/last.pt").ckpt["epoch"] == 0
