"""Build the recipe's models, keep their weights, and write them as checkpoints that can ship."""

from pathlib import Path

import torch
import ultralytics
from ultralytics import YOLO
from ultralytics.nn.tasks import DetectionModel, OBBModel
from ultralytics.utils import YAML

from insulator_yolo.files.atomic import replacing
from recipe.classes import BROKEN, IMGSZ, NAMES, STRING
from recipe.runs import Run

REPOSITORY = Path(__file__).parents[2]
FINDER_IMGSZ = 1280


def build(run: Run) -> DetectionModel:
    """A run's model, with random weights."""
    description = YAML.load(REPOSITORY / run.model)
    description["backbone"][0][-1][0] = run.backbone
    names = [NAMES[STRING]] if run.is_finder else NAMES
    description["nc"] = len(names)
    model = (OBBModel if run.is_finder else DetectionModel)(description, verbose=False)
    model.names = dict(enumerate(names))
    return model


def fetch_imagenet(run: Run, file: Path) -> None:
    """Download the weights that a run's backbone starts from."""
    backbone = build(run).model[0]
    backbone.load_imagenet()
    save_weights(backbone, file)


def adopt(checkpoint: Path, file: Path) -> None:
    """Take a checkpoint's weights to start a run from. A `missing-disc` that it lacks starts as its `broken`."""
    model = build(Run("adopted"))
    weights = YOLO(checkpoint).model.state_dict()
    for name, wanted in model.state_dict().items():
        if weights[name].shape != wanted.shape:
            weights[name] = torch.cat([weights[name], weights[name][BROKEN, None]])
    model.load_state_dict(weights)
    save_weights(model, file)


def save_weights(module: torch.nn.Module, file: Path) -> None:
    """Save the tensors alone, in half precision."""
    tensors = {}
    for name, tensor in module.state_dict().items():
        tensors[name] = (tensor.half() if tensor.is_floating_point() else tensor).cpu().contiguous()
    save_whole(tensors, file)


def trained(run: Run, file: Path) -> DetectionModel:
    """A run's model with the weights that `save_weights` wrote."""
    model = build(run)
    model.load_state_dict(torch.load(file))
    return model


def release(run: Run, weights: Path, file: Path) -> None:
    """Write an ordinary checkpoint, with no optimiser and no path of this machine."""
    model = trained(run, weights).half().eval().requires_grad_(False)
    model.args = {"task": "detect", "data": "insulator-defect.yaml", "imgsz": IMGSZ}
    if run.is_finder:
        model.args |= {"task": "obb", "imgsz": FINDER_IMGSZ}
    about = {"version": ultralytics.__version__, "license": "AGPL-3.0 (https://ultralytics.com/license)"}
    save_whole({"model": model, "epoch": -1, "train_args": model.args, **about}, file)


def save_whole(content: dict, file: Path) -> None:
    """Save in one step, so that a killed run leaves the old file or the new one."""
    with replacing(file) as draft:
        torch.save(content, draft)
