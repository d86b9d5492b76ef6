"""Find strings in a reduced frame, then look closely at each one for its defects."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from insulator_yolo.datasets.classes.strings_and_defects import class_roles
from insulator_yolo.inspection.records import Box
from insulator_yolo.inspection.search import geometry, quality
from insulator_yolo.inspection.search.frame import Frame
from insulator_yolo.inspection.search.geometry import best_of_each, same_defect, same_string, sides
from insulator_yolo.runtime.network import Network

# Lengths are shares of the size that the model was trained on.
LENGTH, THICKNESS, LONGEST, MARGIN = 0.62, 0.1, 1.5, 0.05  # of a string in a close look
MOST_MAGNIFIED = 2.0
SECOND_OVERVIEW, TILE_STEP = 1.6, 2.5  # magnifications from one level of overview to the next
CANDIDATE, SURE, MOST_DOUBTFUL = 0.05, 0.25, 4  # strings that get a close look: all sure ones and a few others
EDGE = 4  # pixels of a view


class Look(NamedTuple):
    """What one view shows, in the frame's pixels, without what its edges cut. Those strings are in `cut`."""

    region: np.ndarray
    scale: float
    strings: np.ndarray
    defects: np.ndarray
    cut: np.ndarray


class Finder:
    """Gives a frame's strings and defects, each once. With `tile`, or no string class, it searches everywhere."""

    def __init__(
        self, network: Network, strings: Sequence[str], defects: Sequence[str], conf: float, tile: bool
    ) -> None:
        self.network, self.conf = network, conf
        self.string_ids, self.defect_ids = class_roles(network.names, strings, defects)
        self.tile = tile or not self.string_ids

    def __call__(self, frame: Frame) -> tuple[list[Box], list[Box]]:
        """Boxes go down to a low score, best first."""
        base = self.network.side / frame.size.max()
        wide = self._overviews(frame, base)
        candidates = best_of_each(np.vstack([look.strings for look in wide]), same_string)
        count = (candidates[:, 4] >= SURE).sum() + MOST_DOUBTFUL
        near = [i for i, row in enumerate(candidates[:count]) if row[4] >= CANDIDATE]
        close = []
        for i in sorted(near, key=lambda i: -self._scale(candidates[i])):  # the first decodes enough for all
            candidates[i], look = self._look_closely(frame, candidates[i])
            close.append(look)

        defects = _agreed_defects(wide + close)
        strings = best_of_each(candidates, same_string)
        measured = [
            box._replace(quality=quality.measure(frame, np.array(box.corners))) if box.score >= SURE else box
            for box in self._boxes(strings)
        ]
        return measured, self._boxes(defects)

    def _overviews(self, frame: Frame, base: float) -> list[Look]:
        """The frame as `predict` sees it, and larger if it has the pixels and is no close-up."""
        scale, side = base * SECOND_OVERVIEW, self.network.side
        frame.at(scale if scale < 0.5 else base)
        looks = [self._look(frame, frame.whole, base)]
        sure = looks[0].strings[looks[0].strings[:, 4] >= SURE]
        if self.tile:
            while base < 0.7:
                base = min(base * TILE_STEP, 1)
                looks += [self._look(frame, tile, base) for tile in geometry.tiles(frame.size, side / base)]
        elif scale < 0.5 and not (sides(sure) > frame.size.min() / 2).any():
            reach = min(self.network.shape) / scale if self.network.shape else frame.size.max()
            looks += [self._look(frame, tile, scale) for tile in geometry.tiles(frame.size, reach)]
        return looks

    def _scale(self, string: np.ndarray) -> float:
        """The magnification at which a string looks as those in training did."""
        short, long = np.sort(sides(string)) / self.network.side
        return min(max(LENGTH / long, THICKNESS / short), LONGEST / long, MOST_MAGNIFIED)

    def _look_closely(self, frame: Frame, string: np.ndarray, again: bool = True) -> tuple[np.ndarray, Look]:
        """The string's better box, with the mean of its scores from far and near."""
        scale = self._scale(string)
        look = self._look(frame, geometry.region_around(string, frame.size, scale, MARGIN * self.network.side), scale)
        seen = np.vstack([look.strings, look.cut])
        fit = geometry.iou(string[None], seen)[0]
        if not (fit > 0.2).any():
            return string * (1, 1, 1, 1, 0.5, 1), look
        best = int(((fit > 0.2) * seen[:, 4] * fit).argmax())
        longer = sides(seen[best]).max() > sides(string).max() and fit[best] < 0.6
        if again and longer and best >= len(look.strings):  # it goes on beyond the view
            return self._look_closely(frame, np.array([*seen[best, :4], *string[4:]]), again=False)
        # A much smaller box is a piece of the string, and a much larger one is the rest of it.
        box = (seen[best, :4] + string[:4]) / 2 if fit[best] > 0.6 else seen[best, :4] if longer else string[:4]
        return np.array([*box, (string[4] + seen[best, 4]) / 2, string[5]]), look

    def _look(self, frame: Frame, region: np.ndarray, scale: float) -> Look:
        view = frame.view(region, scale)
        rows = self.network(np.asarray(view), min(self.conf, CANDIDATE))
        rows[:, :4] = rows[:, :4] * np.tile(sides(region) / view.size, 2) + np.tile(region[:2], 2)
        inner_edges = ~geometry.touching(region[None], frame.whole, 1)
        cut = (geometry.touching(rows, region, EDGE / scale) & inner_edges).any(1)
        strings, defects = np.isin(rows[:, 5], self.string_ids), np.isin(rows[:, 5], self.defect_ids)
        return Look(region, scale, rows[strings & ~cut], rows[defects & ~cut], rows[strings & cut])

    def _boxes(self, rows: np.ndarray) -> list[Box]:
        names = self.network.names
        return [
            Box(names[int(row[5])], row[:4].round(1).tolist(), round(float(row[4]), 4), i)
            for i, row in enumerate(rows, 1)
        ]


def _agreed_defects(looks: list[Look]) -> np.ndarray:
    """Each defect once, with its mean box and its mean score in the views of its place, where a miss counts as 0.

    A view's weight is its scale, so a sharp view outvotes a blurred one, but none has a veto: a model also misses
    defects that are magnified beyond what it was trained on.
    """
    regions, scales = np.array([look.region for look in looks]), np.array([look.scale for look in looks])
    rows = np.vstack([look.defects for look in looks])
    source = np.repeat(np.arange(len(looks)), [len(look.defects) for look in looks])
    agreed = best_of_each(rows, same_defect)
    for defect in agreed:
        twins = np.flatnonzero(same_defect(defect[None], rows)[0] & (rows[:, 5] == defect[5]))
        twins = twins[np.argsort(-rows[twins, 4], kind="stable")]
        views, first = np.unique(source[twins], return_index=True)
        best, voting = rows[twins[first]], geometry.inside(defect[None], regions)[0] > 0.99
        voting[views] = True
        defect[:5] = *np.average(best[:, :4], 0, best[:, 4]), best[:, 4] @ scales[views] / scales[voting].sum()
    return best_of_each(agreed, same_defect)
