from pathlib import Path

import numpy as np
import pytest
import torch
from helpers import cli, reversed_classes
from PIL import Image
from ultralytics import YOLO

from insulator_yolo import draw_heatmaps
from insulator_yolo.explain.anomaly import network_input
from insulator_yolo.explain.layer_cam import layer_cam


def pixels(file):
    return np.asarray(Image.open(file), float)


def test_a_class_is_found_by_name_and_changes_the_map(mle, photos):
    files = [
        draw_heatmaps(model, photos[0], "maps", class_name=name)[0]
        for model, name in ((mle, "broken"), (reversed_classes(mle, "other.pt"), "broken"), (mle, "Insulator"))
    ]
    broken, same, string = map(pixels, files)
    assert np.abs(broken - same).mean() < 0.5 < np.abs(broken - string).mean()


def test_the_default_map_is_the_greatest_of_the_heads_input_rows(mle, photos):
    yolo = YOLO(mle)
    image = network_input(photos[0], yolo)
    *inputs, early = (layer_cam(yolo.model, image, 0.25, row=row) for row in (16, 19, 22, 2))
    default = layer_cam(yolo.model, image, 0.25)
    torch.testing.assert_close(default, torch.stack(inputs).amax(0))
    assert early.max() == 1
    assert (early - default).abs().mean() > 0.01


def test_models_stand_side_by_side_with_a_line_for_each_layer(ae, mle, photos):
    assert cli("heatmap", mle, ae, photos[0], "--out", "maps", "--layer", 0, "--layer", 9).exit_code == 0
    anomaly, attention = sorted(Path("maps").iterdir())
    assert (Image.open(attention).size, Image.open(anomaly).size) == ((3 * 646 - 6, 2 * 510), (2 * 646 - 6, 510))
    (alone,) = draw_heatmaps(mle, photos[0], "alone", layers=9)
    panel = Image.open(attention).crop((646, 540, 646 + 640, 1020)).resize((128, 96))
    assert np.abs(np.asarray(panel, float) - pixels(alone)).mean() < 4


@pytest.mark.parametrize(
    ("option", "cause"),
    [(["--class", "nest"], "no class 'nest', only pollution-flashover"), (["--layer", 23], "9 SPPELAN, 10 C2PSA")],
)
def test_a_class_or_layer_that_the_model_lacks_is_named(mle, photos, option, cause):
    result = cli("heatmap", mle, photos[0], "--out", "maps", *option)
    assert (result.exit_code, cause in result.output, Path("maps").exists()) == (2, True, False)
