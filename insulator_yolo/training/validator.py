"""The validator that our models get under `yolo val`."""

from typing import Any

import torch
from torch import Tensor
from ultralytics.models.yolo.detect import DetectionValidator
from ultralytics.utils import LOGGER

from insulator_yolo.datasets.classes.matching import ABSENT, Names, has_repeats, ids_by_name, lacking

BOX_ROWS = 4  # before the class scores in a head's output
FINISHED_COLUMNS = 6  # of an output that has been through NMS already: corners, score and class


class Validator(DetectionValidator):
    """Ultralytics' validator, for a model whose classes need not be the dataset's.

    Classes are matched by name, and those that the dataset lacks are left out of the score.
    """

    data_ids: Tensor | None = None  # the dataset's id for each class of the model, if they differ

    def match_classes(self, own: Names, wanted: Names) -> list[int]:
        """Match classes by name, and warn of those that the model lacks. Where no name says otherwise, ids match.

        Args:
            own: The model's classes.
            wanted: The dataset's.

        Returns:
            For each class of the model, the dataset's id or `ABSENT`.
        """
        ids = ids_by_name(own, wanted)
        same_order = all(data_id in (own_id, ABSENT) for own_id, data_id in enumerate(ids))
        if same_order or has_repeats(own) or has_repeats(wanted):
            ids = [own_id if own_id in wanted else ABSENT for own_id in range(len(own))]
        _warn_of_lacking_classes(own, wanted, ids)
        return ids

    def init_metrics(self, model: Any) -> None:
        """Set up the metrics for the dataset's classes.

        Args:
            model: The model to score.
        """
        own = model.names
        wanted = self.data["names"]
        ids = list(own)
        if not (self.training or self.args.single_cls):
            ids = self.match_classes(own, wanted)
        same_count = len(own) == len(wanted) or self.args.single_cls
        if same_count and ids == list(own):
            self.data_ids = None
            return super().init_metrics(model)

        self.data_ids = torch.tensor(ids, device=self.device)
        model.names = wanted  # the tables and plots take their names from the model
        try:
            super().init_metrics(model)
        finally:
            model.names = own

    def postprocess(self, output: Any) -> list[dict[str, Tensor]]:
        """Turn a model's output into detections of the dataset's classes.

        Args:
            output: The model's output for a batch.

        Returns:
            For each picture, its `bboxes`, `conf` and `cls`.
        """
        if self.data_ids is None:
            return super().postprocess(output)
        if isinstance(output, list | tuple):
            output = output[0]
        needs_nms = not self.end2end and output.shape[-1] != FINISHED_COLUMNS
        if needs_nms:  # so that classes which are left out take no place in max_det
            is_wanted = self.data_ids != ABSENT
            output = output.clone()  # (B, 4 + classes, anchors)
            output[:, BOX_ROWS:] *= is_wanted[:, None]
        return [_in_dataset_classes(found, self.data_ids) for found in super().postprocess(output)]


def _in_dataset_classes(found: dict[str, Tensor], data_ids: Tensor) -> dict[str, Tensor]:
    """One picture's detections with the dataset's ids, and without the classes that it lacks."""
    own_ids = found["cls"]
    found["cls"] = data_ids[own_ids.long()].to(own_ids)
    kept = found["cls"] != ABSENT
    return {key: values[kept] for key, values in found.items()}


def _warn_of_lacking_classes(own: Names, wanted: Names, ids: list[int]) -> None:
    scored_as = [wanted.get(data_id) for data_id in ids]
    for name in lacking(own, wanted):
        outcome = "It scores 0 there"
        if name in scored_as:
            stand_in = own[scored_as.index(name)]
            outcome = f"Its '{stand_in}' has that id and is scored for it"
        LOGGER.warning(f"The model has no class '{name}'. {outcome}.")
