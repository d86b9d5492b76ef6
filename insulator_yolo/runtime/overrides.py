"""Changing what Ultralytics does for the length of a block. The lasting changes are in `plugin`."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module

from ultralytics.utils import LOGGER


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


@contextmanager
def only_warnings() -> Iterator[None]:
    """Show only Ultralytics' warnings."""
    level_before = LOGGER.level
    LOGGER.setLevel(max(level_before, logging.WARNING))
    try:
        yield
    finally:
        LOGGER.setLevel(level_before)
