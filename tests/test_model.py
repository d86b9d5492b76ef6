"""Our models through Ultralytics' own interfaces."""

import os
import shutil

import numpy as np
import pytest
import torch
from helpers import QUICK, ROOT, assert_onnx_matches, batch, build, python, shipped_yaml, untrained
from torch.utils.flop_counter import FlopCounterMode
from ultralytics import YOLO

from insulator_yolo import InputError

MLE_YAMLS = sorted(file.name for file in ROOT.glob("model_yamls/mle-*.yaml"))
AE_YAMLS = sorted(file.name for file in ROOT.glob("model_yamls/ae-*.yaml"))


def test_the_papers_models_are_all_here():
    assert (len(MLE_YAMLS), len(AE_YAMLS)) == (3 + 6, 5)


@pytest.mark.parametrize("name", MLE_YAMLS)
def test_each_mle_yaml_gives_a_gradient_to_every_parameter(name):
    model = build(name)
    model(batch(size=(160, 160)))[0].sum().backward()
    assert [key for key, p in model.named_parameters() if p.requires_grad and p.grad is None] == []
    assert all(p.grad.isfinite().all() for p in model.parameters() if p.requires_grad)


@pytest.mark.parametrize("nc", [3, 80])
def test_mle_is_the_papers_size(nc):
    model = build("mle-yolo11n.yaml", nc).eval()
    with FlopCounterMode(display=False) as counter, torch.no_grad():
        model.fuse(verbose=False)(torch.zeros(1, 3, 640, 640))
    assert 2.75e6 <= sum(p.numel() for p in model.parameters()) <= 3e6
    assert counter.get_total_flops() <= 7.6e9


def test_yolo11_weights_transfer(tiny):
    stock = untrained("yolo11n.yaml", "stock.pt", [f"c{i}" for i in range(80)])
    source, ours = YOLO(stock).model.state_dict(), YOLO("mle-yolo11n.yaml").load(stock).model.state_dict()
    assert np.mean([key in ours and torch.equal(ours[key], value) for key, value in source.items()]) >= 0.85
    model = YOLO("mle-yolo11n.yaml")
    model.train(data=tiny, **QUICK | dict(pretrained=str(stock), freeze=1))
    assert torch.equal(model.model.model[0].conv.weight, source["model.0.conv.weight"].half().float())


def test_the_sensitivity_tables_settings_are_arguments():
    cfg = shipped_yaml("mle-yolo11n.yaml") | {"scale": "n"}
    cfg["head"][1][3], cfg["head"][-1][3] = [0.2, 7], ["nc", 16]
    layers = build(cfg).model
    fem = layers[12].enhance[0]
    assert (fem.scale, fem.vertical[2].conv.dilation, layers[23].attention.window) == (0.2, (7, 7), 16)


@pytest.fixture(params=["mle", "ae"])
def trained(request):
    return shutil.copy(request.getfixturevalue(request.param), "trained.pt")


def test_training_learns_and_is_useful_at_the_default_conf(trained, demo, photos):
    model = YOLO(trained)
    assert model.val(data=demo, plots=False).box.map50 > 0.5
    assert np.mean([2 in result.boxes.cls for result in model(photos, verbose=False)]) > 0.8


def test_ae_results_have_an_ae_loss_column(ae):
    assert {"train/ae_loss", "val/ae_loss"} < set((ae.parents[1] / "results.csv").read_text().split("\n")[0].split(","))


@pytest.mark.parametrize("imgsz", [32, (96, 672)])
def test_any_size_that_yolo11_takes(trained, photos, imgsz):
    assert YOLO(trained)(photos[0], imgsz=imgsz, conf=0, rect=False)[0].boxes.data.isfinite().sum() > 0


def test_augment_adds_passes_that_agree_with_the_plain_one(trained, demo):
    model, x = YOLO(trained), torch.rand(1, 3, 96, 128)
    assert model.model(x, augment=True)[0].shape[2] > 1.5 * model.model(x)[0].shape[2]
    assert model.val(data=demo, augment=True, plots=False).box.map50 > 0.4


