"""pycocotools' matching of detections to true boxes, and the figures that follow from it."""

import io
from contextlib import redirect_stdout
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

if TYPE_CHECKING:
    from insulator_yolo.evaluation.detections import Split


class ClassMatches(NamedTuple):
    """One class over a split. Detections are in order of falling score."""

    scores: np.ndarray  # (D,)
    hits: np.ndarray  # (10, D): whether each matches a true box, at IoU 0.5 to 0.95
    pictures: np.ndarray  # (D,)
    ids: np.ndarray  # (D,) in `Matches.detections`
    truth_scores: np.ndarray  # (G,): the score of the detection that matches each true box at IoU 0.5, or 0
    truth_pictures: np.ndarray  # (G,)
    truth_ids: np.ndarray  # (G,) in `Matches.truth`


def _coco(split: Split, rows: list[np.ndarray], scored: bool) -> COCO:
    annotations: list[dict] = []
    for picture, boxes in enumerate(rows):
        for x1, y1, x2, y2, *score, label in boxes.tolist():
            box = {"image_id": picture, "category_id": int(label), "bbox": [x1, y1, x2 - x1, y2 - y1], "iscrowd": 0}
            box |= {"id": len(annotations) + 1, "area": (x2 - x1) * (y2 - y1)}
            annotations.append(box | {"score": score[0]} if scored else box)
    coco = COCO()
    coco.dataset = {
        "info": {},
        "images": [
            {"id": i, "file_name": str(path), "width": width, "height": height}
            for i, (path, (width, height)) in enumerate(zip(split.paths, split.sizes))
        ],
        "categories": [{"id": i, "name": name} for i, name in split.names.items()],
        "annotations": annotations,
    }
    coco.createIndex()
    return coco


def _mean(precision: np.ndarray) -> float | None:
    """pycocotools writes -1 where there is nothing to find."""
    return float(precision[precision > -1].mean()) if (precision > -1).any() else None


class Matches:
    """A model's detections on a split, scored by `COCOeval` at its defaults."""

    def __init__(self, split: Split, detections: list[np.ndarray]) -> None:
        with redirect_stdout(io.StringIO()):
            self.truth, self.detections = _coco(split, split.truth, False), _coco(split, detections, True)
            result = COCOeval(self.truth, self.detections, "bbox")
            result.params.maxDets = [100]
            result.evaluate()
            result.accumulate()
        self.precision = result.eval["precision"][..., 0]  # (IoU, recall, class, size)
        self.map50, self.map50_95 = (value or 0.0 for value in self.average_precision().values())
        by_class = np.array(result.evalImgs, object).reshape(len(split.names), 4, -1)[:, 0]
        self.classes = [self._gather([picture for picture in pictures if picture]) for pictures in by_class]

    def average_precision(self, label: int | slice = slice(None), size: int = 0) -> dict[str, float | None]:
        """AP of one class or all, for any size (0), or for COCO's small, medium or large (1 to 3)."""
        chosen = self.precision[:, :, label, size]
        return {"ap50": _mean(chosen[0]), "ap50_95": _mean(chosen)}

    def _gather(self, pictures: list[dict]) -> ClassMatches:
        found = [(s, p["image_id"], i) for p in pictures for s, i in zip(p["dtScores"], p["dtIds"])]
        scores, where, ids = np.array(found).reshape(-1, 3).T
        hits = np.concatenate([np.zeros((10, 0)), *(p["dtMatches"] for p in pictures)], 1) > 0
        order = np.argsort(-scores, kind="stable")
        truth = [
            (self.detections.anns[int(match)]["score"] if match else 0, p["image_id"], i)
            for p in pictures
            for match, i in zip(p["gtMatches"][0], p["gtIds"])
        ]
        best, *rest = np.array(truth).reshape(-1, 3).T
        return ClassMatches(
            scores[order], hits[:, order], where[order].astype(int), ids[order].astype(int), best, *np.array(rest, int)
        )

    def at_threshold(self, labels: list[int], conf: float) -> dict[str, float | None]:
        """Precision, recall and F1 at IoU 0.5, over all boxes of these classes. None where a divisor is 0."""
        chosen = [self.classes[label] for label in labels]
        hits = sum(int(c.hits[0, c.scores >= conf].sum()) for c in chosen)
        found, true = sum(int((c.scores >= conf).sum()) for c in chosen), sum(len(c.truth_ids) for c in chosen)
        return {
            "precision": hits / found if found else None,
            "recall": hits / true if true else None,
            "f1": 2 * hits / (found + true) if found + true else None,
        }
