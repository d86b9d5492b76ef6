"""Running Ultralytics from our own commands."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from ultralytics.utils import LOGGER

from insulator_yolo.runtime.replacing import replaced


@contextmanager
def quiet() -> Iterator[None]:
    """Show only Ultralytics' warnings, and skip the font download that comes with opening any dataset."""
    level = LOGGER.level
    LOGGER.setLevel(max(level, logging.WARNING))
    try:
        with replaced("ultralytics.data.utils", "check_font", lambda *_: None):
            yield
    finally:
        LOGGER.setLevel(level)
