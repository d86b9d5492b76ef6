"""The decorators that make a class usable in model YAMLs and in checkpoints."""

from importlib import import_module
from typing import Any

import torch

from insulator_yolo.errors import InputError

LAYERS: dict[str, type] = {}
STORED: dict[str, type] = {}  # our own classes, by the paths that checkpoints hold

_entry = import_module("ultralytics.insulator_yolo")  # this is plugin/checkpoint_entry.py


def stored[T: type](cls: T) -> T:
    """Let checkpoints hold this class, also under `ULTRALYTICS_SAFE_LOAD`.

    Args:
        cls: A class whose objects are part of a model.

    Returns:
        The same class.
    """
    torch.serialization.add_safe_globals([cls])
    if cls.__module__.startswith("insulator_yolo."):
        STORED[_path(cls)] = cls
        cls.__reduce_ex__ = _reduce  # type: ignore[assignment,method-assign]
    return cls


def _path(cls: type) -> str:
    return f"{cls.__module__}.{cls.__qualname__}"


def _reduce(module: object, protocol: int) -> Any:
    """Pickle the class as text, so that opening the file without this package starts no install."""
    path = _path(type(module))
    usual = object.__reduce_ex__(module, protocol)
    if path not in STORED:  # a user's subclass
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
