"""Whole studies of very small networks."""

import csv
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest
import yaml
from helpers import ROOT, cli, install, run, write_yaml
from ultralytics import YOLO

from insulator_yolo import InputError, Trainer, evaluate, study
from insulator_yolo.datasets.demo import draw_demo

TRAIN = dict(epochs=1, imgsz=64, batch=2, amp=False)


def network(*middle):
    backbone = [[-1, 1, "Conv", [8, 3, 8]], *middle, [-1, 1, "Conv", [16, 3]]]
    return {"nc": 3, "backbone": backbone, "head": [[[-1], 1, "Detect", ["nc"]]]}


def lines(out):
    with Path(out, "results.csv").open() as file:
        return list(csv.DictReader(file))


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return draw_demo(tmp_path_factory.mktemp("study") / "set", train=4, val=2, test=3)


@pytest.fixture(autouse=True)
def models(own_folder):
    write_yaml(network(), "plain.yaml")
    write_yaml(network([-1, 1, "FPA", []]), "fpa.yaml")


@pytest.fixture
def epochs_trained(monkeypatch):
    """The folder and the number of each epoch that has ended."""
    ended, save = [], Trainer.save_model

    def note(trainer):
        ended.append((trainer.save_dir.name, trainer.epoch))
        return save(trainer)

    monkeypatch.setattr(Trainer, "save_model", note)
    return ended


def test_a_plan_runs_a_row_at_a_time_and_its_results_outlive_the_weights(data, epochs_trained):
    rows = {
        "plain": {"model": "plain.yaml", "seeds": 2},
        "fpa": {"model": "fpa.yaml", "replace": {"- 16": "- 32"}, "train": {"crops": 64, "noise": 0.01}},
        "best": {"best_of": ["plain", "fpa"]},
        "boosted": {"fuse": ["plain", "fpa"], "boost": "fpa", "boost_by": "region"},
    }
    claims = {"FPA $helps^": {"rows": "fpa", "over": "plain"}, "Fusion": {"rows": "boosted", "over": "best"}}
    plan = {"data": str(data), "train": TRAIN, "rows": rows, "claims": claims}
    Path("plan.yaml").write_text(yaml.safe_dump(plan, sort_keys=False))

    first = study("plan.yaml", out="out", only="pl*")
    assert (first.unfinished, first.gains) == (["fpa", "best", "boosted"], [])
    assert cli("study", "plan.yaml", "--out", "out").exit_code == 0
    assert epochs_trained == [("plain-seed0", 0), ("plain-seed1", 0), ("fpa-seed0", 0)]

    found = lines("out")
    assert [line["seed"] for line in found] == ["0", "1", "0", "0", "0"]
    assert [line["model"] for line in found] == ["plain", "plain", "fpa", "best", "boosted"]
    fpa = YOLO("out/runs/fpa-seed0/weights/last.pt").model
    assert fpa.model[2].conv.out_channels == 32
    assert int(found[2]["parameters"]) == sum(parameter.numel() for parameter in fpa.parameters())
    assert min(float(found[2][key]) for key in ("gflops", "latency_ms", "minutes")) > 0
    table = Path("out/table.md").read_text()
    assert "| 1 against 2 |" in table
    assert "photos, for these members" in table
    assert "Region AUROC" in table
    assert {file.name for file in Path("out").glob("*.*")} >= {"table.tex", "gains.png", "map50.png", "cost.png"}

    shutil.rmtree("out/runs")
    shutil.move("out", "clone")
    study("plan.yaml", shutil.copytree(data.parent, Path("elsewhere/set")) / "data.yaml", "clone")
    assert (lines("clone"), len(epochs_trained)) == (found, 3)
    with pytest.raises(InputError, match=r"plain, seed 0 was run with epochs=1\. Choose another --out"):
        study("plan.yaml", out="clone", only="best", epochs=2)
    write_yaml(network([-1, 1, "SCAM", []]), "plain.yaml")
    with pytest.raises(InputError, match="was run with another model"):
        study("plan.yaml", out="clone")


def test_its_figures_are_those_of_evaluate(mle, demo):
    (line,) = study(mle, demo, "out", **TRAIN | dict(imgsz=128, fraction=0.02, lr0=1e-6, optimizer="SGD")).results
    expected = evaluate("out/runs/best-seed0/weights/last.pt", demo, "test")
    assert line["map50"] > 0.1
    for key in ("precision", "recall", "map50", "map50_95"):
        assert line[key] == pytest.approx(expected[key], abs=1e-3)
    assert line["ap50_insulator"] == expected["classes"]["insulator"]["ap50"]


