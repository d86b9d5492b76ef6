"""Models whose classes are not the dataset's, and labels that no one checked."""

import json
import shutil
from copy import deepcopy
from pathlib import Path

import pytest
import torch
import yaml
from formats import picture, put
from helpers import QUICK, cli, write_yaml
from ultralytics import YOLO
from ultralytics.nn.tasks import DetectionModel

from insulator_yolo import Trainer, build_ensemble, evaluate
from insulator_yolo.datasets.records import BENCHMARK_CLASSES

SIZE = 64
MORE = ("insulator", "nest", "broken", "pollution-flashover")
TINY = {
    "nc": 3,
    "trainer": "insulator_yolo",
    "backbone": [[-1, 1, "Conv", [8, 3, 2]]] * 5,
    "head": [[[3, 4], 1, "Detect", ["nc"]]],
}


def with_classes(names, file):
    """One random detector, with these classes. One that is not the benchmark's fires wherever `insulator` does."""
    torch.manual_seed(0)
    model = DetectionModel(deepcopy(TINY), verbose=False)
    for norm in model.modules():
        if isinstance(norm, torch.nn.BatchNorm2d):
            norm.momentum = 1.0
    model(torch.rand(8, 3, SIZE, SIZE))
    head = model.model[-1]
    rows = [BENCHMARK_CLASSES.index(name if name in BENCHMARK_CLASSES else "insulator") for name in names]
    for boxes, scores in zip(head.cv2, head.cv3):
        boxes[-1].bias.data = -1.5 * torch.arange(16.0).repeat(4)  # about a cell wide
        scores[-1].weight.data = scores[-1].weight.data[rows]
        scores[-1].bias.data = torch.zeros(len(names))
    head.nc = model.yaml["nc"] = len(names)
    model.names = dict(enumerate(names))
    torch.save({"model": model.eval(), "train_args": {"imgsz": SIZE, "task": "detect"}}, file)
    return file


@pytest.fixture(scope="module")
def three(tmp_path_factory):
    return with_classes(BENCHMARK_CLASSES, tmp_path_factory.mktemp("models") / "three.pt")


@pytest.fixture(scope="module")
def four(tmp_path_factory):
    return with_classes(MORE, tmp_path_factory.mktemp("models") / "four.pt")


@pytest.fixture(scope="module")
def data(three, tmp_path_factory):
    """Two pictures, labelled with the best box of each class that the three-class model finds."""
    folder = tmp_path_factory.mktemp("set")
    for name in "ab":
        picture(folder / f"images/{name}.jpg")
    content = {"path": str(folder), "train": "images", "val": "images", "names": list(BENCHMARK_CLASSES)}
    file = write_yaml(content, folder / "data.yaml")
    for result in YOLO(three)(folder / "images", conf=0.001, verbose=False):
        rows = {}
        for label, box in zip(result.boxes.cls.tolist(), result.boxes.xywhn.tolist()):
            rows.setdefault(label, " ".join(map(str, [int(label), *box])))
        put(folder / f"labels/{Path(result.path).stem}.txt", "\n".join(rows.values()))
    return file


def test_yolo_val_matches_classes_by_name(three, four, data):
    expected, found = (YOLO(file).val(data=data, plots=False) for file in (three, four))
    assert expected.box.map50 > 0
    assert found.names == expected.names
    assert found.maps == pytest.approx(expected.maps, abs=1e-4)


def test_yolo_val_matches_ids_where_the_data_has_no_names(three, data):
    nameless = write_yaml({"path": str(data.parent), "train": "images", "val": "images", "nc": 3})
    scores = [YOLO(three).val(data=file, plots=False).box.map50 for file in (data, nameless)]
    assert scores[0] == scores[1] > 0


def test_fine_tuning_keeps_each_class_that_the_data_has(three, four, data):
    source = YOLO(four).model
    model = Trainer(overrides=QUICK | {"model": str(four), "data": str(data)}).get_model(
        source.yaml, source, verbose=False
    )
    found, expected = (one.model[-1].cv3[0][-1].weight for one in (model, YOLO(three).model))
    assert tuple(model.names.values()) == BENCHMARK_CLASSES
    assert torch.equal(found, expected)


def test_evaluate_leaves_out_what_the_data_lacks_and_misses_what_the_model_lacks(three, four, data):
    two = with_classes(["broken", "pollution-flashover"], "two.pt")
    expected, more, fewer = evaluate([three, four, two], data)["models"]
    assert more["map50"] == pytest.approx(expected["map50"], abs=1e-4)
    assert more["precision"] == expected["precision"]
    assert (more["unscored_classes"], fewer["missing_classes"]) == (["nest"], ["insulator"])
    assert expected["classes"]["insulator"]["ap50"] > fewer["classes"]["insulator"]["ap50"] == 0


def test_unchecked_labels_decide_no_verdict(three, data):
    folder = shutil.copytree(data.parent, Path("set").absolute(), ignore=shutil.ignore_patterns("*.cache"))
    unchecked = write_yaml(yaml.safe_load(data.read_text()) | {"path": str(folder)})
    put(folder / "prepared.json", {"unchecked": {"val": ["insulator"]}})
    two = with_classes(["broken", "pollution-flashover"], "two.pt")
    output = cli("evaluate", two, three, "--data", unchecked, "--json", "result.json").output
    result = json.loads(Path("result.json").read_text())
    assert result["models"][1]["map50"] > result["models"][0]["map50"]
    assert result["differences"][0]["map50"] == pytest.approx(0, abs=1e-4)
    assert "no one checked them: insulator" in output


def test_an_ensemble_keeps_a_class_of_one_member_at_its_full_score(three, four, data):
    ensemble = YOLO(build_ensemble([three, four], data, "both.pt", tta=False).file)
    assert tuple(ensemble.names.values()) == (*BENCHMARK_CLASSES, "nest")
    boxes = ensemble(data.parent / "images/a.jpg", conf=0.01, verbose=False)[0].boxes
    string, nest = (boxes.conf[boxes.cls == label].max().item() for label in (2, 3))
    assert nest == pytest.approx(string, abs=0.01)
    assert boxes.conf.tolist() == sorted(boxes.conf.tolist(), reverse=True)
