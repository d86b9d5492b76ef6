"""`inspect` beside SAHI and plain `predict`, on a flight from make_flight.py, with the same weights on OpenVINO.

Usage: python benchmarks/flight.py FLIGHT [--model M.pt] [--sahi-photos N]

`inspect` is timed from start to exit, with its export cached. The others' start-up is not counted. Every method keeps
boxes down to one score, for timing and for AP alike. SAHI is slow, so it may be given only the first photos, and the
others are then scored on those too.
"""

import argparse
import json
import shutil
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace

import numpy as np
from machine import describe, run_command
from ultralytics import YOLO

from insulator_yolo.evaluation.coco import Matches
from insulator_yolo.files.shipped import user_or_shipped

CONF = 0.05


def boxes_by_file(coco: dict) -> dict[str, np.ndarray]:
    rows = {image["id"]: [] for image in coco["images"]}
    classes = {category["id"]: i for i, category in enumerate(coco["categories"])}
    for box in coco["annotations"]:
        x, y, w, h = box["bbox"]
        rows[box["image_id"]].append([x, y, x + w, y + h, box.get("score", 1), classes[box["category_id"]]])
    return {image["file_name"]: np.array(rows[image["id"]]).reshape(-1, 6) for image in coco["images"]}


def average_precisions(truth: dict, found: dict, names: list[str]) -> list[float]:
    """AP50 for flashover, broken and strings."""
    rows = [np.delete(truth[name], 4, 1) for name in names]
    split = SimpleNamespace(paths=names, sizes=[(0, 0)] * len(names), truth=rows, names=dict(enumerate("fbs")))
    matches = Matches(split, [found[name] for name in names])
    return [matches.average_precision(label)["ap50"] for label in range(3)]


def timed(detect, flight: Path, names: list[str]) -> tuple[float, dict]:
    detect(flight / "photos" / names[0])
    start = time.perf_counter()
    found = {name: detect(flight / "photos" / name) for name in names}
    return (time.perf_counter() - start) / len(names), found


def sahi_rows(export: str, flight: Path, names: list[str]) -> dict[str, tuple[float, dict]]:
    """One pass over the tiles, merged in both of SAHI's usual ways."""
    from sahi import AutoDetectionModel
    from sahi.postprocess.combine import GreedyNMMPostprocess, NMSPostprocess
    from sahi.predict import get_sliced_prediction

    options = dict(model_path=export, confidence_threshold=CONF, device="cpu", image_size=640, task="detect")
    model = AutoDetectionModel.from_pretrained("ultralytics", **options)
    unmerged = dict(postprocess_type="NMS", postprocess_match_metric="IOU", postprocess_match_threshold=1, verbose=0)

    def detect(photo: Path) -> list:
        return get_sliced_prediction(str(photo), model, 640, 640, **unmerged).object_prediction_list

    seconds, found = timed(detect, flight, names)

    def merged(merge, name: str) -> np.ndarray:
        boxes = merge(found[name]) if found[name] else []
        return np.array([[*box.bbox.to_xyxy(), box.score.value, box.category.id] for box in boxes]).reshape(-1, 6)

    # NMM goes last, since it changes the boxes in place.
    merges = {"NMS": NMSPostprocess(0.5, "IOU", False), "greedy NMM": GreedyNMMPostprocess(0.5, "IOS", False)}
    return {f"SAHI, {how}": (seconds, {name: merged(merge, name) for name in names}) for how, merge in merges.items()}


def main(flight: Path, model: str, sahi_photos: int | None) -> None:
    truth = boxes_by_file(json.loads((flight / "truth.json").read_text()))
    names, rows = list(truth), {}
    with TemporaryDirectory() as scratch:
        command = ["insulator-yolo", "inspect", "--model", model, "--conf", CONF, "--out"]
        run_command(*command, f"{scratch}/warm", flight / "photos" / names[0])
        seconds, _ = run_command(*command, f"{scratch}/out", flight / "photos", "--towers", flight / "towers.csv")
        rows["inspect"] = (
            seconds / len(names),
            boxes_by_file(json.loads(Path(scratch, "out/detections.json").read_text())),
        )
        tiles, whole = (YOLO(shutil.copy(user_or_shipped(model), f"{scratch}/{name}.pt")) for name in "ab")
        plain = YOLO(whole.export(format="openvino", dynamic=True), task="detect")
        options = dict(conf=CONF, imgsz=whole.overrides["imgsz"], verbose=False)
        rows["predict"] = timed(lambda photo: plain(photo, **options)[0].boxes.data.numpy(), flight, names)
        rows |= sahi_rows(tiles.export(format="openvino", imgsz=640), flight, names[:sahi_photos])
    print(describe(), "| Method | Photos scored | Seconds a photo | Defect AP50 | String AP50 |", sep="\n")
    for method, (seconds, found) in rows.items():
        for count in sorted({len(found), len(names[:sahi_photos])}):
            flashover, broken, string = average_precisions(truth, found, names[:count])
            print(f"| {method} | {count} | {seconds:.3f} | {(flashover + broken) / 2:.3f} | {string:.3f} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("flight", type=Path)
    parser.add_argument("--model", default="insulator-n.pt")
    parser.add_argument("--sahi-photos", type=int)
    main(**vars(parser.parse_args()))
