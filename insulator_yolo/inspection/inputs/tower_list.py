"""A list of towers, as a spreadsheet saves it."""

import re
import zipfile
from pathlib import Path
from typing import NamedTuple

from insulator_yolo.datasets.names import fold
from insulator_yolo.errors import InputError
from insulator_yolo.files.csv_rows import rows_by_line
from insulator_yolo.files.text import UNREADABLE, read_text
from insulator_yolo.inspection.inputs import tower_columns as columns
from insulator_yolo.inspection.inputs.angles import parse_degrees
from insulator_yolo.inspection.inputs.tower_columns import LATITUDE, LONGITUDE, Axis, NameRank, axis_columns

SEPARATORS = ",;\t|"  # a space would split a title that mentions both axes into a header
TOTALS = {"total", "total:", "totals", "grand total", "sum", "average"}
NO_POSITION = (0.0, 0.0)  # as a GIS writes it
OTHER_FORMATS = (".xls", ".kml", ".geojson", ".gpkg", ".shp")
ENCODING_ADVICE = (
    "The file is not in UTF-8. Name its code page with --encoding, such as cp1252 for Western Europe, "
    "cp1251 for Russian or gbk for Chinese, or save it as CSV UTF-8"
)


class Tower(NamedTuple):
    """A tower's name, and its position in WGS 84 degrees."""

    name: str
    latitude: float
    longitude: float

    @property
    def position(self) -> tuple[float, float]:
        """Latitude and longitude."""
        return self.latitude, self.longitude


class Table(NamedTuple):
    """The cells of a tower list.

    Attributes:
        header: The row that names the columns.
        rows: Those below it, by their numbers in the file. None is shorter than the header.
        garbled: Whether some of the file's bytes did not decode.
    """

    header: list[str]
    rows: dict[int, list[str]]
    garbled: bool

    def column(self, index: int) -> list[str]:
        """Return the cells below the header's cell of this index."""
        return [row[index] for row in self.rows.values()]

    def cannot_read(self, text: str) -> bool:
        """Return whether a text may be wrong. In a garbled file, even letters that did decode may be the wrong ones."""
        return self.garbled and not text.isascii()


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


def read_towers(file: Path, encoding: str | None = None) -> tuple[list[Tower], list[str]]:
    """Read a tower list.

    Args:
        file: A CSV file.
        encoding: Its code page, if it is not Unicode.

    Returns:
        The towers, and a note on each row that was skipped for having no position.

    Raises:
        InputError: If any tower's name or position is in doubt.
    """
    table = _read_table(file, encoding)
    latitude_column = _axis_column(file, table, LATITUDE)
    longitude_column = _axis_column(file, table, LONGITUDE)
    placed = _rows_with_numbers(table, latitude_column, longitude_column)
    latitudes = _angle_column(placed, latitude_column, LATITUDE)
    longitudes = _angle_column(placed, longitude_column, LONGITUDE)
    name_column = _name_column(file, placed, taken=[latitude_column, longitude_column])
    line_column = columns.line_column(table.header)

    line_by_tower: dict[Tower, str] = {}
    notes = []
    for number, row in table.rows.items():
        name = row[name_column]
        has_any_number = _has_number(row[latitude_column]) or _has_number(row[longitude_column])
        if fold(name) in TOTALS or not (name or has_any_number):
            continue  # a sum, or a row that gives units
        try:
            if any(row[len(table.header) :]):
                raise ValueError("it has more cells than the header. Put quotes around cells that hold the separator")
            position = NO_POSITION
            if number in placed.rows:
                position = _degrees(row, number, latitudes), _degrees(row, number, longitudes)
            if position == NO_POSITION:
                subject = "it" if table.cannot_read(name) else f"'{name}'"
                notes.append(f"{file.name}, row {number}: {subject} has no position, so no photo can be tied to it")
            else:
                tower = _checked_tower(table, name, *position)
                line_by_tower[tower] = "" if line_column is None else row[line_column]
        except ValueError as error:
            raise InputError(f"{file}, row {number}: {error}") from error
    if not line_by_tower:
        raise InputError(f"{file}: there is no tower with a position below the header")
    return _named_uniquely(file, table, line_by_tower), notes


def _rows_with_numbers(table: Table, first_column: int, second_column: int) -> Table:
    """The table with only those rows that have a number in both columns."""
    rows = {}
    for number, row in table.rows.items():
        if _has_number(row[first_column]) and _has_number(row[second_column]):
            rows[number] = row
    return table._replace(rows=rows)


def _has_number(cell: str) -> bool:
    """A spreadsheet's errors, such as `#DIV/0!`, have none."""
    return bool(re.search(r"\d", cell)) and not cell.startswith("#")


def _read_table(file: Path, encoding: str | None) -> Table:
    """The header is the first row that names both axes, in cells of their own."""
    if file.suffix.lower() in OTHER_FORMATS or zipfile.is_zipfile(file):
        raise InputError(f"{file}: only CSV files are read. Save it as CSV, under tower,latitude,longitude")
    text = read_text(file, encoding)
    garbled = UNREADABLE in text
    rows = rows_by_line(file, text, _is_header, SEPARATORS)
    for number, row in rows.items():
        if _is_header(row):
            header = _tidy(row)
            return Table(header, _rows_below(header, number, rows), garbled)
    if re.search("easting|northing", text[:9999], re.IGNORECASE):
        raise InputError(f"{file}: eastings and northings are projected coordinates. Export it in WGS 84 degrees")
    advice = ENCODING_ADVICE if garbled else "Save it as CSV, under tower,latitude,longitude"
    raise InputError(f"{file}: no header names a latitude and a longitude. {advice}")


