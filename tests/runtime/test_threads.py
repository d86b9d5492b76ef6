"""Prediction takes every core, unless someone has said how many."""

import os
import sys
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from helpers import python, untrained
from ultralytics import YOLO

from insulator_yolo.runtime import cores, cpu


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
