"""Reading a data YAML as Ultralytics does, but without importing PyTorch or running its download script."""

from pathlib import Path

import yaml

from insulator_yolo.datasets.names import written_path
from insulator_yolo.datasets.records import SPLITS
from insulator_yolo.errors import InputError
from insulator_yolo.files.pictures import files_in, is_picture
from insulator_yolo.files.text import read_lines, read_text


def load_yaml(file: Path) -> dict:
    """The file's keys. A YAML that is no mapping has none."""
    try:
        content = yaml.safe_load(read_text(file))
    except (yaml.YAMLError, RecursionError) as error:
        raise InputError(f"{file}: not valid YAML: {error}") from error
    return content if isinstance(content, dict) else {}


def class_names(content: dict, file: Path) -> dict[int, str]:
    """Names by id, from `names` as a list or a mapping, or else from `nc`."""
    try:
        names = content.get("names") or [f"class_{i}" for i in range(min(int(content["nc"]), 100_000))]
        pairs = enumerate(names) if isinstance(names, list) else names.items()
        return dict(
            sorted((int(i), (str(name) if isinstance(name, int | float) else name).strip()) for i, name in pairs)
        )
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise InputError(f"{file}: `names` must list the classes, as in names: [broken, insulator]") from error


def split_entries(content: dict, file: Path) -> list[tuple[str, str]]:
    """Each split with each folder or list that the YAML gives it."""
    found = []
    for split in SPLITS:
        keys = ("val", "valid", "validation") if split == "val" else (split,)
        entries: object = next((content[key] for key in keys if content.get(key)), [])
        for entry in entries if isinstance(entries, list) else [entries]:
            if not isinstance(entry, str | int):
                raise InputError(f"{file}: `{split}` must be a path or a list of paths")
            found.append((split, str(written_path(str(entry)))))
    return found


def split_pictures(content: dict, file: Path) -> dict[str, list[Path]]:
    """The pictures of each split that the YAML has."""
    root = Path(written_path(str(content.get("path") or file.parent)))
    if not root.exists() and not root.is_absolute():
        from ultralytics.utils import DATASETS_DIR

        root = DATASETS_DIR / root
    splits: dict[str, list[Path]] = {}
    for split, entry in split_entries(content, file):
        places = root / entry, root / entry.removeprefix("../")  # Roboflow writes ../train/images
        if place := next((place.resolve() for place in places if place.exists()), None):
            splits.setdefault(split, []).extend(_pictures_at(place))
        elif split != "test":  # Roboflow names a test folder whether or not it exports one
            raise InputError(f"{file}: the {split} split is at {places[0]}, which does not exist")
    if not any(splits.values()):
        raise InputError(f"{file}: no pictures. A data YAML gives their folders under `train`, `val` and `test`")
    return splits


def _pictures_at(place: Path) -> list[Path]:
    if place.is_dir():
        return list(filter(is_picture, files_in(place)))
    listed = []
    for line in read_lines(place):
        path = written_path(line)
        listed.append(place.parent / path if line.startswith(("./", ".\\")) else Path(path).absolute())
    return list(filter(is_picture, listed))


def label_file(picture: Path) -> Path:
    """Where Ultralytics looks for a picture's labels: the last `images` folder of its path becomes `labels`."""
    parts = list(picture.parts)
    if "images" in parts[:-1]:
        parts[len(parts) - 1 - parts[::-1].index("images")] = "labels"
    return Path(*parts).with_suffix(".txt")
