"""Weigh detectors on val, and save them as one ensemble."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from ultralytics.nn.modules import Detect

from insulator_yolo.datasets.classes.matching import Names, ids_by_name, lacking
from insulator_yolo.ensemble.fusion import IOU
from insulator_yolo.ensemble.member import Member
from insulator_yolo.ensemble.model import Ensemble
from insulator_yolo.errors import InputError
from insulator_yolo.evaluation.bootstrap import Estimate, Resamples
from insulator_yolo.evaluation.coco import Matches
from insulator_yolo.evaluation.detections import Split
from insulator_yolo.explain.anomaly import load_autoencoder
from insulator_yolo.files.atomic import replacing
from insulator_yolo.runtime.loading import input_size, load_detector


@dataclass
class BuiltEnsemble:
    """A saved ensemble and its figures on val.

    Attributes:
        file: Where it is saved.
        members: Each member's mAP50, by its file.
        map50: The ensemble's.
        gain: Its gain in mAP50 on its best member, when that runs with `iou=0.5`.
    """

    file: Path
    members: dict[str, float]
    map50: float
    gain: Estimate


def build_ensemble(
    members: Sequence[str | Path],
    data: str | Path,
    out: str | Path,
    anomaly: str | Path | None = None,
    tta: bool = True,
) -> BuiltEnsemble:
    """Fuse checkpoints into one file that `YOLO(...)` opens.

    Args:
        members: Detection checkpoints. One whose mAP50 is 0 is left out. The ensemble has the dataset's classes, and
            then any others that the members have.
        data: The data YAML whose val split gives the members' weights.
        out: The new `.pt` file. It may replace an earlier ensemble, and nothing else.
        anomaly: A checkpoint with FPAs, whose anomaly score boosts each picture's scores.
        tta: Whether each member also sees the mirrored picture.

    Returns:
        The file, with the mAP50 of the members and of the ensemble.

    Raises:
        InputError: If a model or the dataset cannot be used, or `out` would overwrite something else.
    """
    files = list(dict.fromkeys(map(str, members)))  # each once, in order
    if not files:
        raise InputError("An ensemble needs at least one member")
    out = Path(out)
    _check_out(out, [*files, anomaly] if anomaly else files)
    detectors = {file: _load_member(file) for file in files}
    autoencoder = load_autoencoder(anomaly) if anomaly else None
    val = Split(data, "val")
    scores = {}
    for file, detector in detectors.items():
        scores[file] = _match(val, detector, file).map50

    size = max(map(input_size, detectors.values()))
    booster = None
    if autoencoder is not None:
        size = max(size, input_size(autoencoder))
        booster = _as_member(autoencoder, str(anomaly), size, class_ids=[], weight=0.0)
    voters, names = _voters(detectors, scores, val.names, size)
    ensemble = Ensemble(voters, booster, names, tta).eval().half()

    train_args = {"task": "detect", "imgsz": size, "data": val.yaml_file}
    with replacing(out) as draft:
        torch.save({"model": ensemble, "train_args": train_args}, draft)
        fused = _match(val, load_detector(draft), out)
    best_member = max(scores, key=scores.__getitem__)
    return BuiltEnsemble(out, scores, fused.map50, _gain(val, fused, best_member))


def _match(val: Split, detector: Any, file: object, **options: Any) -> Matches:
    return Matches(val, val.detect(detector, file, **options))


def _voters(detectors: dict, scores: dict[str, float], data_names: Names, size: int) -> tuple[list[Member], Names]:
    """The members that have a say, and the ensemble's classes. If every score is 0, all weigh the same."""
    weights = scores if any(scores.values()) else dict.fromkeys(scores, 1.0)
    names = dict(data_names)
    voters = []
    for file, detector in detectors.items():
        if not weights[file]:
            continue
        for new_name in lacking(names, detector.names):
            names[len(names)] = new_name
        class_ids = ids_by_name(detector.names, names)
        voters.append(_as_member(detector, file, size, class_ids, weights[file]))
    return voters, names


def _as_member(detector: Any, file: str, ensemble_size: int, class_ids: list[int], weight: float) -> Member:
    scale = input_size(detector) / ensemble_size
    return Member(detector.model, Path(file).name, scale, class_ids, weight)


def _gain(val: Split, fused: Matches, best_member: str) -> Estimate:
    # Dropping duplicates at fusion's IoU raises a weak model's mAP by itself, which is no gain from fusing.
    alone = _match(val, load_detector(best_member), best_member, iou=IOU)
    resamples = Resamples(val.photos())
    fused_map50 = resamples.mean_ap(fused, val.checked).map50
    alone_map50 = resamples.mean_ap(alone, val.checked).map50
    return Estimate.of(fused_map50 - alone_map50)


def _check_out(out: Path, inputs: Sequence[str | Path]) -> None:
    if out.suffix != ".pt":
        raise InputError(f"--out {out} must end in .pt")
    if not out.exists():
        return
    for file in map(Path, inputs):
        if file.exists() and out.samefile(file):
            raise InputError(f"--out {out} is one of the members, and would overwrite it. Choose another name")
    if not isinstance(load_detector(out).model, Ensemble):
        raise InputError(f"--out {out} holds a model that is no ensemble, and would be lost. Choose another name")


def _load_member(file: str) -> Any:
    detector = load_detector(file)
    network = detector.model
    if isinstance(network, Ensemble):
        raise InputError(f"{file}: it is an ensemble already. Give its members: {', '.join(network.member_files)}")
    head = network.model[-1]
    if not isinstance(head, Detect):
        raise InputError(f"{file}: its head is {type(head).__name__}, but members must be YOLO detectors")
    if head.cv2 is not None:
        network.end2end = False  # the head that `predict` and `val` use by default
    return detector
