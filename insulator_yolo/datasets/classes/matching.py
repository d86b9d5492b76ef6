"""Matching a model's classes with a dataset's, by name and in any letter case."""

from insulator_yolo.datasets.names import fold
from insulator_yolo.errors import InputError

ABSENT = -1  # the id of a class that the dataset lacks
NAMES_IN_ERROR = 10

type Names = dict[int, str]


def ids_by_name(own: Names, wanted: Names) -> list[int]:
    """Translate a model's class ids into another list's.

    Args:
        own: The model's names by id.
        wanted: The other list's names by id.

    Returns:
        For each of the model's classes, the id of the wanted class of that name, or `ABSENT`.
    """
    wanted_ids = {fold(name): class_id for class_id, name in wanted.items()}
    ids = []
    for class_id in range(len(own)):
        name = fold(own[class_id])
        ids.append(wanted_ids.get(name, ABSENT))
    return ids


def lacking(own: Names, wanted: Names) -> list[str]:
    """Find the classes that one list has and another does not.

    Args:
        own: The names at hand.
        wanted: The names to look for.

    Returns:
        The wanted names that are not among `own`.
    """
    known = _folded(own)
    return [name for name in wanted.values() if fold(name) not in known]


def has_repeats(names: Names) -> bool:
    """Tell a list whose classes cannot be matched by name.

    Args:
        names: The names by id.

    Returns:
        Whether two classes have one name.
    """
    return len(_folded(names)) < len(names)


def require_shared_classes(own: Names, wanted: Names, file: object, data: object) -> None:
    """Refuse a model that cannot be matched with a dataset.

    Args:
        own: The model's names by id.
        wanted: The dataset's names by id.
        file: What to call the model in the error.
        data: What to call the dataset.

    Raises:
        InputError: If they share no class, or either repeats a name.
    """
    shared = _folded(own) & _folded(wanted)
    if shared and not has_repeats(own) and not has_repeats(wanted):
        return
    shown = list(own.values())[:NAMES_IN_ERROR]
    if len(own) > NAMES_IN_ERROR:
        shown.append("...")
    own_names = ", ".join(shown)
    wanted_names = ", ".join(wanted.values())
    raise InputError(
        f"{file}: its classes ({own_names}) are not those of {data} ({wanted_names}). "
        "Classes are matched by name, in any order. At least one must be in both, and no name may repeat"
    )


def _folded(names: Names) -> set[str]:
    return set(map(fold, names.values()))
