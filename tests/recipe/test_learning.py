"""A run's schedule, resuming it, and the checkpoint that it ends in."""

from dataclasses import replace
from itertools import repeat

import numpy as np
import pytest
import torch
from ultralytics import YOLO

from insulator_yolo.runtime.turned import TurnedBox
from insulator_yolo.training.distillation import disagreement
from recipe.classes import MISSING
from recipe.learning import checkpoints
from recipe.learning.batches import Batch
from recipe.learning.loss import Objective
from recipe.learning.training import FINAL_RATE, WARM_UP_STEPS, Training, rate_share
from recipe.pictures.labelled import Labelled
from recipe.runs import RUNS


def test_the_rate_warms_up_and_falls():
    assert rate_share(0, 0) == pytest.approx(1 / WARM_UP_STEPS)
    assert rate_share(WARM_UP_STEPS, 0.5) == pytest.approx((1 + FINAL_RATE) / 2)
    assert rate_share(WARM_UP_STEPS, 1) == pytest.approx(FINAL_RATE)


def test_distillation_is_the_divergence_where_it_is_taught():
    teacher = {"scores": torch.zeros(1, 4, 2), "boxes": torch.zeros(1, 8, 2)}  # every score is 0.5
    student = teacher | {"scores": torch.full((1, 4, 2), np.log(3))}  # and here 0.75
    taught = torch.zeros(1, 4, 2, dtype=torch.bool)
    taught[0, MISSING, 0] = True
    assert disagreement(teacher, teacher, taught) == 0
    assert disagreement(student, teacher, taught).item() == pytest.approx(np.log(4 / 3) / 2, abs=1e-6)


def test_a_run_learns_goes_on_after_a_restart_and_is_released(tmp_path):
    sheet = Labelled(np.zeros((64, 64, 3), np.uint8), turned=[TurnedBox(32, 32, 48, 16, 0)])
    sheet.pixels[24:40, 8:56] = 255
    batch = Batch.of([sheet, sheet])
    run = replace(RUNS["rendered-finder"], steps=12, rate=0.02)

    def training(run):
        torch.manual_seed(0)
        return Training(Objective(checkpoints.build(run)), run, tmp_path / "state")

    first = training(run)
    loss_before = sum(first.objective(batch).values())
    first.finish(repeat(batch))
    assert sum(first.objective(batch).values()) < 0.8 * loss_before
    first.save()

    resumed = training(run)
    model = resumed.finish(iter([]))
    assert resumed.steps == 12
    torch.testing.assert_close(model.state_dict(), first.average.ema.state_dict(), rtol=0, atol=0)

    checkpoints.save_weights(model, tmp_path / "weights")
    checkpoints.release(run, tmp_path / "weights", tmp_path / "finder.pt")
    released = YOLO(tmp_path / "finder.pt")
    assert (released.task, released.names, released.overrides["imgsz"]) == ("obb", {0: "insulator"}, 1280)
