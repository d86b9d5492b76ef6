import numpy as np
import pytest

from insulator_yolo.evaluation.detections import Split
from insulator_yolo.explain.regions import RegionAutoencoder, clear_regions
from insulator_yolo.studies.effects import auroc

DEFECTS = [0, 1]


@pytest.mark.parametrize(("string", "slope"), [([5, 10, 185, 30], 0), ([5, 5, 185, 185], 1), ([5, -145, 185, 35], -1)])
def test_clear_regions_lie_along_the_string_and_touch_no_defect(string, slope):
    regions = clear_regions(np.array([[*string, 2], [15, 15, 25, 25, 0]], float), DEFECTS)
    steps = np.arange(20, 161, 20)
    expected = np.column_stack([15 + steps, 15 + slope * steps, 25 + steps, 25 + slope * steps])
    np.testing.assert_allclose(regions, expected, atol=1e-9)


def test_a_defect_on_no_string_has_no_clear_region():
    assert clear_regions(np.array([[15, 15, 25, 25, 0.0]]), DEFECTS).shape == (0, 4)
    assert clear_regions(np.zeros((0, 5)), DEFECTS).shape == (0, 4)


def test_defects_are_reconstructed_worse_than_clear_regions(ae, demo):
    train, val = Split(demo, "train"), Split(demo, "val")
    healthy = {path: clear_regions(truth, DEFECTS) for path, truth in zip(train.paths[:80], train.truth)}
    autoencoder = RegionAutoencoder(ae, healthy)
    damaged, clear = [], []
    for path, truth in zip(val.paths, val.truth):
        damaged += autoencoder.errors(path, truth[truth[:, 4] < 2, :4]).tolist()
        clear += autoencoder.errors(path, clear_regions(truth, DEFECTS)).tolist()
    scores = np.array(damaged + clear)
    assert auroc(scores, np.arange(len(scores)) < len(damaged), np.ones((1, len(scores)))).value > 0.7
    assert np.median(clear) == pytest.approx(1, abs=0.5)
