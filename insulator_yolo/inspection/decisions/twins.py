"""Telling that two runs, or a run and a person, have found one object under two ids."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from insulator_yolo.inspection.decisions.log import BOX, CLASS, DRAWN, Log
from insulator_yolo.inspection.records import CONFIRMED, Box, Finding, Strip, corners_of
from insulator_yolo.inspection.search.geometry import iou, same_defect
from insulator_yolo.runtime.boxes import Boxes

SAME_STRING_IOU = 0.6  # and never mere nesting: who has checked a piece of a string has not seen the rest
SAME_CONFIRMED_DEFECT_IOU = 0.4  # whatever the two classes, since a new model may have a new name for it

type Trail = Callable[[int, float], Box | None]  # a track's box at about some second of a video


@dataclass
class Twins[Item: (Finding, Strip)]:
    """One defect or string, under each of its ids.

    Attributes:
        fresh: As the latest run found it, if it did.
        others: As earlier runs found it, or as people drew it. The one that was decided on last comes first.
    """

    fresh: Item | None
    others: list[Item]

    @property
    def members(self) -> list[Item]:
        """The fresh one, then the others."""
        fresh = [self.fresh] if self.fresh else []
        return fresh + self.others

    @property
    def ids(self) -> tuple[str, ...]:
        """Those of its members."""
        return tuple(member.id for member in self.members)


def group_twins[Item: (Finding, Strip)](
    fresh: list[Item], others: list[Item], log: Log, trail: Trail
) -> list[Twins[Item]]:
    """Sort one file's findings, or its strings, into objects.

    Args:
        fresh: What the latest run found. No two of these are one object.
        others: What earlier runs found and people drew.
        log: The reviewers' actions.
        trail: Follows the fresh ones through a video.

    Returns:
        Each object that is fresh or decided on, once. What people decided on stays, whatever a later model sees.
    """
    groups = [Twins(item, []) for item in fresh]
    decided_at = {item.id: log.last_decided([item.id]) for item in others}

    def likeness(item: Item, group: Twins[Item]) -> float:
        # Two defects that were decided on apart stay apart, even inside one large new box.
        members = [member for member in group.others if decided_at[member.id]]
        likenesses = [_likeness(item, member, log) for member in members]
        if group.fresh:
            likenesses.append(_likeness(item, _followed(group.fresh, item.second, trail), log))
        return min(likenesses)

    for item in sorted(others, key=lambda item: (decided_at[item.id], item.id), reverse=True):
        likenesses = [likeness(item, group) for group in groups]
        if any(likenesses):
            groups[np.argmax(likenesses)].others.append(item)
        elif decided_at[item.id]:
            groups.append(Twins(None, [item]))
    return groups


def edited(box: Box, ids: tuple[str, ...], log: Log) -> Box:
    """Apply the reviewers' changes to a box.

    Args:
        box: As it was found or drawn.
        ids: Those of its finding or string.
        log: The reviewers' actions.

    Returns:
        The box with its latest class and corners. One that was moved has no axis.
    """
    if name := log.value(ids, CLASS):
        box = box._replace(name=name)
    if corners := log.value(ids, BOX):
        box = box._replace(corners=corners, turned=None)
    return box


def _followed[Item: (Finding, Strip)](item: Item, second: float | None, trail: Trail) -> Item:
    """A fresh item as it is in another frame, since two runs over a video may choose two frames to show it in."""
    if second is None or second == item.second:
        return item
    box = trail(item.box.track, second)
    return item._replace(second=second, box=box) if box else item


def _likeness(first: Finding | Strip, second: Finding | Strip, log: Log) -> float:
    """How much two items overlap if they are one object, as found or as edited, and otherwise 0."""
    if first.second != second.second or _drawn_beside(first, second, log) or _drawn_beside(second, first, log):
        return 0
    first_boxes = _as_boxes(first, log)
    second_boxes = _as_boxes(second, log)
    overlaps = iou(first_boxes.corners, second_boxes.corners)
    if isinstance(first, Strip):
        are_same = overlaps > SAME_STRING_IOU
    else:
        are_same = same_defect(first_boxes, second_boxes)
        if log.review([first.id]) == CONFIRMED:
            are_same |= overlaps > SAME_CONFIRMED_DEFECT_IOU
    return float((overlaps * are_same).max())


def _drawn_beside(item: Finding | Strip, other: Finding | Strip, log: Log) -> bool:
    """Whether a person drew one while the other was in sight, and so meant something else."""
    drawing = log.value([item.id], DRAWN)
    return bool(drawing) and other.id in drawing["beside"]


def _as_boxes(item: Finding | Strip, log: Log) -> Boxes:
    """Its box as found and as edited. Two models number their classes differently, so a name's hash is the class."""
    boxes = [item.box, edited(item.box, (item.id,), log)]
    scores = np.array([box.score for box in boxes])
    classes = np.array([hash(box.name) for box in boxes])
    return Boxes(corners_of(boxes), scores, classes)
