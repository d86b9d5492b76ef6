"""Both papers' comparisons on unseen photos. Rows that are in the results file are skipped, and a killed one resumes.

Usage: python benchmarks/study.py DATA [--schedule short|paper] [--only NAME ...] [--out DIR] [--results FILE]

DATA holds `insulator-defect/` and `cplid/`, and `idid/` if you have it. Every row trains with our trainer, and its
last weights are scored once on test. The table goes to standard output, and the plot beside the results file.
"""

import argparse
import json
import time
from pathlib import Path
from typing import NamedTuple

import matplotlib.pyplot as plt
import numpy as np
from machine import describe
from ultralytics import YOLO
from ultralytics.utils import YAML

from insulator_yolo import Trainer, anomaly_scores, build_ensemble, evaluate, prepare
from insulator_yolo.evaluation.detections import Split
from insulator_yolo.evaluation.flagging import defect_classes
from insulator_yolo.model import has_fpa
from insulator_yolo.shipped import shipped_file

SHORT = dict(epochs=12, imgsz=640, batch=4, nbs=4, optimizer="AdamW", lr0=0.002, warmup_epochs=0.5, warmup_bias_lr=0)
PAPER = dict(epochs=300, imgsz=640, batch=32, optimizer="SGD", lr0=0.01, momentum=0.937, warmup_epochs=3)
SCHEDULES = {
    "short": SHORT | dict(cos_lr=True, close_mosaic=0, crops=128),
    "paper": PAPER | dict(cos_lr=True, flipud=0.5, scale=0.2, patience=0),
}


class Row(NamedTuple):
    """`change` edits the model's YAML. A row with `members` fuses those rows, and `model` then names its booster's."""

    name: str
    model: str = ""
    paper: float | None = None  # the paper's mAP50, on its own split
    data: str = "unseen"
    seed: int = 0
    change: tuple[str, str] | None = None
    members: tuple[str, ...] = ()
    tta: bool = True


AE, MLE, YOLOS = "ae-yolo-efficientnetv2.yaml", "mle-yolo11n.yaml", ("yolov8n", "yolov10n", "yolo11n")
SUBSETS = ("sppelan", "mfca", "mlla", "sppelan-mfca", "sppelan-mlla", "mfca-mlla")
ROWS = [
    Row("yolo11n", "yolo11n.yaml", 0.894),
    Row("mle", MLE),
    *(Row(f"{name}-seed{i}", cfg, seed=i) for i in (1, 2) for name, cfg in (("yolo11n", "yolo11n.yaml"), ("mle", MLE))),
    Row("yolov8n", "yolov8n.yaml", 0.893),
    Row("yolov10n", "yolov10n.yaml", 0.861),
    Row("fused", members=YOLOS, tta=False),
    Row("fused-mirrored", members=YOLOS),
    Row("ae", AE, 0.951),
    Row("fused-mirrored-boosted", "ae", members=YOLOS),
    Row("ae-no-fpa", AE, change=("FPA, [0.25, 0.1]", "nn.Identity, []")),
    Row("ae-no-cbam", AE, change=("b0, True]", "b0, False]")),
    Row("ae-no-term", AE, change=("{ae: 1.0}", "{ae: 0.0}")),
    Row("ae-mobilenetv3", "ae-yolo-mobilenetv3.yaml", 0.896),
    Row("yolo11n-published-split", "yolo11n.yaml", 0.894, "published"),
    Row("yolo26n", "yolo26n.yaml", 0.872),
    Row("yolo11n-cplid", "yolo11n.yaml", 0.877, "cplid"),
    Row("mle-cplid", MLE, 0.921, "cplid"),
    *(Row(f"mle-{subset}", f"mle-yolo11n-{subset}.yaml") for subset in SUBSETS),
    # The two scales are our choice: our copy of the paper lacks its values.
    *(Row(f"mle-scale-{x}", MLE, change=("[0.1, 5]", f"[{x}, 5]")) for x in (0.05, 0.2)),
    *(Row(f"mle-dilation-{x}", MLE, change=("[0.1, 5]", f"[0.1, {x}]")) for x in (3, 7)),
    *(Row(f"mle-window-{x}", MLE, change=("[nc, 8]", f"[nc, {x}]")) for x in (4, 16)),
    Row("ae-resnet50", "ae-yolo-resnet50.yaml", 0.908),
    Row("ae-densenet201", "ae-yolo-densenet201.yaml", 0.927),
    Row("ae-convnext-tiny", "ae-yolo-convnext-tiny.yaml", 0.940),
    Row("yolo11n-idid", "yolo11n.yaml", 0.901, "idid"),
    Row("mle-idid", MLE, 0.953, "idid"),
]
BY_NAME = {row.name: row for row in ROWS}
SOURCES = {"unseen": "insulator-defect", "published": "insulator-defect", "cplid": "cplid", "idid": "idid"}


