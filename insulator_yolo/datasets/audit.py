"""Check any YOLO dataset for photos shared between splits, and for broken labels."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

from insulator_yolo.datasets.copies import copies_between, fingerprints
from insulator_yolo.datasets.data_yaml import class_names, label_file, load_yaml, split_pictures
from insulator_yolo.datasets.readers.yolo import is_list
from insulator_yolo.datasets.sources.shapes import box_fault
from insulator_yolo.datasets.sources.yolo_rows import parse_row, row_corners
from insulator_yolo.files.contact_sheets import Tile, draw_sheet
from insulator_yolo.files.pictures import files_in
from insulator_yolo.files.shipped import shipped_file

BACKGROUND = "picture without labels"
PAIRS_SHOWN = 12


class Problem(NamedTuple):
    kind: str
    file: Path
    detail: str = ""


@dataclass
class Audit:
    """`leaks` are pairs of pictures that show one photo. The first is in the earlier of train, val and test."""

    pictures: dict[str, list[Path]]
    leaks: list[tuple[Path, Path]]
    problems: list[Problem]

    @property
    def clean(self) -> bool:
        """A picture without a label file does not count against it, since that is how YOLO marks a background."""
        return not self.leaks and all(problem.kind == BACKGROUND for problem in self.problems)

    def leaked(self) -> dict[str, int]:
        """For val and test, how many pictures have a copy in an earlier split."""
        copies = {later for _, later in self.leaks}
        return {split: len(copies.intersection(paths)) for split, paths in self.pictures.items() if split != "train"}

    def as_json(self) -> dict:
        return {
            "clean": self.clean,
            "pictures": {split: len(paths) for split, paths in self.pictures.items()},
            "leaked": self.leaked(),
            "leaks": [[str(a), str(b)] for a, b in self.leaks],
            "problems": [{**problem._asdict(), "file": str(problem.file)} for problem in self.problems],
        }

    def draw_leaks(self, file: Path) -> None:
        """Save a sheet of pairs, spread evenly over all the leaks."""
        pairs = list({later: (earlier, later) for earlier, later in reversed(self.leaks)}.values())[::-1]
        shown = pairs[:: max(len(pairs) // PAIRS_SHOWN, 1)][:PAIRS_SHOWN]
        draw_sheet([Tile(path, "/".join(path.parts[-3:])) for pair in shown for path in pair], file)


def audit(data: str | Path) -> Audit:
    """Audit the dataset that a data YAML describes. Nothing is written or downloaded."""
    file = Path(data) if Path(data).exists() else shipped_file(str(data)) or Path(data)
    file = file / "data.yaml" if file.is_dir() else file
    content = load_yaml(file)
    splits, names = split_pictures(content, file), class_names(content, file)
    paths = list(dict.fromkeys(path for pictures in splits.values() for path in pictures))
    prints, errors = fingerprints(paths)
    index = {path: i for i, path in enumerate(paths)}
    by_split = {split: prints[[index[path] for path in pictures]] for split, pictures in splits.items()}
    leaks = [
        (splits[earlier][j], splits[later][i])
        for earlier, later in combinations(splits, 2)
        for i, j in copies_between(by_split[later], by_split[earlier])
    ]
    problems = [Problem("corrupt file", paths[i], error.removeprefix(f"{paths[i]}: ")) for i, error in errors.items()]
    labels = {label_file(path): path for path in paths}
    pose = bool(content.get("kpt_shape"))
    for label, path in labels.items():
        problems += _label_problems(label, names, pose) if label.is_file() else [Problem(BACKGROUND, path)]
    return Audit(splits, leaks, [*problems, *_orphans(labels)])


def _label_problems(file: Path, names: dict[int, str], pose: bool) -> Iterator[Problem]:
    try:
        lines = file.read_text(encoding="utf-8-sig").splitlines()
    except (OSError, UnicodeError) as error:
        yield Problem("corrupt file", file, str(error))
        return
    seen = set()
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        where = f"line {number}: {line[:60]}"
        try:
            label, values = parse_row(line)
            corners = row_corners(values, pose)
        except ValueError as error:
            yield Problem("corrupt file", file, f"line {number}: {error}")
            continue
        if label not in names:
            yield Problem("unknown class id", file, where)
        if fault := box_fault(corners):
            yield Problem(f"box {fault}" if fault == "out of range" else "empty box", file, where)
        elif (key := (label, *(round(value, 4) for value in corners))) in seen:
            yield Problem("doubled box", file, where)
        else:
            seen.add(key)


def _orphans(labels: dict[Path, Path]) -> Iterator[Problem]:
    """Label files whose picture is not on disk. A split that is a list may leave pictures out on purpose."""
    for folder, pictures in {label.parent: path.parent for label, path in labels.items()}.items():
        unused = [file for file in sorted(folder.glob("*.txt")) if file not in labels and not is_list(file)]
        stems = {file.stem for file in files_in(pictures) if file.suffix != ".txt"} if unused else set()
        yield from (Problem("label without picture", f) for f in unused if f.stem not in stems and f.name[0] != ".")
