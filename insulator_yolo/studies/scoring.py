"""A run's figures: its accuracy on one split, and its network's size and speed."""

import statistics
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.utils.flop_counter import FlopCounterMode
from ultralytics.utils.ops import Profile, make_divisible
from ultralytics.utils.torch_utils import get_cpu_info, select_device

from insulator_yolo.datasets.classes.strings_and_defects import defect_classes
from insulator_yolo.ensemble.fusion import IOU, boost
from insulator_yolo.evaluation.bootstrap import Estimate, Resamples
from insulator_yolo.evaluation.coco import Matches
from insulator_yolo.evaluation.detections import Split
from insulator_yolo.evaluation.ensembling import build_ensemble
from insulator_yolo.explain.regions import RegionAutoencoder, clear_regions
from insulator_yolo.files.digests import file_digest
from insulator_yolo.runtime import cpu
from insulator_yolo.runtime.loading import input_size, load_detector
from insulator_yolo.studies.effects import auroc
from insulator_yolo.studies.records import Cost, Job, Result

CONF = 0.25  # for precision and recall
ROUND_DECIMALS = 4
WARM_UP_PASSES = 3
TIMED_PASSES = 20


def score(job: Job, device: str) -> Result:
    """Score a job whose networks are trained.

    Args:
        job: The job.
        device: Where to run them.

    Returns:
        Its result, without its minutes and its cost.
    """
    split = Split(job.data, job.recipe.split)
    # Runs on one dataset get the same resamples and so are paired. Those on two are independent.
    resamples = Resamples(split.photos(), seed=int(job.recipe.data, 16))
    detections, extras = _detect(job, split, device)
    if job.row.boost and job.row.boost_by == "region":
        autoencoder = _fit_to_clear_regions(job.weights_of(job.row.boost), Split(job.data, "train"))
        detections = _boosted_by_region(detections, autoencoder, split)
        extras["auroc"] = _region_auroc(autoencoder, split, resamples)

    matches = Matches(split, detections)
    rounds = resamples.mean_ap(matches, split.checked)
    rates = matches.at_threshold(split.checked, CONF)
    return Result(
        model=job.name,
        seed=job.seed,
        data=job.data_name,
        leaked=job.leaked,
        recipe=job.recipe,
        hardware=_hardware(device),
        members=sorted(file_digest(job.weights_of(member)) for member in job.row.members),
        precision=rates["precision"],
        recall=rates["recall"],
        map50=rounds.map50[0],
        map50_95=rounds.map50_95[0],
        ap50={name: matches.average_precision(label)["ap50"] for label, name in split.names.items()},
        rounds={
            "map50": rounds.map50.round(ROUND_DECIMALS).tolist(),
            "map50_95": rounds.map50_95.round(ROUND_DECIMALS).tolist(),
        },
        **extras,
    )


def _detect(job: Job, split: Split, device: str) -> tuple[list[np.ndarray], dict[str, Any]]:
    """The row's detections, and the parts of its result that only its kind of row has."""
    row = job.row

    def detect(pictures: Split, file: Path, **options: float) -> list[np.ndarray]:
        return pictures.detect(load_detector(file), file, device=device, **options)

    if row.fuse:
        members = [job.weights_of(member) for member in row.fuse]
        booster = job.weights_of(row.boost) if row.boost and row.boost_by == "photo" else None
        built = build_ensemble(members, job.data, job.folder / "ensemble.pt", booster, row.mirror)
        extras = {"val_map50": built.map50} if row.boost_by == "photo" else {}
        return detect(split, built.file), extras

    val = Split(job.data, "val")
    if row.best_of:  # dropping duplicates as fusion does lifts a weak model, which is no gain from fusing
        on_val = {}
        for member in row.best_of:
            on_val[member] = Matches(val, detect(val, job.weights_of(member), iou=IOU)).map50
        best = max(on_val, key=on_val.__getitem__)
        return detect(split, job.weights_of(best), iou=IOU), {"val_map50": on_val[best], "chosen": best}

    in_val = detect(val, job.weights)
    detections = in_val if split.name == "val" else detect(split, job.weights)
    return detections, {"val_map50": Matches(val, in_val).map50}


