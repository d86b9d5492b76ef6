"""The boxes that a detector finds in one picture, with their parts named."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Boxes:
    """Some boxes, with a score and a class each. Select among them as in an array: `boxes[boxes.scores > 0.5]`.

    Attributes:
        corners: (N, 4): left, top, right and bottom.
        scores: (N,), from 0 to 1.
        classes: (N,) integers.
    """

    corners: np.ndarray
    scores: np.ndarray
    classes: np.ndarray

    @classmethod
    def from_rows(cls, rows: np.ndarray) -> Boxes:
        """Name the columns of Ultralytics' rows.

        Args:
            rows: (N, 6): left, top, right, bottom, score and class. Any later columns are ignored.

        Returns:
            Boxes that share no memory with the rows.
        """
        return cls(corners=rows[:, :4].copy(), scores=rows[:, 4].copy(), classes=rows[:, 5].astype(int))

    @classmethod
    def joined(cls, groups: Iterable[Boxes]) -> Boxes:
        """Put several groups of boxes into one, in their order.

        Args:
            groups: Any number of groups, or none.

        Returns:
            All their boxes.
        """
        rows = [group.to_rows() for group in groups]
        return cls.from_rows(np.vstack(rows) if rows else np.zeros((0, 6)))

    def to_rows(self) -> np.ndarray:
        """Return the boxes as the (N, 6) rows that `from_rows` takes."""
        return np.column_stack([self.corners, self.scores, self.classes.astype(self.scores.dtype)])

    def best_first(self) -> Boxes:
        """Return the boxes by falling score. Equal scores keep their order."""
        return self[np.argsort(-self.scores, kind="stable")]

    def __len__(self) -> int:
        return len(self.scores)

    def __getitem__(self, selection: int | slice | list[int] | np.ndarray) -> Boxes:
        """Select by a mask, indices or a slice. One index gives a group of one box."""
        if isinstance(selection, int | np.integer):
            selection = [int(selection)]
        return Boxes(self.corners[selection], self.scores[selection], self.classes[selection])
