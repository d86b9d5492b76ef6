"""Telling a tower list's format by its content, and choosing among its layers."""

import sqlite3
import struct
import zlib
from collections import defaultdict
from pathlib import Path, PurePosixPath
from xml.sax import SAXException
from zipfile import BadZipFile, ZipFile, ZipInfo

from shapefile import ShapefileException

from insulator_yolo.errors import InputError
from insulator_yolo.files.csv_rows import rows_by_line
from insulator_yolo.files.text import MAX_TEXT_BYTES, UNREADABLE, read_text
from insulator_yolo.inspection.inputs.lists.geojson import read_geojson
from insulator_yolo.inspection.inputs.lists.geopackage import read_geopackage
from insulator_yolo.inspection.inputs.lists.kml import read_kml
from insulator_yolo.inspection.inputs.lists.layer import Layer, sheet_layer
from insulator_yolo.inspection.inputs.lists.shapefiles import PARTS, read_shapefile
from insulator_yolo.inspection.inputs.tower_columns import is_header

SEPARATORS = ",;\t|"  # a space would split a title that mentions both axes into a header
MAX_UNPACKED_BYTES = 200_000_000
MAX_MEMBERS = 10_000
MAX_LAYERS_NAMED = 20
ALL_LAYERS = "all"

ZIP, SQLITE, SHAPEFILE, OLD_EXCEL = b"PK\3\4", b"SQLite format 3", b"\0\0\x27\x0a", b"\xd0\xcf\x11\xe0"
EMPTY_ZIP = b"PK\5\6"
FORMATS = "Save it as CSV, XLSX, KML, KMZ, GeoJSON, GeoPackage or a zipped shapefile"
ENCODING_ADVICE = (
    "The file is not in UTF-8. Name its code page with --encoding, such as cp1252 for Western Europe, "
    "cp1251 for Russian or gbk for Chinese, or save it as CSV UTF-8"
)

# What the readers and their libraries raise for a file that is cut short or is not what it seems.
DAMAGE = (
    *(ValueError, LookupError, TypeError, AttributeError, ArithmeticError, EOFError, RuntimeError, SyntaxError),
    *(OSError, BadZipFile, zlib.error, struct.error, sqlite3.Error, SAXException, ShapefileException),
)


def read_layers(file: Path, encoding: str | None) -> list[Layer]:
    """Read a tower list of any format.

    Args:
        file: The list.
        encoding: The code page of a CSV file, a GeoJSON file or a shapefile.

    Returns:
        Its sheets, layers or folders.

    Raises:
        InputError: If it is missing, damaged, too large or in another format.
    """
    if not file.is_file():
        raise InputError(f"{file}: no such file")
    try:
        with file.open("rb") as stream:
            start = stream.read(len(SQLITE))
        if start.startswith((ZIP, EMPTY_ZIP)):
            return _read_archive(file, encoding)
        if start.startswith(SQLITE):
            return read_geopackage(file)
        if start.startswith(SHAPEFILE):
            return [_read_loose_shapefile(file, encoding)]
        if start.startswith(OLD_EXCEL):
            raise InputError(f"{file}: it is an XLS workbook, or has a password. {FORMATS}")
        return _read_text_file(file, encoding)
    except InputError:
        raise
    except DAMAGE as error:
        raise InputError(f"{file}: cannot be read as a tower list: {error}") from error


def choose_layers(file: Path, layers: list[Layer], wanted: str | None) -> tuple[list[Layer], list[str]]:
    """Choose the layers that hold the towers.

    Args:
        file: The list, for messages.
        layers: All that it has.
        wanted: A layer's name, a KML folder's at any depth, or `all`. It is needed if several could be the towers.

    Returns:
        The layers, each of which has a table, and a note if the file's other shapes were left out.

    Raises:
        InputError: If there is none, or it is not clear which.
    """
    if wanted is not None:
        matching = [layer for layer in layers if layer.name.casefold() == wanted.casefold()]
        matching = matching or [layer for layer in layers if f"/{wanted}/".casefold() in f"/{layer.name}/".casefold()]
        if not matching and wanted.casefold() != ALL_LAYERS:
            raise InputError(f"{file}: --layer {wanted} is not in it. It has {_names(layers)}")
        layers = matching or layers

    chosen = [layer for layer in layers if layer.table]
    left_out = " and ".join(sorted(set().union(*(layer.left_out for layer in layers))))
    if len(chosen) > 1 and wanted is None:
        raise InputError(
            f"{file}: it has several layers or sheets: {_names(chosen)}. "
            f"Choose one with --layer NAME, or take them all with --layer {ALL_LAYERS}"
        )
    if chosen:
        return chosen, [f"{file.name}: only its points are towers, not its {left_out}"] if left_out else []
    if left_out:
        raise InputError(
            f"{file}: it has no points, only {left_out}. Choose a layer of points with --layer, or export the towers "
            "as points: a line's vertices or a polygon's centroid"
        )
    if all(layer.is_map for layer in layers):
        raise InputError(f"{file}: it has no points")
    raise InputError(f"{file}: no header names a latitude and a longitude. Head the columns tower,latitude,longitude")


