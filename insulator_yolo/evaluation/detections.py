"""A dataset's split with its true boxes, and what a model detects in it."""

import math
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import torch
from ultralytics.cfg import get_cfg
from ultralytics.data import build_dataloader, build_yolo_dataset
from ultralytics.data.utils import check_det_dataset
from ultralytics.utils.ops import xywh2xyxy

from insulator_yolo.datasets.classes.matching import Names, ids_by_name, require_shared_classes
from insulator_yolo.datasets.copies import fingerprints, group_copies
from insulator_yolo.datasets.provenance import unchecked_classes
from insulator_yolo.datasets.records import SPLITS
from insulator_yolo.errors import InputError
from insulator_yolo.runtime import cpu
from insulator_yolo.runtime.overrides import only_warnings
from insulator_yolo.training.validator import Validator

CPU_BATCH = 2  # a larger one is no faster, and each picture in it takes about 50 MB


class Split:
    """The pictures of one split.

    Args:
        data: The data YAML.
        name: `train`, `val` or `test`.

    Raises:
        InputError: If the dataset cannot be opened, lacks that split, or has no labelled box in it.

    Attributes:
        names: The dataset's classes.
        paths: The pictures' files.
        skipped: How many more had a corrupt picture or label.
        sizes: Each picture's width and height.
        truth: Each picture's rows of x1, y1, x2, y2 and class.
        checked: The ids of the classes that may decide between models. The rest have boxes that a model drew and no
            person checked, which favour that model.
    """

    def __init__(self, data: str | Path, name: str) -> None:
        try:
            content, dataset = _open_split(data, name)
        except (OSError, SyntaxError, TypeError, ValueError, KeyError, RuntimeError) as error:
            raise InputError(f"{data}: {error}") from error
        self.name = name
        self.yaml_file = str(Path(content["yaml_file"]).resolve())
        self.names = content["names"]
        unchecked = unchecked_classes(Path(content["path"]), name)
        self.checked = [label for label in self.names if self.names[label] not in unchecked]

        self.paths: list[Path] = []
        self.sizes: list[tuple[int, int]] = []
        self.truth: list[np.ndarray] = []
        for picture in dataset.labels:
            height, width = picture["shape"]
            corners = xywh2xyxy(picture["bboxes"].astype(float)) * (width, height, width, height)
            self.paths.append(Path(picture["im_file"]))
            self.sizes.append((width, height))
            self.truth.append(np.column_stack([corners, picture["cls"]]))
        self.skipped = len(dataset.label_files) - len(self.paths)
        if not any(map(len, self.truth)):
            raise InputError(f"{data}: its {name} split has no labelled box to score against")

    def photos(self) -> np.ndarray:
        """Return, for each picture, the number of its source photo. Copies are found by their pixels."""
        groups = group_copies(fingerprints(self.paths)[0])
        _, numbers = np.unique(groups, return_inverse=True)
        return numbers

    def detect(self, model: Any, file: object, **options: Any) -> list[np.ndarray]:
        """Find the detections that `yolo val` would score.

        Args:
            model: An Ultralytics `YOLO`.
            file: Its name in error messages.
            **options: Arguments of `val`. Those that are None keep their default.

        Returns:
            For each picture, the rows of x1, y1, x2, y2, score and dataset class.

        Raises:
            InputError: If the model's classes cannot be matched with the dataset's.
        """
        given = {key: value for key, value in options.items() if value is not None}
        found: dict[Path, np.ndarray] = {}
        with (
            only_warnings(),
            cpu.threads(cpu.cores()),
            cpu.reuse_memory(),
            TemporaryDirectory() as scratch,
        ):
            require_shared_classes(model.names, self.names, file, self.yaml_file)
            usual = model._smart_load("validator")  # RT-DETR, for one, has its own
            collecting = type(usual.__name__, (_Collecting, usual), {})
            validator = partial(collecting, found)
            model.val(validator, data=self.yaml_file, split=self.name, project=scratch, plots=False, **given)
        return [found[path] for path in self.paths]


def _open_split(data: str | Path, name: str) -> tuple[dict, Any]:
    """The data YAML's content, and Ultralytics' dataset of one split."""
    with only_warnings():
        content = check_det_dataset(str(data))
        present = [split for split in SPLITS if content.get(split)]
        if name not in present:
            raise InputError(f"it has no '{name}' split, only {', '.join(present)}")
        return content, build_yolo_dataset(get_cfg(), content[name], 1, content, mode="val")


class _Collecting(Validator):
    """A validator that hands over its detections in place of scoring them."""

    def __init__(self, found: dict[Path, np.ndarray], **options: Any) -> None:
        super().__init__(**options)
        self.found = found

    def match_classes(self, own: Names, wanted: Names) -> list[int]:
        """By name alone."""
        return ids_by_name(own, wanted)

    def get_dataloader(self, dataset_path: str, batch_size: int) -> Any:
        """On a CPU, the batches of `yolo val` come in parts. Their padding, and so each score, stays the same."""
        loader = super().get_dataloader(dataset_path, batch_size)
        takes_any_batch = self.args.rect  # Ultralytics turns it off for an export of one fixed shape
        if self.device.type != "cpu" or not takes_any_batch:
            return loader
        return build_dataloader(loader.dataset, math.gcd(batch_size, CPU_BATCH), workers=0, shuffle=False)

    def init_metrics(self, model: Any) -> None:
        super().init_metrics(model)
        torch.set_num_threads(cpu.cores())  # choosing the device has just lowered it

    def update_metrics(self, predictions: list[dict], batch: dict) -> None:
        for prediction, picture in zip(predictions, self._prepare_batch(batch)):
            scaled = self.scale_preds(prediction, picture)
            rows = torch.column_stack([scaled["bboxes"], scaled["conf"], scaled["cls"]])
            path = Path(picture["im_file"])
            self.found[path] = rows.cpu().numpy().astype(float)

    def get_stats(self) -> dict:
        return {}

    def print_results(self) -> None:
        """There are none."""

    def run_callbacks(self, event: str) -> None:
        """Ultralytics' callbacks include its analytics."""
