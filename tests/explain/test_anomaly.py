import shutil

import pytest
import torch
from helpers import cli, untrained
from PIL import Image
from ultralytics import YOLO

from insulator_yolo import InputError, anomaly_scores
from insulator_yolo.explain.anomaly import network_input
from insulator_yolo.nn.fpa import anomaly_score
from insulator_yolo.nn.padding import LETTERBOX_GREY


def test_the_score_is_the_same_alone_in_a_batch_and_from_onnx(ae, photos):
    model = YOLO(shutil.copy(ae, "ae.pt"))
    alone = anomaly_scores(ae, photos[:4])
    images = torch.cat([network_input(photo, model) for photo in photos[:4]])
    onnxruntime = pytest.importorskip("onnxruntime")
    session = onnxruntime.InferenceSession(model.export(format="onnx", dynamic=True, simplify=False))
    assert len(set(alone)) == 4
    assert anomaly_score(model.model(images)[1]["codes"], images).tolist() == pytest.approx(alone, rel=1e-4)
    assert session.run(None, {"images": images.numpy()})[1].tolist() == pytest.approx(alone, rel=1e-3)


def test_an_openvino_export_gives_the_score_too(ae, photos):
    import openvino

    model = YOLO(shutil.copy(ae, "ae.pt"))
    image, expected = network_input(photos[0], model), pytest.approx(anomaly_scores(ae, photos[0]), rel=1e-3)
    folder = model.export(format="openvino", imgsz=list(image.shape[2:]))
    compiled = openvino.compile_model(f"{folder}/ae.xml", "CPU", {"INFERENCE_PRECISION_HINT": "f32"})
    assert compiled(image.numpy())[1].tolist() == expected


@pytest.mark.skipif(not hasattr(torch.jit, "load"), reason="needs a PyTorch before 2.16")
def test_a_torchscript_export_gives_the_score_too(ae, photos):
    model = YOLO(shutil.copy(ae, "ae.pt"))
    image = network_input(photos[0], model)
    script = model.export(format="torchscript", imgsz=list(image.shape[2:]))
    assert torch.jit.load(script)(image)[1].tolist() == pytest.approx(anomaly_scores(ae, photos[0]), rel=1e-3)


def test_more_padding_changes_the_score_little(ae, photos):
    # Both have some, since in so small a picture every cell of P5 feels whether the border is grey or absent.
    model = YOLO(ae)
    plain = torch.cat([network_input(photo, model) for photo in photos])
    padded = (torch.nn.functional.pad(plain, (0, 0, rows, rows), value=LETTERBOX_GREY) for rows in (32, 160))
    before, after = (anomaly_score(model.model(images)[1]["codes"], images) for images in padded)
    assert (after / before - 1).abs().median() < 0.1


def test_a_model_without_fpas_has_no_score(mle, photos):
    with pytest.raises(InputError, match=r"best\.pt: it has no FPA"):
        anomaly_scores(mle, photos)


def test_heat_maps_for_our_models_and_stock_ones(ae, mle, photos, tmp_path):
    for model in (ae, mle, untrained("yolov10n.yaml", "v10.pt")):
        assert cli("heatmap", model, photos[0], "--out", "maps").exit_code == 0
    files = sorted((tmp_path / "maps").iterdir())
    assert [file.stem.split("_")[1][:7] for file in files] == ["anomaly", "attenti", "attenti", "attenti"]
    assert {Image.open(file).size for file in files} == {(128, 96)}


def test_attention_peaks_on_the_string(mle, photos):
    import numpy as np

    from insulator_yolo import draw_heatmaps

    inside = []
    for photo, file in zip(photos[:6], draw_heatmaps(mle, photos[:6], "maps")):
        heat = np.asarray(Image.open(file), float) - np.asarray(Image.open(photo).resize((128, 96)), float) / 2
        y, x = np.unravel_index((heat[..., 0] - heat[..., 2]).argmax(), (96, 128))
        cx, cy, w, h = np.loadtxt(str(photo.with_suffix(".txt")).replace("images", "labels"), ndmin=2)[-1, 1:]
        inside.append(abs(x / 128 - cx) < w / 2 + 0.1 and abs(y / 96 - cy) < h / 2 + 0.1)
    assert sum(inside) >= 5


def test_a_photo_that_cannot_be_read_is_named(mle, tmp_path):
    (tmp_path / "bad.jpg").write_text("no")
    result = cli("heatmap", mle, "bad.jpg", "--out", "maps")
    assert (result.exit_code, "bad.jpg: not a readable picture" in result.output) == (2, True)
