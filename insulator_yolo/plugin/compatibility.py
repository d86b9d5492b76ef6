"""Which models are ours, and whether the installed Ultralytics can build them."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

_checked = False


def _misfit(cause: object) -> RuntimeError:
    from importlib.metadata import requires

    import ultralytics

    wanted = next(r for r in requires("insulator-yolo") or () if r.startswith("ultralytics"))
    return RuntimeError(
        f"insulator-yolo does not fit Ultralytics {ultralytics.__version__}: {cause}. "
        f"Install a version that it supports: pip install '{wanted}'"
    )


def is_our_yaml(cfg: dict) -> bool:
    """Whether a model YAML has one of our layers, or asks for our trainer with `trainer: insulator_yolo`."""
    names = {row[2] for row in [*cfg.get("backbone", ()), *cfg.get("head", ())] if len(row) > 2}
    try:
        from insulator_yolo.nn import LAYERS
    except ImportError as error:
        if all("." in name or hasattr(sys.modules["ultralytics.nn.tasks"], name) for name in names):
            return False
        raise _misfit(error) from error
    return cfg.get("trainer") == "insulator_yolo" or not names.isdisjoint(LAYERS)


def is_our_model(model: Any) -> bool:
    """Whether a module, or the path of an export, comes from this package."""
    if isinstance(model, str | Path):
        from ultralytics.nn.backends.base import BaseBackend

        return is_our_yaml({"head": [[-1, 1, BaseBackend.read_metadata(model).get("head", "Detect")]]})
    cfg = getattr(model, "yaml", None)
    return isinstance(cfg, dict) and is_our_yaml(cfg)


def check(stock_parser: Callable, missing: list[str]) -> None:
    """Build and run a tiny model, so that changed internals give one clear error and not a wrong network."""
    global _checked
    if missing:
        raise _misfit(f"it has no {', '.join(missing)}")
    if _checked:
        return
    import torch

    rows = [[-1, 1, "Conv", [8]], [-1, 1, "Conv", [8]], [[0, 1], 1, "Sum", []], [-1, 1, "Conv", [8]]]
    try:
        from insulator_yolo.plugin.parser import parse

        with torch.random.fork_rng(devices=[]):
            layers, saved = parse(
                stock_parser, {"nc": 1, "backbone": rows, "head": [[[3], 1, "Detect", [1]]]}, 3, False
            )
        outputs = set(layers[-1]([torch.zeros(2, 8, 1, 1)]))
        if (layers[2].f, next(layers[3].parameters()).shape[1], saved) != ([0, 1], 8, [0, 1, 3]):
            raise ValueError("parse_model wires layers in another way")
        if not outputs >= {"boxes", "scores", "feats"}:
            raise ValueError("Detect returns other training outputs")
    except Exception as error:
        raise _misfit(repr(error)) from error
    _checked = True
