"""From whatever was downloaded or labelled to a clean YOLO dataset."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from insulator_yolo.datasets.classes.merging import merge_classes
from insulator_yolo.datasets.copies import fingerprints, group_copies, join_groups
from insulator_yolo.datasets.names import EVAL, ROBOFLOW_SUFFIX, split_in
from insulator_yolo.datasets.readers import read_source
from insulator_yolo.datasets.records import SPLITS, Picture
from insulator_yolo.datasets.splits.split_file import apply_split_file
from insulator_yolo.datasets.splits.splitting import Group, follow_split_file, homes, split_groups
from insulator_yolo.datasets.writer import staging, write_dataset
from insulator_yolo.errors import InputError
from insulator_yolo.files.archive import unpack


@dataclass
class Prepared:
    """The result of `prepare`. `pictures`, `photos` and `boxes` are counts by split, the last also by class."""

    data_yaml: Path
    classes: list[str]
    pictures: dict[str, int]
    photos: dict[str, int]
    boxes: dict[str, dict[str, int]]
    notes: list[str]
    problems: list[str]


def prepare(
    sources: str | Path | Sequence[str | Path],
    out: str | Path,
    split: str | Path | None = None,
    *,
    rename: Mapping[str, str] | None = None,
    drop: Iterable[str] = (),
    names: Sequence[str] = (),
    ratios: Sequence[float] = (7, 2, 1),
    seed: int = 0,
    keep_leaks: bool = False,
) -> Prepared:
    """Merge labelled folders or zips into one YOLO dataset whose splits share no photo.

    Args:
        sources: Folders or zips, each in any format that we read. They are never changed.
        out: A new or empty folder, or an untouched earlier output.
        split: A CSV of photos and their splits. Pictures that it does not name go to train.
        rename: New class names by old name. Classes given one name merge.
        drop: Classes whose boxes are left out.
        names: The classes in the order wanted. Labels that have only ids take their names from this.
        ratios: The shares of train, val and test, where the sources' own splits are missing or leak.
        seed: Decides which photo goes where in that case.
        keep_leaks: Keep the given splits even if they share photos, to compare with a paper.
    """
    paths = [Path(source) for source in ([sources] if isinstance(sources, str | Path) else sources)]
    out = Path(out).resolve()
    _check_arguments(paths, out, ratios)
    notes: list[str] = []
    problems: list[str] = []
    with staging(out) as scratch:
        pictures, declared, split_notes = _read(paths, scratch, notes, problems)
        if not any(picture.boxes for picture in pictures):
            raise InputError("\n  ".join(["No box could be read", *problems[:5]]))
        classes = merge_classes(pictures, declared, rename or {}, drop, names)
        if any(name.isdigit() for name in classes):
            notes.append("Some classes have an id and no name. Name them with --names FIRST,SECOND,...")
        if split:
            notes.append(apply_split_file(pictures, Path(split)))
        else:
            notes += split_notes
        groups = _group(pictures, problems)
        before = {picture: picture.split for group in groups for picture in group}
        leaks = sum(len(homes(group)) > 1 for group in groups)
        if split:
            for picture in follow_split_file(groups, keep_leaks):
                problems.append(f"{picture.name}: left out: the split file omits it, and it copies a val or test photo")
        else:
            split_groups(groups, ratios, seed, keep_leaks)
        if leaks:
            outcome = "They stay so, and scores will be too high" if keep_leaks else "Each now has one split"
            notes.append(f"{leaks} photos have copies in more than one split. {outcome}")
        moves = Counter((old, p.split) for p, old in before.items() if p.split and old != p.split)
        notes += [f"{n} pictures moved from {old or 'no split'} to {new}" for (old, new), n in moves.most_common()]
        pictures = [picture for picture in pictures if picture in before and picture.split]
        result = _count(out, classes, pictures, groups, notes, problems)
        write_dataset(pictures, classes, scratch / "dataset", {"notes": notes, "problems": problems})
    return result


def _check_arguments(sources: list[Path], out: Path, ratios: Sequence[float]) -> None:
    if len(ratios) != 3 or not (ratios[0] > 0 and ratios[1] > 0 and ratios[2] >= 0 and math.isfinite(sum(ratios))):
        raise InputError(f"The ratios {list(ratios)} must be shares of train, val and test, such as 7:2:1 or 8:2:0")
    for source in sources:
        if not source.exists():
            raise InputError(f"{source}: no such folder or zip")
        if out.is_relative_to(source.resolve()) or source.resolve().is_relative_to(out):
            raise InputError(f"--out {out} and the source {source} overlap, and a source is never changed. Move --out")


def _read(
    paths: list[Path], scratch: Path, notes: list[str], problems: list[str]
) -> tuple[list[Picture], list[str], list[str]]:
    """The pictures of all sources, the classes that they declare, and notes on their own splits."""
    by_source, classes, split_notes = {}, [], []
    for i, path in enumerate(dict.fromkeys(paths)):
        folder = path if path.is_dir() else scratch / f"source{i}"
        if not path.is_dir():
            unpack(path, folder)
        kind, source = read_source(folder, path)
        if len(paths) > 1:
            for picture in source.pictures.values():
                picture.name = path.resolve().stem / picture.name
        by_source[path] = sorted(source.pictures.values(), key=lambda picture: (picture.name.name, picture.name))
        classes += source.classes
        split_notes += source.notes
        problems += [f"{path}: {problem}" if len(paths) > 1 else problem for problem in source.problems]
        notes.append(f"{path.name or path}: {len(source.pictures)} pictures in {kind} format")
    _split_by_source_name(by_source)
    pictures = [picture for own in by_source.values() for picture in own]
    if len({picture.split for picture in pictures}) == 1:  # one set, whatever it is called
        for picture in pictures:
            picture.split = None
    return pictures, classes, split_notes


def _split_by_source_name(by_source: dict[Path, list[Picture]]) -> None:
    """Undivided sources may be the splits themselves, as in `prepare train valid`."""
    undivided = [path for path, own in by_source.items() if not any(picture.split for picture in own)]
    named = {path: split_in(path.resolve().stem) for path in undivided}
    if set(named.values()) <= {"train", None}:
        return
    for path, split in named.items():
        if split == EVAL:
            split = "test" if "val" in named.values() else "val"
        for picture in by_source[path]:
            picture.split = split


def _group(pictures: list[Picture], problems: list[str]) -> list[Group]:
    """The pictures that must share a split, without those that do not decode or that lack their copy's boxes."""
    prints, errors = fingerprints([picture.path for picture in pictures])
    problems += [f"{error}. It is left out" for error in errors.values()]
    copies = group_copies(prints)
    left_out = errors.keys() | _unlabelled_copies(pictures, copies, problems)
    groups = defaultdict(list)
    for i, group in enumerate(join_groups(copies, list(map(_kinship, pictures)))):
        if i not in left_out:
            groups[group].append(pictures[i])
    return list(groups.values())


