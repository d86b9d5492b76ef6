import io

import numpy as np
import pytest
import torch
from helpers import untrained
from PIL import Image
from ultralytics import YOLO

from insulator_yolo.ensemble import compiled
from insulator_yolo.ensemble.member import Member
from insulator_yolo.ensemble.model import Ensemble


@pytest.fixture
def images(photos, monkeypatch):
    """Two pictures, whose four passes are just enough for a member to be compiled."""
    monkeypatch.setattr(compiled, "PIXELS_BEFORE_COMPILING", 4 * 128 * 96)
    return [Image.open(photo).resize((128, 96)) for photo in photos[:2]]


def ensemble_of(*files):
    members = [Member(YOLO(file).model, file.name, 1, [0, 1, 2], 0.5) for file in files]
    ensemble = Ensemble(members, None, dict(enumerate("abc")), tta=True).eval()
    torch.save({"model": ensemble, "train_args": {"task": "detect", "imgsz": 128}}, "E.pt")
    return YOLO("E.pt")


def boxes(model, images):
    return torch.cat([result.boxes.data for result in model(images, verbose=False)]).numpy()


def test_members_move_to_openvino_and_give_the_same_boxes(mle, ae, images):
    pytest.importorskip("openvino")
    model = ensemble_of(mle, ae)
    on_pytorch = boxes(model, images)
    assert len(on_pytorch) >= 2
    running = model.predictor.model.model
    boxes(model, images)

    pytorch_calls = []
    for member in running.members:
        member.network.register_forward_hook(lambda *_: pytorch_calls.append(1))
    np.testing.assert_allclose(boxes(model, images), on_pytorch, atol=1e-3)
    assert not pytorch_calls

    assert len(boxes(model, [images[0].resize((128, 64))])) > 0
    assert len(pytorch_calls) == 4  # another shape, for two members and two passes

    for member in running.members:
        member.network._forward_hooks.clear()
    torch.save(running, saved := io.BytesIO())
    assert b"ensemble.compiled" not in saved.getvalue()


def test_a_member_that_cannot_be_converted_stays_on_pytorch_with_one_warning(images, monkeypatch):
    pytest.importorskip("openvino")
    warnings = []
    monkeypatch.setattr(compiled, "to_openvino", lambda *_, **__: 1 / 0)
    monkeypatch.setattr(compiled.LOGGER, "warning", warnings.append)
    model = ensemble_of(untrained("yolov8n.yaml", "member.pt"))
    first, *later = (model(images, conf=0.001, verbose=False)[0].boxes.data for _ in range(4))
    assert len(first) > 0
    assert all(torch.equal(first, found) for found in later)
    assert ["division by zero" in warning for warning in warnings] == [True]
