"""Changing what Ultralytics does for the length of a block. The lasting changes are in `plugin`."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module

from ultralytics.utils import LOGGER
from ultralytics.utils.patches import imread

DATASET_MODULE = "ultralytics.data.utils"


@contextmanager
def replaced(module_name: str, name: str, function: Callable) -> Iterator[None]:
    """Replace one function of a module inside this block.

    Args:
        module_name: The module's full name.
        name: The name of its function.
        function: What stands in for it.
    """
    module = import_module(module_name)
    stock = getattr(module, name)
    setattr(module, name, function)
    try:
        yield
    finally:
        setattr(module, name, stock)


def _do_nothing(*_: object) -> None:
    """Stand in for a function that must not run."""


@contextmanager
def only_warnings() -> Iterator[None]:
    """Show only Ultralytics' warnings, and skip the font download that comes with opening any dataset."""
    level_before = LOGGER.level
    LOGGER.setLevel(max(level_before, logging.WARNING))
    try:
        with replaced(DATASET_MODULE, "check_font", _do_nothing):
            yield
    finally:
        LOGGER.setLevel(level_before)


@contextmanager
def keep_pictures() -> Iterator[None]:
    """Stop Ultralytics from rewriting photos while it scans a dataset.

    It saves a JPEG again if any byte follows the end marker, as in many drone photos, and the GPS tags are lost.
    Inside this block such a JPEG is used as it is, or skipped as corrupt if it does not decode.
    """
    stock_check = import_module(DATASET_MODULE).check_image

    def check_image(file: str) -> tuple[str, tuple[int, int]]:
        would_repair, shape = stock_check(file)
        if would_repair and imread(file) is None:
            raise ValueError("the JPEG is truncated")
        return "", shape

    with (
        replaced(DATASET_MODULE, "check_image", check_image),
        replaced(DATASET_MODULE, "_replace_image", _do_nothing),
    ):
        yield
