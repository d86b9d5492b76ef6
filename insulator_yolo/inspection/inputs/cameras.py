"""Where, when and in which direction a photo was taken, from each maker's tags."""

import re
from typing import NamedTuple

from PIL.ExifTags import GPS, Base

from insulator_yolo.inspection.inputs.tags import Tags, as_number
from insulator_yolo.inspection.records import CAMERA, Place, Shot, is_fix


class Maker(NamedTuple):
    """The XMP fields in which one maker's cameras write their pose. Every yaw is clockwise from north.

    Attributes:
        prefix: Of the fields' names.
        yaw: The field of the camera's yaw.
        pitch: The field of its pitch.
        level: The pitch of a camera that looks at the horizon. Straight down is 90 less.
        mount: The yaw and pitch of the airframe, where the camera's own are relative to it.
        body_yaw: The airframe's yaw, where the camera's own cannot always be believed.
    """

    prefix: str
    yaw: str
    pitch: str
    level: float = 0
    mount: tuple[str, str] = ("", "")
    body_yaw: str = ""

    def text(self, tags: Tags, name: str) -> str:
        """Look up one of this maker's fields.

        Args:
            tags: A photo's.
            name: The field's, without the prefix.

        Returns:
            Its text, or an empty string.
        """
        return tags.text(f"{self.prefix}:{name}")

    def number(self, tags: Tags, name: str) -> float | None:
        """Look up one of this maker's fields as a number.

        Args:
            tags: A photo's.
            name: The field's, without the prefix.

        Returns:
            The number, or None.
        """
        return tags.number(f"{self.prefix}:{name}")


# The first that a photo has counts, so the namespace that several makers share comes last.
MAKERS = {
    "DJI": Maker("drone-dji", "GimbalYawDegree", "GimbalPitchDegree", body_yaw="FlightYawDegree"),
    "Autel": Maker("drone", "GimbalYawDegree", "GimbalPitchDegree", body_yaw="FlightYawDegree"),
    "Skydio": Maker("drone-skydio", "CameraOrientationNED/Yaw", "CameraOrientationNED/Pitch"),
    "Parrot": Maker("drone-parrot", "CameraYawDegree", "CameraPitchDegree"),
    "Teal": Maker("exif", "CameraYaw", "CameraPitch", mount=("PlatformYaw", "PlatformPitch")),
    "Pix4D's, which older Autel firmware and senseFly use": Maker("Camera", "Yaw", "Pitch", level=90),
}
LATITUDE_FIELDS = ("GpsLatitude", "Latitude")
LONGITUDE_FIELDS = ("GpsLongitude", "GpsLongtitude", "Longitude")

# Small DJI drones write a gimbal yaw near 0 wherever they face. Their gimbals hardly pan, so the airframe's yaw is
# right whether or not that 0 is true. These cameras can look north while the airframe does not.
PANNING_CAMERAS = re.compile(r"Z(?:H|ENMUSE)|H[23]0|M30|M4|XT[2S]?$|FLIR|FC(?:350|55|65)")
NEAR_NORTH = 10  # degrees

EXIF_TIME_TAGS = (Base.DateTimeOriginal, Base.DateTimeDigitized)
XMP_TIME_FIELDS = ("exif:DateTimeOriginal", "xmp:CreateDate", "photoshop:DateCreated")
DATE_AND_TIME = re.compile(r"([12]\d{3})\D(\d\d)\D(\d\d)\D(\d\d:\d\d:\d\d)")


def photo_shot(tags: Tags) -> Shot:
    """Read where, when and in which direction a photo was taken.

    Args:
        tags: The photo's.

    Returns:
        A shot with its place and its range finder's target, and no boxes yet.
    """
    heading, pitch = _direction(tags)
    if heading is not None:
        heading = round(heading % 360, 2)
    place = Place(time=_time(tags), heading=heading, pitch=pitch)

    target = None
    if not _gps_is_invalid(tags):
        target = _target(tags)
        if position := _position(tags):
            latitude, longitude = position
            place = place._replace(latitude=latitude, longitude=longitude, source=CAMERA)
    return Shot(second=None, place=place, strings=[], defects=[], target=target)


