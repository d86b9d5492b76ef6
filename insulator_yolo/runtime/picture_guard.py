"""Stop Ultralytics from rewriting photos while it scans a dataset.

It saves a JPEG again if any byte follows the end marker, as in many drone photos, and the GPS tags are lost.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from ultralytics.data import utils
from ultralytics.utils.patches import imread

from insulator_yolo.runtime.replacing import replaced


@contextmanager
def keep_pictures() -> Iterator[None]:
    """Inside this block such a JPEG is used as it is, or skipped as corrupt if it does not decode."""
    stock = utils.check_image

    def check_image(file: str) -> tuple[str, tuple[int, int]]:
        would_repair, shape = stock(file)
        if would_repair and imread(file) is None:
            raise ValueError("the JPEG is truncated")
        return "", shape

    with (
        replaced(utils.__name__, "check_image", check_image),
        replaced(utils.__name__, "_replace_image", lambda *_: None),
    ):
        yield
