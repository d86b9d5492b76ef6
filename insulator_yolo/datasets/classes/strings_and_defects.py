"""Which of a model's classes are strings, and which are defects."""

import re
from collections.abc import Sequence

from insulator_yolo.datasets.names import fold
from insulator_yolo.errors import InputError

STRINGS = {"insulator", "insulators", "string", "strings"}
PARTS = STRINGS | {"shell", "disc"}
HEALTHY = {"good", "normal", "healthy", "intact", "notbroken", "unbroken", "undamaged"}
DEFECTS = {"broken", "breakage", "flashover", "flashed", "pollution", "damage", "damaged"}
DEFECTS |= {"defect", "defects", "defective", "issue", "issues", "fault", "faults", "missing"}
DENIALS = {"no", "not", "non"}


def usual_role(name: str) -> str | None:
    """`string`, `healthy` or `defect`, or None if the name does not say. `no damage` is healthy, but not `no pin`."""
    words = set(re.findall(r"[^\W_]+", fold(name)))
    if words and words <= PARTS:
        return "string" if words <= STRINGS else "healthy"
    if words & DENIALS:
        return "healthy" if words & DEFECTS and words <= DENIALS | DEFECTS | PARTS else None
    if bool(words & HEALTHY) == bool(words & DEFECTS):
        return None
    return "healthy" if words & HEALTHY else "defect"


def _listed(names: dict[int, str]) -> str:
    return ", ".join(list(names.values())[:20])


def _named(names: dict[int, str], wanted: Sequence[str], option: str) -> set[int]:
    """The ids of the classes that an option names, in any letter case."""
    ids = {fold(name): i for i, name in names.items()}
    if unknown := [name for name in wanted if fold(name) not in ids]:
        raise InputError(f"{option} {unknown[0]} is not one of the model's classes: {_listed(names)}")
    return {ids[fold(name)] for name in wanted}


def defect_classes(names: dict[int, str], chosen: Sequence[str]) -> list[int]:
    """For scoring: the ids of the chosen classes, or else of all that are not named as strings or as healthy."""
    usual = (i for i, name in names.items() if usual_role(name) in ("defect", None))
    return sorted(_named(names, chosen, "--defect") or usual)


def class_roles(names: dict[int, str], strings: Sequence[str], defects: Sequence[str]) -> tuple[list[int], list[int]]:
    """For inspecting: the ids of the string classes and of the defect classes. An unclear name is refused."""
    chosen = {"string": _named(names, strings, "--string"), "defect": _named(names, defects, "--defect")}
    if both := chosen["string"] & chosen["defect"]:
        raise InputError(f"The class {names[both.pop()]} is given as both --string and --defect")
    usual = {i: usual_role(name) for i, name in names.items() if i not in chosen["string"] | chosen["defect"]}
    found = [sorted(chosen[role] or (i for i in usual if usual[i] == role)) for role in chosen]
    if not defects and (None in usual.values() or not found[1]):
        raise InputError(
            f"The model's classes ({_listed(names)}) do not say which are defects. "
            "Name each defect class with --defect, and the class of whole strings with --string"
        )
    return found[0], found[1]
