"""What a prepared dataset records: which files were written, and where its labels came from."""

import json
from pathlib import Path

from insulator_yolo.datasets.classes.strings_and_defects import usual_role
from insulator_yolo.datasets.data_yaml import class_names, load_yaml
from insulator_yolo.errors import InputError

RECORD = "prepared.json"


def file_stamps(folder: Path) -> dict[str, list[int]]:
    """Take stock of a dataset's files, so that a later edit shows.

    Args:
        folder: The dataset.

    Returns:
        The size and time of each file by its path, but for the record and the caches that Ultralytics and desktops add.
    """
    stamps = {}
    for file in folder.rglob("*"):
        name = file.relative_to(folder).as_posix()
        is_cache = file.suffix == ".cache" or file.name == ".DS_Store"
        if file.is_dir() or is_cache or name == RECORD:
            continue
        stat = file.lstat()
        stamps[name] = [stat.st_size, stat.st_mtime_ns]
    return dict(sorted(stamps.items()))


def unchecked_classes(folder: Path, split: str | None = None) -> set[str]:
    """Find the classes with boxes that a model drew and no person checked.

    Args:
        folder: The folder of a data YAML. Only one that `prepare` wrote has any such classes.
        split: The split to look at. By default it is all of them.

    Returns:
        Their names.

    Raises:
        InputError: If the folder's record is damaged.
    """
    file = folder / RECORD
    if not file.is_file():
        return set()
    try:
        record = json.loads(file.read_bytes())
        if "unchecked" in record:
            return _recorded_unchecked(record["unchecked"], split)
        notes = record.get("notes", [])
        from_inspection = any(note.endswith("reviewed inspection format") for note in notes)
    except (ValueError, TypeError, AttributeError) as error:
        raise InputError(f"{file}: not the record that `prepare` wrote: {error}. Run `prepare` again") from error
    if not from_inspection:
        return set()
    # A record without the key tells only that an inspection was a source. No one checks an inspection's strings.
    data_yaml = folder / "data.yaml"
    names = class_names(load_yaml(data_yaml), data_yaml)
    return {name for name in names.values() if usual_role(name) == "string"}


def _recorded_unchecked(by_split: dict[str, list[str]], split: str | None) -> set[str]:
    if split:
        return set(by_split.get(split, []))
    return set().union(*by_split.values())
