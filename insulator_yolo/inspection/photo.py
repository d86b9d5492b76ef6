"""Inspecting one photo, and reading its place from EXIF and XMP."""

import math
import re
from pathlib import Path
from typing import Any

from PIL import Image
from PIL.ExifTags import GPS, IFD, Base

from insulator_yolo.inspection.detection import Finder
from insulator_yolo.inspection.frame import Frame
from insulator_yolo.inspection.records import CAMERA, RANGE_FINDER, THERMAL, Place, Result, Shot, is_fix, named_thermal
from insulator_yolo.pictures import opened, read_header, read_picture

# DJI's and Autel's fields, as attributes or as elements. A pattern also reads the packets that are not valid XML.
DRONE_FIELD = re.compile(r"""drone(?:-dji)?:(\w{1,40})(?:\s*=\s*["']|>)([^"'<]{1,80})""")


def inspect_photo(path: Path, result: Result, finder: Finder) -> None:
    """Fill in the result."""
    place, thermal = read_place(path)
    if thermal:
        result.status = THERMAL
        return
    stored, orientation = read_header(path)
    result.size = stored[::-1] if orientation > 4 else stored
    frame = Frame(result.size, lambda scale: read_picture(path, math.ceil(min(stored) * scale)))
    strings, defects = ([box for box in boxes if box.score >= finder.conf] for boxes in finder(frame))
    result.shots = [Shot(None, place, strings, defects)]
    result.findings = [result.finding(None, box) for box in defects]
    result.pictures = frame.pictures(result.findings)


def read_place(path: Path) -> tuple[Place, bool]:
    """A photo's place, and whether it is a thermal frame. The range finder's target goes before the camera's."""
    with opened(path) as image:
        xmp = image.info.get("xmp", b"")
        drone = dict(DRONE_FIELD.findall(xmp.decode(errors="replace") if isinstance(xmp, bytes) else str(xmp)))
        gps, details = (_directory(image, tag) for tag in (IFD.GPSInfo, IFD.Exif))
    number = {key.lower(): _number(value) for key, value in drone.items()}.get
    target = (number("lrftargetlat"), number("lrftargetlon")) if drone.get("LRFStatus") == "Normal" else (None, None)
    void = drone.get("GpsStatus") == "Invalid"
    positions = [
        (*target, RANGE_FINDER),
        (_angle(gps, GPS.GPSLatitude, "NS"), _angle(gps, GPS.GPSLongitude, "EW"), CAMERA),
        (number("gpslatitude"), number("gpslongitude") or number("gpslongtitude"), CAMERA),
    ]
    position = next((p for p in positions if is_fix(*p[:2]) and not void), (None, None, ""))
    heading, pitch = number("gimbalyawdegree"), number("gimbalpitchdegree")
    if not (heading or pitch):  # some rigs write zeros
        heading, pitch = _number(gps.get(GPS.GPSImgDirection)), None
    date = re.match(r"([12]\d{3})\D(\d\d)\D(\d\d)\D(\d\d:\d\d:\d\d)", str(details.get(Base.DateTimeOriginal)))
    time = "{}-{}-{}T{}".format(*date.groups()) if date else ""
    source = drone.get("ImageSource")
    thermal = source == "InfraredCamera" if source else named_thermal(path)
    return Place(*position, time, None if heading is None else heading % 360, pitch), thermal


def _directory(image: Image.Image, tag: int) -> dict:
    try:
        return image.getexif().get_ifd(tag)
    except Exception:  # Pillow raises many kinds on damaged EXIF, which must not cost the photo
        return {}


def _number(value: Any) -> float | None:
    try:
        return float(value) if math.isfinite(float(value)) else None
    except TypeError, ValueError:
        return None


def _angle(gps: dict, tag: int, hemispheres: str) -> float | None:
    """Degrees, minutes and seconds. The tag before each holds its hemisphere, without which it means nothing."""
    parts, side = gps.get(tag), str(gps.get(tag - 1)).strip("\0 ").upper()
    numbers = [_number(part) for part in (parts if isinstance(parts, tuple) else [parts])]
    if side not in tuple(hemispheres) or None in numbers:
        return None
    angle = sum(abs(part or 0) / 60**i for i, part in enumerate(numbers))
    return round(angle if side == hemispheres[0] else -angle, 8)
