"""Give a detector a second neck and second levels in its head. They learn, so that the first stay as they are."""

from copy import deepcopy
from typing import Any

import torch
from torch import nn

TWIN_KEY = "twin_row"  # in the model's YAML: the number of the second neck's first row
SILENCE = 40.0  # a level says nothing of a class once that class's bias is lowered by this
SILENT_BELOW = -25.0


def add_twin(model: Any) -> int:
    """Copy a detector's neck and the levels of its head, in its modules and in its YAML, unless that is done already.

    Args:
        model: The network itself. The new levels are silent about every class.

    Returns:
        The number of the second neck's first row.
    """
    if TWIN_KEY in model.yaml:
        return model.yaml[TWIN_KEY]
    neck_start = len(model.yaml["backbone"])
    *rows, head = model.model
    *neck_lines, head_line = model.yaml["head"]
    shift = len(rows) - neck_start

    def twin_sources(row: Any) -> list[int]:
        return [number + shift if number >= neck_start else number for number in _sources(row)]

    twin_rows, twin_lines = [], []
    for row, line in zip(rows[neck_start:], neck_lines):
        twin = deepcopy(row)
        sources = twin_sources(row)
        twin.i += shift
        twin.f = sources if isinstance(row.f, list) else sources[0]
        twin_rows.append(twin)
        twin_lines.append([twin.f, *deepcopy(line[1:])])

    head.f = _sources(head) + twin_sources(head)
    head.i += shift
    for part in head.children():
        if isinstance(part, nn.ModuleList):
            part.extend(deepcopy(list(part)))
    for branch in head.cv3[head.nl :]:
        _set_silent(branch, list(range(head.nc)), True)
    head.nl *= 2
    head.shape = None  # so that it lays out its anchors again
    model.stride = head.stride = head.stride.repeat(2)

    model.model = nn.Sequential(*rows, *twin_rows, head)
    read_later = set(model.save)
    for row in *twin_rows, head:
        read_later.update(_sources(row))
    model.save = sorted(read_later)
    model.yaml["head"] = [*neck_lines, *twin_lines, [head.f, *head_line[1:]]]
    model.yaml[TWIN_KEY] = len(rows)
    return len(rows)


def second_head(head: Any) -> Any:
    """Return a head with only the levels of the second neck. It shares their weights with the whole head."""
    half = head.nl // 2
    second = deepcopy(head)
    for name, part in head.named_children():
        if isinstance(part, nn.ModuleList):
            setattr(second, name, part[half:])
    second.nl, second.f, second.stride = half, head.f[half:], head.stride[half:]
    return second


def levels_of(head: Any) -> list[nn.Module]:
    """Return the parts of a head that each belong to one level."""
    return [part for part in head.children() if isinstance(part, nn.ModuleList)]


def speaks_of(head: Any) -> torch.Tensor:
    """Tell for each class whether a head's first level answers for it."""
    return head.cv3[0][-1].bias > SILENT_BELOW


def hand_over(head: Any, taught: list[int], silenced: list[int]) -> None:
    """Let the second levels answer for some classes.

    Args:
        head: One that `add_twin` has doubled.
        taught: The classes that the second levels speak of from now on.
        silenced: Those of which the first levels no longer do.
    """
    half = head.nl // 2
    for branch in head.cv3[:half]:
        _set_silent(branch, silenced, True)
    for branch in head.cv3[half:]:
        _set_silent(branch, taught, False)


@torch.no_grad()
def _set_silent(branch: Any, class_ids: list[int], silent: bool) -> None:
    biases = branch[-1].bias
    for class_id in class_ids:
        if bool(biases[class_id] < SILENT_BELOW) != silent:
            biases[class_id] += -SILENCE if silent else SILENCE


def _sources(row: Any) -> list[int]:
    """The numbers of the rows that a row reads. A YAML may count them back from the row itself."""
    sources = row.f if isinstance(row.f, list) else [row.f]
    return [row.i + source if source < 0 else source for source in sources]
