"""Score checkpoints, ensembles and exports on one split, side by side."""

import json
from collections.abc import Sequence
from itertools import combinations
from pathlib import Path

import numpy as np

from insulator_yolo.datasets.classes.matching import lacking, require_shared_classes
from insulator_yolo.datasets.classes.strings_and_defects import defect_classes
from insulator_yolo.errors import InputError
from insulator_yolo.evaluation.bootstrap import Estimate, Resamples
from insulator_yolo.evaluation.coco import Matches
from insulator_yolo.evaluation.detections import Split
from insulator_yolo.evaluation.flagging import flagging, threshold_for
from insulator_yolo.evaluation.plots import draw_mistakes, plot_curves
from insulator_yolo.runtime.loading import load_detector
from insulator_yolo.runtime.silencing import quiet


def evaluate(
    models: str | Path | Sequence[str | Path],
    data: str | Path,
    split: str = "val",
    *,
    conf: float = 0.25,
    recall: float = 0.95,
    defects: Sequence[str] = (),
    imgsz: int | None = None,
    device: str | None = None,
    out: str | Path | None = None,
) -> dict:
    """The figures that `insulator-yolo evaluate --json` writes. docs/evaluation.md lists the keys.

    Args:
        models: Checkpoints, ensembles or exports. Their classes are matched with the dataset's by name.
        data: The data YAML.
        split: `train`, `val` or `test`.
        conf: The threshold for precision, recall, F1 and flagging. AP uses all detections.
        recall: The recall whose threshold is wanted.
        defects: The classes that make a photo defective. By default, all but names like `insulator` and `good`.
        imgsz: The input size, if not each model's own.
        device: As in Ultralytics.
        out: A folder for the plots, and for the detections and true boxes in COCO's format.
    """
    files = [str(model) for model in ([models] if isinstance(models, str | Path) else models)]
    if not (files and 0 <= conf <= 1 and 0 < recall <= 1):
        raise InputError(f"Give at least one model, and conf ({conf}) and recall ({recall}) as fractions such as 0.9")
    loaded = [load_detector(file, exports=True) for file in files]
    pictures = Split(data, split)
    with quiet():
        own_names = [model.names for model in loaded]
    for names, file in zip(own_names, files):
        require_shared_classes(names, pictures.names, file, data)
    unchecked = [name for i, name in pictures.names.items() if i not in pictures.checked]
    defect_ids = defect_classes(pictures.names, defects)
    resamples = Resamples(pictures.photos())

    reports, matches, compared = [], [], []
    for model, file, names in zip(loaded, files, own_names):
        detections = pictures.detect(model, file, imgsz=imgsz, device=device)
        matched = Matches(pictures, detections)
        rounds = resamples.mean_ap(matched)
        report: dict = {"model": file} | _box_figures(pictures, matched, rounds, conf, recall)
        report["flagging"] = flagging(pictures.truth, detections, defect_ids, resamples, conf, recall)
        report["unscored_classes"] = lacking(pictures.names, names)
        report["missing_classes"] = lacking(names, pictures.names)
        reports.append(report)
        matches.append(matched)
        compared.append(resamples.mean_ap(matched, pictures.checked) if unchecked else rounds)
    differences = []
    for a, b in combinations(range(len(files)), 2):
        gains = _means(compared[b][0] - compared[a][0], compared[b][1] - compared[a][1])
        differences.append({"model": files[b], "minus": files[a]} | gains)
    if out:
        _write_files(Path(out), pictures, files, matches, conf, resamples.photos.tolist())
    return {
        "data": str(data),
        "split": split,
        "pictures": len(pictures.paths),
        "photos": resamples.count,
        "skipped": pictures.skipped,
        "conf": conf,
        "unchecked_classes": unchecked,
        "defect_classes": [pictures.names[i] for i in defect_ids],
        **(reports[0] if len(reports) == 1 else {}),
        "models": reports,
        "differences": differences,
    }


def _means(map50: np.ndarray, map50_95: np.ndarray) -> dict:
    return Estimate.of(map50).as_json("map50") | Estimate.of(map50_95).as_json("map50_95")


def _box_figures(split: Split, matches: Matches, rounds: tuple, conf: float, recall: float) -> dict:
    classes = {
        name: {"boxes": len(matches.classes[i].truth_ids)}
        | Estimate.of(rounds[2][i]).as_json("ap50")
        | matches.average_precision(i)
        | matches.at_threshold([i], conf)
        | {"threshold_for_recall": threshold_for(matches.classes[i].truth_scores, recall)}
        for i, name in split.names.items()
    }
    sizes = {name: matches.average_precision(size=i) for i, name in enumerate(("small", "medium", "large"), 1)}
    exact = {"map50": matches.map50, "map50_95": matches.map50_95}  # pycocotools' own, to the last digit
    return (
        _means(*rounds[:2])
        | exact
        | matches.at_threshold(list(split.names), conf)
        | {"classes": classes, "sizes": sizes}
    )


def _write_files(
    out: Path, split: Split, files: list[str], matches: list[Matches], conf: float, photos: list[int]
) -> None:
    out.mkdir(parents=True, exist_ok=True)
    plot_curves(split, dict(zip(files, matches)), out / "precision-recall.png")
    (out / "truth.json").write_text(json.dumps(matches[0].truth.dataset))
    for number, (file, one) in enumerate(zip(files, matches), 1):
        draw_mistakes(split, one, conf, photos, out / f"{number}-{Path(file).stem}-mistakes.jpg")
        (out / f"{number}-{Path(file).stem}-detections.json").write_text(
            json.dumps(one.detections.dataset["annotations"])
        )
