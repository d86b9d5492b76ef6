"""Files that users saved must keep opening.

`stored/format-1.pt` is an ensemble of two tiny models with random weights, which between them hold every class that we
store. `format-2.pt` is the same ensemble, with those classes named as text. Never regenerate them: add a file for a new
format.
"""

import json
import os
import sys
import sysconfig

import numpy as np
import pytest
import torch
from helpers import ROOT, python, run, untrained
from ultralytics.nn.tasks import torch_safe_load

from insulator_yolo.files.shipped import shipped_file
from insulator_yolo.nn import LAYERS

STORED = ROOT / "tests/stored"


@torch.no_grad()
def summary(ensemble):
    image = (torch.arange(3 * 96 * 128) ** 2 % 251 / 251).view(1, 3, 96, 128)
    outputs = [member.network(image)[0][0] for member in ensemble.members]
    return [*(y.std(1).tolist() for y in outputs), ensemble.booster.anomaly(image)]


@pytest.mark.parametrize("name", ["format-1.pt", "format-2.pt"])
def test_each_format_opens_safely_and_computes_what_it_did(name):
    ensemble = torch_safe_load(STORED / name, safe_only=True)[0]["model"].float()
    assert {type(module).__name__ for module in ensemble.modules()} >= set(LAYERS)
    for found, expected in zip(summary(ensemble), json.loads((STORED / "format-1.json").read_text()), strict=True):
        np.testing.assert_allclose(found, expected, rtol=2e-3)
    assert ensemble(torch.rand(1, 3, 96, 128))[0, 0, 4] > 0


def test_without_this_package_a_checkpoint_names_what_is_missing():
    code = """
import sys
sys.path.append(sys.argv[1])
from ultralytics.nn import tasks

for file in sys.argv[2:]:
    try:
        tasks.torch_safe_load(file)
    except ModuleNotFoundError as error:
        print("missing:", error.name or error.__cause__.name)
"""
    new = [untrained("mle-yolo11n.yaml", "new.pt"), shipped_file("insulator-n.pt"), STORED / "format-2.pt"]
    files = [*new, STORED / "format-1.pt"]
    without_package = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"}
    output = run(sys.executable, "-S", "-c", code, sysconfig.get_path("purelib"), *files, env=without_package)
    missing = [line for line in output.splitlines() if line.startswith("missing:")]
    assert missing == ["missing: ultralytics.insulator_yolo"] * len(new) + ["missing: insulator_yolo.ensemble"]


def test_plain_pytorch_opens_a_new_checkpoint_in_a_fresh_process():
    code = "import sys, torch; print(type(torch.load(sys.argv[1], weights_only=False)['model']).__name__)"
    assert python(code, STORED / "format-2.pt").split()[-1] == "Ensemble"
