"""Score reported defects as an inspector counts them: found, missed and false."""

from typing import NamedTuple

import numpy as np

from insulator_yolo.evaluation.bootstrap import Estimate, Resamples, divide
from insulator_yolo.inspection.search.geometry import centres, iou, sides
from insulator_yolo.runtime.boxes import Boxes

RULES = ("iou", "centre")
LEAST_IOU = 0.5
NO_LABEL = -1
MISSED = -1.0  # the score of a label that no finding matches


def match(found: Boxes, labels: Boxes, rule: str) -> np.ndarray:
    """Pair one photo's findings with its labels. Each label goes to the best finding that fits it.

    Args:
        found: The findings.
        labels: The true defects.
        rule: `iou` wants the same class and an IoU of 0.5. `centre` wants a finding's centre in the label's box,
            whatever its class, since people draw and name such boxes in different ways.

    Returns:
        For each finding, the index of its label, or `NO_LABEL`.
    """
    if rule == "iou":
        overlaps = iou(found.corners, labels.corners)
        fits = overlaps * (overlaps >= LEAST_IOU) * (found.classes[:, None] == labels.classes)
    else:
        offsets = np.abs(centres(found.corners)[:, None] - centres(labels.corners))
        fits = (offsets <= sides(labels.corners) / 2).all(axis=2).astype(float)

    matches = np.full(len(found), NO_LABEL)
    for finding in np.argsort(-found.scores, kind="stable"):
        if fits[finding].any():
            matches[finding] = fits[finding].argmax()
            fits[:, matches[finding]] = 0
    return matches


class Outcomes(NamedTuple):
    """Boxes of several pictures, and the number of each one's picture."""

    boxes: Boxes
    pictures: np.ndarray

    @classmethod
    def of(cls, by_picture: list[Boxes]) -> Outcomes:
        """Join the boxes of each picture."""
        counts = list(map(len, by_picture))
        return cls(Boxes.joined(by_picture), np.repeat(np.arange(len(counts)), counts))

    def only(self, wanted: np.ndarray) -> Outcomes:
        """Keep those that a mask marks."""
        return Outcomes(self.boxes[wanted], self.pictures[wanted])


class Tally(NamedTuple):
    """What came of a model's findings on some pictures.

    Attributes:
        labels: The true defects, each with the score of the finding that matches it, or `MISSED`.
        false: The findings that match none.
    """

    labels: Outcomes
    false: Outcomes

    @classmethod
    def of(cls, found: list[Boxes], labels: list[Boxes], rule: str) -> Tally:
        """Match each picture's findings with its labels, by one of the `RULES`."""
        scored_labels, false = [], []
        for findings, truth in zip(found, labels):
            matches = match(findings, truth, rule)
            is_hit = matches != NO_LABEL
            scores = np.full(len(truth), MISSED)
            scores[matches[is_hit]] = findings.scores[is_hit]
            scored_labels.append(Boxes(truth.corners, scores, truth.classes))
            false.append(findings[~is_hit])
        return cls(Outcomes.of(scored_labels), Outcomes.of(false))

    def at(self, conf: float, resamples: Resamples) -> dict:
        """Count at one threshold.

        Args:
            conf: The lowest score that is reported.
            resamples: Of the pictures.

        Returns:
            `found`, `missed` and `false`, and `recall` and `false_per_photo` with their intervals.
        """
        found = self.labels.pictures[self.labels.boxes.scores >= conf]
        false = self.false.pictures[self.false.boxes.scores >= conf]
        drawn = resamples.times_drawn
        recall = divide(drawn(found), drawn(self.labels.pictures))
        false_per_photo = divide(drawn(false), drawn(np.arange(len(resamples.photos))))
        return {
            "conf": conf,
            "found": len(found),
            "missed": len(self.labels.pictures) - len(found),
            "false": len(false),
            **Estimate.of(recall).as_json("recall"),
            **Estimate.of(false_per_photo).as_json("false_per_photo"),
        }

    def average_precision(self, resamples: Resamples) -> np.ndarray:
        """Return, for each round, the mean over the labels of the best precision at or below each one's score."""
        hits = self.labels.only(self.labels.boxes.scores != MISSED)
        scores = np.concatenate([self.false.boxes.scores, hits.boxes.scores])  # a tie counts against the model
        pictures = np.concatenate([self.false.pictures, hits.pictures])
        best_first = np.argsort(-scores, kind="stable")
        is_hit = best_first >= len(self.false.pictures)
        photos = resamples.photos[pictures[best_first]]

        sums = []
        for draws in resamples.draws:
            weights = draws[photos].astype(float)
            precision = (weights * is_hit).cumsum() / np.maximum(weights.cumsum(), 1)
            best_from_here = np.maximum.accumulate(precision[::-1])[::-1]
            sums.append((weights * best_from_here)[is_hit].sum())
        return divide(np.array(sums), resamples.times_drawn(self.labels.pictures))
