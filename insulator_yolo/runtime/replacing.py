"""Replacing one of Ultralytics' functions for the length of a block."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module


@contextmanager
def replaced(module_name: str, name: str, function: Callable) -> Iterator[None]:
    """Inside this block, the module's `name` is `function`."""
    module = import_module(module_name)
    stock = getattr(module, name)
    setattr(module, name, function)
    try:
        yield
    finally:
        setattr(module, name, stock)
