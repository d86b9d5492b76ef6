"""Inspecting one photo."""

import hashlib
import math
from pathlib import Path

from insulator_yolo.files.digests import short_hash
from insulator_yolo.files.pictures import read_header, read_picture
from insulator_yolo.inspection.inputs import jpeg
from insulator_yolo.inspection.inputs.cameras import photo_shot
from insulator_yolo.inspection.inputs.tags import read_tags
from insulator_yolo.inspection.inputs.thermal import is_thermal
from insulator_yolo.inspection.records import PARTLY, THERMAL, Result
from insulator_yolo.inspection.search import quality
from insulator_yolo.inspection.search.detection import Finder
from insulator_yolo.inspection.search.frame import Frame


def inspect_photo(path: Path, result: Result, finder: Finder, conf: float) -> None:
    """Fill in the result.

    Raises:
        InputError: If the picture cannot be decoded.
    """
    tags = read_tags(path)
    if is_thermal(path, tags):
        result.status = THERMAL
        return
    frame = _open_frame(path, result)
    strings, defects = ([box for box in boxes if box.score >= conf] for boxes in finder(frame))
    whole = quality.measure(frame, frame.whole) if quality.judge(strings).fault == quality.NO_STRING else None
    result.shots = [photo_shot(tags)._replace(strings=strings, defects=defects, quality=whole)]
    result.findings = [result.finding(None, box) for box in defects]
    result.pictures = frame.pictures(result.findings)


def _open_frame(path: Path, result: Result) -> Frame:
    """The upright picture. The result gets its size, its `content`, and word of any damage.

    A JPEG is known by its compressed data, so that it need not be decoded whole. Its orientation counts too, since
    boxes are in upright pixels.
    """
    stored, orientation = read_header(path)
    result.size = stored[::-1] if orientation > 4 else stored
    frame = Frame(result.size, lambda scale: read_picture(path, math.ceil(min(stored) * scale)))
    with path.open("rb") as file:
        is_jpeg = file.read(len(jpeg.START)) == jpeg.START
    if not is_jpeg:
        result.content = short_hash(hashlib.sha256(frame.decoded(1).tobytes()).hexdigest(), result.size)
        return frame
    data = jpeg.image_data(path.read_bytes())
    result.content = short_hash(hashlib.sha256(data).hexdigest(), orientation)
    if jpeg.has_lost_block(data):
        result.status, result.message = PARTLY, "a block of its data is blank, so part of the picture is lost"
    return frame
