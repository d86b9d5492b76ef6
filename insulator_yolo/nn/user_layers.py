"""Importing the files that `INSULATOR_YOLO_LAYERS` names. Nothing in a YAML or a checkpoint chooses a file."""

import os
import sys
from importlib import import_module, invalidate_caches
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType

import torch
from torch import nn

from insulator_yolo.errors import InputError

VARIABLE = "INSULATOR_YOLO_LAYERS"

_imported: set[Path] = set()


def import_user_layers() -> None:
    """Import each of the user's files once, so that its `@insulator_yolo.layer` lines run.

    Raises:
        InputError: If a file is missing, has the name of another module, or fails to import.
    """
    names = os.environ.get(VARIABLE, "").split(os.pathsep)
    files = [Path(name.strip()).expanduser().absolute() for name in names if name.strip()]
    if _imported.issuperset(files):
        return
    for file in files:
        _allow_in_checkpoints(_import_file(file))
    _imported.update(files)
    os.environ[VARIABLE] = os.pathsep.join(map(str, files))  # a worker may start in another folder


def _import_file(file: Path) -> ModuleType:
    """Import it as `import my_layers` would, so that a script which does so shares its classes."""
    name = file.stem
    if not file.is_file():
        raise InputError(f"{VARIABLE} names {file}, which is not a file. Put '{os.pathsep}' between several")
    if file.suffix != ".py" or "." in name:
        raise InputError(f"{VARIABLE} names {file}, but needs a Python file with one dot, such as my_layers.py")
    if str(file.parent) not in sys.path:
        sys.path.append(str(file.parent))
    invalidate_caches()
    spec = find_spec(name)
    if not (spec and spec.has_location and file.samefile(str(spec.origin))):
        raise InputError(f"{VARIABLE} names {file}, but Python has another module called '{name}'. Rename the file")
    try:
        return import_module(name)
    except Exception as error:  # Ultralytics answers a ModuleNotFoundError by installing that module
        raise InputError(f"{VARIABLE} names {file}, which fails to import: {error!r}") from error


def _allow_in_checkpoints(module: ModuleType) -> None:
    """Let `ULTRALYTICS_SAFE_LOAD` accept the blocks that the file's layers are made of."""
    for value in vars(module).values():
        is_block = isinstance(value, type) and issubclass(value, nn.Module)
        if is_block and value.__module__ == module.__name__:
            torch.serialization.add_safe_globals([value])
