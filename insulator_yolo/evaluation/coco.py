"""pycocotools' matching of detections to true boxes, and the figures that follow from it."""

import io
from collections.abc import Iterable, Sequence
from contextlib import redirect_stdout
from itertools import batched
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from pycocotools.cocoeval import COCOeval

from insulator_yolo.evaluation.annotations import Annotations

if TYPE_CHECKING:
    from insulator_yolo.evaluation.detections import Split

IOU_STEPS = 10  # 0.5 to 0.95
MAX_DETECTIONS = 100  # of one class in one picture
SIZES = ("all", "small", "medium", "large")  # COCO's ranges of area, in its order
PICTURES_AT_ONCE = 100  # pycocotools holds over a kilobyte for each detection that it is matching


class ClassMatches(NamedTuple):
    """One class over a split. Detections are in order of falling score."""

    scores: np.ndarray  # (D,)
    hits: np.ndarray  # (10, D): whether each matches a true box, at IoU 0.5 to 0.95
    pictures: np.ndarray  # (D,)
    ids: np.ndarray  # (D,) in `Matches.detections`
    truth_scores: np.ndarray  # (G,): the score of the detection that matches each true box at IoU 0.5, or 0
    truth_pictures: np.ndarray  # (G,)
    truth_ids: np.ndarray  # (G,) in `Matches.truth`


class Matches:
    """A model's detections on a split, scored by `COCOeval` at its defaults.

    Args:
        split: The pictures and their true boxes.
        detections: For each picture, what `Split.detect` gave.

    Attributes:
        truth: The true boxes.
        detections: The detections.
        precision: By IoU, recall, class and size. It is -1 where there is nothing to find.
        classes: The matches of each class.
    """

    def __init__(self, split: Split, detections: list[np.ndarray]) -> None:
        self.truth = Annotations(split, split.truth)
        self.detections = Annotations(split, detections)
        with redirect_stdout(io.StringIO()):
            parts = batched(range(len(split.paths)), PICTURES_AT_ONCE, strict=False)
            records = np.dstack([self._match(pictures) for pictures in parts])  # by class, size and picture
            self.precision = _accumulate(records)
        overall = self.average_precision()
        self.map50 = overall["ap50"] or 0.0
        self.map50_95 = overall["ap50_95"] or 0.0

        self.classes = []
        for of_class in records[:, SIZES.index("all")]:
            self.classes.append(self._gather(filter(None, of_class)))

    def average_precision(self, label: int | slice = slice(None), size: str = "all") -> dict[str, float | None]:
        """Give pycocotools' AP.

        Args:
            label: One class. By default, the mean of all.
            size: One of `SIZES`.

        Returns:
            `ap50` and `ap50_95`. Both are None if there is no such true box.
        """
        by_iou = self.precision[:, :, label, SIZES.index(size)]
        return {"ap50": _mean_precision(by_iou[0]), "ap50_95": _mean_precision(by_iou)}

    def at_threshold(self, labels: list[int], conf: float) -> dict[str, float | None]:
        """Score the detections that reach a threshold, at IoU 0.5.

        Args:
            labels: The classes whose boxes are counted together.
            conf: The threshold.

        Returns:
            `precision`, `recall` and `f1`. Each is None where its divisor is 0.
        """
        hits = found = true = 0
        for label in labels:
            matches = self.classes[label]
            is_confident = matches.scores >= conf
            hits += int(matches.hits[0, is_confident].sum())
            found += int(is_confident.sum())
            true += len(matches.truth_ids)
        return {
            "precision": _ratio(hits, found),
            "recall": _ratio(hits, true),
            "f1": _ratio(2 * hits, found + true),
        }

    def _match(self, pictures: Sequence[int]) -> np.ndarray:
        """`COCOeval`'s records of some pictures, by class, size and picture. One with no box at all is None."""
        matching = COCOeval(self.truth.as_coco(pictures), self.detections.as_coco(pictures), "bbox")
        matching.params.maxDets = [MAX_DETECTIONS]
        matching.evaluate()
        records = [_compact(record) if record else None for record in matching.evalImgs]
        return np.array(records, object).reshape(-1, len(SIZES), len(pictures))

    def _gather(self, records: Iterable[dict]) -> ClassMatches:
        """Join `COCOeval`'s records of one class, of which each picture has one."""
        scores: list[float] = []
        ids: list[int] = []
        pictures: list[int] = []
        is_matched = [np.zeros((IOU_STEPS, 0), bool)]
        truth_scores: list[float] = []
        truth_ids: list[int] = []
        truth_pictures: list[int] = []
        for record in records:
            picture = record["image_id"]
            scores += record["dtScores"].tolist()
            ids += record["dtIds"].tolist()
            pictures += [picture] * len(record["dtIds"])
            is_matched.append(record["dtMatches"])
            truth_scores += map(self._score_of, record["gtMatches"][0])
            truth_ids += record["gtIds"]
            truth_pictures += [picture] * len(record["gtIds"])

        hits = np.hstack(is_matched)
        best_first = np.argsort(-np.array(scores), kind="stable")
        return ClassMatches(
            scores=np.array(scores, float)[best_first],
            hits=hits[:, best_first],
            pictures=np.array(pictures, int)[best_first],
            ids=np.array(ids, int)[best_first],
            truth_scores=np.array(truth_scores, float),
            truth_pictures=np.array(truth_pictures, int),
            truth_ids=np.array(truth_ids, int),
        )

    def _score_of(self, detection_id: float) -> float:
        """pycocotools writes the id 0 for a true box that nothing matches."""
        if not detection_id:
            return 0
        return self.detections[int(detection_id)]["score"]


def _compact(record: dict) -> dict:
    """A record with its detections in small arrays."""
    return record | {
        "dtIds": np.array(record["dtIds"], np.int32),
        "dtScores": np.array(record["dtScores"], float),
        "dtMatches": record["dtMatches"] > 0,  # in place of the true box's id
    }


def _accumulate(records: np.ndarray) -> np.ndarray:
    """pycocotools' precision by IoU, recall, class and size, as if one `COCOeval` had made all the records."""
    classes, _sizes, pictures = records.shape
    whole = COCOeval(iouType="bbox")
    whole.params.catIds = list(range(classes))
    whole.params.imgIds = list(range(pictures))
    whole.params.maxDets = [MAX_DETECTIONS]
    whole._paramsEval = whole.params
    whole.evalImgs = list(records.flat)
    whole.accumulate()
    return whole.eval["precision"][..., 0]


def _mean_precision(precision: np.ndarray) -> float | None:
    measured = precision[precision > -1]
    return float(measured.mean()) if measured.size else None


def _ratio(dividend: int, divisor: int) -> float | None:
    return dividend / divisor if divisor else None
