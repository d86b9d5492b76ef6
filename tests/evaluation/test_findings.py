"""Found, missed and false, against worked values."""

import json
from pathlib import Path

import numpy as np
import pytest
from flights import BROKEN, STRING, ColourNetwork, photo
from helpers import cli

from insulator_yolo.evaluation.bootstrap import Resamples
from insulator_yolo.evaluation.findings import Tally, match
from insulator_yolo.runtime.boxes import Boxes


def boxes(*rows):
    return Boxes.from_rows(np.array(rows, float).reshape(-1, 6))


LABELS = boxes([0, 0, 10, 10, 1, 0], [20, 0, 30, 10, 1, 0])


def test_each_label_goes_to_its_best_finding_by_either_rule():
    found = boxes([0, 0, 10, 9, 0.5, 0], [4, 4, 6, 6, 0.9, 0], [20, 0, 30, 10, 0.7, 1], [9, 0, 19, 10, 0.8, 0])
    assert match(found, LABELS, "iou").tolist() == [0, -1, -1, -1]
    assert match(found, LABELS, "centre").tolist() == [-1, 0, 1, -1]


def test_counts_and_average_precision():
    first = boxes([0, 0, 10, 10, 0.9, 0], [50, 50, 60, 60, 0.8, 0], [20, 0, 30, 10, 0.2, 0])
    second = boxes([50, 50, 60, 60, 0.7, 0], [0, 0, 10, 10, 0.6, 0])
    tally = Tally.of([first, second], [LABELS, LABELS], "iou")
    resamples = Resamples(np.arange(2))

    # Hit, false, false, hit, hit: precisions of 1, 2/4 and 3/5, of which the last lifts the one before.
    rounds = tally.average_precision(resamples)
    assert rounds[0] == pytest.approx((1 + 0.6 + 0.6) / 4)
    assert (rounds.min(), rounds.max()) == pytest.approx((1 / 4, (1 + 2 / 3) / 2))  # either photo alone
    counts = tally.at(0.25, resamples)
    assert [counts[key] for key in ("found", "missed", "false", "recall", "false_per_photo")] == [2, 2, 2, 0.5, 1]


def test_the_search_finds_a_defect_that_one_shrunken_pass_cannot(monkeypatch):
    monkeypatch.setattr("insulator_yolo.inspection.search.detection.open_network", lambda *_: ColourNetwork())
    shapes = [(STRING, (1000, 700, 1300, 760)), (BROKEN, (1100, 720, 1120, 740)), (BROKEN, (1200, 720, 1220, 740))]
    photo("set/images/a.jpg", shapes=shapes, size=(2000, 1000))
    Path("set/labels").mkdir()
    Path("set/labels/a.txt").write_text("0 0.555 0.73 0.01 0.02\n0 0.2 0.2 0.1 0.1\n1 0.575 0.73 0.15 0.06\n")
    Path("set/data.yaml").write_text("train: images\nval: images\nnames: [Broken, insulator]\n")

    result = cli("evaluate", "any.pt", "--data", "set/data.yaml", "--search", "--json", "result.json")

    assert "on 2 defects" in result.output
    (model,) = json.loads(Path("result.json").read_text())["models"]
    counts = {row["conf"]: (row["found"], row["missed"], row["false"]) for row in model["thresholds"]}
    assert counts[0.25] == (1, 1, 1)
    assert list(model["classes"]) == ["Broken"]
    assert [size["thresholds"][0]["recall"] for size in model["sizes"].values()] == [1, None, 0]


@pytest.mark.parametrize("options", [["--rule", "centre"], ["--search", "--rule", "near"], ["--search", "--out", "o"]])
def test_a_wrong_option_is_refused(options):
    result = cli("evaluate", "any.pt", "--data", "data.yaml", *options)
    assert result.exit_code == 2
    assert "rule" in result.output or "--out" in result.output
