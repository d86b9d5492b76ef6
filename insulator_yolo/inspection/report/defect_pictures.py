"""A defect's close and wide pictures with the defect marked, for files that cannot draw a box themselves."""

from io import BytesIO

import numpy as np
from PIL import Image, ImageDraw

from insulator_yolo.files.digests import short_hash
from insulator_yolo.inspection.decisions.reviewed import Sighting
from insulator_yolo.inspection.gallery import as_jpeg
from insulator_yolo.inspection.report.pictures import crop_of
from insulator_yolo.inspection.store import Picture, Store
from insulator_yolo.inspection.summary import View

COLOUR = "#ff3b30"
# In widths of the picture.
LINE_WIDTH = 0.008
MIN_MARK = 0.07


def marked_pictures(store: Store, view: View, sighting: Sighting) -> tuple[bytes, bytes]:
    """Mark a sighting in its stored pictures. The result is stored too, since the outputs are written often.

    Args:
        store: The inspection's.
        view: The sighting's picture.
        sighting: What to mark.

    Returns:
        The close and the wide JPEG. One that is not stored has no bytes.
    """
    corners = np.reshape(sighting.finding.box.corners, (2, 2))
    crop = crop_of(sighting, view)
    in_crop = (corners - (crop.x, crop.y)) / crop.length + 0.5
    close = _marked(store, sighting.picture, in_crop)
    wides = (_marked(store, name, corners / view.size) for name in view.ids)
    return close, next(filter(None, wides), b"")


def _marked(store: Store, name: str, corners: np.ndarray) -> bytes:
    """The corners are (2, 2), in shares of the picture's sides."""
    plain = store.picture(name)
    if plain is None:
        return b""
    marked_name = short_hash("marked", name, bool(plain.rough), corners.round(4).tolist())
    if marked := store.picture(marked_name):
        return marked.jpeg

    picture = Image.open(BytesIO(plain.jpeg)).convert("RGB")
    top_left, bottom_right = corners * picture.size
    line = max(round(LINE_WIDTH * picture.width), 1)
    middle = (top_left + bottom_right) / 2
    reach = np.maximum(bottom_right - top_left, MIN_MARK * picture.width) / 2 + line
    ImageDraw.Draw(picture).rectangle([*(middle - reach), *(middle + reach)], outline=COLOUR, width=line)
    jpeg = as_jpeg(picture)
    store.add_picture(marked_name, Picture(jpeg))
    return jpeg
