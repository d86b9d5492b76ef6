"""pycocotools' matching of detections to true boxes, and the figures that follow from it."""

import io
from collections.abc import Iterable
from contextlib import redirect_stdout
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

if TYPE_CHECKING:
    from insulator_yolo.evaluation.detections import Split

IOU_STEPS = 10  # 0.5 to 0.95
MAX_DETECTIONS = 100  # of one class in one picture
SIZES = ("all", "small", "medium", "large")  # COCO's ranges of area, in its order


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
        truth: The true boxes in COCO's format.
        detections: The detections in COCO's format.
        precision: By IoU, recall, class and size. It is -1 where there is nothing to find.
        classes: The matches of each class.
    """

    def __init__(self, split: Split, detections: list[np.ndarray]) -> None:
        with redirect_stdout(io.StringIO()):
            self.truth = _as_coco(split, split.truth)
            self.detections = _as_coco(split, detections)
            result = COCOeval(self.truth, self.detections, "bbox")
            result.params.maxDets = [MAX_DETECTIONS]
            result.evaluate()
            result.accumulate()
        self.precision = result.eval["precision"][..., 0]
        overall = self.average_precision()
        self.map50 = overall["ap50"] or 0.0
        self.map50_95 = overall["ap50_95"] or 0.0

        records = np.array(result.evalImgs, object).reshape(len(split.names), len(SIZES), -1)  # by class, size, picture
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

    def _gather(self, records: Iterable[dict]) -> ClassMatches:
        """Join `COCOeval`'s records of one class, of which each picture has one."""
        scores: list[float] = []
        ids: list[int] = []
        pictures: list[int] = []
        matched_truth = [np.zeros((IOU_STEPS, 0))]
        truth_scores: list[float] = []
        truth_ids: list[int] = []
        truth_pictures: list[int] = []
        for record in records:
            picture = record["image_id"]
            scores += record["dtScores"]
            ids += record["dtIds"]
            pictures += [picture] * len(record["dtIds"])
            matched_truth.append(record["dtMatches"])
            truth_scores += map(self._score_of, record["gtMatches"][0])
            truth_ids += record["gtIds"]
            truth_pictures += [picture] * len(record["gtIds"])

        hits = np.hstack(matched_truth) > 0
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
        return self.detections.anns[int(detection_id)]["score"]


def _as_coco(split: Split, rows_by_picture: list[np.ndarray]) -> COCO:
    """True boxes or detections as a COCO dataset."""
    images = []
    for picture, path in enumerate(split.paths):
        width, height = split.sizes[picture]
        images.append({"id": picture, "file_name": str(path), "width": width, "height": height})
    annotations: list[dict] = []
    for picture, rows in enumerate(rows_by_picture):
        for row in rows.tolist():
            annotations.append(_annotation(row, picture, len(annotations) + 1))
    categories = [{"id": label, "name": name} for label, name in split.names.items()]
    coco = COCO()
    coco.dataset = {"info": {}, "images": images, "categories": categories, "annotations": annotations}
    coco.createIndex()
    return coco


def _annotation(row: list[float], picture: int, number: int) -> dict:
    left, top, right, bottom, *score, label = row  # a true box has no score
    width = right - left
    height = bottom - top
    annotation = {
        "image_id": picture,
        "category_id": int(label),
        "bbox": [left, top, width, height],
        "iscrowd": 0,
        "id": number,
        "area": width * height,
    }
    if score:
        annotation["score"] = score[0]
    return annotation


def _mean_precision(precision: np.ndarray) -> float | None:
    measured = precision[precision > -1]
    return float(measured.mean()) if measured.size else None


def _ratio(dividend: int, divisor: int) -> float | None:
    return dividend / divisor if divisor else None
