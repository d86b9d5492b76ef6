"""The position in each row of a layer."""

import re
from typing import NamedTuple

from insulator_yolo.files.text import UNREADABLE
from insulator_yolo.inspection.inputs.angles import parse_degrees
from insulator_yolo.inspection.inputs.lists.coordinates import CoordinateSystem, decimal_mark, parse_distance
from insulator_yolo.inspection.inputs.lists.formats import ENCODING_ADVICE
from insulator_yolo.inspection.inputs.lists.geojson import DEFAULT_CRS
from insulator_yolo.inspection.inputs.lists.layer import Layer, Table
from insulator_yolo.inspection.inputs.tower_columns import (
    LATITUDE,
    LONGITUDE,
    Axis,
    axis_columns,
    grid_columns,
    hemisphere_in,
)

CRS_ADVICE = "Name their system with --crs, such as --crs EPSG:32633 for UTM zone 33 north"


class AngleColumn(NamedTuple):
    """The column of one axis.

    Attributes:
        column: Its index.
        axis: `LATITUDE` or `LONGITUDE`.
        hemispheres: By row number, the letter that the next column or else the header gives, or an empty string.
    """

    column: int
    axis: Axis
    hemispheres: dict[int, str]


class Positions:
    """Reads the positions of a layer's rows.

    Attributes:
        columns: The indices of the y and the x column.
        placed: The table, with only the rows that have a number in both.
        overruled: The name of the file's own coordinate system, if another was given.
    """

    def __init__(self, layer: Layer, table: Table, given: CoordinateSystem | None) -> None:
        """Find the columns and the coordinate system.

        Args:
            layer: Of a list.
            table: The layer's.
            given: The system for a file that does not give its own.

        Raises:
            ValueError: If either is in doubt.
        """
        self._is_map = layer.is_map
        self._system = given
        self.overruled = ""
        if layer.crs and layer.crs != DEFAULT_CRS:
            self._use_own_system(layer.crs)
        elif layer.is_map and not layer.crs and not given:
            raise ValueError(f"it gives no coordinate system for its points. {CRS_ADVICE}, or EPSG:4326 for degrees")
        self._is_projected = bool(self._system and self._system.is_projected)

        if layer.is_map:
            self.columns = len(table.header) - 1, len(table.header) - 2
        else:
            self.columns = self._axis_column(table, LATITUDE), self._axis_column(table, LONGITUDE)
        y_column, x_column = self.columns
        rows = {number: row for number, row in table.rows.items() if all(has_number(row[i]) for i in self.columns)}
        self.placed = table._replace(rows=rows)
        self._latitudes = _angle_column(self.placed, y_column, LATITUDE)
        self._longitudes = _angle_column(self.placed, x_column, LONGITUDE)
        if self._is_projected:
            self._mark = decimal_mark(self.placed.column(y_column) + self.placed.column(x_column))

    def of(self, number: int) -> tuple[float, float] | None:
        """Read one row's position.

        Args:
            number: The row's.

        Returns:
            Latitude and longitude in WGS 84, or None if it has none, or the 0, 0 that a GIS writes for none.

        Raises:
            ValueError: If the cells are not a position.
        """
        row = self.placed.rows.get(number)
        if row is None:
            return None
        if self._is_map:
            y, x = (float(row[i]) for i in self.columns)
        elif self._is_projected:
            y, x = (parse_distance(row[i], self._mark) for i in self.columns)
        else:
            y, x = _degrees(row, number, self._latitudes), _degrees(row, number, self._longitudes)
        if x == y == 0:
            return None
        if not self._is_projected:
            y, x = _checked_degrees(y, x)
        return self._system.degrees(x, y) if self._system else (y, x)

    def _use_own_system(self, definition: str) -> None:
        """One that cannot be used gives way to `--crs`."""
        try:
            own = CoordinateSystem(definition)
        except ValueError as error:
            if self._system is None:
                raise ValueError(f"{error}. Name the right one with --crs, such as --crs EPSG:32633") from None
            return
        if self._system and not own.is_like(self._system):
            self.overruled = own.name
        self._system = own

    def _axis_column(self, table: Table, axis: Axis) -> int:
        found = axis_columns(table.header, axis)
        if self._is_projected:
            found = grid_columns(table.header, axis) or found
        if not found:
            raise ValueError(f"eastings and northings are projected coordinates. {CRS_ADVICE}")
        if len(found) > 1:
            headers = " and ".join(repr(table.header[i]) for i in found)
            raise ValueError(f"{headers} could each be the position. Keep one")
        return found[0]


def has_number(cell: str) -> bool:
    """Return whether a cell has a digit. A spreadsheet's errors, such as `#DIV/0!`, have none."""
    return bool(re.search(r"\d", cell)) and not cell.startswith("#")


def _angle_column(table: Table, column: int, axis: Axis) -> AngleColumn:
    """An axis' column, with its hemispheres from the next column if that holds nothing else, or from the header."""
    beside = {}
    for number, row in table.rows.items():
        beside[number] = row[column + 1].upper() if column + 1 < len(row) else ""
    if set(beside.values()) <= set(axis.hemispheres):
        return AngleColumn(column, axis, beside)
    in_header = hemisphere_in(table.header[column], axis)
    return AngleColumn(column, axis, dict.fromkeys(table.rows, in_header))


def _degrees(row: list[str], row_number: int, angles: AngleColumn) -> float:
    cell = row[angles.column]
    degrees = parse_degrees(cell, angles.axis, angles.hemispheres[row_number])
    if degrees is not None:
        return degrees
    if UNREADABLE in cell:
        raise ValueError(f"its position cannot be read. {ENCODING_ADVICE}")
    raise ValueError(f"'{cell}' is not an angle in degrees. For projected coordinates, give --crs")


def _checked_degrees(latitude: float, longitude: float) -> tuple[float, float]:
    if abs(latitude) > 360 or abs(longitude) > 360:
        raise ValueError(f"{latitude:.0f} and {longitude:.0f} look like projected coordinates. {CRS_ADVICE}")
    if abs(latitude) > 90:
        raise ValueError(f"no latitude is {latitude:g}. Latitude and longitude look swapped")
    if abs(longitude) > 180:  # some lists count from 0 to 360
        longitude = (longitude + 180) % 360 - 180
    return latitude, longitude
