"""Telling a thermal frame, in which the model would find nothing true, from a colour photo."""

import re
from pathlib import Path

from insulator_yolo.inspection.inputs.tags import Tags

# DJI's `_T` may be followed by a waypoint's name. Autel's names start with `IRX_`, and Teal's with `img_ir_`.
THERMAL_NAME = re.compile(r"DJI(?:_\d+)+_T(?![A-Z0-9])|DJI_.*_T$|(?<![A-Z0-9])(?:IRX|IMG_IR)_\d")
SENSOR_FIELDS = ("drone-dji:ImageSource", "drone:ImageSource", "drone-skydio:CameraSource")
BAND_FIELDS = ("Camera:BandName", "FLIR:BandName")
THERMAL_WORD = re.compile(r"INFRARED|THERMAL|LWIR|(?<![A-Z])IR(?![A-Z])")
THERMAL_CORE = re.compile(r"\b(?:BOSON|LEPTON|TAU|VUE|IR)(?![A-Z])")  # camera models with no colour sensor
MIN_RAW_BYTES = 2 * 160 * 120  # of the smallest sensor's temperatures


def named_thermal(file: Path) -> bool:
    """Tell a thermal file by its name.

    Args:
        file: A photo or video.

    Returns:
        Whether its name is one that a drone gives to thermal files.
    """
    return bool(THERMAL_NAME.search(file.stem.upper()))


def is_thermal(file: Path, tags: Tags) -> bool:
    """Tell a thermal frame. A tag that names the sensor settles it. Without one, any other sign is enough.

    Args:
        file: The picture, of which only the name is read.
        tags: Its tags.

    Returns:
        Whether it is from a thermal sensor.
    """
    for field in SENSOR_FIELDS:
        if sensor := tags.text(field):
            return _says_thermal(sensor)
    for field in BAND_FIELDS:
        if _says_thermal(tags.text(field)):
            return True
    has_thermal_core = bool(THERMAL_CORE.search(tags.model))
    return has_thermal_core or _is_radiometric(tags) or named_thermal(file)


def _says_thermal(text: str) -> bool:
    return bool(THERMAL_WORD.search(text.upper()))


def _is_radiometric(tags: Tags) -> bool:
    """Whether the file holds temperatures: FLIR's in a segment with its name, or DJI's in APP3 segments."""
    raw_bytes = 0
    for name, content in tags.segments:
        if name == "APP1" and content.startswith(b"FLIR\0"):
            return True
        if name == "APP3":
            raw_bytes += len(content)
    return tags.make == "DJI" and raw_bytes >= MIN_RAW_BYTES
