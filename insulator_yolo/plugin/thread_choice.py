"""Tell a user's thread count from Ultralytics' own.

Ultralytics sets `OMP_NUM_THREADS` when it is imported, and calls `torch.set_num_threads` whenever it chooses the CPU.
This file runs before Ultralytics does, so it must not import PyTorch early.
"""

import inspect
import os
import sys
from functools import wraps

from insulator_yolo.runtime import cores

LIBRARIES = ("ultralytics", "insulator_yolo", "torch")  # their calls are not the user's choice


def note_before_import() -> None:
    """Keep what the user has chosen so far, before Ultralytics sets its own default."""
    variable = os.environ.get("OMP_NUM_THREADS")
    torch = sys.modules.get("torch")
    if torch:
        default = 1 if variable == cores.UNCHOSEN else cores.cores()
        if torch.get_num_threads() != default:
            cores.choose(torch.get_num_threads())
    if not variable:
        os.environ["OMP_NUM_THREADS"] = cores.UNCHOSEN


def forget_ultralytics_default() -> None:
    """Where Ultralytics was imported before the plugin, take a count of 1 to be its own."""
    if os.environ.get("OMP_NUM_THREADS") == "1":
        os.environ["OMP_NUM_THREADS"] = cores.UNCHOSEN


def watch() -> None:
    """From now on, let a user's `torch.set_num_threads` also limit `cores`. PyTorch behaves as before."""
    import torch

    stock = torch.set_num_threads

    @wraps(stock)
    def set_num_threads(count: int, /) -> None:
        stock(count)
        frame = inspect.currentframe()
        caller = frame.f_back if frame else None
        module = caller.f_globals.get("__name__", "") if caller else ""
        package = module.partition(".")[0]
        if package not in LIBRARIES:
            cores.choose(count)

    torch.set_num_threads = set_num_threads  # type: ignore[assignment]
