"""Hold some photos out, and judge by them whether the new model is better."""

import random
from collections import defaultdict

import numpy as np

from insulator_yolo.evaluation.bootstrap import Estimate, Resamples
from insulator_yolo.evaluation.findings import NO_LABEL, Tally, match
from insulator_yolo.evaluation.searching import THRESHOLDS
from insulator_yolo.inspection.search.detection import Finder
from insulator_yolo.inspection.search.frame import Frame
from insulator_yolo.inspection.search.geometry import centres
from insulator_yolo.inspection.search.looks import CANDIDATE_SCORE
from insulator_yolo.learning.classes import Classes
from insulator_yolo.learning.lessons import Lesson
from insulator_yolo.runtime.boxes import Boxes

HELD_OUT_SHARE = 0.25
LEAST_HELD_OUT = 4  # defects. Fewer tell nothing, and are better spent on training.
LEAST_TO_CHOOSE = 10  # defects, to choose a threshold by
USUAL_CONF = 0.25

BETTER, NO_BETTER, UNCLEAR, UNTESTED = "better", "no better", "unclear", "untested"


def hold_out(lessons: list[Lesson], classes: Classes) -> tuple[list[Lesson], list[Lesson]]:
    """Set aside whole groups with about a quarter of the defects, and a quarter of the groups that have none.

    Args:
        lessons: All of them.
        classes: The new model's.

    Returns:
        The lessons to train on, and the others. Those are none if too few defects could be spared.
    """
    no_defects = np.zeros(len(classes.names), int)
    defects_by_group: dict[str, np.ndarray] = defaultdict(no_defects.copy)  # a count for each class
    for lesson in lessons:
        defects_by_group[lesson.group] += np.bincount(classes.defects_of(lesson).classes, minlength=len(no_defects))
    groups = sorted(defects_by_group)
    random.Random(0).shuffle(groups)

    left = sum(defects_by_group.values(), no_defects)
    least_left = np.ceil(left / 2)  # training keeps at least half of each class
    wanted = HELD_OUT_SHARE * left.sum()
    held_groups, held_count = set(), 0
    for group in groups:
        counts = defects_by_group[group]
        if counts.any() and held_count < wanted and (left - counts >= least_left).all():
            held_groups.add(group)
            held_count += counts.sum()
            left -= counts
    if held_count < LEAST_HELD_OUT:
        return lessons, []
    healthy = [group for group in groups if not defects_by_group[group].any()]
    held_groups.update(healthy[: round(HELD_OUT_SHARE * len(healthy))])
    training = [lesson for lesson in lessons if lesson.group not in held_groups]
    return training, [lesson for lesson in lessons if lesson.group in held_groups]


def findings_in(finder: Finder, lesson: Lesson) -> Boxes:
    """Search a lesson's photo, and return its defects."""
    frame = Frame.of_file(lesson.path)
    _, looks = finder.search(frame)
    return finder.defects(frame, looks)


def tally_of(findings: list[Boxes], lessons: list[Lesson], classes: Classes) -> Tally:
    """Match each photo's findings with its labels by their centres. One that no person has checked does not count."""
    found, labels = [], []
    for boxes, lesson in zip(findings, lessons):
        labels.append(classes.defects_of(lesson))
        found.append(_countable(boxes[boxes.scores >= CANDIDATE_SCORE], labels[-1], lesson, classes))
    return Tally.of(found, labels, "centre")


def _countable(findings: Boxes, labels: Boxes, lesson: Lesson, classes: Classes) -> Boxes:
    checked = classes.checked(lesson, centres(findings.corners))
    is_checked = checked[findings.classes, np.arange(len(findings))]
    return findings[is_checked | (match(findings, labels, "centre") != NO_LABEL)]


def compare(before: Tally, after: Tally, lessons: list[Lesson]) -> dict:
    """Compare two models on the held-out photos.

    Args:
        before: The base model's tally.
        after: The new model's.
        lessons: The held-out ones, whose groups are resampled.

    Returns:
        `before` and `after` with their counts and AP, the `gain` in AP, a `verdict`, and the `conf` to use.
    """
    _, groups = np.unique([lesson.group for lesson in lessons], return_inverse=True)
    resamples = Resamples(groups)
    conf = _best_threshold(after, resamples)
    ap_before, ap_after = before.average_precision(resamples), after.average_precision(resamples)
    gain = Estimate.of(ap_after - ap_before)
    verdict = UNCLEAR
    if ap_after[0] <= ap_before[0]:
        verdict = NO_BETTER
    elif gain.interval and gain.interval[0] > 0:
        verdict = BETTER
    return {
        "before": before.at(USUAL_CONF, resamples) | Estimate.of(ap_before).as_json("ap"),
        "after": after.at(conf, resamples) | Estimate.of(ap_after).as_json("ap"),
        **gain.as_json("gain"),
        "verdict": verdict,
        "conf": conf,
    }


def _best_threshold(tally: Tally, resamples: Resamples) -> float:
    """The one with the fewest errors, where a miss counts as two false findings. Ties go to the usual one."""
    if len(tally.labels.pictures) < LEAST_TO_CHOOSE:
        return USUAL_CONF

    def cost(conf: float) -> tuple[int, float]:
        counts = tally.at(conf, resamples)
        return 2 * counts["missed"] + counts["false"], abs(conf - USUAL_CONF)

    return min(THRESHOLDS, key=cost)
