import re
from collections import Counter
from pathlib import Path

import pytest
import yaml
from helpers import ROOT

from insulator_yolo import InputError
from insulator_yolo.cli.study import _split_arguments
from insulator_yolo.studies.inputs import Model, training_arguments
from insulator_yolo.studies.plan import SHIPPED_PLANS, make_plan

PLANS = [*(file.name for file in SHIPPED_PLANS.iterdir()), ROOT / "benchmarks/results/study-short.yaml"]


def plan_of(text):
    Path("plan.yaml").write_text(text)
    return make_plan(["plan.yaml"])


def models_of(plan, tmp_path):
    rows = {name: row for name, row in plan.rows.items() if row.model}
    return {name: Model(row.model, row.replace, tmp_path) for name, row in rows.items()}


@pytest.mark.parametrize("name", PLANS)
def test_every_row_of_our_plans_has_its_model_and_differs_from_the_others(name, tmp_path):
    plan = make_plan([name])
    recipes = []
    for row_name, model in models_of(plan, tmp_path).items():
        row = plan.rows[row_name]
        recipes.append((model.digest, row.data, str(training_arguments(plan.train | row.train, row_name))))
    assert len(set(recipes)) == len(recipes) > 1


@pytest.mark.parametrize(
    ("claim", "part", "runs"),
    [
        ("SPPELAN helps", "SPPELAN", 4),
        ("MFCA helps", "MFCA", 4),
        ("MLLA helps", "MLLADetect", 4),
        ("CBAM helps", "CBAM", 3),
        ("FPA helps", "FPA", 2),
        ("The autoencoder term helps", "term", 2),
    ],
)
def test_the_two_sides_of_a_modules_claim_differ_in_that_module_alone(claim, part, runs, tmp_path):
    plan = make_plan(["both-papers.yaml"])
    models = models_of(plan, tmp_path)

    def parts(row):
        cfg = yaml.safe_load(models[row].file.read_text())
        found = {row[2] for row in cfg["backbone"] + cfg["head"]} & {"SPPELAN", "MFCA", "MLLADetect", "FPA"}
        if cfg["backbone"][0][3][1] is True:
            found.add("CBAM")
        if "FPA" in found and cfg["loss"]["ae"]:
            found.add("term")
        return frozenset(found)

    sides = plan.claims[claim]
    assert len(sides.rows) == runs
    assert Counter(map(parts, sides.rows)) == Counter(parts(row) | {part} for row in sides.over)
    assert not any(part in parts(row) for row in sides.over)


def test_models_become_rows_that_are_compared_with_the_first():
    plan = make_plan(["yolo11n.yaml", "=my model.yaml", "b.pt"])
    assert list(plan.claims_or_default()) == ["my-model beats yolo11n", "b beats yolo11n"]
    assert list(make_plan(["a/weights/best.pt", "b/weights/best.pt"]).rows) == ["a-weights-best", "b-weights-best"]
    with pytest.raises(InputError, match="Give each once"):
        make_plan(["a.yaml", "./a.yaml"])


def test_files_beside_a_plan_are_found_from_anywhere():
    Path("paper").mkdir()
    Path("paper/mine.yaml").touch()
    Path("paper/plan.yaml").write_text("rows: {1: mine.yaml, stock: yolo11n.yaml}\nclaims:\ntrain: {lr0: 1e-3}")
    plan = make_plan(["paper/plan.yaml"])
    assert (plan.rows["1"].model, plan.rows["stock"].model) == ("paper/mine.yaml", "yolo11n.yaml")
    assert training_arguments(plan.train, "1") == {"lr0": 0.001}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("row: {a: a.yaml}", "neither a model's `backbone` nor a plan's `rows`"),
        ("rows: {a: a.yaml}\nepochs: 3", "epochs: there is no such key. Training arguments go under `train`"),
        ("rows:\n  a: a.yaml\n  a: b.yaml", "line 3: 'a' is there twice"),
        ("rows: {../a: a.yaml}", "so write it as a"),
        ("rows: {a: {model: a.yaml, seeds: 1000}}", "rows: a: seeds: Input should be less than or equal to 100"),
        ("rows: {a: {model: a.yaml, mirror: false}}", "`mirror` does not go with `model`"),
        ("rows: {a: {seeds: 2}}", "exactly one of"),
        ("rows: {a: a.yaml, b: {fuse: [a, c]}}", "needs 'c', which is no row with a `model`"),
        ("rows: {a: a.yaml}\nclaims: {x: {rows: a, over: b}}", "names 'b', which is no row"),
        ("rows: {a: a.yaml}\nclaims: {x: {rows: a, over: a}}", "names 'a' twice"),
        ("rows: {a: a.yaml}\ntrain: &again {x: *again}", "train: x"),
        ("rows: [", "not valid YAML"),
    ],
)
def test_a_mistake_in_a_plan_is_named(text, cause):
    with pytest.raises(InputError, match=rf"plan\.yaml.*{re.escape(cause)}"):
        plan_of(text)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"epoch": 3}, "'epoch' is not a valid"),
        ({"mosaic": 2}, "mosaic=2"),
        ({"project": "x"}, "sets `project` itself"),
    ],
)
def test_a_wrong_training_argument_is_named(arguments, cause):
    with pytest.raises(InputError, match=f"^row: .*{cause}"):
        training_arguments(arguments, "row")


def test_training_arguments_may_be_written_as_for_yolo_or_as_options():
    words = ["a.yaml", "--cos-lr", "b.yaml", "imgsz=320", "--lr0", "1e-3", "--batch=4", "--pretrained", "c.pt"]
    arguments = dict(cos_lr=True, imgsz=320, lr0=0.001, batch=4, pretrained="c.pt")
    assert _split_arguments(words) == (["a.yaml", "b.yaml"], arguments)