def _names(layers: list[Layer]) -> str:
    names = [repr(layer.name) for layer in layers[:MAX_LAYERS_NAMED]]
    return ", ".join(names) + (" and more" if len(layers) > MAX_LAYERS_NAMED else "")


def _read_text_file(file: Path, encoding: str | None) -> list[Layer]:
    text = read_text(file, encoding)
    start = text.lstrip()[:2]
    if start in ("<?", "<!") or file.suffix.lower() == ".kml":
        return read_kml([file.read_bytes()])
    if start.startswith("{") or file.suffix.lower() in (".geojson", ".json"):
        return read_geojson(text)
    garbled = UNREADABLE in text
    layer = sheet_layer("", rows_by_line(file, text, is_header, SEPARATORS), garbled)
    if garbled and not layer.table:
        raise InputError(f"{file}: no header names a latitude and a longitude. {ENCODING_ADVICE}")
    return [layer]


def _read_loose_shapefile(file: Path, encoding: str | None) -> Layer:
    beside = [path for path in file.parent.iterdir() if path.stem == file.stem and path.suffix.lower() in PARTS]
    _check_bytes(file, sum(path.stat().st_size for path in beside), MAX_UNPACKED_BYTES)
    return read_shapefile(file.stem, {path.suffix.lower(): path.read_bytes() for path in beside}, encoding)


def _read_archive(file: Path, encoding: str | None) -> list[Layer]:
    """Nothing is written to disk, and no archive inside it is opened."""
    with ZipFile(file) as archive:
        members = archive.infolist()
        if len(members) > MAX_MEMBERS:
            raise InputError(f"{file}: its {len(members):,} files are over the limit of {MAX_MEMBERS:,}")
        if "xl/workbook.xml" in archive.namelist():
            from insulator_yolo.inspection.inputs.lists.workbook import read_workbook

            _check_bytes(file, sum(member.file_size for member in members), MAX_UNPACKED_BYTES)
            return read_workbook(file)

        by_stem: dict[str, dict[str, ZipInfo]] = defaultdict(dict)
        for member in members:
            path = PurePosixPath(member.filename.replace("\\", "/"))
            if path.suffix.lower() in (*PARTS, ".kml") and not path.name.startswith("._"):  # which macOS adds
                by_stem[str(path.with_suffix(""))][path.suffix.lower()] = member
        shapefiles = {stem: parts for stem, parts in by_stem.items() if ".shp" in parts}
        documents = [parts[".kml"] for parts in by_stem.values() if ".kml" in parts]

        def content(member: ZipInfo) -> bytes:
            with archive.open(member) as stream:
                return stream.read(member.file_size)  # and no more, if that size is a lie

        if shapefiles:
            sizes = [member.file_size for parts in shapefiles.values() for member in parts.values()]
            _check_bytes(file, sum(sizes), MAX_UNPACKED_BYTES)
            layers = []
            for stem, parts in shapefiles.items():
                contents = {suffix: content(member) for suffix, member in parts.items()}
                layers.append(read_shapefile(stem, contents, encoding))
            return layers
        if documents:
            _check_bytes(file, sum(member.file_size for member in documents), MAX_TEXT_BYTES)
            return read_kml(list(map(content, documents)))
    raise InputError(f"{file}: it holds no shapefile or KML, and archives inside it are not opened. {FORMATS}")


def _check_bytes(file: Path, size: int, limit: int) -> None:
    if size > limit:
        raise InputError(f"{file}: it unpacks to over the limit of {limit // 10**6} MB. Export only the towers")
