import random

import numpy as np
import pytest
import torch
from helpers import QUICK, write_yaml
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from ultralytics import YOLO
from ultralytics.cfg import get_cfg

from insulator_yolo import InputError, Trainer
from insulator_yolo.training.crop_steps import SILENT
from insulator_yolo.training.crops import KINDS, CropDataset
from insulator_yolo.training.views import cut, random_pose


@given(st.integers(0, 9999), st.booleans())
def test_a_box_stays_on_its_object_in_any_pose(seed, turned):
    random.seed(seed)
    picture, box = np.zeros((120, 200, 3), np.uint8), np.array([[80.0, 50, 110, 60]])
    picture[50:60, 80:110] = 255
    at = np.array([random.uniform(5, 90), random.uniform(5, 60)])
    view, boxes, kept = cut(picture, box, random_pose(1.5, turned), np.array([95, 55]), at, np.array([96, 64]))
    assert kept.tolist() == [True]
    assert boxes[0] == pytest.approx(Image.fromarray(view[..., 0] > 127).getbbox(), abs=0.6)


@given(st.integers(0, 9999), st.booleans())
def test_a_tilted_box_fits_an_oval_mark(seed, turned):
    random.seed(seed)
    y, x = np.mgrid[:120, :200] + 0.5
    picture = ((((x - 95) / 30) ** 2 + ((y - 55) / 10) ** 2 < 1) * 255).astype(np.uint8)
    box, pose = np.array([[65.0, 45, 125, 65]]), random_pose(1.5, turned, degrees=45)
    view, boxes, _ = cut(picture, box, pose, np.array([95, 55]), np.array([64, 64]), np.array([128, 128]))
    assert pose.all()  # it is tilted
    assert boxes[0] == pytest.approx(Image.fromarray(view[..., 0] > 127).getbbox(), abs=1.5)


def test_degrees_tilts_the_crops_but_not_the_views_of_strings(demo):
    data, hyp = dict(names=dict(enumerate("abc"))), get_cfg(overrides=dict(degrees=30))
    dataset = CropDataset(str(demo.parent / "images/test"), side=96, skip_large=True, imgsz=256, data=data, hyp=hyp)
    tilted = {kind for kind in KINDS if dataset._view(kind, 0, np.array([96, 96]), True).pose.all()}
    assert tilted == {"crops"}


def test_a_sliver_of_a_defect_loses_its_label_but_part_of_a_string_keeps_it():
    boxes = np.array([[60.0, 10, 80, 30], [20, 10, 900, 50], [100, 100, 120, 120]])
    zero = np.zeros(2)
    kept = cut(np.zeros((200, 900, 3), np.uint8), boxes, np.eye(2), zero, zero, np.array([64, 64]))[2]
    assert kept.tolist() == [False, True, False]


def with_crops(demo, side):
    return write_yaml(
        dict(path=str(demo.parent), train="images/test", val="images/test", nc=3, crops=side), "crops.yaml"
    )


@pytest.mark.parametrize("cfg", ["mle-yolo11n.yaml", "yolov10n.yaml"])
def test_one_key_gives_crops_of_defects_with_views_of_strings_between(demo, cfg):
    model, rates, string_scores = YOLO(cfg), [], []

    def watch(_head, _inputs, output):
        string_scores.append(output.get("one2many", output)["scores"][:, 2].amax(1).tolist())

    def start(trainer):
        rates.append(trainer.optimizer.param_groups[0]["lr"])
        if len(rates) == 1:
            trainer.model.model[-1].register_forward_hook(watch)

    model.add_callback("on_train_batch_end", start)
    options = QUICK | dict(imgsz=256, batch=4, nbs=4, warmup_epochs=0)
    model.train(data=with_crops(demo, 96), trainer=Trainer, **options)
    assert rates == sorted(set(rates), reverse=True)
    assert [score == SILENT for score in string_scores[0]] == [True, False, True, False]

    dataset = model.trainer.train_loader.dataset
    dataset.samples = 0
    samples = [dataset[i] for i in range(8)]
    assert {sample["img"].shape for sample in samples} == {(3, 192, 256)}
    strings = [int((sample["cls"] == 2).sum()) for sample in samples]
    assert (strings[::2], strings[3]) == ([0] * 4, 1)  # crops, and a whole photo
    assert strings[7] >= 4  # distant photos
    assert sum(len(sample["cls"]) for sample in samples[::2]) > 12


def test_running_out_of_memory_retries_with_a_smaller_batch(demo):
    def run_out(module, inputs):
        if module.training and len(inputs[0]) > 4:
            raise torch.OutOfMemoryError("CUDA out of memory")

    model = YOLO("mle-yolo11n.yaml")
    model.add_callback("on_train_start", lambda trainer: trainer.model.model[0].register_forward_pre_hook(run_out))
    model.train(data=with_crops(demo, 64), **QUICK | dict(imgsz=96, batch=8, nbs=8))
    assert model.trainer.batch_size == 4
    assert not model.trainer.model.model[-1]._forward_hooks


@pytest.mark.parametrize("side", [True, 100, "large"])
def test_a_wrong_side_is_refused(demo, side):
    with pytest.raises(InputError, match=r"crops\.yaml.*multiple of 32"):
        YOLO("mle-yolo11n.yaml").train(data=with_crops(demo, side), **QUICK)
