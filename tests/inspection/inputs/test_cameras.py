"""Each maker's tags, and thermal frames."""

from pathlib import Path

import pytest
from flights import photo
from PIL import Image
from PIL.ExifTags import IFD, Base

from insulator_yolo.inspection.inputs.cameras import photo_shot
from insulator_yolo.inspection.inputs.tags import read_tags
from insulator_yolo.inspection.inputs.thermal import is_thermal
from insulator_yolo.inspection.records import Place

LASER = 'drone-dji:LRFTargetLat="22.5" drone-dji:LRFTargetLon="114.25" drone-dji:LRFStatus='
SKYDIO_ELEMENTS = """
<drone-skydio:CameraOrientationNED rdf:parseType="Resource">
 <drone-skydio:Pitch>-20</drone-skydio:Pitch><drone-skydio:Yaw>-90</drone-skydio:Yaw>
</drone-skydio:CameraOrientationNED>
<drone-skydio:VehicleOrientationNED rdf:parseType="Resource"><drone-skydio:Yaw>5</drone-skydio:Yaw>
</drone-skydio:VehicleOrientationNED>"""
SKYDIO_ATTRIBUTES = """
<drone-skydio:CameraOrientationFLU drone-skydio:Pitch="20" drone-skydio:Yaw="7"/>
<drone-skydio:CameraOrientationNED drone-skydio:Pitch="-20" drone-skydio:Yaw="-90"/>"""


def tags_of(xmp="", position=None, make="", model="", details=None, segment=b"", name="a.jpg"):
    exif = Image.Exif()
    exif.update({Base.Make: make, Base.Model: model, IFD.Exif: details or {}})
    return read_tags(photo(name, position, (), (48, 48), exif, xmp=xmp.encode(), extra=segment))


def dji(gimbal, pitch, flight):
    names = "GimbalYawDegree", "GimbalPitchDegree", "FlightYawDegree"
    return " ".join(f'drone-dji:{name}="{value:+}"' for name, value in zip(names, (gimbal, pitch, flight)))


def segment(marker, content):
    return bytes([0xFF, marker]) + (len(content) + 2).to_bytes(2) + content


@pytest.mark.parametrize(
    ("position", "xmp", "expected"),
    [
        ((-33.5, -70.25), "", Place(-33.5, -70.25, "camera")),
        ((0, 0), "", Place()),
        (None, "<drone:GpsLatitude>+1.5</drone:GpsLatitude><drone:GpsLongtitude>-2<", Place(1.5, -2, "camera")),
        (None, 'drone-skydio:Latitude="1.5" drone-skydio:Longitude="-2"', Place(1.5, -2, "camera")),
        ((1, 2), 'drone-dji:GpsStatus="Invalid"', Place()),
        (None, 'drone-dji:GimbalYawDegree="0" drone-dji:GimbalPitchDegree="0" drone-dji:GpsLatitude="nan"', Place()),
    ],
)
def test_a_photos_position(position, xmp, expected):
    assert photo_shot(tags_of(xmp, position)).place == expected


def test_a_laser_target_holds_only_if_its_status_is_normal():
    assert photo_shot(tags_of(LASER + '"Normal"', (22.4, 114))).target == (22.5, 114.25)
    assert photo_shot(tags_of(LASER + '"TooFar"', (22.4, 114))).target is None


@pytest.mark.parametrize(
    "xmp",
    [
        dji(-90, -20, -70),
        'drone:GimbalYawDegree="270" drone:GimbalPitchDegree="-20"',
        SKYDIO_ELEMENTS,
        SKYDIO_ATTRIBUTES,
        '<drone-parrot:CameraYawDegree>-90<<drone-parrot:CameraPitchDegree>-20< Camera:Yaw="1" Camera:Pitch="2"',
        "<exif:CameraYaw>100/10<<exif:PlatformYaw>2600/10<<exif:CameraPitch>-250/10<<exif:PlatformPitch>5/1<",
        'Camera:Yaw="-90" Camera:Pitch="70"',
    ],
)
def test_every_maker_says_west_and_20_degrees_down_in_its_own_way(xmp):
    assert photo_shot(tags_of(xmp)).place == Place(heading=270, pitch=-20)


@pytest.mark.parametrize(
    ("model", "gimbal", "heading"), [("FC7203", -1.2, 210), ("", 0, 210), ("FC7203", -140, 220), ("ZH20T", 1.5, 1.5)]
)
def test_a_gimbal_yaw_near_0_is_believed_only_of_a_camera_that_can_pan(model, gimbal, heading):
    assert photo_shot(tags_of(dji(gimbal, -30, -150), model=model)).place.heading == heading


@pytest.mark.parametrize(
    "options",
    [
        dict(details={Base.DateTimeOriginal: "2024:05:06 10:00:00", Base.DateTimeDigitized: "2025:01:01 00:00:00"}),
        dict(details={Base.DateTimeOriginal: "0000:00:00 00:00:00", Base.DateTimeDigitized: "2024:05:06 10:00:00"}),
        dict(xmp='xmp:ModifyDate="2025-01-01T00:00:00" xmp:CreateDate="2024-05-06T10:00:00.123Z"'),
    ],
)
def test_a_photos_time(options):
    assert photo_shot(tags_of(**options)).place.time == "2024-05-06T10:00:00"


def test_the_tags_of_a_photo_that_cannot_be_opened_are_still_read():
    content = photo("a.jpg", (1.5, 2.5), xmp=f"<x:xmpmeta {dji(90, -20, 90)}".encode()).read_bytes()
    Path("a.jpg").write_bytes(content[: content.index(b"\xff\xdb")])
    assert photo_shot(read_tags(Path("a.jpg"))).place == Place(1.5, 2.5, "camera", heading=90, pitch=-20)


@pytest.mark.parametrize(
    ("options", "thermal"),
    [
        (dict(xmp='drone-dji:ImageSource="InfraredCamera"'), True),
        (dict(xmp='drone-dji:ImageSource="WideCamera"', name="DJI_0001_T.JPG"), False),
        (dict(xmp='drone-skydio:CameraSource="INFRARED"'), True),
        (dict(xmp='drone-skydio:CameraSource="MAIN_VISIBLE"'), False),
        (dict(xmp="<Camera:BandName>\n<rdf:Seq>\n<rdf:li>LWIR</rdf:li></rdf:Seq></Camera:BandName>"), True),
        (dict(make="Teledyne FLIR", model="Boson 640"), True),
        (dict(make="Teledyne FLIR", model="Hadron 640R EO"), False),
        (dict(make="DJI", model="Mavic Air"), False),
        (dict(segment=segment(0xE1, b"FLIR\0\1\0\0")), True),
        (dict(make="DJI", model="ZH20T", segment=segment(0xE3, bytes(65000))), True),
        (dict(make="DJI", model="ZH20T", segment=segment(0xE3, bytes(40))), False),
        (dict(name="DJI_20240506100000_0001_T_point1.JPG"), True),
        (dict(name="dji_0001_t (2).jpg"), True),
        (dict(name="IRX_0001.JPG"), True),
        (dict(name="DJI_0001_W_T12.JPG"), False),
        (dict(name="DJI_0001_Tower.JPG"), False),
    ],
)
def test_thermal_frames_are_known_by_any_sign(options, thermal):
    assert is_thermal(Path(options.get("name", "a.jpg")), tags_of(**options)) == thermal
