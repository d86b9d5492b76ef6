"""Which of a model's classes are strings, and which are defects."""

import re
from collections.abc import Sequence

from insulator_yolo.datasets.classes.matching import Names
from insulator_yolo.datasets.names import fold
from insulator_yolo.errors import InputError

STRINGS = {"insulator", "insulators", "string", "strings"}
PARTS = STRINGS | {"shell", "disc"}
HEALTHY = {"good", "normal", "healthy", "intact", "notbroken", "unbroken", "undamaged"}
DEFECTS = {"broken", "breakage", "flashover", "flashed", "pollution", "damage", "damaged"}
DEFECTS |= {"defect", "defects", "defective", "issue", "issues", "fault", "faults", "missing"}
DENIALS = {"no", "not", "non"}
NAMES_IN_ERROR = 20


def usual_role(name: str) -> str | None:
    """Tell what a class is by its name. `no damage` is healthy, but `no pin` does not say.

    Args:
        name: The class's name.

    Returns:
        `string`, `healthy` or `defect`, or None if the name does not say.
    """
    words = set(re.findall(r"[^\W_]+", fold(name)))
    says_healthy = bool(words & HEALTHY)
    says_defect = bool(words & DEFECTS)
    if words and words <= PARTS:
        return "string" if words <= STRINGS else "healthy"
    if words & DENIALS:
        other_words = words - DENIALS - DEFECTS - PARTS
        return "healthy" if says_defect and not other_words else None
    if says_healthy == says_defect:
        return None
    return "healthy" if says_healthy else "defect"


def defect_classes(names: Names, chosen: Sequence[str]) -> list[int]:
    """Pick the classes that count as defects in scoring.

    Args:
        names: The names by id.
        chosen: The names given with `--defect`, if any.

    Returns:
        The ids of the chosen classes, or else of all that are not named as strings or as healthy.

    Raises:
        InputError: If a chosen name is no class.
    """
    ids = _chosen_ids(names, chosen, "--defect")
    if not ids:
        ids = _ids_with_role(names, "defect") | _ids_with_role(names, None)
    return sorted(ids)


def class_roles(
    names: Names, strings: Sequence[str], defects: Sequence[str], recorded: dict | None = None
) -> tuple[list[int], list[int]]:
    """Pick the classes that count as strings and as defects in an inspection.

    Args:
        names: The model's names by id.
        strings: The names given with `--string`. Without any, the classes' own names decide.
        defects: The names given with `--defect`, likewise.
        recorded: The `strings` and `defects` that the model records, which count before the names do.

    Returns:
        The ids of the string classes, and those of the defect classes.

    Raises:
        InputError: If a given name is no class or is in both lists, or if no defects are given and a name is unclear.
    """
    if recorded and not strings and not defects and _lists_these(recorded, names):
        strings, defects = recorded["strings"], recorded["defects"]
    string_ids = _chosen_ids(names, strings, "--string")
    defect_ids = _chosen_ids(names, defects, "--defect")
    if both := string_ids & defect_ids:
        raise InputError(f"The class {names[both.pop()]} is given as both --string and --defect")

    chosen = string_ids | defect_ids
    if not strings:
        string_ids = _ids_with_role(names, "string") - chosen
    if not defects:
        defect_ids = _ids_with_role(names, "defect") - chosen
        unclear = _ids_with_role(names, None) - chosen
        if unclear or not defect_ids:
            raise InputError(
                f"The model's classes ({_listed(names)}) do not say which are defects. "
                "Name each defect class with --defect, and the class of whole strings with --string"
            )
    return sorted(string_ids), sorted(defect_ids)


def _lists_these(recorded: dict, names: Names) -> bool:
    """Whether recorded roles still fit a model. `yolo train` hands them on, though its data may have other classes."""
    listed = {*recorded["strings"], *recorded["defects"]}
    return listed <= set(names.values()) and all(usual_role(name) == "healthy" for name in set(names.values()) - listed)


def _ids_with_role(names: Names, role: str | None) -> set[int]:
    return {class_id for class_id, name in names.items() if usual_role(name) == role}


def _chosen_ids(names: Names, chosen: Sequence[str], option: str) -> set[int]:
    """The ids of the classes that an option names, in any letter case."""
    id_of_name = {fold(name): class_id for class_id, name in names.items()}
    ids = set()
    for name in chosen:
        if fold(name) not in id_of_name:
            raise InputError(f"{option} {name} is not one of the model's classes: {_listed(names)}")
        ids.add(id_of_name[fold(name)])
    return ids


def _listed(names: Names) -> str:
    first_names = list(names.values())[:NAMES_IN_ERROR]
    return ", ".join(first_names)
