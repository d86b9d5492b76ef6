"""Which of a model's classes are strings, and which are defects."""

from collections.abc import Sequence

from insulator_yolo.datasets.classes import named_classes, words_of
from insulator_yolo.errors import InputError

WORDS = {
    "healthy": {"good", "normal", "healthy", "intact", "no", "not", "non", "notbroken"},
    "defect": {"broken", "breakage", "flashover", "flashed", "pollution", "damage", "damaged", "defect", "defective"},
}
STRING_WORDS = {"insulator", "insulators", "string", "strings"}


def _usual_role(name: str) -> str | None:
    words = words_of(name)
    return "string" if words <= STRING_WORDS else next((role for role in WORDS if words & WORDS[role]), None)


def class_roles(names: dict[int, str], strings: Sequence[str], defects: Sequence[str]) -> tuple[list[int], list[int]]:
    """The ids of the string classes and of the defect classes. Where none are named, the usual names decide."""
    chosen = {"string": named_classes(names, strings, "--string"), "defect": named_classes(names, defects, "--defect")}
    if both := chosen["string"] & chosen["defect"]:
        raise InputError(f"The class {names[both.pop()]} is given as both --string and --defect")
    usual = {i: _usual_role(name) for i, name in names.items() if i not in chosen["string"] | chosen["defect"]}
    found = [sorted(chosen[role] or (i for i in usual if usual[i] == role)) for role in chosen]
    if not defects and (None in usual.values() or not found[1]):
        listed = ", ".join(list(names.values())[:20])
        raise InputError(
            f"The model's classes ({listed}) do not say which are defects. Name each defect class with --defect, "
            "and the class of whole strings with --string"
        )
    return found[0], found[1]
