"""Both papers' comparisons on unseen photos. Rows that are in the results file are skipped, and a killed one resumes.

Usage: python benchmarks/study.py DATA [--schedule short|paper] [--only NAME ...] [--out DIR] [--results FILE]

DATA holds `insulator-defect/` and `cplid/`, and `idid/` if you have it. Every row trains with our trainer, and its
last weights are scored once on test. The tables go to standard output, and the plot beside the results file.
Several of these commands may run at once, if they train different rows.
"""

import argparse
import json
import time
from pathlib import Path

import numpy as np
from filelock import FileLock
from machine import describe
from study_plan import BY_NAME, SCHEDULES, SOURCES, Row
from study_report import report
from ultralytics import YOLO
from ultralytics.utils import YAML

from insulator_yolo import Trainer, anomaly_scores, build_ensemble, prepare
from insulator_yolo.datasets.classes.strings_and_defects import defect_classes
from insulator_yolo.ensemble.fusion import IOU, boost
from insulator_yolo.evaluation.bootstrap import Estimate, Resamples
from insulator_yolo.evaluation.coco import Matches
from insulator_yolo.evaluation.detections import Split
from insulator_yolo.evaluation.flagging import defective_pictures
from insulator_yolo.files.shipped import shipped_file
from insulator_yolo.model import has_fpa


class Study:
    """The rows of one schedule, whose datasets and weights lie under `out`."""

    def __init__(self, data: Path, out: Path, recipe: dict) -> None:
        self.data, self.out, self.recipe = data, out, recipe
        self.lock = FileLock(out / "lock")

    def can_run(self, row: Row) -> bool:
        return (self.data / SOURCES[row.data]).exists() and (not row.whole or "crops" in self.recipe)

    def recipe_for(self, row: Row) -> dict:
        return self.recipe | (dict(crops=None, rect=True) if row.whole else {})

    def dataset(self, row: Row) -> Path:
        folder, crops = self.out / "data" / row.data, self.recipe_for(row).get("crops")
        with self.lock:
            if not folder.exists():
                split = shipped_file("insulator-defect-split.csv") if row.data == "unseen" else None
                prepare(self.data / SOURCES[row.data], folder, split, keep_leaks=row.data == "published")
            if not (file := folder.with_name(f"{row.data}-{crops or 'whole'}.yaml")).exists():
                content = YAML.load(folder / "data.yaml")
                content.setdefault("test", content["val"])  # the published split's copy has no test folder
                YAML.save(file, content | dict(path=str(folder), crops=crops))
        return file

    def weights(self, name: str) -> Path:
        """Trained here, unless an earlier call has done it."""
        row, folder = BY_NAME[name], self.out / name
        if not (last := folder / "weights/last.pt").exists():
            cfg = row.model
            if row.change:
                folder.mkdir(parents=True, exist_ok=True)
                (cfg := folder / row.model).write_text(shipped_file(row.model).read_text().replace(*row.change))
            options = {key: value for key, value in self.recipe_for(row).items() if key != "crops"}
            options |= dict(project=self.out, name=name, exist_ok=True, seed=row.seed, val=False, plots=False)
            YOLO(cfg).train(data=self.dataset(row), trainer=Trainer, **options)
        elif (model := YOLO(last)).ckpt["epoch"] >= 0:  # a finished run has -1
            model.train(resume=True, trainer=Trainer)
        return last

    def measure(self, row: Row) -> dict:
        data = self.dataset(row)
        members = [self.weights(name) for name in row.members]
        booster = self.weights(row.booster) if row.booster else None
        start = time.perf_counter()
        if not members:
            model = YOLO(file := self.weights(row.name))
            seconds = model.ckpt["train_results"]["time"][-1]  # since the last resume
            figures = dict(seconds=seconds, val_map50=val_map50(model)) | score(model, data)
            if has_fpa(model.model):
                figures["anomaly"] = anomaly_figures(file, data)
        elif row.fuse:
            built = build_ensemble(members, data, self.out / f"{row.name}.pt", booster, row.tta)
            figures = dict(seconds=time.perf_counter() - start, val_map50=built.map50) | score(YOLO(built.file), data)
        else:
            best = max(map(YOLO, members), key=val_map50)
            figures = dict(seconds=0, chosen=best.ckpt["train_args"]["name"]) | score(best, data, iou=IOU)
        return row._asdict() | dict(recipe=self.recipe_for(row), hardware=describe()) | figures


def val_map50(model: YOLO) -> float:
    return model.ckpt["train_metrics"]["metrics/mAP50(B)"]


def score(model: YOLO, data: Path, **options: float) -> dict:
    """Test figures. Each resample's mAP50 is kept, so that rows can be compared without their weights."""
    split = Split(data, "test")
    matches = Matches(split, split.detect(model, model.ckpt_path, **options))
    map50, map50_95, by_class = Resamples(split.photos()).mean_ap(matches)
    figures = Estimate.of(map50).as_json("map50") | Estimate.of(map50_95).as_json("map50_95")
    return figures | dict(ap50=dict(zip(split.names.values(), by_class[:, 0])), rounds=map50.round(4).tolist())


def anomaly_figures(file: Path, data: Path) -> dict:
    """AUROC is how often a defective picture has a higher anomaly score than a healthy one. Chance gives 0.5.

    Healthy photos are so few that all splits count, the training photos too.
    """
    defective, scores = [], []
    for split in (Split(data, name) for name in ("train", "val", "test")):
        first = np.unique(split.photos(), return_index=True)[1]  # one picture of each photo
        defective += defective_pictures(split.truth, defect_classes(split.names, ()))[first].tolist()
        scores += anomaly_scores(file, [split.paths[i] for i in first])
    bad, good = np.compress(defective, scores), np.compress(np.logical_not(defective), scores)
    wins = np.sign(bad[:, None] - good) / 2 + 0.5
    draws = Resamples(np.arange(len(scores))).draws
    on_bad, on_good = draws[:, defective], draws[:, np.logical_not(defective)]
    auroc = Estimate.of(((on_bad @ wins) * on_good).sum(1) / (on_bad.sum(1) * on_good.sum(1)))
    factors = [boost(min(scores)), boost(max(scores))]
    return auroc.as_json("auroc") | dict(defective=len(bad), healthy=len(good), boost_range=factors)


def read(results: Path) -> dict[str, dict]:
    lines = results.read_text().splitlines() if results.exists() else []
    return {row["name"]: row for row in map(json.loads, lines)}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--schedule", choices=SCHEDULES, default="short")
    parser.add_argument("--only", nargs="*", choices=BY_NAME, default=list(BY_NAME), metavar="NAME")
    parser.add_argument("--out", type=Path, default=Path("runs/study"))
    parser.add_argument("--results", type=Path, help="benchmarks/results/study-SCHEDULE.jsonl unless given")
    args = parser.parse_args()
    results = args.results or Path(__file__).with_name("results") / f"study-{args.schedule}.jsonl"
    study = Study(args.data, args.out.resolve() / args.schedule, SCHEDULES[args.schedule])
    for wanted in map(BY_NAME.get, args.only):
        if wanted.name not in read(results) and study.can_run(wanted):
            found = study.measure(wanted)
            with study.lock, results.open("a") as file:
                file.write(f"{json.dumps(found)}\n")
    report(read(results), results.with_suffix(".png"))
