"""Carrying people's decisions over to a later run, whose model may find the same defect under another id."""

import numpy as np

from insulator_yolo.inspection.records import Finding, corners_of
from insulator_yolo.inspection.search.geometry import same_defect
from insulator_yolo.inspection.store import Decided
from insulator_yolo.runtime.boxes import Boxes


def standing_decisions(decided: list[Decided]) -> list[Decided]:
    """Keep the last decision on each defect, which two models or two releases may have found under two ids.

    Args:
        decided: All the decisions on one file, with the latest first.

    Returns:
        Those that no later one overrules, and that do not merely take a verdict back.
    """
    findings = [decision.finding for decision in decided]
    are_twins = _twins(findings, findings)
    standing = []
    for i, decision in enumerate(decided):
        is_overruled = are_twins[i, :i].any()
        if decision.verdict and not is_overruled:
            standing.append(decision)
    return standing


def with_reviewed(fresh: list[Finding], decided: list[Decided]) -> list[Finding]:
    """Add a file's reviewed findings to its latest ones. They stay, whatever a later model or threshold sees.

    Args:
        fresh: What the latest run found in the file.
        decided: All the decisions on that file, with the latest first.

    Returns:
        Each defect once. A reviewed finding stands for its fresh twin.
    """
    if not decided:
        return fresh
    reviewed = [decision.finding for decision in standing_decisions(decided)]
    findings = list(reviewed)
    for finding, twins in zip(fresh, _twins(fresh, reviewed)):
        if not twins.any():
            findings.append(finding)
    return sorted(findings, key=lambda finding: -finding.box.score)


def _twins(first: list[Finding], second: list[Finding]) -> np.ndarray:
    """(first, second): whether two findings in one file are the same defect."""
    same_frame = np.equal.outer(_seconds(first), _seconds(second))
    return same_defect(_as_boxes(first), _as_boxes(second)) & same_frame


def _seconds(findings: list[Finding]) -> list[float]:
    return [finding.second or 0 for finding in findings]


def _as_boxes(findings: list[Finding]) -> Boxes:
    """Two models number their classes differently, so a class is known here by the hash of its name."""
    boxes = [finding.box for finding in findings]
    scores = np.array([box.score for box in boxes])
    classes = np.array([hash(box.name) for box in boxes])
    return Boxes(corners_of(boxes), scores, classes)
