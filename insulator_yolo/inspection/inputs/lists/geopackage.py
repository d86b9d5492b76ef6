"""The feature tables of a GeoPackage, which is an SQLite database."""

import math
import sqlite3
import struct
from collections.abc import Iterator
from contextlib import closing
from itertools import count
from pathlib import Path

from insulator_yolo.inspection.inputs.lists.layer import LINE, OTHER_SHAPE, POLYGON, Feature, Layer, map_layer

LAYERS = """
SELECT table_name, column_name, organization, organization_coordsys_id, definition
FROM gpkg_geometry_columns LEFT JOIN gpkg_spatial_ref_sys USING (srs_id)
"""
MAX_MILLION_STEPS = 100  # of SQLite, since a layer may be a view that never ends

# From the standard's "Geometry Encoding", and ISO well-known binary.
HEADER_BYTES = 8
ENVELOPE_BYTES = (0, 32, 48, 48, 64)
EMPTY_FLAG = 0b10000
POINT, MULTI_POINT = 1, 4
SHAPES = {2: LINE, 5: LINE, 8: LINE, 9: LINE, 11: LINE, 3: POLYGON, 6: POLYGON, 10: POLYGON, 12: POLYGON}


def read_geopackage(file: Path) -> list[Layer]:
    """Read a GeoPackage, without changing it.

    Args:
        file: The file.

    Returns:
        A layer for each table of features.

    Raises:
        sqlite3.Error: If it is damaged, or is some other database.
    """
    # While a GIS has it open, the latest edits are in a second file. Without one, SQLite must not make it.
    mode = "mode=ro" if Path(f"{file}-wal").exists() else "immutable=1"
    with closing(sqlite3.connect(f"{file.resolve().as_uri()}?{mode}", uri=True)) as database:
        steps = count()
        database.set_progress_handler(lambda: next(steps) > MAX_MILLION_STEPS, 10**6)
        layers = []
        for table, column, organization, code, definition in database.execute(LAYERS).fetchall():
            crs = f"EPSG:{code}" if str(organization).upper() == "EPSG" else definition
            is_undefined = str(definition).lower() == "undefined" and crs == definition
            is_undefined |= str(definition).startswith("LOCAL_CS")
            layers.append(map_layer(table, _features(database, table, column), None if is_undefined else crs))
        return layers


def _features(database: sqlite3.Connection, table: str, geometry_column: str) -> Iterator[Feature]:
    quoted = table.replace('"', '""')
    rows = database.execute(f'SELECT * FROM "{quoted}"')
    names = [name for name, *_ in rows.description]
    geometry = [name.lower() for name in names].index(geometry_column.lower())
    for row in rows:
        yield Feature(dict(zip(names, row)), _shape(row[geometry]))


def _shape(blob: bytes | None) -> tuple[float, float] | str | None:
    if not blob or blob[3] & EMPTY_FLAG:
        return None
    envelope = blob[3] >> 1 & 0b111
    return _well_known_shape(blob[HEADER_BYTES + ENVELOPE_BYTES[envelope] :])


def _well_known_shape(binary: bytes) -> tuple[float, float] | str | None:
    order = "<" if binary[0] else ">"
    (kind,) = struct.unpack_from(f"{order}I", binary, 1)
    kind %= 1000  # the thousands say whether there is a height or a measure
    if kind == POINT:
        x, y = struct.unpack_from(f"{order}2d", binary, 5)
        return None if math.isnan(x) else (x, y)
    if kind == MULTI_POINT and struct.unpack_from(f"{order}I", binary, 5) == (1,):
        return _well_known_shape(binary[9:])
    return SHAPES.get(kind, OTHER_SHAPE)
