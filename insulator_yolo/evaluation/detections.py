"""A dataset's split with its true boxes, and what a model detects in it."""

from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import torch
from ultralytics.cfg import get_cfg
from ultralytics.data import build_yolo_dataset
from ultralytics.data.utils import check_det_dataset
from ultralytics.utils.ops import xywh2xyxy

from insulator_yolo.datasets.classes.matching import Names, ids_by_name, require_shared_classes
from insulator_yolo.datasets.copies import fingerprints, group_copies
from insulator_yolo.datasets.provenance import unchecked_classes
from insulator_yolo.datasets.records import SPLITS
from insulator_yolo.errors import InputError
from insulator_yolo.runtime import cpu
from insulator_yolo.runtime.picture_guard import keep_pictures
from insulator_yolo.runtime.silencing import quiet
from insulator_yolo.training.validator import Validator


class Split:
    """The pictures of one split.

    Attributes:
        sizes: Each picture's width and height.
        truth: Each picture's rows of x1, y1, x2, y2 and class.
        checked: The ids of the classes that may decide between models. The rest have boxes that a model drew and no
            person checked, which favour that model.
    """

    def __init__(self, data: str | Path, name: str) -> None:
        with quiet(), keep_pictures():
            try:
                content = check_det_dataset(str(data))
                if name not in SPLITS or not content.get(name):
                    has = ", ".join(split for split in SPLITS if content.get(split))
                    raise InputError(f"it has no '{name}' split, only {has}")
                dataset = build_yolo_dataset(get_cfg(), content[name], 1, content, mode="val")
            except (OSError, SyntaxError, TypeError, ValueError, KeyError, RuntimeError) as error:
                raise InputError(f"{data}: {error}") from error
        self.name, self.yaml_file, self.names = name, str(Path(content["yaml_file"]).resolve()), content["names"]
        unchecked = unchecked_classes(Path(content["path"]), name)
        self.checked = [i for i, class_name in self.names.items() if class_name not in unchecked]
        self.paths = [Path(label["im_file"]) for label in dataset.labels]
        self.skipped = len(dataset.label_files) - len(self.paths)  # corrupt pictures or labels
        self.sizes = [label["shape"][::-1] for label in dataset.labels]
        self.truth = [
            np.column_stack([xywh2xyxy(label["bboxes"].astype(float)) * (size * 2), label["cls"]])
            for label, size in zip(dataset.labels, self.sizes)
        ]
        if not any(map(len, self.truth)):
            raise InputError(f"{data}: its {name} split has no labelled box to score against")

    def photos(self) -> np.ndarray:
        """For each picture, the number of its source photo. Copies are found by their pixels."""
        return np.unique(group_copies(fingerprints(self.paths)[0]), return_inverse=True)[1]

    def detect(self, model: Any, file: object, **options: Any) -> list[np.ndarray]:
        """For each picture, the rows of x1, y1, x2, y2, score and dataset class that `yolo val` would score."""
        found: dict[Path, np.ndarray] = {}
        with quiet(), keep_pictures(), cpu.threads(cpu.cores()), cpu.reuse_memory(), TemporaryDirectory() as folder:
            require_shared_classes(model.names, self.names, file, self.yaml_file)
            base = type(model._smart_load("validator").__name__, (_Collecting, model._smart_load("validator")), {})
            options = {key: value for key, value in options.items() if value is not None}
            model.val(
                partial(base, found), data=self.yaml_file, split=self.name, project=folder, plots=False, **options
            )
        return [found[path] for path in self.paths]


class _Collecting(Validator):
    """A validator that hands over its detections in place of scoring them."""

    def __init__(self, found: dict[Path, np.ndarray], **options: Any) -> None:
        super().__init__(**options)
        self.found = found

    def match_classes(self, own: Names, wanted: Names) -> list[int]:
        """By name alone."""
        return ids_by_name(own, wanted)

    def init_metrics(self, model: Any) -> None:
        super().init_metrics(model)
        torch.set_num_threads(cpu.cores())  # choosing the device has just lowered it

    def update_metrics(self, predictions: list[dict], batch: dict) -> None:
        for i, prediction in enumerate(predictions):
            picture = self._prepare_batch(i, batch)
            scaled = self.scale_preds(prediction, picture)
            rows = torch.column_stack([scaled["bboxes"], scaled["conf"], scaled["cls"]])
            self.found[Path(picture["im_file"])] = rows.cpu().numpy().astype(float)

    def get_stats(self) -> dict:
        return {}

    def print_results(self) -> None:
        """There are none."""

    def run_callbacks(self, event: str) -> None:
        """Ultralytics' callbacks include its analytics."""
