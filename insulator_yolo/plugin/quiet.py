"""Running Ultralytics from our own commands."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from unittest.mock import patch

from ultralytics.utils import LOGGER


@contextmanager
def quiet() -> Iterator[None]:
    """Show only Ultralytics' warnings, and skip the font download that comes with opening any dataset."""
    level = LOGGER.level
    LOGGER.setLevel(max(level, logging.WARNING))
    try:
        with patch("ultralytics.data.utils.check_font"):
            yield
    finally:
        LOGGER.setLevel(level)
