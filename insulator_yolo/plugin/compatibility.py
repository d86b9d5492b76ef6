"""Which models are ours, and whether the installed Ultralytics can build them."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

TRIAL_YAML = {
    "nc": 1,
    "backbone": [
        [-1, 1, "Conv", [8]],
        [-1, 1, "Conv", [8]],
        [[0, 1], 1, "Sum", []],
        [-1, 1, "Conv", [8]],
    ],
    "head": [[[3], 1, "Detect", [1]]],
}

_checked = False


def _misfit(cause: object) -> RuntimeError:
    from importlib.metadata import requires

    import ultralytics

    requirements = requires("insulator-yolo") or ()
    wanted = next(line for line in requirements if line.startswith("ultralytics"))
    return RuntimeError(
        f"insulator-yolo does not fit Ultralytics {ultralytics.__version__}: {cause}. "
        f"Install a version that it supports: pip install '{wanted}'"
    )


def layer_names(cfg: dict) -> set[str]:
    """List the modules that a model's rows name.

    Args:
        cfg: The content of its YAML.

    Returns:
        Names such as `Conv` and `nn.Upsample`.
    """
    rows = [*cfg.get("backbone", ()), *cfg.get("head", ())]
    return {row[2] for row in rows if len(row) > 2}  # a row is [from, repeats, module, arguments]


def is_our_yaml(cfg: dict) -> bool:
    """Tell whether the plugin should build and train a model.

    Args:
        cfg: The content of its YAML.

    Returns:
        Whether it has one of our layers or a user's, or asks for our trainer with `trainer: insulator_yolo`.

    Raises:
        RuntimeError: If it has a layer that Ultralytics lacks, and ours do not import with this Ultralytics.
        InputError: If a file of the user's layers cannot be imported.
    """
    names = layer_names(cfg)
    try:
        from insulator_yolo.nn import LAYERS
        from insulator_yolo.nn.user_layers import import_user_layers
    except ImportError as error:
        if all(map(_is_stock_layer, names)):
            return False
        raise _misfit(error) from error
    import_user_layers()
    has_our_layer = not names.isdisjoint(LAYERS)
    return has_our_layer or cfg.get("trainer") == "insulator_yolo"


def _is_stock_layer(name: str) -> bool:
    """A name with a dot, such as `nn.Upsample`, is PyTorch's or torchvision's."""
    return "." in name or hasattr(sys.modules["ultralytics.nn.tasks"], name)


def is_our_model(model: Any) -> bool:
    """Tell whether a model comes from this package.

    Args:
        model: A network, or the path of an export.

    Returns:
        Whether its YAML is ours. Of an export only the head is known.
    """
    if isinstance(model, str | Path):
        from ultralytics.nn.backends.base import BaseBackend

        head = BaseBackend.read_metadata(model).get("head", "Detect")
        return is_our_yaml({"head": [[-1, 1, head]]})
    cfg = getattr(model, "yaml", None)
    return isinstance(cfg, dict) and is_our_yaml(cfg)


def check(stock_parser: Callable, missing: list[str]) -> None:
    """Build and run a tiny model once, so that changed internals give one clear error and not a wrong network.

    Args:
        stock_parser: Ultralytics' own `parse_model`.
        missing: The functions that we meant to wrap and did not find.

    Raises:
        RuntimeError: If this Ultralytics does not fit. The message names the versions that do.
    """
    global _checked
    if missing:
        raise _misfit(f"it has no {', '.join(missing)}")
    if _checked:
        return
    try:
        _run_trial_model(stock_parser)
    except Exception as error:
        raise _misfit(repr(error)) from error
    _checked = True


def _run_trial_model(stock_parser: Callable) -> None:
    import torch

    from insulator_yolo.plugin.parser import parse

    with torch.random.fork_rng(devices=[]):
        layers, saved = parse(stock_parser, TRIAL_YAML, ch=3, verbose=False)
    *_, our_row, next_row, head = layers
    width_read = next(next_row.parameters()).shape[1]
    if our_row.f != [0, 1] or width_read != 8 or saved != [0, 1, 3]:
        raise ValueError("parse_model wires layers in another way")
    outputs = head([torch.zeros(2, 8, 1, 1)])
    if not {"boxes", "scores", "feats"}.issubset(outputs):
        raise ValueError("Detect returns other training outputs")
