"""Intervals from resampling source photos. A photo's flips are drawn together, since they are not independent."""

from typing import NamedTuple

import numpy as np

from insulator_yolo.evaluation.coco import ClassMatches, Matches

ROUNDS = 1000
RECALLS = np.linspace(0, 1, 101)
CELLS = 4_000_000  # of the largest temporary array


class Estimate(NamedTuple):
    """A figure with its 95% percentile interval. Either is None where there is nothing to measure."""

    value: float | None
    interval: tuple[float, float] | None

    @classmethod
    def of(cls, rounds: np.ndarray) -> Estimate:
        """From a figure on the real split, followed by that figure on each resample."""
        others = rounds[1:][np.isfinite(rounds[1:])]
        if not np.isfinite(rounds[0]):
            return cls(None, None)
        low, high = np.percentile(others, [2.5, 97.5]) if len(others) else (None, None)
        return cls(float(rounds[0]), None if low is None or high is None else (float(low), float(high)))

    def as_json(self, key: str) -> dict:
        return {key: self.value, f"{key}_interval": self.interval}


def _divide(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.divide(a, b, out=np.full(np.shape(a), np.nan), where=b > 0)


class Resamples:
    """How often each photo is drawn in each round. Round 0 is the real split. Models that share these are paired."""

    def __init__(self, photos: np.ndarray, rounds: int = ROUNDS, seed: int = 0) -> None:
        self.photos, self.count = photos, int(photos.max()) + 1
        rounds = rounds if self.count > 1 else 0  # one photo says nothing of the spread
        draws = np.random.default_rng(seed).multinomial(self.count, np.full(self.count, 1 / self.count), rounds)
        self.draws = np.vstack([np.ones(self.count), draws]).astype(np.float32)

    def _total(self, pictures: np.ndarray) -> np.ndarray:
        return self.draws @ np.bincount(self.photos[pictures], minlength=self.count)

    def share(self, part: np.ndarray, whole: np.ndarray) -> np.ndarray:
        """For each round, the share of the pictures in the mask `whole` that are also in `part`."""
        return _divide(self._total(part & whole), self._total(whole))

    def class_ap(self, matches: ClassMatches) -> np.ndarray:
        """(10, rounds): COCO's AP at each IoU, or NaN in a round that drew no true box.

        Matching is by picture, so it holds in every round, and a round only changes how much each match counts.
        """
        true = self._total(matches.truth_pictures)
        ap = np.zeros((len(matches.hits), len(self.draws)))
        step = max(CELLS // max(len(matches.scores), 1), 1)
        for start in range(0, len(self.draws), step):
            weights = self.draws[start : start + step].take(self.photos[matches.pictures], 1)
            found = weights.cumsum(1)
            for iou, hit in enumerate(map(np.flatnonzero, matches.hits)):
                right = weights.take(hit, 1).cumsum(1, dtype=float)
                precision = np.pad(right / np.maximum(found.take(hit, 1), 1), ((0, 0), (0, 1)))
                envelope = np.maximum.accumulate(precision[:, ::-1], 1)[:, ::-1]
                for i, (row, heights) in enumerate(zip(right, envelope), start):
                    ap[iou, i] = heights[np.searchsorted(row / max(true[i], 1), RECALLS)].sum() / len(RECALLS)
        return np.where(true > 0, ap, np.nan)

    def mean_ap(self, matches: Matches, labels: list[int] | None = None) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each round: mAP50 and mAP50-95 over `labels`, by default all classes, and (classes, rounds) AP50."""
        ap = np.stack([self.class_ap(one) for one in matches.classes])
        counted = ap if labels is None else ap[labels]
        mean = _divide(np.nansum(counted, 0), np.isfinite(counted).sum(0))
        return mean[0], mean.mean(0), ap[:, 0]
