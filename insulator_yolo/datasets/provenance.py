"""What a prepared dataset records about where its labels came from."""

import json
from pathlib import Path

from insulator_yolo.datasets.classes.strings_and_defects import usual_role
from insulator_yolo.datasets.data_yaml import class_names, load_yaml
from insulator_yolo.errors import InputError

RECORD = "prepared.json"


def unchecked_classes(folder: Path, split: str | None = None) -> set[str]:
    """The classes with boxes that a model drew and no person checked.

    Args:
        folder: The folder of a data YAML. Only one that `prepare` wrote has any such classes.
        split: The split to look at. By default it is all of them.
    """
    file = folder / RECORD
    if not file.is_file():
        return set()
    try:
        record = json.loads(file.read_bytes())
        if "unchecked" in record:
            splits = [split] if split else record["unchecked"]
            return {name for split in splits for name in record["unchecked"].get(split, [])}
        from_inspection = any(note.endswith("reviewed inspection format") for note in record.get("notes", []))
    except (ValueError, TypeError, AttributeError) as error:
        raise InputError(f"{file}: not the record that `prepare` wrote: {error}. Run `prepare` again") from error
    if not from_inspection:
        return set()
    # A record without the key tells only that an inspection was a source. No one checks an inspection's strings.
    names = class_names(load_yaml(folder / "data.yaml"), folder / "data.yaml")
    return {name for name in names.values() if usual_role(name) == "string"}