def dataset(name: str, data: Path, out: Path, crops: int | None) -> Path:
    folder = out / "data" / name
    if not folder.exists():
        split = shipped_file("insulator-defect-split.csv") if name == "unseen" else None
        prepare(data / SOURCES[name], folder, split, keep_leaks=name == "published")
    content = YAML.load(folder / "data.yaml")
    content.setdefault("test", content["val"])  # the published split's copy has no test folder
    YAML.save(file := folder.with_suffix(".yaml"), content | dict(path=str(folder), crops=crops))
    return file


def weights(row: Row, data: Path, out: Path, recipe: dict) -> Path:
    """Trained or fused here, unless an earlier call has done it."""
    recipe, folder = dict(recipe), out / row.name
    data_yaml, last = dataset(row.data, data, out, recipe.get("crops")), folder / "weights/last.pt"
    folder.mkdir(parents=True, exist_ok=True)
    if row.members:
        members = [weights(BY_NAME[name], data, out, recipe) for name in row.members]
        booster = weights(BY_NAME[row.model], data, out, recipe) if row.model else None
        return build_ensemble(members, data_yaml, folder / "fused.pt", booster, row.tta).file
    if not last.exists():
        cfg = row.model
        if row.change:
            (cfg := folder / row.model).write_text(shipped_file(row.model).read_text().replace(*row.change))
        recipe.pop("crops", None)
        options = dict(project=out, name=row.name, exist_ok=True, seed=row.seed, val=False, plots=False)
        YOLO(cfg).train(data=data_yaml, trainer=Trainer, **options | recipe)
    elif (model := YOLO(last)).ckpt["epoch"] >= 0:  # a finished run has -1
        model.train(resume=True, trainer=Trainer)
    return last


def anomaly_auroc(file: Path, split: Split) -> float:
    """How often a defective picture has a higher anomaly score than a healthy one. Chance gives 0.5."""
    defective = np.array([np.isin(rows[:, 4], defect_classes(split.names, ())).any() for rows in split.truth])
    scores = np.array(anomaly_scores(file, split.paths))
    return float((scores[defective, None] > scores[~defective]).mean())


def measure(row: Row, data: Path, out: Path, recipe: dict) -> dict:
    start = time.perf_counter()
    file = weights(row, data, out, recipe)
    seconds = time.perf_counter() - start if row.members else YOLO(file).ckpt["train_results"]["time"][-1]
    scores = evaluate([file], data_yaml := out / "data" / f"{row.data}.yaml", "test")
    figures = {key: value for key, value in scores.items() if key.startswith("map50")}
    classes = {name: found["ap50"] for name, found in scores["classes"].items()}
    if not row.members and has_fpa(YOLO(file).model):
        figures["anomaly_auroc"] = anomaly_auroc(file, Split(data_yaml, "test"))
    return row._asdict() | dict(recipe=recipe, hardware=describe(), seconds=round(seconds), ap50=classes) | figures


def report(results: dict, plot: Path) -> None:
    print("| Row | Test mAP50 | Test mAP50-95 | The paper's mAP50 | Minutes |\n| --- | --- | --- | --- | --- |")
    for row in ROWS:
        cells, minutes = ["not run", ""], ""
        if found := results.get(row.name):
            cells = [
                "{:.3f} ({:.3f} to {:.3f})".format(found[k], *found[f"{k}_interval"]) for k in ("map50", "map50_95")
            ]
            minutes = round(found["seconds"] / 60)
        print(f"| `{row.name}` | {' | '.join(cells)} | {row.paper or ''} | {minutes} |")
    if results:
        _, axes = plt.subplots(figsize=(7, 1 + len(results) / 4), layout="constrained")
        for name, found in reversed(results.items()):
            axes.plot(found["map50_interval"], [name] * 2, "C0", [found["map50"]], [name], "C0o")
        axes.set_xlabel("Test mAP50, with its 95% interval")
        plt.savefig(plot)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--schedule", choices=SCHEDULES, default="short")
    parser.add_argument("--only", nargs="*", choices=BY_NAME, default=list(BY_NAME), metavar="NAME")
    parser.add_argument("--out", type=Path, default=Path("runs/study"))
    parser.add_argument("--results", type=Path, default=Path(__file__).with_name("study.json"))
    args = parser.parse_args()
    everything = json.loads(args.results.read_text()) if args.results.exists() else {}
    done = everything.setdefault(args.schedule, {})
    for wanted in map(BY_NAME.get, args.only):
        if wanted.name not in done and (args.data / SOURCES[wanted.data]).exists():
            done[wanted.name] = measure(wanted, args.data, args.out.resolve() / args.schedule, SCHEDULES[args.schedule])
            args.results.write_text(json.dumps(everything, indent=1))
    report(done, args.results.with_name(f"study-{args.schedule}.png"))
