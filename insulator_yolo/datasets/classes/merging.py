"""One list of classes for several sources."""

from collections.abc import Iterable, Mapping, Sequence

from insulator_yolo.datasets.names import fold
from insulator_yolo.datasets.records import BENCHMARK_CLASSES, Picture
from insulator_yolo.errors import InputError


def merge_classes(
    pictures: list[Picture], declared: list[str], rename: Mapping[str, str], drop: Iterable[str], wanted: Sequence[str]
) -> list[str]:
    """Rename and drop the pictures' classes, matching names without regard to case, and return the list in order.

    `wanted` fixes that list, and names the classes that have only an id. Without it, the benchmark's three
    classes come first, in its order, when all are present, so that models and datasets agree on
    their ids whatever tool exported them. Others keep their source's order, or are sorted if it has none.
    """
    used = {box.name for picture in pictures for box in picture.boxes}
    names = list(dict.fromkeys([*declared, *sorted(used, key=lambda name: (name.isdigit() and len(name), name))]))
    renames, dropped = {fold(old): new.strip() for old, new in rename.items()}, set(map(fold, drop))
    known = set(map(fold, names))
    if unknown := sorted((set(renames) - known) | (dropped - known - set(map(fold, renames.values())))):
        raise InputError(f"There is no class '{unknown[0]}' to rename or drop. The classes are: {', '.join(names)}")

    renames = {str(i): name for i, name in enumerate(wanted) if str(i) not in wanted} | renames
    spelling = {fold(new): new for new in [*renames.values(), *wanted]}
    final = {}
    for name in names:
        new = renames.get(fold(name), name)
        if fold(name) not in dropped and fold(new) not in dropped:
            final[name] = spelling.setdefault(fold(new), new)
    for picture in pictures:
        boxes = (box._replace(name=final[box.name]) for box in picture.boxes if box.name in final)
        picture.boxes = list(dict.fromkeys(boxes))
        picture.unchecked = {final[name] for name in picture.unchecked if name in final}
    if not any(picture.boxes for picture in pictures):
        raise InputError("No box is left to train on")
    if wanted:
        if others := {box.name for picture in pictures for box in picture.boxes} - set(wanted):
            raise InputError(f"The class '{min(others)}' is not among {', '.join(wanted)}. Add, rename or drop it")
        return list(dict.fromkeys(wanted))
    classes = {fold(name): name for name in final.values()}
    first = BENCHMARK_CLASSES if classes.keys() >= set(BENCHMARK_CLASSES) else ()
    return [classes[key] for key in dict.fromkeys([*first, *classes])]