@pytest.mark.parametrize("stopped_after", [0, 1])
def test_a_run_that_breaks_off_stops_no_other_and_resumes(data, epochs_trained, monkeypatch, stopped_after):
    save = Trainer.save_model

    def save_and_fail(trainer):
        saved = save(trainer)
        if epochs_trained[-1] == ("plain-seed0", stopped_after):
            raise MemoryError
        return saved

    monkeypatch.setattr(Trainer, "save_model", save_and_fail)
    arguments = TRAIN | dict(epochs=2)
    with pytest.raises(InputError, match="plain, seed 0: MemoryError"):
        study(["plain.yaml", "fpa.yaml"], data, "out", **arguments)
    assert [line["model"] for line in lines("out")] == ["fpa"]
    assert study(["plain.yaml", "fpa.yaml"], data, "out", **arguments).unfinished == []
    assert sorted(epochs_trained) == [("fpa-seed0", 0), ("fpa-seed0", 1), ("plain-seed0", 0), ("plain-seed0", 1)]


def test_leaks_stop_a_study_and_are_marked_if_allowed(data, epochs_trained):
    leaky = shutil.copytree(data.parent, Path("leaky"))
    shutil.copy(next(leaky.glob("images/train/*.jpg")), next(leaky.glob("images/test/*.jpg")))
    with pytest.raises(InputError, match="1 val or test pictures show a photo of an earlier split"):
        study("plain.yaml", leaky, "out", **TRAIN)
    assert not epochs_trained
    study("plain.yaml", leaky, "out", allow_leaks=True, **TRAIN)
    assert "The splits leak: 1 val or test" in Path("out/table.md").read_text()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["absent.yaml"], "absent.yaml: no such model file"),
        (["yolo11n.pt"], "yolo11n.pt: no such model file"),
        (["unknown.yaml"], "unknown.yaml: there is no layer called 'Mine'"),
        (["--only", "other"], "--only other is no row. The rows are plain"),
        (["--device", "0,99"], "this machine has no device"),
        (["--seeds", "0"], "--seeds must be between"),
        (["--out", "."], "holds no study, and has a results.csv of its own"),
    ],
)
def test_a_mistake_shows_before_any_row_trains(data, epochs_trained, arguments, cause):
    write_yaml(network([-1, 1, "Mine", []]), "unknown.yaml")
    Path("results.csv").write_text("mine")
    result = cli("study", "plain.yaml", "--data", data, "--out", "out", *arguments)
    assert (result.exit_code, epochs_trained) == (2, [])
    assert cause in result.output


def test_from_a_wheel_a_users_layer_is_compared_and_a_kill_repeats_no_finished_row(data, tmp_path):
    interpreter = install("wheel", tmp_path)
    shutil.copytree(ROOT / "examples/ablation", "mine")
    environment = os.environ | {"INSULATOR_YOLO_LAYERS": "mine/my_layers.py", "PYTHONPATH": ""}
    command = [interpreter.with_name("insulator-yolo"), "study", "yolo11n.yaml", "mine/yolo11n-eca.yaml"]
    command += ["--data", data, "--out", "out", "--epochs", "1", "imgsz=64", "amp=False"]

    with subprocess.Popen(command, env=environment, stdout=sys.__stderr__) as process:
        while process.poll() is None and not Path("out/runs/yolo11n-eca-seed0/args.yaml").exists():
            time.sleep(0.05)
        process.kill()
    (baseline,) = lines("out")
    weights = Path("out/runs/yolo11n-seed0/weights/last.pt")
    trained_at = weights.stat().st_mtime_ns

    output = run(*command, "--device", "cpu,cpu", env=environment)  # the layer must reach a worker too
    assert "running yolo11n," not in output
    assert "yolo11n-eca beats yolo11n" in output
    assert "my_layers.ECA" in Path("out/runs/yolo11n-eca-seed0/log.txt").read_text()
    assert (weights.stat().st_mtime_ns, lines("out")[0]["minutes"]) == (trained_at, baseline["minutes"])
    assert [int(line["parameters"]) for line in lines("out")] == [2_590_425, 2_590_425 + 3 * 3]
    assert (next(tmp_path.glob("env/lib/*/*/insulator_yolo")) / "studies/plans/both-papers.yaml").is_file()
