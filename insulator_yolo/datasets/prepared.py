"""What `prepare` came to: its counts, and those as text for a terminal."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from insulator_yolo.datasets.records import SPLITS, Picture
from insulator_yolo.datasets.splits.groups import Group, splits_of
from insulator_yolo.errors import InputError
from insulator_yolo.terminal import show_list, show_table


@dataclass
class Prepared:
    """The result of `prepare`.

    Attributes:
        data_yaml: The file to give to `yolo train`.
        classes: The classes' names, in the order of their ids.
        pictures: How many pictures each split has.
        photos: How many distinct photos each split has, counting a photo's copies once.
        boxes: How many boxes each split has of each class.
        notes: What was found and decided.
        problems: Each box, picture or file that was left out or mended, and why.
    """

    data_yaml: Path
    classes: list[str]
    pictures: dict[str, int]
    photos: dict[str, int]
    boxes: dict[str, dict[str, int]]
    notes: list[str]
    problems: list[str]

    def count(self, pictures: list[Picture], groups: list[Group]) -> None:
        """Fill in the counts, and note each class that a split lacks.

        Args:
            pictures: The dataset's pictures, each with its split.
            groups: The same pictures by photo.

        Raises:
            InputError: If train or val is empty.
        """
        sizes = Counter(picture.split for picture in pictures)
        for split in "train", "val":
            if not sizes[split]:
                raise InputError(
                    f"No picture falls in {split}, and training needs some. Distinct photos: {len(groups)}"
                )
        photos: Counter[str] = Counter()
        for group in groups:
            photos.update(splits_of(group))
        for split in SPLITS:
            if sizes[split]:
                self.pictures[split] = sizes[split]
                self.photos[split] = photos[split]
                self._count_boxes(pictures, split)

    def _count_boxes(self, pictures: list[Picture], split: str) -> None:
        counts = dict.fromkeys(self.classes, 0)
        for picture in pictures:
            if picture.split == split:
                for box in picture.boxes:
                    counts[box.name] += 1
        self.boxes[split] = counts
        for name, count in counts.items():
            if not count:
                self.notes.append(f"{split} has no box of class {name}")


def show_prepared(result: Prepared) -> None:
    """Print the notes, problems and counts, after the `prepare` command or a data YAML's download.

    Args:
        result: What `prepare` returned.
    """
    print(*result.notes, sep="\n")
    show_list("Problems", result.problems, "see prepared.json")
    rows = []
    for split, boxes in result.boxes.items():
        pictures = result.pictures[split]
        photos = result.photos[split]
        rows.append([split, pictures, photos, *boxes.values()])
    show_table(["split", "pictures", "distinct photos", *result.classes], rows)
    samples = result.data_yaml.with_name("samples.jpg")
    print(f"Wrote {result.data_yaml}. Check the boxes in {samples}")
