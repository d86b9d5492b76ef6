"""A photo's EXIF and XMP tags, read even if the picture itself cannot be."""

import math
import re
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from PIL import Image
from PIL.ExifTags import IFD, Base

from insulator_yolo.errors import InputError
from insulator_yolo.files.pictures import opened

HEAD_BYTES = 1_000_000  # how far into an unreadable file its tags are looked for
TIFF_HEADER = re.compile(rb"(?:^|Exif\0\0)(II\*\0|MM\0\*)")  # with which EXIF starts, and most raw files too

# Patterns, since cameras write packets that are not valid XML. A field is an attribute or an element.
XMP_FIELD = re.compile(r"""(?<![\w/-])([\w-]{1,20}:\w{1,40})(?:\s{0,9}=\s{0,9}["']|>)([^"'<]{1,80})""")
XMP_LIST_START = re.compile(r"<rdf:(?:Seq|Bag)>\s{0,99}<rdf:li>")
SKYDIO_CAMERA = re.compile(r"<(drone-skydio:CameraOrientationNED)\b(.{0,999}?)(?:/>|</\1>)", re.DOTALL)


@dataclass
class Tags:
    """What a camera wrote beside the picture.

    Attributes:
        main: The maker and the model from EXIF's first directory, by tag number.
        details: EXIF's directory of details, by tag number.
        gps: Its GPS directory, likewise.
        xmp: Fields by their names in lower case, such as `drone-dji:gimbalyawdegree`.
        segments: A JPEG's application segments, as pairs of a name such as `APP1` and the content.
    """

    main: dict = field(default_factory=dict)
    details: dict = field(default_factory=dict)
    gps: dict = field(default_factory=dict)
    xmp: dict[str, str] = field(default_factory=dict)
    segments: list[tuple[str, bytes]] = field(default_factory=list)

    @property
    def make(self) -> str:
        """The camera's maker, in capitals."""
        return self._camera_name(Base.Make, "tiff:Make")

    @property
    def model(self) -> str:
        """The camera's model, in capitals."""
        return self._camera_name(Base.Model, "tiff:Model")

    def text(self, name: str) -> str:
        """Look up an XMP field.

        Args:
            name: With its prefix, in any letter case.

        Returns:
            Its text, or an empty string.
        """
        return self.xmp.get(name.lower(), "")

    def number(self, name: str) -> float | None:
        """Look up an XMP field as a number.

        Args:
            name: With its prefix, in any letter case.

        Returns:
            The number, or None.
        """
        return as_number(self.text(name))

    def _camera_name(self, exif_tag: int, xmp_name: str) -> str:
        name = self.main.get(exif_tag) or self.text(xmp_name)
        return str(name).strip("\0 ").upper()


def read_tags(path: Path) -> Tags:
    """Read a picture's tags, or as many as can be saved from a damaged or raw file.

    Args:
        path: The file.

    Returns:
        The tags. Missing ones are left empty.
    """
    tags = Tags()
    try:
        with opened(path) as image:
            tags.xmp = _xmp_fields(image.info.get("xmp", b""))
            tags.segments = getattr(image, "applist", [])
            with suppress(Exception):  # Pillow raises many kinds on damaged EXIF, which must not cost the photo
                _add_exif(tags, image.getexif())
    except InputError:
        with suppress(Exception), path.open("rb") as file:
            _salvage(tags, file.read(HEAD_BYTES))
    return tags


def as_number(value: Any) -> float | None:
    """Read a number from a tag.

    Args:
        value: A number, its text, or a fraction such as `-450/10`.

    Returns:
        The number, or None if it is not a finite one.
    """
    numerator, _, denominator = str(value).partition("/")
    try:
        number = float(numerator) / float(denominator or 1)
    except ValueError, ZeroDivisionError:
        return None
    return number if math.isfinite(number) else None


def _salvage(tags: Tags, head: bytes) -> None:
    """Look for tags in the first bytes of a file that does not open as a picture."""
    _, _, from_packet = head.partition(b"<x:xmpmeta")
    packet, _, _ = from_packet.partition(b"</x:xmpmeta>")
    tags.xmp = _xmp_fields(packet)
    if header := TIFF_HEADER.search(head):
        exif = Image.Exif()
        exif.load(head[header.start(1) :])
        _add_exif(tags, exif)


def _add_exif(tags: Tags, exif: Image.Exif) -> None:
    tags.main = {tag: exif.get(tag) for tag in (Base.Make, Base.Model)}
    tags.gps = exif.get_ifd(IFD.GPSInfo)
    tags.details = exif.get_ifd(IFD.Exif)


def _xmp_fields(packet: bytes | str) -> dict[str, str]:
    text = packet.decode(errors="replace") if isinstance(packet, bytes) else str(packet)
    text = XMP_LIST_START.sub("", text)  # so that a list reads as its first item
    fields = XMP_FIELD.findall(text)
    if camera := SKYDIO_CAMERA.search(text):  # the vehicle's angles go by the same names
        element, body = camera.groups()
        for name, value in XMP_FIELD.findall(body):
            _, _, angle = name.partition(":")
            fields.append((f"{element}/{angle}", value))
    return {name.lower(): value.strip() for name, value in fields}
