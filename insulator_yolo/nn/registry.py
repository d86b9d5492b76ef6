"""The decorators that make a class usable in model YAMLs and in checkpoints."""

import torch

from insulator_yolo.errors import InputError

LAYERS: dict[str, type] = {}


def stored[T: type](cls: T) -> T:
    """Let checkpoints that hold this class open under `ULTRALYTICS_SAFE_LOAD`."""
    torch.serialization.add_safe_globals([cls])
    return cls


def layer[T: type](cls: T) -> T:
    """Make a module usable in model YAMLs under its class name.

    The constructor's first parameter receives the input width. Annotate it `int` for one input or `list[int]` for
    several. The row's arguments follow, and keyword-only parameters come from the YAML's top-level keys. A layer
    whose output is not as wide as its first input sets `self.c2`.
    """
    LAYERS[cls.__name__] = cls
    return stored(cls)


def require_range(name: str, value: float, low: float, high: float) -> None:
    """Refuse a layer argument outside `low` to `high`. The parser adds the row to the message."""
    if not low <= value <= high:
        raise InputError(f"{name} must be between {low} and {high}, not {value}")
