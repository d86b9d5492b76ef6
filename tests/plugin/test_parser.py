import pytest
import torch
from helpers import ROOT, batch, build, shipped_yaml, write_yaml
from ultralytics import YOLO

import insulator_yolo
from insulator_yolo import InputError
from insulator_yolo.model import Detector
from insulator_yolo.nn import LAYERS


def rows(*middle, **keys):
    backbone = [[-1, 1, "Conv", [64, 3, 8]], [-1, 1, "Conv", [128, 1]], *middle, [-1, 1, "Conv", [64, 1]]]
    return {"nc": 3, "backbone": backbone, "head": [[[-1], 1, "Detect", ["nc"]]], **keys}


@pytest.mark.parametrize(("scale", "width", "repeats"), [("n", 48, 2), ("s", 96, 4), ("x", 288, 6)])
def test_widths_and_repeats_follow_the_scale(scale, width, repeats):
    scales = {"n": [0.5, 0.25, 1024], "s": [1, 0.5, 1024], "x": [1.5, 1.5, 1024]}
    model = YOLO(
        write_yaml(rows([[-2, -1], 1, "MFCA", []], [-1, 4, "CBAM", []], scales=scales), f"my-yolo11{scale}.yaml")
    ).model
    assert (model.model[4].conv.in_channels, len(model.model[3])) == (width, repeats)
    assert model(batch()["img"])["scores"].shape == (2, 3, 240)


def test_the_yamls_activation_reaches_our_layers_and_no_later_model():
    assert isinstance(build(rows([-1, 1, "FEM", []], activation="nn.ReLU()")).model[2].reduce.act, torch.nn.ReLU)
    assert isinstance(build(rows([-1, 1, "FEM", []])).model[2].reduce.act, torch.nn.SiLU)


@pytest.mark.parametrize(("name", "width"), [("mine.yaml", 32), ("mine-yolo11m.yaml", 64)])
def test_the_scale_key_counts_unless_the_file_name_gives_one(name, width):
    cfg = shipped_yaml("mle-yolo11n.yaml") | {"scale": "s"}
    cfg["scales"] = {"n": [0.5, 0.25, 256], "s": [0.5, 0.5, 256], "m": [0.5, 1, 256]}
    assert YOLO(write_yaml(cfg, name)).model.model[0].conv.out_channels == width


def test_a_scale_that_is_not_listed_is_named():
    with pytest.raises(InputError, match=r"model\.yaml.*'huge'.*has only"):
        YOLO(write_yaml(shipped_yaml("mle-yolo11n.yaml") | {"scale": "huge"}))


def test_our_layer_may_come_first():
    cfg = rows()
    cfg["backbone"].insert(0, [-1, 1, "SCAM", []])
    assert build(cfg).model[1].conv.in_channels == 3


def test_one_line_registers_a_users_layer():
    @insulator_yolo.layer
    class Twice(torch.nn.Module):
        def __init__(self, c1: int):
            super().__init__()
            self.c2 = 2 * c1

        def forward(self, x):
            return x.repeat(1, 2, 1, 1)

    try:
        assert build(rows([-1, 1, "Twice", []])).model[3].conv.in_channels == 256
    finally:
        del LAYERS["Twice"]


@pytest.mark.parametrize(
    ("row", "fix"),
    [
        ([-1, 1, "MFCA", []], "write `from` as a list"),
        ([[-1], 1, "MFCA", []], "two or more inputs"),
        ([[0, 1], 1, "FEM", []], "takes one input"),
        ([[0, 7], 1, "MFCA", []], "rows before this one, 0 to 1"),
        ([[0, 1], 2, "MFCA", []], "set repeats to 1"),
        ([[0, 1], 1, "MFCA", [256]], "scale must be between 0 and 1"),
        ([[0, 1], 1, "MFCA", [0.1, 5, True, 1]], r"takes \[scale=0.1, dilation=5, linear=False\]"),
        ([-1, 1, "FEM", [0.1, 2.5]], "dilation must be of type int"),
        ([-1, 1, "MLLA", [0]], "window must be between"),
        ([-1, 1, "MLLA", 8], r"\[from, repeats, module, \[arguments\]\]"),
        ([-1, "1", "MLLA", []], "without quotes"),
        ([-1, 1, "CBAM", [16, 4]], "odd"),
        ([-1, 1, "FPA", ["half"]], "ratio must be of type float"),
        ([[0, 1], 1, "Sum", []], r"not widths \[64, 128\]"),
        ([-1, 1, "Level", [3]], "TimmBackbone row"),
        ([[0, 0], 1, "AnchorDetect", ["nc", [[1, 2]]]], "anchors must be 2"),
    ],
)
def test_a_mistake_names_the_row_and_the_fix(row, fix):
    with pytest.raises(InputError, match=rf"model\.yaml, row 2 .*{fix}"):
        YOLO(write_yaml(rows(row)))


@pytest.mark.parametrize(
    ("row", "keys"),
    [
        (["-1", 1, "Conv", [8]], {}),
        ([-1, 1, "FEM", []], {"nc": "3"}),
        ([-1, 1, "FEM", []], {"scales": {"n": ["1", 1, 8]}}),
    ],
)
def test_a_quoted_number_is_named_as_the_cause(row, keys):
    with pytest.raises(InputError, match=r"model\.yaml.*without quotes"):
        YOLO(write_yaml(rows(row, [-1, 1, "SCAM", []], **keys)))


def test_fpa_and_cbam_can_be_taken_out():
    cfg = shipped_yaml("ae-yolo-mobilenetv3.yaml")
    cfg["backbone"][0][3][1] = False
    cfg["head"] = [[-1, 1, "nn.Identity", []] if row[2] == "FPA" else row for row in cfg["head"]]
    model = build(cfg)
    assert list(model(batch())[1]) == ["box_loss", "cls_loss"]
    assert not {"FPA", "CBAM"} & {type(module).__name__ for module in model.modules()}


def test_a_users_own_file_wins_over_a_bare_name():
    assert len(YOLO("mle-yolo11n.yaml").model.model) == 24
    write_yaml(rows(), "mle-yolo11n.yaml")
    assert len(YOLO("mle-yolo11n.yaml").model.model) == 4


def test_the_example_yaml_trains():
    model = build(ROOT / "examples/my-yolo11n.yaml")
    assert isinstance(model, Detector)
    assert "ae_loss" in model(batch())[1]
