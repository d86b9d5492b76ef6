"""Notice a user's `torch.set_num_threads`, which Ultralytics overwrites whenever it chooses the CPU."""

import inspect
from functools import wraps

import torch

from insulator_yolo.runtime import cores

LIBRARIES = ("ultralytics", "insulator_yolo", "torch")  # their calls are not the user's choice


def watch() -> None:
    """From now on, a user's call also limits `cores`. PyTorch behaves as before."""
    stock = torch.set_num_threads

    @wraps(stock)
    def set_num_threads(count: int, /) -> None:
        stock(count)
        frame = inspect.currentframe()
        caller = frame.f_back.f_globals.get("__name__", "") if frame and frame.f_back else ""
        if caller.partition(".")[0] not in LIBRARIES:
            cores.choose(count)

    torch.set_num_threads = set_num_threads  # type: ignore[assignment]
