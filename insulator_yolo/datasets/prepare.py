"""From whatever was downloaded or labelled to a clean YOLO dataset."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from insulator_yolo.datasets.classes.merging import merge_classes
from insulator_yolo.datasets.names import EVAL, split_in
from insulator_yolo.datasets.prepared import Prepared
from insulator_yolo.datasets.readers import read_source
from insulator_yolo.datasets.records import Picture
from insulator_yolo.datasets.splits.groups import Group, group_pictures, splits_of
from insulator_yolo.datasets.splits.row_matching import apply_split_file
from insulator_yolo.datasets.splits.splitting import follow_split_file, split_groups
from insulator_yolo.datasets.staging import staging
from insulator_yolo.datasets.writer import write_dataset
from insulator_yolo.errors import InputError
from insulator_yolo.files.archive import unpack

PROBLEMS_IN_ERROR = 5


@dataclass
class _Collected:
    """What all the sources hold together."""

    pictures: list[Picture] = field(default_factory=list)
    declared_classes: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    split_notes: list[str] = field(default_factory=list)  # on the sources' own splits, which a split file overrules
    problems: list[str] = field(default_factory=list)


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

    Returns:
        The new `data.yaml`, the counts by split, and everything that was decided or left out.

    Raises:
        InputError: If an argument or a source cannot be used. `out` is then as it was.
    """
    if isinstance(sources, str | Path):
        sources = [sources]
    paths = list(map(Path, sources))
    out = Path(out).resolve()
    _check_ratios(ratios)
    _check_sources(paths, out)

    with staging(out) as draft:
        collected = _collect(paths, draft.scratch)
        pictures = collected.pictures
        notes = collected.notes
        problems = collected.problems

        classes = merge_classes(pictures, collected.declared_classes, rename or {}, drop, names)
        if any(map(str.isdigit, classes)):
            notes.append("Some classes have an id and no name. Name them with --names FIRST,SECOND,...")

        if split:
            notes.append(apply_split_file(pictures, Path(split)))
        else:
            notes += collected.split_notes
        groups = group_pictures(pictures, problems)
        notes += _leak_notes(groups, keep_leaks)
        given_splits = _split_of_each(groups)
        if split:
            for picture in follow_split_file(groups, keep_leaks):
                problems.append(f"{picture.name}: left out: the split file omits it, and it copies a val or test photo")
        else:
            split_groups(groups, ratios, seed, keep_leaks)
        notes += _move_notes(given_splits)

        kept = [picture for picture in pictures if picture in given_splits and picture.split]
        result = Prepared(out / "data.yaml", classes, pictures={}, photos={}, boxes={}, notes=notes, problems=problems)
        result.count(kept, groups)
        write_dataset(kept, classes, draft.dataset, {"notes": notes, "problems": problems})
    return result


def _check_ratios(ratios: Sequence[float]) -> None:
    if len(ratios) == 3 and math.isfinite(sum(ratios)):
        train, val, test = ratios
        if train > 0 and val > 0 and test >= 0:
            return
    raise InputError(f"The ratios {list(ratios)} must be shares of train, val and test, such as 7:2:1 or 8:2:0")


def _check_sources(sources: list[Path], out: Path) -> None:
    for source in sources:
        if not source.exists():
            raise InputError(f"{source}: no such folder or zip")
        place = source.resolve()
        if out.is_relative_to(place) or place.is_relative_to(out):
            raise InputError(f"--out {out} and the source {source} overlap, and a source is never changed. Move --out")


def _collect(paths: list[Path], scratch: Path) -> _Collected:
    """Read every source. Zips are unpacked into `scratch`."""
    collected = _Collected()
    by_source = {}
    for number, path in enumerate(dict.fromkeys(paths)):
        folder = path
        if not path.is_dir():
            folder = scratch / f"source{number}"
            unpack(path, folder)
        label_format, source = read_source(folder, path)
        pictures = list(source.pictures.values())
        problems = source.problems
        if len(paths) > 1:  # say which source each comes from
            problems = [f"{path}: {problem}" for problem in problems]
            source_name = path.resolve().stem
            for picture in pictures:
                picture.name = source_name / picture.name
        pictures.sort(key=lambda picture: (picture.name.name, picture.name))
        by_source[path] = pictures
        collected.pictures += pictures
        collected.declared_classes += source.classes
        collected.split_notes += source.notes
        collected.problems += problems
        collected.notes.append(f"{path.name or path}: {len(pictures)} pictures in {label_format} format")

    if not any(picture.boxes for picture in collected.pictures):
        first_problems = collected.problems[:PROBLEMS_IN_ERROR]
        raise InputError("\n  ".join(["No box could be read", *first_problems]))
    _split_by_source_name(by_source)
    _forget_lone_split(collected.pictures)
    return collected


def _split_by_source_name(by_source: dict[Path, list[Picture]]) -> None:
    """Undivided sources may be the splits themselves, as in `prepare train valid`."""
    split_by_source = {}
    for path, pictures in by_source.items():
        if not splits_of(pictures):
            split_by_source[path] = split_in(path.resolve().stem)
    named_splits = set(split_by_source.values())
    if named_splits <= {"train", None}:
        return
    for path, split in split_by_source.items():
        if split == EVAL:
            split = "test" if "val" in named_splits else "val"
        for picture in by_source[path]:
            picture.split = split


def _forget_lone_split(pictures: list[Picture]) -> None:
    """Pictures that all have one split are an undivided set, whatever it is called."""
    splits = {picture.split for picture in pictures}
    if len(splits) == 1:
        for picture in pictures:
            picture.split = None


def _split_of_each(groups: list[Group]) -> dict[Picture, str | None]:
    splits = {}
    for group in groups:
        for picture in group:
            splits[picture] = picture.split
    return splits


def _leak_notes(groups: list[Group], keep_leaks: bool) -> list[str]:
    leaks = sum(len(splits_of(group)) > 1 for group in groups)
    if not leaks:
        return []
    outcome = "They stay so, and scores will be too high" if keep_leaks else "Each now has one split"
    return [f"{leaks} photos have copies in more than one split. {outcome}"]


def _move_notes(given_splits: dict[Picture, str | None]) -> list[str]:
    moves: Counter[tuple[str, str]] = Counter()
    for picture, given in given_splits.items():
        if picture.split and picture.split != given:
            moves[given or "no split", picture.split] += 1
    notes = []
    for (old, new), count in moves.most_common():
        notes.append(f"{count} pictures moved from {old} to {new}")
    return notes
