"""Whole runs with a trained model: on each runtime, killed and resumed, and on a cluster."""

import shutil
import socket
import sqlite3
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import psutil
import pytest
from flights import csv_rows
from helpers import python
from PIL import Image
from ultralytics import YOLO

from insulator_yolo import InputError, build_ensemble, inspect
from insulator_yolo.inspection import cluster
from insulator_yolo.inspection.network import open_network

COMMAND = [Path(sys.executable).with_name("insulator-yolo"), "inspect", "flight", "--out", "out", "--model"]


@pytest.fixture
def flight(photos):
    for copy in range(6):
        shutil.copytree(photos[0].parent, f"flight/{copy}")
    return Path("flight")


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return value


def stored_bytes():
    return Path("out/inspection.sqlite").stat().st_size if Path("out/inspection.sqlite").exists() else 0


def test_every_runtime_gives_predicts_boxes(mle, photos, monkeypatch, tiny):
    checkpoint, picture = shutil.copy(mle, "model.pt"), Image.open(photos[0]).reduce(2)
    expected = YOLO(checkpoint)(picture, verbose=False)[0].boxes.data[0].tolist()
    build_ensemble([checkpoint], tiny, "fused.pt", tta=False)
    export = YOLO(checkpoint).export(format="onnx", nms=True, imgsz=(96, 128), simplify=False)
    networks = [open_network(Path(model), "cpu", 1) for model in (mle, "fused.pt", export)]
    monkeypatch.setattr("insulator_yolo.inspection.network.find_spec", lambda _: None)
    networks.append(open_network(mle, "cpu", 1))
    assert [network.runtime.split()[0] for network in networks] == ["OpenVINO", "PyTorch", "onnx", "PyTorch"]
    for network in networks:
        best = network(np.asarray(picture), 0.25)[0]
        assert best[:4].tolist() == pytest.approx(expected[:4], abs=1)
        assert best[4:].tolist() == pytest.approx(expected[4:], abs=0.05)


def test_a_killed_run_resumes_to_the_same_findings_without_redoing_photos(mle, flight):
    inspect(flight, "whole", mle)
    process = subprocess.Popen([*COMMAND, mle])
    wait_for(lambda: stored_bytes() > 250_000)
    process.kill()
    process.wait()
    database = sqlite3.connect("out/inspection.sqlite")
    (done,) = database.execute("SELECT count(*) FROM results").fetchone()
    database.close()
    assert 0 < done < 192
    assert f"{192 - done} of 192 files" in subprocess.run([*COMMAND, mle], capture_output=True, text=True).stderr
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
    for name, value in cluster.private_head(Path.cwd()).items():
        monkeypatch.setenv(name, value)


@pytest.fixture
def two_nodes(loopback):
    from ray.cluster_utils import Cluster

    nodes = Cluster()
    try:
        for _ in range(2):
            nodes.add_node(num_cpus=1, include_dashboard=False)
        yield nodes.address
    finally:
        nodes.shutdown()


def test_two_nodes_give_a_plain_runs_findings_though_a_worker_is_killed(mle, flight, two_nodes):
    inspect(flight, "plain", mle)
    process = subprocess.Popen([*COMMAND, mle, "--ray", two_nodes])
    wait_for(lambda: stored_bytes() > 250_000 or process.poll() is not None)
    workers = [child for child in psutil.Process().children(recursive=True) if "MapWorker" in child.name()]
    assert (len(workers), process.poll()) == (2, None)
    workers[0].kill()
    assert process.wait(200) == 0
    assert csv_rows() == csv_rows("plain") != []


def test_a_silent_cluster_is_given_up_on(monkeypatch, loopback):
    monkeypatch.setattr(cluster, "PATIENCE", 2)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        address = f"127.0.0.1:{silent.getsockname()[1]}"
        with pytest.raises(InputError, match=f"No Ray cluster answered at {address}"), cluster.connected(address):
            pass
