"""The validator that our models get under `yolo val`."""

from typing import Any

import torch
from torch import Tensor
from ultralytics.models.yolo.detect import DetectionValidator
from ultralytics.utils import LOGGER

from insulator_yolo.datasets.classes.matching import ABSENT, Names, has_repeats, ids_by_name, lacking

BOX_ROWS = 4  # before the class scores in a head's output


class Validator(DetectionValidator):
    """Ultralytics' validator, for a model whose classes need not be the dataset's.

    Classes are matched by name, and those that the dataset lacks are left out of the score.
    """

    data_ids: Tensor | None = None  # the dataset's id for each class of the model, if they differ

    def match_classes(self, own: Names, wanted: Names) -> list[int]:
        """The dataset's id for each class of the model. Where no name says otherwise, ids match, as in Ultralytics."""
        ids = ids_by_name(own, wanted)
        same_order = all(found in (i, ABSENT) for i, found in enumerate(ids))
        if same_order or has_repeats(own) or has_repeats(wanted):
            ids = [i if i in wanted else ABSENT for i in range(len(own))]
        for name in lacking(own, wanted):
            stand_ins = [own[i] for i, found in enumerate(ids) if wanted.get(found) == name]
            outcome = f"Its '{stand_ins[0]}' has that id and is scored for it" if stand_ins else "It scores 0 there"
            LOGGER.warning(f"The model has no class '{name}'. {outcome}.")
        return ids

    def init_metrics(self, model: Any) -> None:
        own, wanted = model.names, self.data["names"]
        ids = list(own) if self.training or self.args.single_cls else self.match_classes(own, wanted)
        is_same = ids == list(own) and (len(own) == len(wanted) or self.args.single_cls)
        self.data_ids = None if is_same else torch.tensor(ids, device=self.device)
        if is_same:
            return super().init_metrics(model)
        model.names = wanted  # the tables and plots take their names from the model
        try:
            super().init_metrics(model)
        finally:
            model.names = own

    def postprocess(self, output: Any) -> list[dict[str, Tensor]]:
        if self.data_ids is None:
            return super().postprocess(output)
        output = output[0] if isinstance(output, list | tuple) else output
        if not self.end2end and output.shape[-1] != 6:  # so that classes which are left out take no place in max_det
            output = output.clone()  # (B, 4 + classes, anchors)
            output[:, BOX_ROWS:] *= (self.data_ids != ABSENT)[:, None]
        predictions = []
        for found in super().postprocess(output):
            found["cls"] = self.data_ids[found["cls"].long()].to(found["cls"])
            kept = found["cls"] != ABSENT
            predictions.append({key: values[kept] for key, values in found.items()})
        return predictions
