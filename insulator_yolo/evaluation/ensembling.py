"""Weigh detectors on val, and save them as one ensemble."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from ultralytics.nn.modules import Detect

from insulator_yolo.datasets.classes.matching import ids_by_name, lacking
from insulator_yolo.ensemble.fusion import IOU
from insulator_yolo.ensemble.member import Member
from insulator_yolo.ensemble.model import Ensemble
from insulator_yolo.errors import InputError
from insulator_yolo.evaluation.bootstrap import Estimate, Resamples
from insulator_yolo.evaluation.coco import Matches
from insulator_yolo.evaluation.detections import Split
from insulator_yolo.explain.anomaly import load_autoencoder
from insulator_yolo.files.atomic import replacing
from insulator_yolo.runtime.loading import load_detector


@dataclass
class BuiltEnsemble:
    """Val mAP50 of each member by file and of the ensemble, and the ensemble's gain on its best member at `iou=0.5`."""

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
    """
    files, out = list(dict.fromkeys(map(str, members))), Path(out)
    if not files:
        raise InputError("An ensemble needs at least one member")
    _check_out(out, [*files, *([anomaly] if anomaly else [])])
    models = [_load_member(file) for file in files]
    autoencoder = load_autoencoder(anomaly) if anomaly else None
    val = Split(data, "val")
    scores = [Matches(val, val.detect(model, file)).map50 for model, file in zip(models, files)]

    size = max(_size(model) for model in [*models, autoencoder] if model is not None)
    names, kept = dict(val.names), []
    for model, file, score in zip(models, files, scores):
        if score > 0 or not any(scores):
            names |= dict(enumerate(lacking(names, model.names), len(names)))
            ids = ids_by_name(model.names, names)
            kept.append(Member(model.model, Path(file).name, _size(model) / size, ids, score or 1.0))
    booster = autoencoder and Member(autoencoder.model, Path(str(anomaly)).name, _size(autoencoder) / size, [], 0.0)
    ensemble = Ensemble(kept, booster, names, tta).eval().half()
    with replacing(out) as draft:
        torch.save({"model": ensemble, "train_args": {"task": "detect", "imgsz": size, "data": val.yaml_file}}, draft)
        fused = Matches(val, val.detect(load_detector(draft), out))
    resamples = Resamples(val.photos())
    # Dropping duplicates at fusion's IoU raises a weak model's mAP by itself, which is no gain from fusing.
    best = files[int(np.argmax(scores))]
    alone = Matches(val, val.detect(load_detector(best), best, iou=IOU))
    gain = resamples.mean_ap(fused, val.checked)[0] - resamples.mean_ap(alone, val.checked)[0]
    return BuiltEnsemble(out, dict(zip(files, scores)), fused.map50, Estimate.of(gain))


def _check_out(out: Path, inputs: list) -> None:
    if out.suffix != ".pt":
        raise InputError(f"--out {out} must end in .pt")
    if out.exists():
        if any(Path(file).exists() and out.samefile(file) for file in inputs):
            raise InputError(f"--out {out} is one of the members, and would overwrite it. Choose another name")
        if not isinstance(load_detector(out).model, Ensemble):
            raise InputError(f"--out {out} holds a model that is no ensemble, and would be lost. Choose another name")


def _load_member(file: str) -> Any:
    model = load_detector(file)
    if isinstance(model.model, Ensemble):
        raise InputError(f"{file}: it is an ensemble already. Give its members: {', '.join(model.model.member_files)}")
    if not isinstance(head := model.model.model[-1], Detect):
        raise InputError(f"{file}: its head is {type(head).__name__}, but members must be YOLO detectors")
    if head.cv2 is not None:
        model.model.end2end = False  # the head that `predict` and `val` use by default
    return model


def _size(model: Any) -> int:
    return int(np.max(model.overrides.get("imgsz", 640)))
