"""Check any YOLO dataset for photos shared between splits, and for broken labels."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, combinations
from pathlib import Path
from typing import NamedTuple

import numpy as np

from insulator_yolo.datasets.copies import copies_between, fingerprints
from insulator_yolo.datasets.data_yaml import class_names, label_file, load_yaml, split_pictures
from insulator_yolo.datasets.readers.yolo import is_list
from insulator_yolo.datasets.sources.shapes import EMPTY, OUT_OF_RANGE, box_fault, rounded
from insulator_yolo.datasets.sources.yolo_rows import parse_row, row_corners
from insulator_yolo.files.contact_sheets import Tile, draw_sheet
from insulator_yolo.files.pictures import files_in
from insulator_yolo.files.shipped import user_or_shipped

BACKGROUND = "picture without labels"
CORRUPT = "corrupt file"
KIND_OF_FAULT = {EMPTY: "empty box", OUT_OF_RANGE: "box out of range"}
PAIRS_SHOWN = 12
SAME_BOX_DECIMALS = 4


class Problem(NamedTuple):
    """Something amiss in a dataset.

    Attributes:
        kind: A few fixed words, such as `doubled box`.
        file: The picture or label file.
        detail: The line or the error, if there is one.
    """

    kind: str
    file: Path
    detail: str = ""


@dataclass
class Audit:
    """The result of `audit`.

    Attributes:
        pictures: The pictures of each split.
        leaks: Pairs of pictures that show one photo. The first is in the earlier of train, val and test.
        problems: The broken pictures and labels, and the pictures without labels.
    """

    pictures: dict[str, list[Path]]
    leaks: list[tuple[Path, Path]]
    problems: list[Problem]

    @property
    def clean(self) -> bool:
        """Whether nothing leaks or is broken. A picture without a label file is fine: so YOLO marks a background."""
        if self.leaks:
            return False
        return all(problem.kind == BACKGROUND for problem in self.problems)

    def leaked(self) -> dict[str, int]:
        """Count the leaks by split.

        Returns:
            For val and test, how many pictures have a copy in an earlier split.
        """
        copies = {later for _, later in self.leaks}
        counts = {}
        for split, paths in self.pictures.items():
            if split != "train":
                counts[split] = len(copies.intersection(paths))
        return counts

    def as_json(self) -> dict:
        """Give the result as `--json` writes it.

        Returns:
            The keys `clean`, `pictures`, `leaked`, `leaks` and `problems`, with paths as text.
        """
        problems = []
        for kind, file, detail in self.problems:
            problems.append({"kind": kind, "file": str(file), "detail": detail})
        return {
            "clean": self.clean,
            "pictures": {split: len(paths) for split, paths in self.pictures.items()},
            "leaked": self.leaked(),
            "leaks": [[str(earlier), str(later)] for earlier, later in self.leaks],
            "problems": problems,
        }

    def draw_leaks(self, file: Path) -> None:
        """Save a sheet of pairs, spread evenly over all the leaks.

        Args:
            file: The picture to write.
        """
        closest_copy: dict[Path, Path] = {}
        for earlier, later in self.leaks:
            closest_copy.setdefault(later, earlier)
        step = max(len(closest_copy) // PAIRS_SHOWN, 1)
        spread = list(closest_copy)[::step]
        tiles = []
        for later in spread[:PAIRS_SHOWN]:
            for path in closest_copy[later], later:
                caption = "/".join(path.parts[-3:])
                tiles.append(Tile(path, caption))
        draw_sheet(tiles, file)


def audit(data: str | Path) -> Audit:
    """Check a YOLO dataset for leaks and broken labels. Nothing is written or downloaded.

    Args:
        data: A data YAML, the name of one that we ship, or a folder with a `data.yaml`.

    Returns:
        The pictures, leaks and problems. Its `clean` says whether the dataset is sound.

    Raises:
        InputError: If the YAML cannot be read, or its pictures cannot be found.
    """
    file = user_or_shipped(data)
    if file.is_dir():
        file /= "data.yaml"
    content = load_yaml(file)
    splits = split_pictures(content, file)
    names = class_names(content, file)
    has_key_points = bool(content.get("kpt_shape"))

    paths = list(dict.fromkeys(chain(*splits.values())))
    prints, errors = fingerprints(paths)
    problems = []
    for index, error in errors.items():
        path = paths[index]
        problems.append(Problem(CORRUPT, path, error.removeprefix(f"{path}: ")))

    picture_of_label = {label_file(path): path for path in paths}
    for label, path in picture_of_label.items():
        if label.is_file():
            problems += _label_problems(label, names, has_key_points)
        else:
            problems.append(Problem(BACKGROUND, path))
    problems += _labels_without_picture(picture_of_label)
    return Audit(splits, _leaks(splits, paths, prints), problems)


def _leaks(splits: dict[str, list[Path]], paths: list[Path], prints: np.ndarray) -> list[tuple[Path, Path]]:
    """The pairs of copies between each two splits. `prints` holds the fingerprint of each of `paths`."""
    index_of = {path: index for index, path in enumerate(paths)}

    def prints_of(pictures: list[Path]) -> np.ndarray:
        return prints[[index_of[path] for path in pictures]]

    leaks = []
    for earlier, later in combinations(splits.values(), 2):
        for in_later, in_earlier in copies_between(prints_of(later), prints_of(earlier)):
            leaks.append((earlier[in_earlier], later[in_later]))
    return leaks


def _label_problems(file: Path, names: dict[int, str], has_key_points: bool) -> Iterator[Problem]:
    try:
        lines = file.read_text(encoding="utf-8").splitlines()
    except (OSError, UnicodeError) as error:
        yield Problem(CORRUPT, file, str(error))
        return
    if lines and lines[0].startswith("\ufeff"):
        yield Problem(CORRUPT, file, "it starts with a byte order mark, so Ultralytics skips it. `prepare` mends that")
        return
    seen = set()
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        try:
            class_id, values = parse_row(line)
            corners = row_corners(values, has_key_points)
        except ValueError as error:
            yield Problem(CORRUPT, file, f"line {number}: {error}")
            continue
        where = f"line {number}: {line[:60]}"
        if class_id not in names:
            yield Problem("unknown class id", file, where)
        if fault := box_fault(corners):
            yield Problem(KIND_OF_FAULT[fault], file, where)
            continue
        box = class_id, rounded(corners, SAME_BOX_DECIMALS)
        if box in seen:
            yield Problem("doubled box", file, where)
        seen.add(box)


def _labels_without_picture(picture_of_label: dict[Path, Path]) -> Iterator[Problem]:
    """Label files whose picture is not on disk. A split that is a list may leave pictures out on purpose."""
    folders = {label.parent: path.parent for label, path in picture_of_label.items()}
    for label_folder, picture_folder in folders.items():
        unused = []
        for file in sorted(label_folder.glob("*.txt")):
            is_hidden = file.name.startswith(".")
            if file not in picture_of_label and not is_list(file) and not is_hidden:
                unused.append(file)
        if not unused:
            continue
        stems_on_disk = {file.stem for file in files_in(picture_folder) if file.suffix != ".txt"}
        for file in unused:
            if file.stem not in stems_on_disk:
                yield Problem("label without picture", file)
