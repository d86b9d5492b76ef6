"""Whole runs with a trained model: on each runtime, killed and resumed, and on a cluster."""

import json
import shutil
import socket
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import psutil
import pytest
from flights import csv_rows, photo
from helpers import python, untrained
from PIL import Image
from ultralytics import YOLO

from insulator_yolo import InputError, build_ensemble, inspect
from insulator_yolo.inspection import cluster
from insulator_yolo.runtime.backends.choice import open_network
from insulator_yolo.runtime.boxes import Boxes

COMMAND = [Path(sys.executable).with_name("insulator-yolo"), "inspect", "flight", "--out", "out", "--model"]


@pytest.fixture
def flight(photos):
    for turn in range(3):
        Path(f"flight/{turn}").mkdir(parents=True)
        for file in photos:
            Image.open(file).rotate(turn).save(f"flight/{turn}/{file.name}")
    return Path("flight")


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return value


def stored_files():
    try:
        with closing(sqlite3.connect("file:out/inspection.sqlite?mode=ro", uri=True)) as database:
            return database.execute("SELECT count(*) FROM results").fetchone()[0]
    except sqlite3.OperationalError:  # not made yet
        return 0


def test_every_runtime_gives_predicts_boxes(mle, photos, monkeypatch, tiny):
    pytest.importorskip("onnxruntime")
    checkpoint, picture = shutil.copy(mle, "model.pt"), Image.open(photos[0]).reduce(2)
    expected = YOLO(checkpoint)(picture, verbose=False)[0].boxes.data[0].tolist()
    build_ensemble([checkpoint], tiny, "fused.pt", tta=False)
    export = YOLO(checkpoint).export(format="onnx", nms=True, imgsz=(96, 128), simplify=False)
    networks = [open_network(Path(model), "cpu", 1) for model in (mle, "fused.pt", export)]
    monkeypatch.setattr("insulator_yolo.runtime.backends.choice.find_spec", lambda _: None)
    networks.append(open_network(mle, "cpu", 1))
    assert [network.runtime.split()[0] for network in networks] == ["OpenVINO", "PyTorch", "onnx", "PyTorch"]
    for network in networks:
        best = network(np.asarray(picture), 0.25).to_rows()[0]
        assert best[:4].tolist() == pytest.approx(expected[:4], abs=1)
        assert best[4:].tolist() == pytest.approx(expected[4:], abs=0.05)


def test_openvino_runs_in_fp32_and_has_made_its_first_call_before_any_thread_can(mle):
    network = open_network(mle, "cpu", 2)
    assert network.model.get_property("INFERENCE_PRECISION_HINT").get_type_name() == "f32"
    assert network.local.request.latency > 0


def test_a_stock_checkpoint_runs_on_openvino_or_else_says_why_not(photos, monkeypatch):
    inspect(photos[0], "out", untrained("yolo11n.yaml", "stock.pt"))
    info = json.loads(Path("out/detections.json").read_text())["info"]
    assert (info["runtime"], info["precision"]) == ("OpenVINO", "fp32")
    monkeypatch.setattr("openvino.convert_model", lambda *_, **__: {}["unknown layer"])
    result = inspect(photos[0], "out", untrained("yolov8n.yaml", "other.pt"))
    assert (result.photos, "runs on PyTorch" in result.notes[0], "unknown layer" in result.notes[0]) == (1, True, True)


def test_a_killed_run_resumes_to_the_same_findings_without_redoing_photos(mle, flight):
    inspect(flight, "whole", mle)
    process = subprocess.Popen([*COMMAND, mle])
    wait_for(lambda: stored_files() >= 6)
    process.kill()
    process.wait()
    database = sqlite3.connect("out/inspection.sqlite")
    (done,) = database.execute("SELECT count(*) FROM results").fetchone()
    database.close()
    assert 0 < done < 96
    assert f"{96 - done} of 96 files" in subprocess.run([*COMMAND, mle], capture_output=True, text=True).stderr
    assert csv_rows() == csv_rows("whole") != []


