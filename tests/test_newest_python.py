"""What must work on every Python that we support. CI runs this file on 3.15 too."""

import sys
from pathlib import Path

import pytest
from helpers import YOLO_SCRIPT, cli, run

COMMAND = YOLO_SCRIPT.with_name("insulator-yolo")


def test_the_stock_script_finds_our_model_with_no_import(photos):
    assert "1 insulator" in run(YOLO_SCRIPT, "predict", "model=insulator-n.pt", f"source={photos[1]}", "imgsz=256")


def test_inspect_runs_the_shipped_model_on_openvino(photos):
    assert "on OpenVINO" in run(COMMAND, "inspect", photos[0], "--out", "out")
    assert '"category_id": 3' in Path("out/detections.json").read_text()


@pytest.mark.skipif(sys.version_info < (3, 15), reason="is about Python 3.15")
def test_ray_and_onnx_runtime_say_that_they_need_3_14(photos):
    run(YOLO_SCRIPT, "export", "model=insulator-n.pt", "format=onnx", "imgsz=64")
    for options in (["--ray", "local"], ["--model", "insulator-n.onnx"]):
        result = cli("inspect", photos[0], "--out", "out", *options)
        assert (result.exit_code, "needs Python 3.14" in result.stderr) == (2, True)
