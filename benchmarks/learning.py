"""What `insulator-yolo learn` and `yolo train` make of a few labelled photos of glass strings.

Usage: python benchmarks/learning.py DATA BASE.pt --method learn|train|none [--teach PHOTOS] [--boxes N] [--minutes M]

DATA is the folder that recipe/README.md describes. Each call adds a row to benchmarks/results/learning.jsonl.
"""

import argparse
import json
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from machine import describe, run_command
from ultralytics.utils import YAML

from insulator_yolo import evaluate, evaluate_search

RESULTS = Path(__file__).parent / "results" / "learning.jsonl"
GAP = "missing-disc"
CONF = 0.25
# Small batches give a few minutes many more steps than Ultralytics' default of 16, gathered to 64.
TRAIN_SETTINGS = ["batch=4", "nbs=4", "cache=ram", "val=False", "plots=False"]


def split(data: Path, teach: str) -> tuple[list[Path], list[Path]]:
    """The photos that teach, and those that are scored."""
    glass = sorted((data / "glass/images").iterdir())
    half = len(glass) // 2
    return {
        "first-half": (glass[:half], glass[half:]),
        "second-half": (glass[half:], glass[:half]),
        "real-flight": (sorted((data / "real-flight/images").iterdir()), glass),
    }[teach]


def label_file(photo: Path) -> Path:
    return photo.parents[1] / "labels" / f"{photo.stem}.txt"


def count_boxes(photos: list[Path]) -> int:
    return sum(len(label_file(photo).read_text().splitlines()) for photo in photos)


def first_with(boxes: int, photos: list[Path]) -> list[Path]:
    """The first photos that hold so many boxes."""
    chosen = []
    for photo in photos:
        if count_boxes(chosen) < boxes:
            chosen.append(photo)
    return chosen


def copy_set(photos: list[Path], folder: Path) -> Path:
    """Copy photos with their labels, and return their data YAML, which lies beside the folder."""
    for part, files in {"images": photos, "labels": map(label_file, photos)}.items():
        (folder / part).mkdir(parents=True)
        for file in files:
            shutil.copy(file, folder / part)
    (folder / "classes.txt").write_text(GAP)
    data_yaml = folder.with_suffix(".yaml")
    YAML.save(data_yaml, {"path": str(folder), "train": "images", "val": "images", "names": [GAP]})
    return data_yaml


def teach(method: str, base: Path, data_yaml: Path, minutes: float) -> tuple[Path, dict]:
    """The new model, and what it cost."""
    scratch = data_yaml.parent
    if method == "none":
        return base, {}
    if method == "learn":
        model = scratch / "taught.pt"
        options = ["--model", base, "--minutes", minutes, "--out", model]
        seconds, megabytes = run_command("insulator-yolo", "learn", data_yaml.with_suffix(""), *options)
    else:
        model = scratch / "train/weights/last.pt"
        options = [f"model={base}", f"data={data_yaml}", f"time={minutes / 60}", f"project={scratch}"]
        seconds, megabytes = run_command("yolo", "train", *options, *TRAIN_SETTINGS)
    return model, {"seconds": round(seconds), "peak_mb": round(megabytes)}


def score(model: Path, data_yaml: Path) -> dict:
    (figures,) = evaluate_search(model, data_yaml, rule="centre", conf=CONF)["models"]
    (counts,) = [counts for counts in figures["thresholds"] if counts["conf"] == CONF]
    return {
        "ap": round(figures["ap"], 3),
        "ap_interval": [round(end, 3) for end in figures["ap_interval"]],
        "labelled": figures["defects"],
        "found": counts["found"],
        "false": counts["false"],
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("base", type=Path)
    parser.add_argument("--method", choices=["learn", "train", "none"], required=True)
    parser.add_argument("--teach", choices=["first-half", "second-half", "real-flight"], default="first-half")
    parser.add_argument("--boxes", type=int, help="Teach only the first photos that hold so many.")
    parser.add_argument("--minutes", type=float, default=5)
    parser.add_argument("--porcelain", type=Path, help="A data YAML whose val mAP50 is measured too.")
    parser.add_argument("--keep", type=Path, help="Copy the new model here.")
    parser.add_argument("--results", type=Path, default=RESULTS)
    arguments = parser.parse_args()

    teaching, scored = split(arguments.data, arguments.teach)
    if arguments.boxes:
        teaching = first_with(arguments.boxes, teaching)
    row = {"base": arguments.base.stem, "method": arguments.method, "teach": arguments.teach}
    row |= {"photos": len(teaching), "boxes": count_boxes(teaching), "minutes": arguments.minutes}
    with TemporaryDirectory() as scratch:
        lessons = copy_set(teaching, Path(scratch, "teaching"))
        model, cost = teach(arguments.method, arguments.base.resolve(), lessons, arguments.minutes)
        if arguments.keep:
            shutil.copy(model, arguments.keep)
        row |= cost | score(model, copy_set(scored, Path(scratch, "scored")))
        if arguments.porcelain:
            row["porcelain_val_map50"] = round(evaluate(model, arguments.porcelain, "val")["map50"], 3)
    line = json.dumps(row | {"machine": describe()})
    with arguments.results.open("a") as stream:
        print(line, file=stream)
    print(line)
