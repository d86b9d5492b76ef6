"""Score what `inspect` would report, where `evaluate` scores one pass over a shrunken picture."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import combinations
from pathlib import Path

import numpy as np

from insulator_yolo.datasets.classes.matching import ids_by_name, require_shared_classes
from insulator_yolo.datasets.classes.strings_and_defects import defect_classes
from insulator_yolo.errors import InputError
from insulator_yolo.evaluation.bootstrap import Estimate, Resamples
from insulator_yolo.evaluation.detections import Split
from insulator_yolo.evaluation.findings import RULES, Outcomes, Tally
from insulator_yolo.files.shipped import user_or_shipped
from insulator_yolo.inspection.search.detection import Finder, open_finder
from insulator_yolo.inspection.search.frame import Frame
from insulator_yolo.inspection.search.geometry import areas
from insulator_yolo.inspection.search.looks import CANDIDATE_SCORE
from insulator_yolo.runtime.boxes import Boxes
from insulator_yolo.runtime.cores import cores

THRESHOLDS = (0.05, 0.1, 0.15, 0.25, 0.35, 0.5, 0.7)
SIZES = {"small": (0, 32), "medium": (32, 96), "large": (96, np.inf)}  # COCO's, as the side of a square of that area


def evaluate_search(
    models: str | Path | Sequence[str | Path],
    data: str | Path,
    split: str = "val",
    *,
    rule: str = "iou",
    conf: float = 0.25,
    strings: Sequence[str] = (),
    defects: Sequence[str] = (),
    imgsz: int | None = None,
    tile: bool = False,
    device: str | None = None,
) -> dict:
    """Search a split's pictures as `inspect` does, and score the defects that it reports.

    Args:
        models: Checkpoints, ensembles or exports. Their classes are matched with the dataset's by name.
        data: The data YAML.
        split: `train`, `val` or `test`.
        rule: `iou` for the same class at an IoU of 0.5, or `centre` for any finding whose centre is in the box.
        conf: A threshold to report beside the usual ones.
        strings: The models' classes for whole strings, if their names do not say.
        defects: The classes for defects, likewise.
        imgsz: As for `inspect`.
        tile: As for `inspect`.
        device: As for `yolo`.

    Returns:
        The figures that `insulator-yolo evaluate --search --json` writes. docs/learning.md lists the keys.

    Raises:
        InputError: If a model or the split cannot be opened, the split has no defect, or an argument is wrong.
    """
    files = [str(models)] if isinstance(models, str | Path) else list(map(str, models))
    rule = rule.lower().replace("center", "centre")
    if rule not in RULES or not files or not 0 < conf <= 1:
        raise InputError(f"Give at least one model, a rule ({rule}) of {' or '.join(RULES)}, and conf ({conf}) up to 1")
    pictures = Split(data, split)
    defect_ids = defect_classes(pictures.names, defects)
    labels = []
    for rows in pictures.truth:
        boxes = Boxes(rows[:, :4], np.ones(len(rows)), rows[:, 4].astype(int))
        labels.append(boxes[np.isin(boxes.classes, defect_ids)])
    if not any(map(len, labels)):
        raise InputError(f"{data}: its {split} split has no labelled defect to score against")
    resamples = Resamples(pictures.photos())
    thresholds = sorted({conf, *THRESHOLDS})

    reports, rounds = [], []
    for file in files:
        lowest = min(conf, CANDIDATE_SCORE)
        finder = open_finder(user_or_shipped(file), strings, defects, lowest, tile, imgsz, device, cores())
        if rule == "iou":
            require_shared_classes(finder.network.names, pictures.names, file, data)
        tally = Tally.of(_findings(finder, pictures, lowest), labels, rule)
        rounds.append(tally.average_precision(resamples))
        parts = {"classes": _by_class(tally, pictures.names, defect_ids), "sizes": _by_size(tally)}
        report = {"model": file, **_figures(tally, thresholds, resamples)}
        for key, tallies in parts.items():
            report[key] = {name: _figures(part, thresholds, resamples) for name, part in tallies.items()}
        reports.append(report)

    differences = []
    for earlier, later in combinations(range(len(files)), 2):
        gain = Estimate.of(rounds[later] - rounds[earlier])
        differences.append({"model": files[later], "minus": files[earlier], **gain.as_json("ap")})
    return {
        "data": str(data),
        "split": split,
        "rule": rule,
        "conf": conf,
        "pictures": len(pictures.paths),
        "photos": resamples.count,
        "skipped": pictures.skipped,
        "models": reports,
        "differences": differences,
    }


def _findings(finder: Finder, pictures: Split, lowest: float) -> list[Boxes]:
    """Each picture's findings, with the dataset's class ids. One of a class that the dataset lacks still counts."""
    dataset_ids = np.array(ids_by_name(finder.network.names, pictures.names))

    def search(path: Path) -> Boxes:
        frame = Frame.of_file(path)
        _, looks = finder.search(frame)
        found = finder.defects(frame, looks)
        return Boxes(found.corners, found.scores, dataset_ids[found.classes])[found.scores >= lowest]

    with ThreadPoolExecutor(cores()) as pool:
        return list(pool.map(search, pictures.paths))


def _figures(tally: Tally, thresholds: list[float], resamples: Resamples) -> dict:
    return {
        "defects": len(tally.labels.pictures),
        **Estimate.of(tally.average_precision(resamples)).as_json("ap"),
        "thresholds": [tally.at(threshold, resamples) for threshold in thresholds],
    }


def _by_class(tally: Tally, names: dict[int, str], defect_ids: list[int]) -> dict[str, Tally]:
    tallies = {}
    for class_id in defect_ids:
        tallies[names[class_id]] = Tally(*(part.only(part.boxes.classes == class_id) for part in tally))
    return tallies


def _by_size(tally: Tally) -> dict[str, Tally]:
    def sized(outcomes: Outcomes, least: float, most: float) -> Outcomes:
        side = np.sqrt(areas(outcomes.boxes.corners))
        return outcomes.only((side >= least) & (side < most))

    return {name: Tally(sized(tally.labels, *limits), sized(tally.false, *limits)) for name, limits in SIZES.items()}
