import json
import shutil
from pathlib import Path

import pytest
from helpers import cli, python, reversed_classes, untrained
from PIL import Image, ImageOps
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
from ultralytics import YOLO

from insulator_yolo import evaluate


def test_it_equals_pycocotools_and_is_close_to_yolo_val(mle, demo):
    assert cli("evaluate", mle, "--data", demo, "--split", "val", "--json", "r.json", "--out", "out").exit_code == 0
    result, truth = json.loads(Path("r.json").read_text()), COCO("out/truth.json")
    direct = COCOeval(truth, truth.loadRes("out/1-best-detections.json"), "bbox")
    direct.evaluate(), direct.accumulate(), direct.summarize()
    assert [result["map50_95"], result["map50"]] == pytest.approx(direct.stats[:2], abs=1e-12)
    assert result["sizes"]["small"]["ap50_95"] == pytest.approx(direct.stats[3], abs=1e-12)
    assert result["map50"] == pytest.approx(YOLO(mle).val(data=demo, plots=False).box.map50, abs=0.02)
    assert result["map50_95_interval"][0] < result["map50_95"] < result["map50_95_interval"][1]
    assert all(Image.open(f"out/{name}").width > 400 for name in ("precision-recall.png", "1-best-mistakes.jpg"))


def test_exports_and_reordered_classes_score_as_their_checkpoint(mle, demo):
    pytest.importorskip("onnxruntime")
    exported = YOLO(shutil.copy(mle, "mle.pt")).export(format="onnx", dynamic=True, simplify=False)
    models = [mle, reversed_classes(mle, "reversed.pt"), exported, untrained("yolov10n.yaml", "random.pt")]
    result = evaluate(models, demo, "test")
    same, onnx, random = result["differences"][:3]
    assert "map50" not in result
    assert same["map50_interval"] == pytest.approx((0, 0), abs=1e-3)
    assert onnx["map50"] == pytest.approx(0, abs=2e-3)
    assert random["map50_interval"][1] < -0.3


def test_flips_count_as_one_photo_and_a_class_without_labels_gives_no_nan(mle, demo):
    shutil.copytree(demo.parent, "set", ignore=shutil.ignore_patterns("*.cache"))
    for label in sorted(Path("set/labels/test").iterdir()):
        string = label.read_text().splitlines()[-1].split()
        label.write_text(" ".join(string))
        label.with_stem(f"x{label.stem}").write_text(" ".join([string[0], str(1 - float(string[1])), *string[2:]]))
        ImageOps.mirror(Image.open(f"set/images/test/{label.stem}.jpg")).save(f"set/images/test/x{label.stem}.jpg")
    Path("set/images/test/corrupt.jpg").write_text("no")
    output = cli("evaluate", mle, "--data", "set/data.yaml", "--split", "test", "--json", "r.json").output
    result = json.loads(Path("r.json").read_text())
    assert (result["pictures"], result["photos"], result["skipped"]) == (32, 16, 1)
    assert result["classes"]["broken"]["ap50"] is result["flagging"]["defective_flagged"] is None
    assert result["map50"] == result["classes"]["insulator"]["ap50"] > 0.5
    assert "nan" not in output.lower().split()


def test_bad_input_names_the_file_and_the_cause(mle, tiny):
    untrained("yolo11n.yaml", "two.pt", ["defect", "nest"])
    for arguments, message in [
        ([mle, "--data", tiny, "--split", "test"], "data.yaml: it has no 'test' split, only train, val"),
        ([mle, "--data", "none.yaml"], "none.yaml"),
        ([mle, "two.pt", "--data", tiny], "two.pt: its classes (defect, nest)"),
        ([mle, "--data", tiny, "--recall", "95"], "as fractions"),
        ([mle, "--data", tiny, "--defect", "rust"], "--defect rust is not one of"),
    ]:
        result = cli("evaluate", *arguments)
        assert (result.exit_code, message in result.output) == (2, True), result.output


def test_our_commands_reach_for_no_network_on_a_fresh_machine(ae, tiny, photos, monkeypatch, tmp_path):
    for name in ("YOLO_OFFLINE", "YOLO_AUTOINSTALL", "CI", "HF_HUB_OFFLINE", "PYTEST_CURRENT_TEST"):
        monkeypatch.delenv(name)
    monkeypatch.setenv("YOLO_CONFIG_DIR", str(tmp_path))
    code = """
import sys
attempts = []

def refuse(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo", "socket.gethostbyname", "socket.sendto"):
        attempts.append(arguments)
        raise OSError("refused by the test")

sys.addaudithook(refuse)
from insulator_yolo.cli import app
model, data, photo = sys.argv[1:]
assert not app(["ensemble", model, "--data", data, "--out", "E.pt"], standalone_mode=False)
assert not app(["evaluate", "E.pt", "--data", data], standalone_mode=False)
assert not app(["heatmap", model, photo, "--out", "maps"], standalone_mode=False)
print("attempts:", attempts)
"""
    assert "attempts: []" in python(code, ae, tiny, photos[0])
