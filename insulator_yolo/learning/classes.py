"""The classes of the model that is taught: the base model's, and after them the new ones."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import nn

from insulator_yolo.datasets.classes.strings_and_defects import class_roles, usual_role
from insulator_yolo.datasets.names import fold
from insulator_yolo.learning.lessons import Lesson
from insulator_yolo.learning.twin import SILENCE
from insulator_yolo.runtime.boxes import Boxes
from insulator_yolo.runtime.network import ROLES_KEY

NEW_CLASS_CAUTION = 1.0  # a new class's first logits lie this far below those of the old defects


@dataclass(frozen=True)
class Classes:
    """Class names by id, and which ids are strings and which defects."""

    names: list[str]
    string_ids: list[int]
    defect_ids: list[int]

    @classmethod
    def of(cls, model: Any, strings: Sequence[str], defects: Sequence[str]) -> Classes:
        """Find a base model's classes.

        Args:
            model: The network itself, as in `YOLO(...).model`.
            strings: Its classes for whole strings, if neither it nor their names say.
            defects: Its classes for defects, likewise.

        Returns:
            Its classes.

        Raises:
            InputError: If it is unclear which are defects.
        """
        string_ids, defect_ids = class_roles(model.names, strings, defects, model.yaml.get(ROLES_KEY))
        return cls(list(model.names.values()), string_ids, defect_ids)

    @property
    def strings(self) -> list[str]:
        """The names of the classes of whole strings."""
        return [self.names[class_id] for class_id in self.string_ids]

    @property
    def defects(self) -> list[str]:
        """The names of the classes of defects."""
        return [self.names[class_id] for class_id in self.defect_ids]

    def with_those_of(self, lessons: list[Lesson]) -> Classes:
        """Add the lessons' new classes. Each is a defect, unless it is named as a string or as healthy."""
        grown = Classes(list(self.names), list(self.string_ids), list(self.defect_ids))
        used = {label.name for lesson in lessons for label in lesson.labels}
        for name in sorted(used):
            if fold(name) in map(fold, grown.names):
                continue
            role = usual_role(name)
            if role == "string":
                grown.string_ids.append(len(grown.names))
            elif role != "healthy":
                grown.defect_ids.append(len(grown.names))
            grown.names.append(name)
        return grown

    def labels_of(self, lesson: Lesson) -> Boxes:
        """Return a lesson's labels with their class ids."""
        folded = list(map(fold, self.names))
        rows = [[*label.corners, 1, folded.index(fold(label.name))] for label in lesson.labels]
        return Boxes.from_rows(np.reshape(rows, (-1, 6)))

    def defects_of(self, lesson: Lesson) -> Boxes:
        """Return those of a lesson's labels that are defects."""
        labels = self.labels_of(lesson)
        return labels[np.isin(labels.classes, self.defect_ids)]

    def checked(self, lesson: Lesson, points: np.ndarray) -> np.ndarray:
        """Return (classes, N) booleans: whether a person would have labelled each class at each of (N, 2) points."""
        rows = []
        for class_id, name in enumerate(self.names):
            rows.append(lesson.is_checked(points, name, is_string=class_id in self.string_ids))
        return np.array(rows)

    def give_to(self, model: Any) -> None:
        """Widen a model's head to these classes, and record their roles in it. Its old outputs stay as they are."""
        head = model.model[-1]
        old_defects = [class_id for class_id in self.defect_ids if class_id < head.nc]
        added = len(self.names) - head.nc
        for branch in head.cv3:
            last = branch[-1]
            weights = last.weight[old_defects].mean(0).expand(added, -1, -1, -1)
            usual_bias = last.bias[old_defects].fmod(SILENCE).mean()  # whether or not they are silenced
            biases = (usual_bias - NEW_CLASS_CAUTION).expand(added)
            last.weight = nn.Parameter(torch.cat([last.weight, weights]))
            last.bias = nn.Parameter(torch.cat([last.bias, biases]))
            last.out_channels += added
        head.no += added
        model.nc = head.nc = model.yaml["nc"] = len(self.names)
        model.names = dict(enumerate(self.names))
        model.yaml[ROLES_KEY] = {"strings": self.strings, "defects": self.defects}
