"""Matching a model's classes with a dataset's, by name and in any letter case."""

from insulator_yolo.datasets.names import fold
from insulator_yolo.errors import InputError

ABSENT = -1  # the id of a class that the dataset lacks

type Names = dict[int, str]


def ids_by_name(own: Names, wanted: Names) -> list[int]:
    """For each of a model's classes, the id of the wanted class of that name, or `ABSENT`."""
    ids = {fold(name): i for i, name in wanted.items()}
    return [ids.get(fold(own[i]), ABSENT) for i in range(len(own))]


def lacking(own: Names, wanted: Names) -> list[str]:
    """The wanted names that are not among `own`."""
    known = set(map(fold, own.values()))
    return [name for name in wanted.values() if fold(name) not in known]


def has_repeats(names: Names) -> bool:
    return len(set(map(fold, names.values()))) < len(names)


def require_shared_classes(own: Names, wanted: Names, file: object, data: object) -> None:
    """Refuse a model that cannot be matched with a dataset. `file` and `data` name the two."""
    if len(lacking(own, wanted)) == len(wanted) or has_repeats(own) or has_repeats(wanted):
        shown = ", ".join(list(own.values())[:10]) + (", ..." if len(own) > 10 else "")
        raise InputError(
            f"{file}: its classes ({shown}) are not those of {data} ({', '.join(wanted.values())}). "
            "Classes are matched by name, in any order. At least one must be in both, and no name may repeat"
        )