def _kinship(picture: Picture) -> object:
    """Equal for pictures that belong together though their pixels differ."""
    if picture.scene:
        return picture.scene
    if ROBOFLOW_SUFFIX.search(picture.name.stem):  # its augmented copies may be cropped or turned by any angle
        return ROBOFLOW_SUFFIX.sub("", picture.name.stem)
    return picture


def _unlabelled_copies(pictures: list[Picture], copies: np.ndarray, problems: list[str]) -> set[int]:
    """The indices of pictures with no boxes whose copy has some. They would teach that its defects are background."""
    labelled = {photo: picture for picture, photo in zip(pictures, copies) if picture.boxes}
    found = set()
    for i, (picture, photo) in enumerate(zip(pictures, copies)):
        if not picture.boxes and photo in labelled:
            found.add(i)
            problems.append(f"{picture.name}: left out: it has no boxes, but its copy {labelled[photo].name} has")
    return found


def _count(
    out: Path, classes: list[str], pictures: list[Picture], groups: list[Group], notes: list[str], problems: list[str]
) -> Prepared:
    sizes = Counter(picture.split for picture in pictures)
    for split in ("train", "val"):
        if not sizes[split]:
            raise InputError(f"No picture falls in {split}, and training needs some. Distinct photos: {len(groups)}")
    splits = [split for split in SPLITS if sizes[split]]
    photos = Counter(split for group in groups for split in homes(group))
    counts = Counter((picture.split, box.name) for picture in pictures for box in picture.boxes)
    boxes = {split: {name: counts[split, name] for name in classes} for split in splits}
    notes += [f"{split} has no box of class {name}" for split in splits for name in classes if not counts[split, name]]
    return Prepared(
        out / "data.yaml",
        classes,
        {s: sizes[s] for s in splits},
        {s: photos[s] for s in splits},
        boxes,
        notes,
        problems,
    )
