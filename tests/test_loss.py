import pytest
import torch
from helpers import ae_yaml, batch, build, shipped_yaml

from insulator_yolo import InputError
from insulator_yolo.loss import autoencoder_loss, ciou_loss, focal_loss
from insulator_yolo.nn.anchor_head import AnchorDetect
from insulator_yolo.nn.fpa import FPA


def test_equation_5_weighs_its_three_terms():
    def terms(**keys):
        torch.manual_seed(0)
        total, items = build(ae_yaml(**keys))(batch())
        assert total.sum().item() == pytest.approx(2 * sum(items.values()).item())  # times the batch, as stock losses
        return items

    unit, paper = terms(loss={"box": 1, "cls": 1, "ae": 2}), terms()
    assert {key: round((paper[key] / unit[key]).item(), 4) for key in paper} == dict(
        box_loss=7.5, cls_loss=0.5, ae_loss=0.5
    )


def test_equation_6_on_worked_values():
    loss = focal_loss(torch.tensor([0.9, 0.9, 0.6]).logit(), torch.tensor([1.0, 0.0, 0.6]), alpha=0.25, gamma=2)
    # 0.25 * 0.1^2 * -ln 0.9, then 0.75 * 0.9^2 * -ln 0.1, then a soft target that is met
    assert loss.tolist() == pytest.approx([0.000263401, 1.398820, 0], abs=1e-6)


def test_objectness_adds_to_the_class_term_only():
    def terms(weight):
        torch.manual_seed(0)
        return build(ae_yaml(loss={"objectness": weight}))(batch())[1]

    none, once, twice = map(terms, (0, 1, 2))
    assert none["box_loss"] == twice["box_loss"]
    assert (
        0
        < float(once["cls_loss"] - none["cls_loss"])
        == pytest.approx(float(twice["cls_loss"] - once["cls_loss"]), rel=1e-4)
    )


def test_equation_7_on_worked_values():
    # IoU 1/5, rho^2 / c^2 = 2 / 25, v = 4 / pi^2 * (atan 2 - atan 1)^2 = 0.041956, alpha = v / (0.8 + v)
    loss = ciou_loss(torch.tensor([[0.0, 0, 2, 2]]), torch.tensor([[0.0, 1, 4, 3]]))
    assert loss.item() == pytest.approx(0.8 + 2 / 25 + 0.041956**2 / 0.841956, abs=1e-5)


def test_equation_8_on_worked_values():
    code = torch.tensor([[0.0, 1], [2, 3]]).view(2, 1, 1, 2)  # spatial variance 0.25, batch variance 1, mean square 3.5
    assert autoencoder_loss([code], 0.01, 0.001).item() == pytest.approx(-0.0125 + 0.0035)
    assert autoencoder_loss([code, 0 * code], 0.01, 0.001).item() == pytest.approx(-0.0045)
    assert autoencoder_loss([code[:1]], 0.01, 0.001).item() == pytest.approx(-0.0025 + 0.0005)


def test_the_autoencoder_term_alone_settles_without_collapse():
    torch.manual_seed(0)
    fpa, x = FPA(16), torch.randn(8, 16, 4, 4)
    optimiser = torch.optim.Adam(fpa.parameters(), 0.05)
    for _ in range(400):
        fpa(x, codes := [])
        loss = autoencoder_loss(codes, 0.01, 0.001)
        optimiser.zero_grad(), loss.backward(), optimiser.step()
    assert -0.02 < loss < -0.015
    assert 0.5 < codes[0].std() < 2


@pytest.mark.parametrize(("pictures", "boxes", "nc"), [(1, 1, 3), (2, 0, 3), (2, 2, 1)])
def test_a_lone_picture_no_labels_or_one_class_all_train(pictures, boxes, nc):
    model = build(ae_yaml(), nc)
    model(batch(pictures, boxes))[0].sum().backward()
    assert all(p.grad is not None and p.grad.isfinite().all() for p in model.parameters())


@pytest.mark.parametrize("end2end", [False, True])
def test_an_fpa_in_a_stock_yolo_brings_the_term(end2end):
    cfg = shipped_yaml("mle-yolo11n-sppelan.yaml") | {"end2end": end2end, "scale": "n"}
    cfg["backbone"][9] = [-1, 4, "FPA", []]
    model = build(cfg)
    assert list(model(batch())[1]) == ["box_loss", "cls_loss", "dfl_loss", "ae_loss"]
    assert model.eval().loss(batch(), model(batch()["img"]))[1]["ae_loss"].isfinite()
    assert hasattr(model.criterion, "update") == end2end
    if end2end:
        model.criterion.updates = 49
        model.criterion.update()
        assert model.criterion.detection.updates == 50


@pytest.mark.parametrize("loss", [{"boxes": 1}, {"ae": "much"}, {"ae": -1}, [1, 2], {"focal_alpha": 2}])
def test_wrong_loss_settings_are_refused_when_the_model_is_built(loss):
    with pytest.raises(InputError, match=r"ae\.yaml.*focal_gamma"):
        build(ae_yaml(loss=loss))


def test_each_anchor_has_its_levels_stride():
    head = AnchorDetect([8, 8], 1, [[8, 8, 16, 16], [32, 32, 64, 64]])
    head.stride = torch.tensor([8.0, 16.0])
    maps = [torch.zeros(1, 8, 2, 4), torch.zeros(1, 8, 1, 2)]
    assert head.anchor_strides(maps).tolist() == [8] * 16 + [16] * 4