def _fit_to_clear_regions(checkpoint: Path, train: Split) -> RegionAutoencoder:
    defects = defect_classes(train.names, ())
    regions = {path: clear_regions(truth, defects) for path, truth in zip(train.paths, train.truth)}
    return RegionAutoencoder(checkpoint, regions)


def _boosted_by_region(detections: list[np.ndarray], autoencoder: RegionAutoencoder, split: Split) -> list[np.ndarray]:
    """Equation 10 on each defect box, with the anomaly score of its own region."""
    defects = defect_classes(split.names, ())
    boosted = []
    for path, rows in zip(split.paths, detections):
        corners, scores, classes = np.hsplit(rows, [4, 5])
        factors = np.array([boost(anomaly) for anomaly in autoencoder.scores(path, corners)])
        factors = np.where(np.isin(classes, defects), factors[:, None], 1)
        boosted.append(np.hstack([corners, np.minimum(scores * factors, 1), classes]))
    return boosted


def _region_auroc(autoencoder: RegionAutoencoder, split: Split, resamples: Resamples) -> Estimate:
    """Between the split's true defects and clear regions of the same sizes."""
    defects = defect_classes(split.names, ())
    scores: list[float] = []
    is_defect: list[bool] = []
    photos: list[int] = []
    for path, truth, photo in zip(split.paths, split.truth, resamples.photos):
        damaged = truth[np.isin(truth[:, 4], defects), :4]
        clear = clear_regions(truth, defects)
        scores += autoencoder.errors(path, np.vstack([damaged, clear])).tolist()
        is_defect += [True] * len(damaged) + [False] * len(clear)
        photos += [photo] * (len(damaged) + len(clear))
    return auroc(np.array(scores), np.array(is_defect, bool), resamples.draws[:, photos])


@torch.no_grad()
def measure_cost(checkpoint: Path, device: str) -> Cost:
    """Count and time a network, in the same way for stock models and ours.

    Args:
        checkpoint: Its file.
        device: Where to time it.

    Returns:
        Its parameters, and the GFLOPs and median time of the fused network in fp32, without NMS.
    """
    yolo = load_detector(checkpoint)
    network = yolo.model
    parameters = sum(parameter.numel() for parameter in network.parameters())
    place = select_device(device, verbose=False)
    network.fuse(verbose=False).to(place, memory_format=torch.channels_last)
    side = make_divisible(input_size(yolo), int(network.stride.max()))
    image = torch.zeros(1, network.yaml.get("channels", 3), side, side, device=place)
    image = image.contiguous(memory_format=torch.channels_last)

    with FlopCounterMode(display=False) as counter:
        network(image)
    seconds = []
    with cpu.threads(cpu.cores()):
        for _ in range(WARM_UP_PASSES + TIMED_PASSES):
            with Profile(device=place) as timer:
                network(image)
            seconds.append(timer.dt)
    return Cost(
        parameters=parameters,
        gflops=counter.get_total_flops() / 1e9,
        latency_ms=1000 * statistics.median(seconds[WARM_UP_PASSES:]),
        timed_on=_hardware(device),
    )


def _hardware(device: str) -> str:
    place = select_device(device, verbose=False)
    if place.type == "cuda":
        processor = torch.cuda.get_device_name(place)
    elif place.type == "cpu":
        bf16 = "native bf16" if cpu.has_native_bf16() else "no native bf16"
        processor = f"{get_cpu_info()} ({cpu.cores()} of its cores, {bf16})"
    else:
        processor = f"{get_cpu_info()} ({place.type})"
    return f"{processor}, torch {version('torch')}, Ultralytics {version('ultralytics')}"
