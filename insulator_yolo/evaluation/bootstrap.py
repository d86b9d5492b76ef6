"""Intervals from resampling source photos. A photo's flips are drawn together, since they are not independent."""

from typing import NamedTuple

import numpy as np

from insulator_yolo.evaluation.coco import ClassMatches, Matches

ROUNDS = 1000
RECALLS = np.linspace(0, 1, 101)
PERCENTILES = (2.5, 97.5)
MAX_CELLS = 4_000_000  # of the largest temporary array


class Estimate(NamedTuple):
    """A figure with its 95% percentile interval. Either is None where there is nothing to measure."""

    value: float | None
    interval: tuple[float, float] | None

    @classmethod
    def of(cls, rounds: np.ndarray) -> Estimate:
        """Summarise a figure over the rounds.

        Args:
            rounds: The figure on the real split, followed by that figure on each resample. NaN where it has none.

        Returns:
            The first value, with the interval of the others.
        """
        real, resampled = rounds[0], rounds[1:]
        if not np.isfinite(real):
            return cls(None, None)
        resampled = resampled[np.isfinite(resampled)]
        if not len(resampled):
            return cls(float(real), None)
        low, high = np.percentile(resampled, PERCENTILES).tolist()
        return cls(float(real), (low, high))

    def as_json(self, key: str) -> dict:
        """Give the estimate as two entries of a report.

        Args:
            key: The figure's name.

        Returns:
            The value under `key`, and the interval under `<key>_interval`.
        """
        return {key: self.value, f"{key}_interval": self.interval}


class MeanAP(NamedTuple):
    """A model's average precision in each round."""

    map50: np.ndarray  # (rounds,)
    map50_95: np.ndarray  # (rounds,)
    class_ap50: np.ndarray  # (classes, rounds)


class Resamples:
    """How often each photo is drawn in each round. Round 0 is the real split. Models that share these are paired.

    Args:
        photos: For each picture, the number of its source photo, counted from 0.
        rounds: How many resamples to draw.
        seed: For the draws.
    """

    def __init__(self, photos: np.ndarray, rounds: int = ROUNDS, seed: int = 0) -> None:
        self.photos = photos
        self.count = int(photos.max()) + 1
        if self.count == 1:  # one photo says nothing of the spread
            rounds = 0
        chances = np.full(self.count, 1 / self.count)
        resampled = np.random.default_rng(seed).multinomial(self.count, chances, rounds)
        real = np.ones(self.count)
        self.draws = np.vstack([real, resampled]).astype(np.float32)  # (rounds, photos)

    def share(self, part: np.ndarray, whole: np.ndarray) -> np.ndarray:
        """Compute a rate in each round.

        Args:
            part: A mask of pictures.
            whole: Another.

        Returns:
            (rounds,): the share of the pictures in `whole` that are also in `part`, or NaN if none was drawn.
        """
        return divide(self.times_drawn(part & whole), self.times_drawn(whole))

    def class_ap(self, matches: ClassMatches) -> np.ndarray:
        """Compute COCO's AP of one class in each round.

        Matching is by picture, so it holds in every round, and a round only changes how much each match counts.

        Args:
            matches: The class's matches on the real split.

        Returns:
            (10, rounds): the AP at each IoU, or NaN in a round that drew no true box.
        """
        true_boxes = self.times_drawn(matches.truth_pictures)
        photos = self.photos[matches.pictures]
        ap = np.zeros((len(matches.hits), len(self.draws)))
        detections = max(len(matches.scores), 1)
        rounds_at_once = max(MAX_CELLS // detections, 1)
        for start in range(0, len(self.draws), rounds_at_once):
            chunk = slice(start, start + rounds_at_once)
            weights = self.draws[chunk].take(photos, 1)  # (rounds, detections)
            found_so_far = weights.cumsum(1)
            for iou, is_hit in enumerate(matches.hits):
                hits = np.flatnonzero(is_hit)
                right_so_far = weights.take(hits, 1).cumsum(1, dtype=float)
                precision = right_so_far / np.maximum(found_so_far.take(hits, 1), 1)
                recall = right_so_far / np.maximum(true_boxes[chunk, None], 1)
                ap[iou, chunk] = _area_under_curves(precision, recall)
        return np.where(true_boxes > 0, ap, np.nan)

    def mean_ap(self, matches: Matches, labels: list[int] | None = None) -> MeanAP:
        """Compute a model's mAP in each round.

        Args:
            matches: Its matches on the real split.
            labels: The classes to average over. By default, all.

        Returns:
            The means, over those of the classes that a round drew, and the AP50 of every class.
        """
        ap = np.stack([self.class_ap(of_class) for of_class in matches.classes])  # (classes, 10, rounds)
        counted = ap if labels is None else ap[labels]
        classes_drawn = np.isfinite(counted).sum(0)
        by_iou = divide(np.nansum(counted, 0), classes_drawn)
        return MeanAP(map50=by_iou[0], map50_95=by_iou.mean(0), class_ap50=ap[:, 0])

    def times_drawn(self, pictures: np.ndarray) -> np.ndarray:
        """(rounds,): how often these pictures, given by number or as a mask, are drawn in all."""
        per_photo = np.bincount(self.photos[pictures], minlength=self.count)
        return self.draws @ per_photo


def _area_under_curves(precision: np.ndarray, recall: np.ndarray) -> list[float]:
    """COCO's 101-point AP for each row of two (rounds, hits) arrays."""
    precision = np.pad(precision, ((0, 0), (0, 1)))  # 0 at a recall that is never reached
    backwards = np.fliplr(precision)
    best_from_here = np.fliplr(np.maximum.accumulate(backwards, 1))
    areas = []
    for recalls, precisions in zip(recall, best_from_here):
        first_to_reach = np.searchsorted(recalls, RECALLS)
        areas.append(precisions[first_to_reach].sum() / len(RECALLS))
    return areas


def divide(dividend: np.ndarray, divisor: np.ndarray) -> np.ndarray:
    """NaN where the divisor is 0."""
    quotient = np.full(np.shape(dividend), np.nan)
    return np.divide(dividend, divisor, out=quotient, where=divisor > 0)
