"""Inspecting one photo."""

import hashlib
from pathlib import Path

from insulator_yolo.files.digests import short_hash
from insulator_yolo.files.pictures import read_header
from insulator_yolo.inspection import gallery
from insulator_yolo.inspection.inputs import jpeg
from insulator_yolo.inspection.inputs.cameras import photo_shot
from insulator_yolo.inspection.inputs.tags import read_tags
from insulator_yolo.inspection.inputs.thermal import is_thermal
from insulator_yolo.inspection.records import PARTLY_INSPECTED, THERMAL, Result
from insulator_yolo.inspection.search import quality
from insulator_yolo.inspection.search.detection import Finder
from insulator_yolo.inspection.search.frame import Frame


def inspect_photo(path: Path, result: Result, finder: Finder, conf: float) -> None:
    """Search a photo, unless it is a thermal frame.

    Args:
        path: The photo.
        result: Where all that is found is written.
        finder: The search.
        conf: The lowest score that is reported.

    Raises:
        InputError: If the picture cannot be decoded.
    """
    tags = read_tags(path)
    if is_thermal(path, tags):
        result.status = THERMAL
        return

    frame = open_frame(path, result)
    strings, defects = finder(frame)
    result.shots = [photo_shot(tags)._replace(strings=strings, defects=defects)]
    result.findings = [result.finding(None, box) for box in defects]
    result.strips = gallery.choose_strips(result, None, strings, defects, conf)
    result.drop_below(conf)

    (shot,) = result.shots
    if quality.judge(shot.strings).fault == quality.NO_STRING:  # the whole photo may show why
        result.shots = [shot._replace(quality=quality.measure(frame, frame.whole))]
    result.pictures = frame.pictures(result.findings) | gallery.strip_pictures(frame, result.strips)
    if result.view(None) not in result.pictures:
        result.pictures[result.view(None)] = gallery.overview(frame)


def open_frame(path: Path, result: Result) -> Frame:
    """Open a photo, and work out what it is known by.

    A JPEG is known by its compressed data, so that it need not be decoded whole. Its orientation counts too, since
    boxes are in upright pixels.

    Args:
        path: The photo.
        result: It gets the photo's size, its `content`, and word of any damage.

    Returns:
        The upright picture.

    Raises:
        InputError: If it is damaged or too large.
    """
    frame = Frame.of_file(path)
    _, orientation = read_header(path)
    result.size = tuple(frame.size.tolist())
    with path.open("rb") as file:
        is_jpeg = file.read(len(jpeg.START)) == jpeg.START
    if not is_jpeg:
        pixels = frame.decoded(scale=1).tobytes()
        result.content = short_hash(hashlib.sha256(pixels).hexdigest(), result.size)
        return frame

    data = jpeg.image_data(path.read_bytes())
    result.content = short_hash(hashlib.sha256(data).hexdigest(), orientation)
    if jpeg.has_lost_block(data):
        result.status = PARTLY_INSPECTED
        result.message = "a block of its data is blank, so part of the picture is lost"
    return frame
