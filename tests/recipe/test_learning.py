"""A stage's schedule, resuming it, and the checkpoint that it ends in."""

from copy import deepcopy
from itertools import count
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from ultralytics import YOLO

from recipe.checkpoints import open_model, release
from recipe.classes import BROKEN, MISSING, NAMES
from recipe.distillation import Teacher, disagreement
from recipe.pictures.labelled import Box, Labelled
from recipe.stages import Stage
from recipe.training import WARM_UP_STEPS, Training, rate_share

BRIEF = Stage("brief", minutes=0.05, sprites=0, rate=0.01, final_rate=1, photo_share=0, seed=0)


class Noise:
    """Stands in for the mixture of sheets."""

    def draw(self, rng: np.random.Generator) -> tuple[str, Labelled]:
        return "photos", Labelled(rng.integers(0, 255, (64, 64, 3), np.uint8), [Box(MISSING, 16, 16, 48, 48)])


def test_the_rate_warms_up_and_falls() -> None:
    assert rate_share(0, 0, final_rate=0.2) == pytest.approx(1 / WARM_UP_STEPS)
    assert rate_share(WARM_UP_STEPS, 0.5, final_rate=0.2) == pytest.approx(0.6)
    assert rate_share(WARM_UP_STEPS, 1.1, final_rate=0.2) == pytest.approx(0.2)


def test_distillation_is_the_divergence_where_it_is_taught() -> None:
    teacher = {"scores": torch.zeros(1, 4, 2), "boxes": torch.zeros(1, 8, 2)}  # every score is 0.5
    student = teacher | {"scores": torch.full((1, 4, 2), np.log(3))}  # and here 0.75
    taught = torch.zeros(4, 2, dtype=torch.bool)
    taught[[0, MISSING], 0] = True  # the teacher knows nothing of missing discs
    assert disagreement(teacher, teacher, taught) == 0
    assert disagreement(student, teacher, taught).item() == pytest.approx(np.log(4 / 3) / 2, abs=1e-6)


def test_the_new_class_starts_as_broken_and_the_others_are_kept() -> None:
    image = torch.rand(1, 3, 64, 64)
    model = open_model("insulator-n.pt").eval()
    old = YOLO("insulator-n.pt").model(image)[1]["scores"][0]
    new = model(image)[1]["scores"][0]
    torch.testing.assert_close(new[:MISSING], old, rtol=0, atol=1e-3)
    torch.testing.assert_close(new[MISSING], old[BROKEN], rtol=0, atol=1e-3)


def test_a_finished_stage_resumes_to_the_same_weights_and_releases_them(
    tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.setattr("recipe.training.time", SimpleNamespace(monotonic=count().__next__))  # a second a reading
    shipped = open_model("insulator-n.pt")
    teacher = Teacher(deepcopy(shipped))
    start = shipped.state_dict()
    first = Training(deepcopy(shipped), teacher, BRIEF, Noise(), tmp_path / "brief.state")
    trained = first.run(workers=2).state_dict()
    changed = {name for name in start if not torch.allclose(start[name], trained[name], atol=1e-7)}
    assert any(name.startswith("model.17.") for name in changed)
    assert not any("conv_stem" in name or "running_" in name for name in changed)

    resumed = Training(shipped, teacher, BRIEF, Noise(), tmp_path / "brief.state")
    model = resumed.run(workers=1)
    assert resumed.steps == first.steps
    torch.testing.assert_close(model.state_dict(), trained, rtol=0, atol=0)

    release(model, tmp_path / "brief.pt")
    released = YOLO(tmp_path / "brief.pt")
    assert list(released.names.values()) == NAMES
    assert released.overrides["imgsz"] == 832
    assert (tmp_path / "brief.pt").stat().st_size < 25e6
