"""The points of a shapefile, which is several files of one name."""

import re
import warnings
from io import BytesIO

import shapefile

from insulator_yolo.files.text import UNREADABLE
from insulator_yolo.inspection.inputs.lists.geojson import shape_of
from insulator_yolo.inspection.inputs.lists.layer import LINE, OTHER_SHAPE, POLYGON, Feature, Layer, map_layer

PARTS = (".shp", ".shx", ".dbf", ".prj", ".cpg")
SHAPES = {"POLYLINE": LINE, "POLYGON": POLYGON, "MULTIPATCH": OTHER_SHAPE}
NUMBERED_CODE_PAGE = re.compile(r"(?:ANSI|OEM)? ?(?:8859-?(?P<iso>\d+)|(?P<windows>\d+))", re.IGNORECASE)


def read_shapefile(name: str, parts: dict[str, bytes], encoding: str | None) -> Layer:
    """Read one shapefile.

    Args:
        name: Its name, without a suffix.
        parts: Its files' contents, by those of `PARTS` that it has.
        encoding: The code page of its attributes, in place of the one that its `.cpg` file gives.

    Returns:
        Its layer.

    Raises:
        ValueError: If it has no attributes.
    """
    if ".dbf" not in parts:
        raise ValueError(f"{name}.dbf is missing, and it holds the towers' names. Zip it with the .shp and .prj files")
    streams = {suffix[1:]: BytesIO(parts[suffix]) for suffix in (".shp", ".shx", ".dbf") if suffix in parts}
    encoding = encoding or _code_page(parts.get(".cpg", b""))
    features = []
    with warnings.catch_warnings(action="ignore"):
        reader = shapefile.Reader(**streams, encoding=encoding, encodingErrors="replace")
        for shape, record in zip(reader.iterShapes(), reader.iterRecords(deleted_as_None=True), strict=True):
            if shape is not None and record is not None:
                features.append(Feature(record.as_dict(), _shape(shape)))
    garbled = any(UNREADABLE in str(feature.fields) for feature in features)
    crs = parts.get(".prj", b"").decode("utf-8-sig", "replace").strip()
    return map_layer(name, features, crs or None, garbled)


def _shape(shape: shapefile.Shape) -> tuple[float, float] | str | None:
    if shape.shapeType == shapefile.NULL:
        return None
    return SHAPES.get(shape.shapeTypeName.rstrip("ZM")) or shape_of(dict(shape.__geo_interface__))


def _code_page(cpg: bytes) -> str:
    """Python's name for what a `.cpg` file gives as `UTF-8`, `1252`, `ANSI 1251` or `88591`."""
    name = cpg.decode("utf-8-sig", "replace").strip()
    if number := NUMBERED_CODE_PAGE.fullmatch(name):
        return f"iso8859-{number['iso']}" if number["iso"] else f"cp{number['windows']}"
    return name or "utf-8"