def _is_header(row: list[str]) -> bool:
    if len(row) < 2:
        return False
    header = _tidy(row)
    latitudes = set(axis_columns(header, LATITUDE))
    if not latitudes:
        return False
    longitudes = set(axis_columns(header, LONGITUDE))
    return bool(longitudes) and latitudes.isdisjoint(longitudes)


def _rows_below(header: list[str], header_number: int, rows: dict[int, list[str]]) -> dict[int, list[str]]:
    """Each is as long as the header at least. Repeats of the header are left out."""
    below = {}
    for number, cells in rows.items():
        row = _tidy(cells)
        if number > header_number and row[: len(header)] != header:
            below[number] = row + [""] * (len(header) - len(row))
    return below


def _tidy(row: list[str]) -> list[str]:
    return [" ".join(cell.replace("\0", "").split()) for cell in row]


def _axis_column(file: Path, table: Table, axis: Axis) -> int:
    found = axis_columns(table.header, axis)
    if len(found) > 1:
        headers = " and ".join(repr(table.header[i]) for i in found)
        raise InputError(f"{file}: {headers} could each be the position. Keep one")
    return found[0]


def _angle_column(table: Table, column: int, axis: Axis) -> AngleColumn:
    """An axis' column, with its hemispheres from the next column if that holds nothing else, or from the header."""
    beside = {}
    for number, row in table.rows.items():
        beside[number] = row[column + 1].upper() if column + 1 < len(row) else ""
    if set(beside.values()) <= set(axis.hemispheres):
        return AngleColumn(column, axis, beside)
    in_header = columns.hemisphere_in(table.header[column], axis)
    return AngleColumn(column, axis, dict.fromkeys(table.rows, in_header))


def _name_column(file: Path, table: Table, taken: list[int]) -> int:
    """The column whose header fits best. Among equals, it is the one with the most different cells, then the first."""
    merits = {}
    has_unreadable_header = False
    for i, header in enumerate(table.header):
        if i in taken:
            continue
        has_unreadable_header |= table.cannot_read(header)
        cells = table.column(i)
        rank = columns.name_rank(header, cells)
        variety = len(set(cells))
        is_unlikely = i > min(taken) or variety < len(cells) / 2
        if rank == NameRank.NOT_A_NAME or (rank == NameRank.UNKNOWN and is_unlikely):
            continue
        merits[i] = (rank, variety)

    best = max(merits, key=lambda i: merits[i], default=None)
    best_rank, _ = max(merits.values(), default=(NameRank.NOT_A_NAME, 0))
    has_choice = len(table.header) - len(taken) > 1
    if has_unreadable_header and has_choice and best_rank < NameRank.SOME_NAME:
        raise InputError(f"{file}: the header of the towers' names cannot be told. {ENCODING_ADVICE}")
    if best is None:
        raise InputError(f"{file}: it needs a column of tower names. Head it 'tower'")
    return best


def _degrees(row: list[str], row_number: int, angles: AngleColumn) -> float:
    cell = row[angles.column]
    degrees = parse_degrees(cell, angles.axis, angles.hemispheres[row_number])
    if degrees is not None:
        return degrees
    if UNREADABLE in cell:
        raise ValueError(f"its position cannot be read. {ENCODING_ADVICE}")
    raise ValueError(f"'{cell}' is not an angle in degrees. If it is in projected coordinates, export it in WGS 84")


def _checked_tower(table: Table, name: str, latitude: float, longitude: float) -> Tower:
    if not name:
        raise ValueError("the tower has no name")
    if table.cannot_read(name):
        raise ValueError(f"the tower's name cannot be read. {ENCODING_ADVICE}")
    if abs(latitude) > 360 or abs(longitude) > 360:
        raise ValueError(
            f"{latitude:.0f} and {longitude:.0f} look like projected coordinates. Export the list in WGS 84 degrees"
        )
    if abs(latitude) > 90:
        raise ValueError(f"no latitude is {latitude:g}. Latitude and longitude look swapped")
    if abs(longitude) > 180:  # some lists count from 0 to 360
        longitude = (longitude + 180) % 360 - 180
    return Tower(name, latitude, longitude)


def _named_uniquely(file: Path, table: Table, line_by_tower: dict[Tower, str]) -> list[Tower]:
    """Where lines repeat their towers' numbers, each name starts with its line's."""
    towers = list(line_by_tower)
    names = {tower.name for tower in towers}
    if len(names) < len(towers):
        if any(map(table.cannot_read, line_by_tower.values())):
            raise InputError(f"{file}: the lines' names cannot be read. {ENCODING_ADVICE}")
        towers = []
        for tower, line in line_by_tower.items():
            towers.append(tower._replace(name=f"{line} {tower.name}".strip()))

    first_by_name: dict[str, Tower] = {}
    for tower in towers:
        first = first_by_name.setdefault(tower.name, tower)
        if first != tower:
            advice = ENCODING_ADVICE if table.garbled else "Give each tower its own name, or add a Line column"
            raise InputError(f"{file}: '{tower.name}' has two positions. {advice}")
    return towers
