import io
from copy import deepcopy

import pytest
import timm
import torch
from helpers import QUICK, SMALL_BACKBONE, ae_yaml, batch, build
from ultralytics import YOLO
from ultralytics.models.yolo.detect import DetectionTrainer

from insulator_yolo import InputError
from insulator_yolo.nn.backbone import TimmBackbone
from insulator_yolo.nn.cbam import CBAM

PAPERS = ["tf_efficientnetv2_b0", "mobilenetv3_large_100", "resnet50", "densenet201", "convnext_tiny"]
OTHERS = ["resnet18", "regnety_004", "ghostnet_100", "mobilenetv4_conv_small", "convnextv2_atto", "cs3darknet_s"]


def test_cbam_on_worked_values():
    cbam = CBAM(2, kernel=1)
    x = torch.tensor([[1.0, 3], [0, -2]]).view(1, 2, 1, 2)
    assert torch.equal(cbam(x), x)
    cbam.squeeze.weight.data.fill_(1), cbam.squeeze.bias.data.zero_()
    cbam.excite.weight.data[0] = 1 / 32
    cbam.spatial.weight.data[0, 1] = 1
    # Pools sum to 1 and 3, so channel 0 is gated by 2 * sigmoid(1). Each place is then gated by 2 * sigmoid(its max).
    assert cbam(x).flatten().tolist() == pytest.approx([2.37407, 8.66486, 0, -3.95083], abs=1e-3)


@pytest.mark.parametrize("name", PAPERS + OTHERS)
def test_a_fresh_backbone_gives_timms_features_and_every_weight_learns(name):
    model = build(ae_yaml(backbone=name))
    backbone = model.model[0].eval()
    stock = timm.create_model(name, features_only=True, out_indices=backbone.stages).eval()
    stock.load_state_dict(backbone.network.state_dict())
    x = torch.rand(1, 3, 64, 64)
    mean, std = (torch.tensor(stock.pretrained_cfg[key]).view(3, 1, 1) for key in ("mean", "std"))
    with torch.no_grad():
        torch.testing.assert_close(list(backbone(x).values()), stock((x - mean) / std), atol=1e-4, rtol=1e-4)
    assert len(backbone.attention) == 4
    model.train()(batch(size=(64, 64)))[0].sum().backward()
    assert [key for key, p in model.named_parameters() if p.grad is None or not p.grad.isfinite().all()] == []


def test_each_cbam_feeds_the_next_stage_of_its_own_copy_only():
    backbone, x = TimmBackbone(3, SMALL_BACKBONE), torch.rand(2, 3, 64, 64)
    before, copy = backbone(x)[5], deepcopy(backbone)
    torch.nn.init.normal_(copy.attention[0].spatial.weight)
    assert not torch.allclose(copy(x)[5], before)
    assert torch.equal(backbone(x)[5], before)
    assert len(TimmBackbone(3, SMALL_BACKBONE, cbam=False).attention) == 0


def test_it_is_stored_without_timms_classes():
    backbone, x, file = TimmBackbone(3, SMALL_BACKBONE), torch.rand(2, 3, 64, 64), io.BytesIO()
    torch.nn.init.normal_(backbone.attention[0].spatial.weight)
    torch.save(backbone, file)
    assert b"timm." not in file.getvalue()
    loaded = torch.load(io.BytesIO(file.getvalue()), weights_only=False)
    assert torch.equal(loaded(x)[5], backbone(x)[5])
    assert list(loaded.state_dict()) == list(backbone.state_dict())


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("resnet51", r"timm cannot build 'resnet51'.*list_models"),
        ("test_vit", "not 8, 16 and 32"),
        ("swin_tiny_patch4_window7_224", "does not give maps"),
        ("hf_hub:timm/resnet18.a1_in1k", "not built into timm"),
    ],
)
def test_an_unusable_name_gives_the_row_and_the_fix(name, message):
    with pytest.raises(InputError, match=f"row 0.*{message}"):
        YOLO(ae_yaml(backbone=name))


@pytest.fixture
def downloads(monkeypatch):
    """The names whose ImageNet weights were asked for. They come as convolutions filled with 0.01."""
    asked, create = [], timm.create_model

    def create_offline(name, pretrained=False, **options):
        model = create(name, **options)
        if pretrained:
            asked.append(name)
            model.conv_stem.weight.data.fill_(0.01)
        return model

    monkeypatch.setattr(timm, "create_model", create_offline)
    return asked


@pytest.mark.parametrize("trainer", [None, DetectionTrainer])
def test_imagenet_weights_load_once_on_a_fresh_run(downloads, tiny, trainer):
    options = QUICK | dict(data=tiny, pretrained=True, freeze=1, trainer=trainer)
    model = YOLO(ae_yaml())
    assert downloads == []
    model.train(**options)
    assert model.model.model[0].network.conv_stem.weight.std() < 1e-6
    model.train(**options)  # from its own checkpoint
    assert downloads == [SMALL_BACKBONE]


def test_pretrained_false_skips_them_and_other_weights_do_not(downloads, tiny, mle):
    YOLO(ae_yaml()).train(data=tiny, **QUICK)
    assert downloads == []
    YOLO(ae_yaml()).train(data=tiny, **QUICK | {"pretrained": str(mle)})
    assert downloads == [SMALL_BACKBONE]


def test_weights_that_cannot_be_downloaded_stop_the_run(tiny):
    with pytest.raises(InputError, match=r"could not be loaded(.|\n)*pretrained=False"):
        YOLO(ae_yaml()).train(data=tiny, **QUICK | {"pretrained": True})


def test_the_pretrained_layers_learn_more_slowly(downloads, tiny):
    model = YOLO(ae_yaml(backbone_lr=0.25))
    model.train(data=tiny, **QUICK | dict(pretrained=True, optimizer="AdamW", lr0=0.004))
    rates = {p: group["initial_lr"] for group in model.trainer.optimizer.param_groups for p in group["params"]}
    found = {("network" in name, rates[p]) for name, p in model.trainer.model.named_parameters()}
    assert found == {(True, 0.001), (False, 0.004)}


@pytest.mark.parametrize("name", ["tf_efficientnetv2_b0", "regnety_004"])
def test_squeeze_and_excitation_averages_over_the_picture_alone(name):
    backbone, seen = TimmBackbone(3, name).eval(), {}
    gate = next(m for m in backbone.modules() if type(m).__name__ in ("SqueezeExcite", "SEModule"))
    gate.register_forward_hook(lambda _, inputs, __: seen.update(maps=inputs[0]))
    next(gate.children()).register_forward_hook(lambda _, inputs, __: seen.update(pooled=inputs[0]))
    backbone(torch.nn.functional.pad(torch.rand(2, 3, 64, 64), (0, 0, 0, 64), value=114 / 255))
    torch.testing.assert_close(seen["pooled"], seen["maps"].chunk(2, 2)[0].mean((2, 3), keepdim=True))
