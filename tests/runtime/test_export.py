"""Fusing, compiling and exporting leave the boxes as they were."""

import shutil
import sys
from copy import deepcopy
from pathlib import Path

import pytest
import torch
from helpers import SMALL_BACKBONE, ae_yaml, shipped_yaml, untrained, write_yaml
from ultralytics import YOLO

from insulator_yolo import InputError
from insulator_yolo.nn.mfca import CRC
from insulator_yolo.runtime import export

NEEDS_TORCHSCRIPT = pytest.mark.skipif(not export.HAS_TORCHSCRIPT, reason="needs a PyTorch before 2.16")


def shaken(cfg):
    """A network in which nothing that is folded is at its neutral starting value."""
    network = YOLO(untrained(cfg, "model.pt")).model
    for module in network.modules():
        if isinstance(module, CRC):
            module.weight.data.uniform_(0.5, 1.5)
    return network


@pytest.mark.parametrize("cfg", ["mle-yolo11n.yaml", "insulator-n.yaml", "ae"])
def test_a_fused_model_has_nothing_left_to_fold_and_can_be_saved(cfg):
    network, images = shaken(ae_yaml() if cfg == "ae" else cfg), torch.rand(2, 3, 96, 128)
    fused = deepcopy(network).fuse(verbose=False).fuse(verbose=False)
    assert not any(isinstance(module, torch.nn.BatchNorm2d | CRC) for module in fused.modules())
    torch.save(fused, "fused.pt")
    with torch.no_grad():
        for model in (fused, torch.load("fused.pt", weights_only=False)):
            torch.testing.assert_close(model(images)[0], network(images)[0], atol=0.05, rtol=1e-3)


def test_a_negative_fusion_weight_is_not_folded_since_it_turns_a_maximum_into_a_minimum():
    network = shaken("mle-yolo11n.yaml")
    network.model[12].join.weight.data[0] = -1
    assert sum(isinstance(module, CRC) for module in network.fuse(verbose=False).modules()) == 1


@pytest.mark.parametrize("cfg", ["mle-yolo11n.yaml", "ae"])
def test_our_layers_compile_as_one_graph(cfg):
    model = YOLO(untrained(ae_yaml() if cfg == "ae" else cfg, "model.pt"))
    model(images := torch.rand(1, 3, 64, 96), verbose=False)
    network = model.predictor.model.model
    with torch.no_grad():
        compiled = torch.compile(network, backend="eager", fullgraph=True)(images)[0]
        torch.testing.assert_close(compiled, network(images)[0], atol=0.02, rtol=1e-3)


@pytest.mark.parametrize(
    ("model", "options"),
    [
        ("mle", dict(format="ncnn")),
        ("ae", dict(format="ncnn")),
        ("mle", dict(format="openvino", dynamic=True)),
        pytest.param("mle", dict(format="torchscript", dynamic=True), marks=NEEDS_TORCHSCRIPT),
        ("ae", dict(format="openvino", dynamic=True, nms=True)),
    ],
)
def test_an_export_finds_the_same_boxes_at_a_size_it_was_not_made_for(model, options, request, photos):
    checkpoint = shutil.copy(request.getfixturevalue(model), "model.pt")
    size = (96, 128)
    made = YOLO(YOLO(checkpoint).export(imgsz=160 if options.get("dynamic") else size, **options), task="detect")
    expected, found = (each(photos[0], imgsz=size, verbose=False)[0].boxes.data for each in (YOLO(checkpoint), made))
    torch.testing.assert_close(found[0], expected[0], atol=0.5, rtol=0)
    assert float(found[0, 4]) == pytest.approx(float(expected[0, 4]), abs=0.02)


def test_a_timm_backbone_with_gates_exports_to_ncnn():
    cfg = shipped_yaml("insulator-n.yaml")
    cfg["backbone"][0][3][0] = SMALL_BACKBONE
    made = YOLO(untrained(write_yaml(cfg), "model.pt")).export(format="ncnn", imgsz=(96, 128))
    assert len(YOLO(made, task="detect")(torch.rand(1, 3, 96, 128), conf=1e-6, verbose=False)[0].boxes)


def test_an_ncnn_export_that_cannot_be_right_is_refused_and_leaves_nothing(monkeypatch):
    monkeypatch.setattr(export, "OPSET", 18)  # at which the converter drops maxima, and still reports success
    with pytest.raises(InputError, match="cannot be exported to NCNN"):
        YOLO(untrained(ae_yaml(), "model.pt")).export(format="ncnn", imgsz=64)
    assert not list(Path().glob("*ncnn*"))


def test_an_int8_export_is_quantised_and_finds_the_same_string(mle, tiny, photos):
    checkpoint = shutil.copy(mle, "model.pt")
    folder = YOLO(checkpoint).export(format="openvino", quantize=8, data=tiny, split="train", imgsz=128)
    assert "FakeQuantize" in Path(folder, "model.xml").read_text()
    strings_alone = dict(imgsz=128, classes=[2], verbose=False)  # a defect may score about the same, and come first
    expected = YOLO(checkpoint)(photos[0], rect=False, **strings_alone)[0].boxes.data
    found = YOLO(folder, task="detect")(photos[0], **strings_alone)[0].boxes.data
    torch.testing.assert_close(found[0, :4], expected[0, :4], atol=6, rtol=0)
    assert float(found[0, 4]) == pytest.approx(float(expected[0, 4]), abs=0.15)


def test_torchscript_says_which_pytorch_it_needs(monkeypatch):
    monkeypatch.setattr(export, "HAS_TORCHSCRIPT", False)
    with pytest.raises(InputError, match=r"PyTorch before 2\.16"):
        YOLO(untrained(ae_yaml(), "model.pt")).export(format="torchscript", imgsz=64)


def test_a_missing_library_names_its_extra(mle, monkeypatch):
    monkeypatch.setitem(sys.modules, "openvino", None)
    with pytest.raises(InputError, match=r'pip install "\.\[openvino\]"'):
        YOLO(shutil.copy(mle, "model.pt")).export(format="openvino")
