"""Prediction takes every core, unless someone has said how many. Its results do not depend on the count."""

import os
import sys
import threading
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from flights import csv_rows
from helpers import python, untrained
from PIL import Image
from ultralytics import YOLO

from insulator_yolo import inspect
from insulator_yolo.ensemble import model as ensemble_model
from insulator_yolo.ensemble.member import Member
from insulator_yolo.runtime import cores, cpu
from insulator_yolo.runtime.network import Network


@pytest.fixture
def three_cores(monkeypatch):
    monkeypatch.setattr(cores, "_physical_cores", lambda: 3)
    monkeypatch.setattr(cores, "_chosen", None)
    monkeypatch.setenv("OMP_NUM_THREADS", cores.UNCHOSEN)
    monkeypatch.delenv("MKL_NUM_THREADS", raising=False)
    with cpu.threads(1):
        yield


def test_prediction_keeps_a_count_that_the_user_set(three_cores, monkeypatch):
    file = untrained("mle-yolo11n.yaml", "model.pt")

    def threads_used():
        YOLO(file)(np.zeros((32, 32, 3), np.uint8), imgsz=32, device="cpu", verbose=False)
        return torch.get_num_threads()

    assert threads_used() == 3
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    assert threads_used() == 2
    torch.set_num_threads(1)
    assert threads_used() == 1


def on_one_thread_and_on_three(monkeypatch, owner, method, work):
    """What `work` gives with each count. A test process may have one core, so this checks who called `method`."""
    callers, stock = set(), getattr(owner, method)

    def watched(*args, **kwargs):
        callers.add(threading.get_ident())
        return stock(*args, **kwargs)

    monkeypatch.setattr(owner, method, watched)
    results = []
    for count in (1, 3):
        callers.clear()
        cores.choose(count)
        results.append(work(count))
        assert (len(callers) > 1) == (count > 1)
    return results


def test_an_inspection_finds_the_same_on_any_number_of_threads(three_cores, monkeypatch, mle, photos):
    def findings(count):
        inspect(photos[0].parent, f"out-{count}", mle)
        return csv_rows(f"out-{count}")

    alone, together = on_one_thread_and_on_three(monkeypatch, Network, "__call__", findings)
    assert alone == together != []


@torch.no_grad()
def test_an_ensemble_finds_the_same_on_any_number_of_threads(three_cores, monkeypatch, mle, ae, photos):
    members = [Member(YOLO(file).model, file.name, 1, [0, 1, 2], weight) for file, weight in ((mle, 0.9), (ae, 0.4))]
    ensemble = ensemble_model.Ensemble(members, members[1], dict(enumerate("abc")), tta=True).eval()
    pixels = np.stack([Image.open(photo).resize((128, 96)) for photo in photos[:3]])
    images = torch.from_numpy(pixels).permute(0, 3, 1, 2) / 255
    monkeypatch.setattr(ensemble_model, "PIXELS_PER_JOB", 1)  # a job for each picture and pass
    alone, together = on_one_thread_and_on_three(monkeypatch, Member, "detect", lambda _: ensemble(images))
    assert alone[:, 0, 4].min() > 0.25
    torch.testing.assert_close(alone, together, atol=1e-3, rtol=0)
    torch.testing.assert_close(together[2, :2], ensemble(images[2:])[0, :2], atol=1e-3, rtol=0)


@pytest.mark.parametrize(("resources", "expected"), [({"CPU": 2.0}, 2), ({"CPU": 0.5}, 1), ({}, 1)])
def test_a_ray_actor_keeps_to_its_cpus(three_cores, monkeypatch, resources, expected):
    context = SimpleNamespace(worker=SimpleNamespace(mode=1), get_assigned_resources=lambda: resources)
    ray = SimpleNamespace(WORKER_MODE=1, is_initialized=lambda: True, get_runtime_context=lambda: context)
    monkeypatch.setitem(sys.modules, "ray", ray)
    assert cores.cores() == expected
    context.worker.mode = 0  # the driver
    assert cores.cores() == 3


def test_ultralytics_own_default_is_not_taken_for_the_users():
    code = (
        "from insulator_yolo.runtime import cores; cores._physical_cores = lambda: 3; "
        "import ultralytics; print(cores.cores())"
    )
    unset = {key: value for key, value in os.environ.items() if not key.endswith("_NUM_THREADS")}
    assert python(code, env=unset).split()[-1] == "3"
