"""One list of classes for several sources."""

from collections.abc import Iterable, Mapping, Sequence

from insulator_yolo.datasets.names import fold
from insulator_yolo.datasets.records import BENCHMARK_CLASSES, Box, Picture, classes_in
from insulator_yolo.errors import InputError


def merge_classes(
    pictures: list[Picture],
    declared: list[str],
    rename: Mapping[str, str],
    drop: Iterable[str],
    wanted: Sequence[str],
) -> list[str]:
    """Rename and drop the pictures' classes, matching names without regard to case.

    Args:
        pictures: The pictures, whose boxes are changed.
        declared: The classes that the sources list, in their order.
        rename: New names by old name.
        drop: The classes to leave out, by their old or new names.
        wanted: If given, this fixes the list, and names the classes that have only an id.

    Returns:
        The classes in order. Without `wanted`, the benchmark's three come first, in its order, when all are present,
        so that models and datasets agree on their ids whatever tool exported them. Others keep their source's
        order, or are sorted if it has none.

    Raises:
        InputError: If a class to rename or drop does not exist, no box is left, or a class is not among `wanted`.
    """
    used = sorted(classes_in(pictures), key=_words_then_numbers)
    names = list(dict.fromkeys(declared + used))
    renames = {fold(old): new.strip() for old, new in rename.items()}
    dropped = set(map(fold, drop))
    _require_known(names, renames, dropped)

    new_names = _new_names(names, renames, dropped, wanted)
    for picture in pictures:
        _relabel(picture, new_names)
    remaining = classes_in(pictures)
    if not remaining:
        raise InputError("No box is left to train on")
    if not wanted:
        return _benchmark_first(new_names.values())
    if unwanted := remaining - set(wanted):
        listed = ", ".join(wanted)
        raise InputError(f"The class '{min(unwanted)}' is not among {listed}. Add, rename or drop it")
    return list(dict.fromkeys(wanted))


def _words_then_numbers(name: str) -> tuple[int, str]:
    """A sorting key that puts 2 before 10."""
    digits = len(name) if name.isdigit() else 0
    return digits, name


def _require_known(names: list[str], renames: dict[str, str], dropped: set[str]) -> None:
    old_names = set(map(fold, names))
    new_names = set(map(fold, renames.values()))
    unknown = renames.keys() - old_names
    unknown |= dropped - old_names - new_names
    if unknown:
        listed = ", ".join(names)
        raise InputError(f"There is no class '{min(unknown)}' to rename or drop. The classes are: {listed}")


def _new_names(names: list[str], renames: dict[str, str], dropped: set[str], wanted: Sequence[str]) -> dict[str, str]:
    """What each class that is kept becomes. The user's spelling of a name wins, and else the first one met."""
    names_of_ids = {}
    for class_id, name in enumerate(wanted):
        if str(class_id) not in wanted:
            names_of_ids[str(class_id)] = name
    renames = names_of_ids | renames
    spellings = {fold(name): name for name in [*renames.values(), *wanted]}

    new_names = {}
    for old in names:
        new = renames.get(fold(old), old)
        if fold(old) in dropped or fold(new) in dropped:
            continue
        new_names[old] = spellings.setdefault(fold(new), new)
    return new_names


def _relabel(picture: Picture, new_names: dict[str, str]) -> None:
    """Boxes that become equal are kept once."""
    boxes = []
    for name, corners in picture.boxes:
        if name in new_names:
            boxes.append(Box(new_names[name], corners))
    picture.boxes = list(dict.fromkeys(boxes))
    picture.unchecked = {new_names[name] for name in picture.unchecked if name in new_names}


def _benchmark_first(names: Iterable[str]) -> list[str]:
    spellings = {fold(name): name for name in names}
    first = []
    if spellings.keys() >= set(BENCHMARK_CLASSES):
        for name in BENCHMARK_CLASSES:
            first.append(spellings.pop(name))
    return first + list(spellings.values())
