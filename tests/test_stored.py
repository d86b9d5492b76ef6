"""Files that users saved must keep opening. `stored/format-1.pt` is an ensemble of two tiny models with random weights,
which between them hold every class that we store. Never regenerate it: add a file for a new format."""

import json

import numpy as np
import torch
from helpers import ROOT
from ultralytics.nn.tasks import torch_safe_load

from insulator_yolo.nn import LAYERS

STORED = ROOT / "tests/stored"


@torch.no_grad()
def summary(ensemble):
    image = (torch.arange(3 * 96 * 128) ** 2 % 251 / 251).view(1, 3, 96, 128)
    outputs = [member.network(image)[0][0] for member in ensemble.members]
    return [*(y.std(1).tolist() for y in outputs), ensemble.booster.anomaly(image)]


def test_format_1_opens_safely_and_computes_what_it_did():
    ensemble = torch_safe_load(STORED / "format-1.pt", safe_only=True)[0]["model"].float()
    assert {type(module).__name__ for module in ensemble.modules()} >= set(LAYERS)
    for found, expected in zip(summary(ensemble), json.loads((STORED / "format-1.json").read_text()), strict=True):
        np.testing.assert_allclose(found, expected, rtol=2e-3)
    assert ensemble(torch.rand(1, 3, 96, 128))[0, 0, 4] > 0
