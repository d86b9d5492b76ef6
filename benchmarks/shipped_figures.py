"""The model card's figures, from the folder of photos that `python -m recipe prepare` wrote.

Usage: python benchmarks/shipped_figures.py DATA OUT [--model M.pt] [--parts test sizes cplid pasted leak int8]

`sizes` scores DATA/full-size, by `predict` and by `inspect`, beside the same photos' small copies.
`pasted` scores CPLID's pasted defects, by any finding whose centre is in the box.
`leak` scores the published val pictures, apart for the photos that the model trained on and for the others.
"""

import argparse
import json
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from flight import CONF, average_precisions, boxes_by_file
from ultralytics import YOLO
from ultralytics.utils import YAML

from insulator_yolo import evaluate, evaluate_search, inspect, prepare
from insulator_yolo.cli.printing import show_evaluation, show_search
from insulator_yolo.datasets.records import BENCHMARK_CLASSES
from insulator_yolo.evaluation.detections import Split
from insulator_yolo.files.shipped import user_or_shipped


def subset(pictures: list[Path], folder: Path) -> Path:
    for kind, suffix in (("images", ".jpg"), ("labels", ".txt")):
        (folder / kind).mkdir(parents=True)
        for picture in pictures:
            shutil.copy(str(picture.with_suffix(suffix)).replace("/images/", f"/{kind}/"), folder / kind)
    YAML.save(folder / "data.yaml", dict(train="images", val="images", names=list(BENCHMARK_CLASSES)))
    return folder / "data.yaml"


def show_map50(model: str, name: str, pictures: list[Path], scratch: Path) -> None:
    scores = evaluate([model], subset(pictures, scratch / name))
    print(f"{name}, {len(pictures)} pictures: {scores['map50']:.3f}", np.round(scores["map50_interval"], 3))


def leak(model: str, data: Path, out: Path, scratch: Path) -> None:
    published = {picture.name for picture in (data / "insulator-defect/val/img").iterdir()}
    pictures = [picture for picture in (out / "defects/images").glob("*/*") if picture.name in published]
    for name, trained in (("trained on", True), ("unseen", False)):
        show_map50(model, name, [p for p in pictures if (p.parent.name == "train") == trained], scratch)


def sizes(model: str, data: Path, out: Path, scratch: Path) -> None:
    large = sorted((data / "full-size/images").iterdir())
    photos = {picture.stem.rstrip("hvd") for picture in large}
    small = [picture for picture in (out / "defects/images/test").iterdir() if picture.stem.rstrip("hvd") in photos]
    show_map50(model, "full-size", large, scratch)
    show_map50(model, "small copies", small, scratch)
    split = Split(scratch / "full-size/data.yaml", "val")
    truth = {path.name: np.insert(rows, 4, 1, 1) for path, rows in zip(split.paths, split.truth)}
    inspect(data / "full-size/images", scratch / "out", model, conf=CONF)
    plain = YOLO(model)
    for name, found in (
        ("inspect", boxes_by_file(json.loads((scratch / "out/detections.json").read_text()))),
        ("predict", {path.name: plain(path, conf=CONF, verbose=False)[0].boxes.data.numpy() for path in large}),
    ):
        scores = average_precisions(truth, found, list(truth))
        print(f"full-size by {name} from {CONF}: {np.mean(scores):.3f}", np.round(scores, 3))


def pasted(model: str, data: Path, scratch: Path) -> None:
    prepared = prepare(data / "cplid/Defective_Insulators", scratch / "pasted")
    every_split = [f"images/{folder.name}" for folder in (scratch / "pasted/images").iterdir()]
    whole = scratch / "pasted/whole.yaml"
    YAML.save(whole, YAML.load(prepared.data_yaml) | {"val": every_split})
    show_search(evaluate_search(model, whole, rule="centre"))


def int8(model: str, out: Path, scratch: Path) -> None:
    data = out / "defects/data.yaml"
    options = dict(format="openvino", quantize=8, dynamic=True, data=data, split="train", fraction=0.1)
    export = YOLO(shutil.copy(user_or_shipped(model), scratch)).export(**options)
    show_evaluation(evaluate([model, export], data, "val"))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--model", default="insulator-n.pt")
    parser.add_argument("--parts", nargs="+", default=["test", "sizes", "cplid", "pasted", "leak", "int8"])
    args = parser.parse_args()
    with TemporaryDirectory() as scratch:
        for part, folder in (("test", "defects"), ("cplid", "cplid")):
            if part in args.parts:
                show_evaluation(evaluate([args.model], args.out / folder / "data.yaml", "test"))
        if "sizes" in args.parts:
            sizes(args.model, args.data, args.out, Path(scratch))
        if "pasted" in args.parts:
            pasted(args.model, args.data, Path(scratch))
        if "leak" in args.parts:
            leak(args.model, args.data, args.out, Path(scratch))
        if "int8" in args.parts:
            int8(args.model, args.out, Path(scratch))