def test_a_plain_run_opens_no_connection_and_imports_neither_ray_nor_torch(mle, photos):
    inspect(photos[0], "first", mle)  # which caches the export
    code = """
import os, sys
for name in ("CI", "YOLO_OFFLINE", "OPENVINO_TELEMETRY_OPTOUT"):
    os.environ.pop(name, None)
sys.addaudithook(lambda event, _: event in ("socket.connect", "socket.getaddrinfo", "os.fork") and os._exit(9))
import insulator_yolo
assert insulator_yolo.inspect(sys.argv[1], "out", sys.argv[2]).photos == 1
print(sorted({"ray", "torch"} & set(sys.modules)))
"""
    assert python(code, photos[0], mle).strip() == "[]"


@pytest.fixture
def loopback(monkeypatch):
    if not find_spec("ray"):  # importing it would fix its settings too soon
        pytest.skip("needs Ray")
    for name, value in cluster.private_head(Path.cwd()).items():
        monkeypatch.setenv(name, value)


POISON = """
import os, sys
def die(event, arguments):
    if event == "open" and str(arguments[0]).endswith("poison.jpg") and "default_worker" in " ".join(sys.orig_argv):
        os._exit(1)
sys.addaudithook(die)
"""


@pytest.fixture
def nodes(loopback, monkeypatch):
    """A cluster of one node, whose workers die on opening a file named poison.jpg."""
    from ray.cluster_utils import Cluster

    Path("site").mkdir()
    Path("site/sitecustomize.py").write_text(POISON)
    monkeypatch.setenv("PYTHONPATH", str(Path("site").absolute()))
    cluster = Cluster()
    try:
        cluster.add_node(num_cpus=1, include_dashboard=False)
        yield cluster
    finally:
        cluster.shutdown()


def workers():
    return [child for child in psutil.Process().children(recursive=True) if "MapWorker" in child.name()]


def test_a_cluster_gives_a_plain_runs_findings_though_it_grows_and_workers_die(mle, flight, nodes):
    inspect(flight, "plain", mle)
    shutil.copy(next(flight.glob("0/*")), flight / "poison.jpg")
    process = subprocess.Popen([*COMMAND, mle, "--ray", nodes.address], stdout=subprocess.PIPE, text=True)
    wait_for(lambda: stored_files() >= 6 or process.poll() is not None)  # which is past the poison
    (first,) = wait_for(workers)
    first.suspend()  # so that there is still work when the second node is up
    nodes.add_node(num_cpus=1)
    wait_for(lambda: len(workers()) == 2 or process.poll() is not None)
    assert process.poll() is None
    first.kill()
    assert "poison.jpg: unreadable: its worker died" in process.communicate(timeout=200)[0]
    assert process.returncode == 1
    assert csv_rows() == csv_rows("plain") != []


def test_a_silent_cluster_is_given_up_on(monkeypatch, loopback):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 2)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        address = f"127.0.0.1:{silent.getsockname()[1]}"
        with pytest.raises(InputError, match=f"No Ray cluster answered at {address}"), cluster.connected(address):
            pass


@pytest.mark.parametrize(("imgsz", "longest_sides"), [(None, {128, 832}), (512, {512})])
def test_a_model_trained_small_also_gets_large_views_unless_a_size_is_given(mle, monkeypatch, imgsz, longest_sides):
    sides = set()

    def note_size(_, image, min_score):
        sides.add(max(image.shape))
        return Boxes.joined([])

    monkeypatch.setattr("insulator_yolo.runtime.backends.choice._suits_openvino", lambda *_: False)
    monkeypatch.setattr("insulator_yolo.runtime.network.Network.__call__", note_size)
    inspect(photo("a.jpg", size=(1000, 600)), "out", mle, imgsz=imgsz)
    assert sides >= longest_sides
    assert max(sides) == max(longest_sides)