def _gps_is_invalid(tags: Tags) -> bool:
    return any(maker.text(tags, "GpsStatus") == "Invalid" for maker in MAKERS.values())


def _position(tags: Tags) -> tuple | None:
    """The camera's latitude and longitude, from EXIF or else XMP."""
    latitude = _exif_angle(tags.gps, GPS.GPSLatitude, GPS.GPSLatitudeRef, "NS")
    longitude = _exif_angle(tags.gps, GPS.GPSLongitude, GPS.GPSLongitudeRef, "EW")
    if is_fix(latitude, longitude):
        return latitude, longitude
    for maker in MAKERS.values():
        latitude = _first_number(tags, maker, LATITUDE_FIELDS)
        longitude = _first_number(tags, maker, LONGITUDE_FIELDS)
        if is_fix(latitude, longitude):
            return latitude, longitude
    return None


def _first_number(tags: Tags, maker: Maker, fields: tuple[str, ...]) -> float | None:
    for field in fields:
        number = maker.number(tags, field)
        if number is not None:
            return number
    return None


def _target(tags: Tags) -> tuple | None:
    """The latitude and longitude of what the laser hit, at the frame's centre."""
    for maker in MAKERS.values():
        latitude = maker.number(tags, "LRFTargetLat")
        longitude = maker.number(tags, "LRFTargetLon")
        if maker.text(tags, "LRFStatus") == "Normal" and is_fix(latitude, longitude):
            return latitude, longitude
    return None


def _direction(tags: Tags) -> tuple[float | None, float | None]:
    """The camera's heading, and its pitch with 0 at the horizon and -90 straight down."""
    for maker in MAKERS.values():
        yaw = maker.number(tags, maker.yaw)
        pitch = maker.number(tags, maker.pitch)
        body_yaw = maker.number(tags, maker.body_yaw)
        mount_yaw, mount_pitch = (maker.number(tags, field) or 0 for field in maker.mount)
        if not (yaw or pitch or mount_yaw or body_yaw):  # none, or the zeros that some rigs write
            continue
        if body_yaw is not None and _may_be_placeholder(yaw, pitch, tags.model):
            yaw = body_yaw
        if yaw is not None:
            yaw += mount_yaw
        if pitch is not None:
            pitch = pitch + mount_pitch - maker.level
        return yaw, pitch
    return as_number(tags.gps.get(GPS.GPSImgDirection)), None


def _may_be_placeholder(yaw: float | None, pitch: float | None, model: str) -> bool:
    """Whether a gimbal's yaw may have been written without being measured."""
    if yaw is None or not (yaw or pitch):
        return True
    degrees_from_north = abs((yaw + 180) % 360 - 180)
    return degrees_from_north <= NEAR_NORTH and not PANNING_CAMERAS.match(model)


def _time(tags: Tags) -> str:
    """By the camera's clock. The time of the last change is no use, since editors set it."""
    in_exif = map(tags.details.get, EXIF_TIME_TAGS)
    in_xmp = map(tags.text, XMP_TIME_FIELDS)
    for value in (*in_exif, *in_xmp):
        if parts := DATE_AND_TIME.match(str(value)):
            year, month, day, clock = parts.groups()
            return f"{year}-{month}-{day}T{clock}"
    return ""


def _exif_angle(gps: dict, angle_tag: int, hemisphere_tag: int, hemispheres: str) -> float | None:
    """Read degrees, minutes and seconds, which mean nothing without their hemisphere."""
    positive, negative = hemispheres[0], hemispheres[1]
    hemisphere = str(gps.get(hemisphere_tag)).strip("\0 ").upper()
    if hemisphere not in (positive, negative):
        return None

    written = gps.get(angle_tag)
    parts = written if isinstance(written, tuple) else (written,)
    terms = []
    for place, part in enumerate(parts):
        number = as_number(part)
        if number is None:
            return None
        terms.append(abs(number) / 60**place)
    angle = sum(terms)
    return round(angle if hemisphere == positive else -angle, 8)