def test_tracking_keeps_an_id(trained, photos):
    model = YOLO(trained)
    ids = [model.track(photos[0], persist=True, classes=[2], tracker="bytetrack.yaml")[0].boxes.id for _ in range(3)]
    assert [found[0] for found in ids] == [1, 1, 1]


def test_dynamic_onnx_gives_pytorchs_boxes(trained, photos):
    exported = YOLO(trained).export(format="onnx", dynamic=True)
    assert_onnx_matches(trained, exported, [(1, 128, 128), (2, 32, 64), (1, 384, 640), (1, 672, 416), (3, 160, 288)])
    ours, theirs = (YOLO(file)(photos[0], imgsz=128)[0].boxes.data for file in (trained, exported))
    assert len(ours) > 0
    torch.testing.assert_close(theirs, ours, atol=0.01, rtol=0)


@pytest.mark.parametrize("options", [dict(format="onnx", nms=True), dict(format="torchscript")])
def test_fixed_size_exports_give_pytorchs_boxes(trained, photos, options):
    if options["format"] == "onnx":
        pytest.importorskip("onnxruntime")
    elif not hasattr(torch.jit, "trace"):
        pytest.skip("needs a PyTorch before 2.16")
    exported = YOLO(trained).export(imgsz=(96, 128), **options)
    ours, theirs = (YOLO(file)(photos[0], imgsz=(96, 128))[0].boxes.data for file in (trained, exported))
    torch.testing.assert_close(theirs, ours, atol=0.01, rtol=0)


def test_checkpoints_open_in_a_new_process_with_safe_loading(mle, ae, photos):
    code = "import sys, ultralytics as u; print([len(u.YOLO(f)(sys.argv[1])[0]) > 0 for f in sys.argv[2:]])"
    assert "[True, True]" in python(code, photos[0], mle, ae, env=os.environ | {"ULTRALYTICS_SAFE_LOAD": "true"})


def stop_after_one_epoch(trainer):
    raise KeyboardInterrupt


@pytest.mark.parametrize("name", AE_YAMLS)
def test_each_ae_yaml_trains_resumes_loads_safely_and_exports(name, tiny, tmp_path):
    from ultralytics.nn.tasks import torch_safe_load

    model = YOLO(name)
    model.add_callback("on_model_save", stop_after_one_epoch)
    with pytest.raises(KeyboardInterrupt):
        model.train(data=tiny, project=tmp_path, **QUICK | dict(epochs=2, batch=4, val=False))
    last = model.trainer.last
    assert torch_safe_load(last, safe_only=True)[0]["epoch"] == 0
    YOLO(last).train(resume=True)
    results = np.genfromtxt(model.trainer.csv, delimiter=",", names=True, invalid_raise=True)
    assert results["epoch"].tolist() == [1, 2]
    assert all(np.isfinite(results[f"train{term}_loss"]).all() for term in ("box", "cls", "ae"))
    assert_onnx_matches(last, YOLO(last).export(format="onnx", dynamic=True, simplify=False), [(2, 64, 96)])
    shutil.rmtree(last.parent)


def test_an_fpa_is_refused_where_its_loss_would_be_left_out():
    from ultralytics.nn.tasks import SegmentationModel

    cfg = shipped_yaml("mle-yolo11n-sppelan.yaml") | {"scale": "n"}
    cfg["backbone"][9], cfg["head"][-1][2:] = [-1, 1, "CBAM", []], ["Segment", ["nc", 32, 256]]
    assert SegmentationModel(cfg, verbose=False).stride.tolist() == [8, 16, 32]
    cfg["backbone"][9] = [-1, 1, "FPA", []]
    with pytest.raises(InputError, match="own loss"):
        SegmentationModel(cfg, verbose=False)
