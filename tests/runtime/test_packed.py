from copy import deepcopy

import pytest
import torch
from helpers import untrained
from ultralytics import YOLO

from insulator_yolo.runtime.packed import SUPPORTED, pack


@pytest.mark.parametrize("cfg", ["yolov10n.yaml", "mle-yolo11n.yaml"])
def test_outputs_are_the_networks_own_at_any_size_and_it_can_still_be_copied(cfg):
    plain = YOLO(untrained(cfg, "model.pt")).model
    pack(network := deepcopy(plain).fuse(verbose=False))
    for shape in ((1, 3, 96, 128), (2, 3, 160, 64)):
        with torch.no_grad():
            images = torch.rand(shape)
            for packed in (network, deepcopy(network)):
                torch.testing.assert_close(packed(images)[0], plain(images)[0], atol=0.02, rtol=1e-3)


@pytest.mark.skipif(not SUPPORTED, reason="needs oneDNN")
@pytest.mark.parametrize(("cfg", "packed"), [("yolo11n.yaml", False), ("mle-yolo11n.yaml", True)])
def test_predict_packs_our_models_alone_and_leaves_the_users_object_trainable(cfg, packed):
    model = YOLO(untrained(cfg, "model.pt"))
    with torch.profiler.profile() as profile:
        model(torch.rand(1, 3, 64, 64), verbose=False)
    assert any("_convolution_pointwise" in event.key for event in profile.key_averages()) == packed
    assert not model.model.is_fused()
