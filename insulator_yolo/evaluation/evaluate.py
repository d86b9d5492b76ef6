"""Score checkpoints, ensembles and exports on one split, side by side."""

import json
from collections.abc import Sequence
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

from insulator_yolo.datasets.classes.matching import lacking, require_shared_classes
from insulator_yolo.datasets.classes.strings_and_defects import defect_classes
from insulator_yolo.errors import InputError
from insulator_yolo.evaluation.bootstrap import Estimate, MeanAP, Resamples
from insulator_yolo.evaluation.coco import SIZES, Matches
from insulator_yolo.evaluation.detections import Split
from insulator_yolo.evaluation.flagging import flagging, threshold_for
from insulator_yolo.evaluation.plots import draw_mistakes, plot_curves
from insulator_yolo.runtime.loading import load_detector
from insulator_yolo.runtime.overrides import only_warnings


class _Scored(NamedTuple):
    file: str
    matches: Matches
    compared: MeanAP  # over the classes that may decide between models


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
    """Score detectors on one split of a dataset, and compare them.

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

    Returns:
        The figures that `insulator-yolo evaluate --json` writes. docs/evaluation.md lists the keys.

    Raises:
        InputError: If a model or the split cannot be opened, they share no class, or a number is out of range.
    """
    if isinstance(models, str | Path):
        models = [models]
    files = list(map(str, models))
    if not (files and 0 <= conf <= 1 and 0 < recall <= 1):
        raise InputError(f"Give at least one model, and conf ({conf}) and recall ({recall}) as fractions such as 0.9")
    detectors = [load_detector(file, exports=True) for file in files]
    pictures = Split(data, split)
    with only_warnings():  # an export is opened for its names
        own_names = [detector.names for detector in detectors]
    for names, file in zip(own_names, files):
        require_shared_classes(names, pictures.names, file, data)
    unchecked = [name for label, name in pictures.names.items() if label not in pictures.checked]
    defect_ids = defect_classes(pictures.names, defects)
    resamples = Resamples(pictures.photos())

    reports = []
    scored = []
    for detector, file, names in zip(detectors, files, own_names):
        detections = pictures.detect(detector, file, imgsz=imgsz, device=device)
        matches = Matches(pictures, detections)
        rounds = resamples.mean_ap(matches)
        report = {
            "model": file,
            **_box_figures(pictures, matches, rounds, conf, recall),
            "flagging": flagging(pictures.truth, detections, defect_ids, resamples, conf, recall),
            "unscored_classes": lacking(pictures.names, names),
            "missing_classes": lacking(names, pictures.names),
        }
        reports.append(report)
        compared = resamples.mean_ap(matches, pictures.checked) if unchecked else rounds
        scored.append(_Scored(file, matches, compared))

    if out:
        _write_files(Path(out), pictures, scored, conf, resamples.photos.tolist())
    only_report = reports[0] if len(reports) == 1 else {}
    return {
        "data": str(data),
        "split": split,
        "pictures": len(pictures.paths),
        "photos": resamples.count,
        "skipped": pictures.skipped,
        "conf": conf,
        "unchecked_classes": unchecked,
        "defect_classes": [pictures.names[label] for label in defect_ids],
        **only_report,
        "models": reports,
        "differences": [_difference(earlier, later) for earlier, later in combinations(scored, 2)],
    }


def _difference(earlier: _Scored, later: _Scored) -> dict:
    """How much better the later model is, round by round on the same photos."""
    map50 = later.compared.map50 - earlier.compared.map50
    map50_95 = later.compared.map50_95 - earlier.compared.map50_95
    return {
        "model": later.file,
        "minus": earlier.file,
        **Estimate.of(map50).as_json("map50"),
        **Estimate.of(map50_95).as_json("map50_95"),
    }


def _box_figures(split: Split, matches: Matches, rounds: MeanAP, conf: float, recall: float) -> dict:
    """The values are pycocotools' own, to the last digit. The rounds give only the intervals."""
    classes = {}
    for label, name in split.names.items():
        of_class = matches.classes[label]
        classes[name] = {
            "boxes": len(of_class.truth_ids),
            **Estimate.of(rounds.class_ap50[label]).as_json("ap50"),
            **matches.average_precision(label),
            **matches.at_threshold([label], conf),
            "threshold_for_recall": threshold_for(of_class.truth_scores, recall),
        }
    return {
        "map50": matches.map50,
        "map50_interval": Estimate.of(rounds.map50).interval,
        "map50_95": matches.map50_95,
        "map50_95_interval": Estimate.of(rounds.map50_95).interval,
        **matches.at_threshold(list(split.names), conf),
        "classes": classes,
        "sizes": {size: matches.average_precision(size=size) for size in SIZES if size != "all"},
    }


def _write_files(out: Path, split: Split, scored: list[_Scored], conf: float, photos: list[int]) -> None:
    out.mkdir(parents=True, exist_ok=True)
    matches_by_file = {model.file: model.matches for model in scored}
    plot_curves(split, matches_by_file, out / "precision-recall.png")
    truth = scored[0].matches.truth.as_coco(range(len(split.paths))).dataset
    (out / "truth.json").write_text(json.dumps(truth))
    for number, model in enumerate(scored, 1):
        prefix = f"{number}-{Path(model.file).stem}"
        draw_mistakes(split, model.matches, conf, photos, out / f"{prefix}-mistakes.jpg")
        model.matches.detections.write_list(out / f"{prefix}-detections.json")
