from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pycocotools.cocoeval import COCOeval

from insulator_yolo.evaluation import coco
from insulator_yolo.evaluation.bootstrap import Estimate, Resamples
from insulator_yolo.evaluation.coco import Matches
from insulator_yolo.evaluation.flagging import flagging, threshold_for


def scene(rng):
    """True boxes of two of three classes, and detections near them."""
    corners = rng.uniform(0, 200, (rng.integers(1, 4), 2))
    truth = np.column_stack([corners, corners + 40, rng.integers(0, 2, len(corners))])
    near = truth[rng.integers(0, len(truth), rng.integers(0, 7))]
    return truth, np.column_stack([near[:, :4] + rng.normal(0, 4, (len(near), 4)), rng.random(len(near)), near[:, 4]])


def matches(scenes):
    truth, found = zip(*scenes)
    names = {0: "a", 1: "b", 2: "unlabelled"}
    return Matches(
        SimpleNamespace(truth=truth, names=names, paths=["p"] * len(truth), sizes=[(300, 300)] * len(truth)), found
    )


@given(st.integers(0, 999))
def test_each_round_equals_pycocotools_on_the_pictures_that_it_drew(seed):
    rng = np.random.default_rng(seed)
    scenes, photos = [scene(rng) for _ in range(8)], np.array([0, 0, 1, 2, 2, 2, 3, 4])
    resamples = Resamples(photos, rounds=2, seed=seed)
    map50, map50_95, _ = resamples.mean_ap(matches(scenes))
    for i, draws in enumerate(resamples.draws):
        direct = matches([one for one, photo in zip(scenes, photos) for _ in range(int(draws[photo]))])
        assert (map50[i], map50_95[i]) == pytest.approx((direct.map50, direct.map50_95), abs=1e-9)


def test_copies_of_a_photo_do_not_narrow_the_interval():
    rng = np.random.default_rng(0)
    scenes = [scene(rng) for _ in range(30)]

    def width(copies, photos):
        return np.ptp(Estimate.of(Resamples(photos).mean_ap(matches(scenes * copies))[0]).interval)

    assert width(4, np.arange(120) % 30) == pytest.approx(width(1, np.arange(30)))
    assert width(4, np.arange(120)) < 0.65 * width(1, np.arange(30))


def test_one_photo_gives_no_interval():
    assert Estimate.of(Resamples(np.zeros(4, int)).share(np.ones(4, bool), np.ones(4, bool))) == (1, None)


def test_flagging_on_worked_values():
    truth = [np.array([[0, 0, 9, 9, label]]) for label in (0, 0, 0, 0, 1, 1)]
    scores = [(0.9, 0), (0.3, 0), (0.1, 0), (0.9, 1), (0.2, 0), (0.9, 1)]
    found = [np.array([[0, 0, 9, 9, *score]]) for score in scores]
    result = flagging(truth, found, [0], Resamples(np.arange(6)), conf=0.25, recall=0.75)
    assert (result["defective"], result["defective_flagged"], result["false_alarms_per_100_healthy"]) == (4, 0.5, 0)
    wanted = result["wanted"]
    assert (wanted["threshold"], wanted["defective_flagged"], wanted["false_alarms_per_100_healthy"]) == (0.1, 0.75, 50)
    assert threshold_for(np.array([0.9, 0]), 1) is None


def test_rounding_does_not_lower_the_threshold_for_a_recall():
    assert 0.55 * 100 > 55
    assert threshold_for(np.arange(1, 101) / 100, 0.55) == 0.46


def test_precision_and_recall_count_a_loose_box_from_an_iou_of_a_half():
    truth = np.array([[0, 0, 100, 10, 0], [0, 50, 100, 60, 0], [0, 90, 100, 100, 0]])
    found = np.array([[0, 0, 52, 10, 0.9, 0], [0, 50, 48, 60, 0.8, 0], [0, 90, 100, 100, 0.2, 0]])
    rates = matches([(truth, found)]).at_threshold([0], conf=0.25)
    assert rates == pytest.approx({"precision": 1 / 2, "recall": 1 / 3, "f1": 2 / 5})


def test_matching_a_few_pictures_at_a_time_gives_pycocotools_own_curves(monkeypatch):
    monkeypatch.setattr(coco, "PICTURES_AT_ONCE", 3)
    rng = np.random.default_rng(0)
    empty = np.zeros((0, 5)), np.zeros((0, 6))
    scenes = [scene(rng), empty, *(scene(rng) for _ in range(8))]
    ours = matches(scenes)
    detections = ours.detections.as_coco(range(10))
    whole = COCOeval(ours.truth.as_coco(range(10)), detections, "bbox")
    whole.evaluate()
    whole.accumulate()
    assert ours.map50 > 0
    assert np.array_equal(ours.precision, whole.eval["precision"][..., -1])
    assert all(ours.detections[box_id]["bbox"] == box["bbox"] for box_id, box in detections.anns.items())
