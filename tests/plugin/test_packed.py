from copy import deepcopy

import pytest
import torch
from helpers import untrained
from ultralytics import YOLO

from insulator_yolo.plugin.packed import infer


@pytest.mark.parametrize("cfg", ["yolov10n.yaml", "mle-yolo11n.yaml"])
def test_outputs_are_the_networks_own_at_any_size_and_it_can_still_be_copied(cfg):
    network = YOLO(untrained(cfg, "model.pt")).model
    for shape in ((1, 3, 96, 128), (2, 3, 160, 64)):
        with torch.no_grad():
            images = torch.rand(shape)
            torch.testing.assert_close(infer(network, images)[0], deepcopy(network)(images)[0], atol=0.02, rtol=1e-3)
