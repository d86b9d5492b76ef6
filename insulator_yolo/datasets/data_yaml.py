"""Reading a data YAML as Ultralytics does, but without importing PyTorch or running its download script."""

from pathlib import Path
from typing import Any

import yaml

from insulator_yolo.datasets.names import written_path
from insulator_yolo.errors import InputError
from insulator_yolo.files.pictures import files_in, is_picture
from insulator_yolo.files.text import read_lines, read_text

KEYS_OF_SPLIT = {
    "train": ["train"],
    "val": ["val", "valid", "validation"],
    "test": ["test"],
}
MAX_UNNAMED_CLASSES = 100_000


def load_yaml(file: Path) -> dict:
    """Read a YAML file.

    Args:
        file: The file.

    Returns:
        Its keys and values. A YAML that is no mapping has none.

    Raises:
        InputError: If it is missing or not valid YAML.
    """
    try:
        content = yaml.safe_load(read_text(file))
    except (yaml.YAMLError, RecursionError) as error:
        raise InputError(f"{file}: not valid YAML: {error}") from error
    return content if isinstance(content, dict) else {}


def class_names(content: dict, file: Path) -> dict[int, str]:
    """Get a data YAML's classes, from `names` as a list or a mapping, or else from `nc`.

    Args:
        content: The YAML's keys.
        file: The YAML, to name in an error.

    Returns:
        The names by id, in order.

    Raises:
        InputError: If neither key gives them.
    """
    try:
        names = content.get("names") or _numbered_names(content["nc"])
        if isinstance(names, list):
            names = dict(enumerate(names))
        pairs = []
        for class_id, name in names.items():
            if isinstance(name, int | float):
                name = str(name)
            pairs.append((int(class_id), name.strip()))
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise InputError(f"{file}: `names` must list the classes, as in names: [broken, insulator]") from error
    return dict(sorted(pairs))


def _numbered_names(count: Any) -> list[str]:
    class_ids = range(min(int(count), MAX_UNNAMED_CLASSES))
    return [f"class_{class_id}" for class_id in class_ids]


def split_entries(content: dict, file: Path) -> list[tuple[str, str]]:
    """List where a data YAML says that its splits are.

    Args:
        content: The YAML's keys.
        file: The YAML, to name in an error.

    Returns:
        Each split with each folder or list that it is given.

    Raises:
        InputError: If a split is given anything but paths.
    """
    found = []
    for split, keys in KEYS_OF_SPLIT.items():
        for entry in _entries_under(content, keys):
            if not isinstance(entry, str | int):
                raise InputError(f"{file}: `{split}` must be a path or a list of paths")
            path = written_path(str(entry))
            found.append((split, str(path)))
    return found


def _entries_under(content: dict, keys: list[str]) -> list:
    """The value of the first of these keys that has one, as a list."""
    for key in keys:
        if value := content.get(key):
            return value if isinstance(value, list) else [value]
    return []


def split_pictures(content: dict, file: Path) -> dict[str, list[Path]]:
    """Find the pictures that a data YAML describes.

    Args:
        content: The YAML's keys.
        file: The YAML, from whose folder its paths start unless it has a `path`.

    Returns:
        The pictures of each split that it has.

    Raises:
        InputError: If train or val is not where it says, or there are no pictures at all.
    """
    root = _root(content, file)
    splits: dict[str, list[Path]] = {}
    for split, entry in split_entries(content, file):
        place = root / entry
        if not place.exists():
            place = root / entry.removeprefix("../")  # Roboflow writes ../train/images
        if place.exists():
            pictures = splits.setdefault(split, [])
            pictures += filter(is_picture, _files_at(place.resolve()))
        elif split != "test":  # Roboflow names a test folder whether or not it exports one
            raise InputError(f"{file}: the {split} split is at {root / entry}, which does not exist")
    if not any(splits.values()):
        raise InputError(f"{file}: no pictures. A data YAML gives their folders under `train`, `val` and `test`")
    return splits


def _root(content: dict, file: Path) -> Path:
    stated = content.get("path") or file.parent
    root = Path(written_path(str(stated)))
    if root.exists() or root.is_absolute():
        return root
    from ultralytics.utils import SETTINGS

    return Path(SETTINGS["datasets_dir"], root)


def _files_at(place: Path) -> list[Path]:
    """The files in a folder, or those that a list names."""
    if place.is_dir():
        return list(files_in(place))
    listed = []
    for line in read_lines(place):
        path = Path(written_path(line))
        if line.startswith(("./", ".\\")):
            listed.append(place.parent / path)
        else:
            listed.append(path.absolute())
    return listed


def label_file(picture: Path) -> Path:
    """Tell where Ultralytics looks for a picture's labels.

    Args:
        picture: The picture's path.

    Returns:
        That path with `.txt` for its extension, and `labels` for its last `images` folder.
    """
    folders = list(picture.parent.parts)
    for depth in reversed(range(len(folders))):
        if folders[depth] == "images":
            folders[depth] = "labels"
            break
    return Path(*folders, picture.name).with_suffix(".txt")
