"""Score findings by their centres, since people draw the box of a missing disc in different ways.

A finding of any defect class is right if its centre lies in a labelled box that no better finding has taken.
"""

from typing import NamedTuple

import numpy as np


class Finding(NamedTuple):
    """A reported defect: its score, its photo's name, and its centre as shares of the photo's width and height."""

    score: float
    photo: str
    x: float
    y: float


class Tally(NamedTuple):
    """Average precision, and the counts at one threshold."""

    ap: float
    found: int
    labelled: int
    false: int


def tally(findings: list[Finding], labels: dict[str, np.ndarray], conf: float) -> Tally:
    """Match findings to labels, best first.

    Args:
        findings: All findings, down to a low score.
        labels: For each photo, rows of centre x, centre y, width and height, as shares of the photo.
        conf: The threshold for the counts.
    """
    unmatched = {photo: boxes.tolist() for photo, boxes in labels.items()}
    ranked = sorted(findings, key=lambda finding: -finding.score)
    hits = np.array([_take(finding, unmatched[finding.photo]) for finding in ranked], bool)
    precision = hits.cumsum() / np.arange(1, len(hits) + 1)
    envelope = np.maximum.accumulate(precision[::-1])[::-1]
    labelled = sum(map(len, labels.values()))
    shown = hits[: sum(finding.score >= conf for finding in ranked)]
    return Tally(float(envelope[hits].sum() / labelled), int(shown.sum()), labelled, int((~shown).sum()))


def _take(finding: Finding, boxes: list[list[float]]) -> bool:
    """Remove the first box that holds the finding's centre, and say whether there was one."""
    for box in boxes:
        x, y, width, height = box
        if abs(finding.x - x) <= width / 2 and abs(finding.y - y) <= height / 2:
            boxes.remove(box)
            return True
    return False
