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

    def number(self, tags: Tags, name: str) -> float | None:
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
LATITUDES, LONGITUDES = ("GpsLatitude", "Latitude"), ("GpsLongitude", "GpsLongtitude", "Longitude")

# Small DJI drones write a gimbal yaw near 0 wherever they face. Their gimbals hardly pan, so the airframe's yaw is
# right whether or not that 0 is true. These cameras can look north while the airframe does not.
PANNING_CAMERAS = re.compile(r"Z(?:H|ENMUSE)|H[23]0|M30|M4|XT[2S]?$|FLIR|FC(?:350|55|65)")
NEAR_NORTH = 10  # degrees

DATE_AND_TIME = re.compile(r"([12]\d{3})\D(\d\d)\D(\d\d)\D(\d\d:\d\d:\d\d)")


def photo_shot(tags: Tags) -> Shot:
    """A photo's place and its range finder's target, with no boxes yet."""
    heading, pitch = _direction(tags)
    place = Place(time=_time(tags), heading=None if heading is None else round(heading % 360, 2), pitch=pitch)
    if any(tags.text(f"{maker.prefix}:GpsStatus") == "Invalid" for maker in MAKERS.values()):
        return Shot(None, place, [], [])
    if position := _position(tags):
        place = place._replace(latitude=position[0], longitude=position[1], source=CAMERA)
    return Shot(None, place, [], [], _target(tags))


def _position(tags: Tags) -> tuple | None:
    """The camera's latitude and longitude, from EXIF or else XMP."""
    positions = [(_angle(tags.gps, GPS.GPSLatitude, "NS"), _angle(tags.gps, GPS.GPSLongitude, "EW"))]
    for maker in MAKERS.values():
        positions.append((_first_number(tags, maker, LATITUDES), _first_number(tags, maker, LONGITUDES)))
    return next((position for position in positions if is_fix(*position)), None)


def _first_number(tags: Tags, maker: Maker, names: tuple[str, ...]) -> float | None:
    numbers = (maker.number(tags, name) for name in names)
    return next((number for number in numbers if number is not None), None)


def _target(tags: Tags) -> tuple | None:
    """The latitude and longitude of what the laser hit, at the frame's centre."""
    for maker in MAKERS.values():
        target = maker.number(tags, "LRFTargetLat"), maker.number(tags, "LRFTargetLon")
        if tags.text(f"{maker.prefix}:LRFStatus") == "Normal" and is_fix(*target):
            return target
    return None


def _direction(tags: Tags) -> tuple[float | None, float | None]:
    """The camera's heading, and its pitch with 0 at the horizon and -90 straight down."""
    for maker in MAKERS.values():
        yaw, pitch = maker.number(tags, maker.yaw), maker.number(tags, maker.pitch)
        mount_yaw, mount_pitch = (maker.number(tags, name) or 0 for name in maker.mount)
        body_yaw = maker.number(tags, maker.body_yaw)
        if not (yaw or pitch or mount_yaw or body_yaw):  # none, or the zeros that some rigs write
            continue
        if body_yaw is not None and _doubtful(yaw, pitch, tags.model):
            yaw = body_yaw
        heading = None if yaw is None else yaw + mount_yaw
        return heading, None if pitch is None else pitch + mount_pitch - maker.level
    return as_number(tags.gps.get(GPS.GPSImgDirection)), None


def _doubtful(yaw: float | None, pitch: float | None, model: str) -> bool:
    """Whether a gimbal's yaw may be no more than a placeholder."""
    if yaw is None or not (yaw or pitch):
        return True
    return abs((yaw + 180) % 360 - 180) <= NEAR_NORTH and not PANNING_CAMERAS.match(model)


def _time(tags: Tags) -> str:
    """By the camera's clock. The time of the last change is no use, since editors set it."""
    written = [tags.details.get(Base.DateTimeOriginal), tags.details.get(Base.DateTimeDigitized)]
    written += map(tags.text, ("exif:DateTimeOriginal", "xmp:CreateDate", "photoshop:DateCreated"))
    for value in written:
        if parts := DATE_AND_TIME.match(str(value)):
            return "{}-{}-{}T{}".format(*parts.groups())
    return ""


def _angle(gps: dict, tag: int, hemispheres: str) -> float | None:
    """Degrees, minutes and seconds. The tag before each holds its hemisphere, without which it means nothing."""
    parts, side = gps.get(tag), str(gps.get(tag - 1)).strip("\0 ").upper()
    numbers = [as_number(part) for part in (parts if isinstance(parts, tuple) else [parts])]
    if side not in tuple(hemispheres) or None in numbers:
        return None
    angle = sum(abs(part or 0) / 60**i for i, part in enumerate(numbers))
    return round(angle if side == hemispheres[0] else -angle, 8)
