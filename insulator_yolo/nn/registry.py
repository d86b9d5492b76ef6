"""The decorators that make a class usable in model YAMLs and in checkpoints."""

from importlib import import_module
from typing import Any

import torch

from insulator_yolo.errors import InputError
from insulator_yolo.nn.user_layers import VARIABLE, import_user_layers

LAYERS: dict[str, type] = {}
STORED: dict[str, type] = {}  # our classes and users' layers, by the paths that checkpoints hold
SCRIPT_MODULES = ("__main__", "__mp_main__")  # what Python calls a script or a notebook

_entry = import_module("ultralytics.insulator_yolo")  # this is plugin/checkpoint_entry.py


def stored[T: type](cls: T) -> T:
    """Let checkpoints hold this class, also under `ULTRALYTICS_SAFE_LOAD`.

    Args:
        cls: A class whose objects are part of a model.

    Returns:
        The same class.
    """
    torch.serialization.add_safe_globals([cls])
    STORED[_path(cls)] = cls
    cls.__reduce_ex__ = _reduce  # type: ignore[assignment,method-assign]
    return cls


def is_ours(cls: type) -> bool:
    """Tell a class of this package from a user's.

    Args:
        cls: Any class.

    Returns:
        Whether this package defines it.
    """
    return cls.__module__.startswith("insulator_yolo.")


def stored_class(path: str) -> type:
    """Find a class that a checkpoint names.

    Args:
        path: Its module and name, such as `insulator_yolo.nn.fpa.FPA`.

    Returns:
        The class.

    Raises:
        InputError: If it is from a newer version of this package, or from a file of the user's that is not imported.
    """
    if path not in STORED:
        import_user_layers()
    if path in STORED:
        return STORED[path]
    module, _, name = path.rpartition(".")
    if module.startswith("insulator_yolo."):
        raise InputError(f"This checkpoint has a {path}, from a newer insulator-yolo. Upgrade the package")
    if module in SCRIPT_MODULES:
        if name in LAYERS and not is_ours(LAYERS[name]):  # it has moved to a file since
            return LAYERS[name]
        raise InputError(f"This checkpoint has the layer {name}, from a script. Set {VARIABLE} to a file that has it")
    if "." in module:
        fix = f"Set {VARIABLE} to a file that imports {module}"
    else:
        fix = f"Set {VARIABLE} to the path of {module}.py"
    raise InputError(f"This checkpoint has the layer {name}, from someone's own module {module}. {fix}")


def _path(cls: type) -> str:
    return f"{cls.__module__}.{cls.__qualname__}"


def _reduce(module: object, protocol: int) -> Any:
    """Pickle the class as text, so that opening the file without its module starts no install."""
    path = _path(type(module))
    usual = object.__reduce_ex__(module, protocol)
    if STORED.get(path) is not type(module):  # a subclass that is no layer, or a class that has been defined anew
        return usual
    state = usual[2:]
    return _entry.blank, (path,), *state


def layer[T: type](cls: T) -> T:
    """Make a module usable in model YAMLs under its class name.

    The constructor's first parameter receives the input width. Annotate it `int` for one input or `list[int]` for
    several. The row's arguments follow, and keyword-only parameters come from the YAML's top-level keys. A layer
    whose output is not as wide as its first input sets `self.c2`.

    Args:
        cls: A subclass of `torch.nn.Module`.

    Returns:
        The same class, which checkpoints may now hold too.
    """
    LAYERS[cls.__name__] = cls
    return stored(cls)


def require_range(name: str, value: float, low: float, high: float) -> None:
    """Check an argument of a layer.

    Args:
        name: The argument's name.
        value: What the YAML gives for it.
        low: The least that it may be.
        high: The most that it may be.

    Raises:
        InputError: If it is out of range. The parser adds the row to the message.
    """
    if not low <= value <= high:
        raise InputError(f"{name} must be between {low} and {high}, not {value}")
