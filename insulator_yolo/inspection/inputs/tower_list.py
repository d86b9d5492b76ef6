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
from insulator_yolo.inspection.inputs.tower_columns import LATITUDE, LONGITUDE, Axis, axis_columns

SEPARATORS = ",;\t|"  # a space would split a title that mentions both axes into a header
TOTALS = {"total", "total:", "totals", "grand total", "sum", "average"}
ANGLE = re.compile(
    r"([NSEW]?) *([-+]?) *(\d+(?:\.\d*)?(?:E[-+]?\d\d?)?) *(?:[°º ] *(?:([\d.]+) *(?:['\u2032\u2019 ] *(?:([\d.]+) *"
    r"(?:''|[\"\u2033\u201d])?)?)?)?)? *([NSEW]?)"
)
FROM_FULL_WIDTH = {code + 0xFEE0: code for code in range(ord("!"), ord("~") + 1)}  # as Chinese keyboards type them
ENCODING_ADVICE = (
    "The file is not in UTF-8. Name its code page with --encoding, such as cp1252 for Western Europe, "
    "cp1251 for Russian or gbk for Chinese, or save it as CSV UTF-8"
)


class Tower(NamedTuple):
    name: str
    latitude: float
    longitude: float


class Table(NamedTuple):
    """A header, and the rows below it by their numbers in the file. `garbled` means that some bytes did not decode."""

    header: list[str]
    rows: dict[int, list[str]]
    garbled: bool

    def column(self, i: int) -> list[str]:
        return [row[i] for row in self.rows.values()]

    def cannot_read(self, text: str) -> bool:
        """In a garbled file, even the letters that did decode may be the wrong ones."""
        return self.garbled and not text.isascii()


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
    axes = {_axis_column(file, table, axis): axis for axis in (LATITUDE, LONGITUDE)}
    placed = table._replace(rows={n: row for n, row in table.rows.items() if all(_has_number(row[i]) for i in axes)})
    name_column, line_column = _name_column(file, placed, list(axes)), columns.line_column(table.header)
    hemispheres = {i: _hemispheres(placed, i, axis) for i, axis in axes.items()}
    lines: dict[Tower, str] = {}
    notes = []
    for number, row in table.rows.items():
        name = row[name_column]
        if fold(name) in TOTALS or not (name or any(_has_number(row[i]) for i in axes)):
            continue  # a sum, or a row that gives units
        try:
            if any(row[len(table.header) :]):
                raise ValueError("it has more cells than the header. Put quotes around cells that hold the separator")
            angles = [_degrees(row[i], axes[i], hemispheres[i][number]) for i in axes if number in placed.rows]
            if any(angles):  # a GIS writes 0, 0 for no position
                lines[_tower(table, name, *angles)] = "" if line_column is None else row[line_column]
            else:
                subject = "it" if table.cannot_read(name) else f"'{name}'"
                notes.append(f"{file.name}, row {number}: {subject} has no position, so no photo can be tied to it")
        except ValueError as error:
            raise InputError(f"{file}, row {number}: {error}") from error
    if not lines:
        raise InputError(f"{file}: there is no tower with a position below the header")
    return _named_uniquely(file, table, lines), notes


def _has_number(cell: str) -> bool:
    """A spreadsheet's errors, such as `#DIV/0!`, have none."""
    return bool(re.search(r"\d", cell)) and not cell.startswith("#")


def _read_table(file: Path, encoding: str | None) -> Table:
    """The header is the first row that names both axes, in cells of their own."""
    if file.suffix.lower() in (".xls", ".kml", ".geojson", ".gpkg", ".shp") or zipfile.is_zipfile(file):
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


def _hemispheres(table: Table, column: int, axis: Axis) -> dict[int, str]:
    """For each row, the hemisphere that the next column or else the header gives for an angle, if either does."""
    beside = {number: "".join(row[column + 1 : column + 2]).upper() for number, row in table.rows.items()}
    if set(beside.values()) <= set(axis.hemispheres):
        return beside
    return dict.fromkeys(table.rows, columns.hemisphere_in(table.header[column], axis))


def _name_column(file: Path, table: Table, taken: list[int]) -> int:
    """The column whose header fits best. Among equals, it is the one with the most different cells, then the first."""
    ranks = {}
    for i, header in enumerate(table.header):
        rank = columns.name_rank(header, table.column(i))
        repeats = len(set(table.column(i))) < len(table.rows) / 2
        doubtful = rank == columns.UNKNOWN and (i > min(taken) or repeats)
        if i not in taken and rank != columns.NOT_A_NAME and not doubtful:
            ranks[i] = rank, len(set(table.column(i))), -i
    best = max(ranks, key=ranks.__getitem__, default=None)
    hidden = any(table.cannot_read(cell) for i, cell in enumerate(table.header) if i not in taken)
    if hidden and len(table.header) > 3 and (best is None or ranks[best][0] < columns.SOME_NAME):
        raise InputError(f"{file}: the header of the towers' names cannot be told. {ENCODING_ADVICE}")
    if best is None:
        raise InputError(f"{file}: it needs a column of tower names. Head it 'tower'")
    return best


def _tower(table: Table, name: str, latitude: float, longitude: float) -> Tower:
    if not name:
        raise ValueError("the tower has no name")
    if table.cannot_read(name):
        raise ValueError(f"the tower's name cannot be read. {ENCODING_ADVICE}")
    if max(abs(latitude), abs(longitude)) > 360:
        raise ValueError(
            f"{latitude:.0f} and {longitude:.0f} look like projected coordinates. Export the list in WGS 84 degrees"
        )
    if abs(latitude) > 90:
        raise ValueError(f"no latitude is {latitude:g}. Latitude and longitude look swapped")
    return Tower(name, latitude, longitude if abs(longitude) <= 180 else (longitude + 180) % 360 - 180)


def _degrees(cell: str, axis: Axis, hemisphere: str) -> float:
    """Decimal degrees with a point or a comma, or degrees, minutes and seconds. The cell's own hemisphere wins."""
    text = (
        cell.translate(FROM_FULL_WIDTH)
        .upper()
        .lstrip("'")
        .replace(",", ".")
        .replace("\u2212", "-")
        .replace(UNREADABLE, "°")
    )
    match = ANGLE.fullmatch(text[:60])
    if not match or any(float(part or 0) >= 60 for part in match.group(4, 5)):
        if UNREADABLE in cell:
            raise ValueError(f"its position cannot be read. {ENCODING_ADVICE}")
        raise ValueError(f"'{cell}' is not an angle in degrees. If it is in projected coordinates, export it in WGS 84")
    before, sign, *parts, after = match.groups("")
    side = before or after or hemisphere
    if side not in axis.hemispheres:
        raise ValueError(f"'{cell}' is in the wrong column. Latitude and longitude look swapped")
    angle = sum(float(part or 0) / 60**i for i, part in enumerate(parts))
    return -angle if sign == "-" or side == axis.hemispheres[1] else angle


def _named_uniquely(file: Path, table: Table, lines: dict[Tower, str]) -> list[Tower]:
    """Where lines repeat their towers' numbers, each name starts with its line's."""
    towers = list(lines)
    if len({tower.name for tower in towers}) < len(towers):
        if any(map(table.cannot_read, lines.values())):
            raise InputError(f"{file}: the lines' names cannot be read. {ENCODING_ADVICE}")
        towers = [tower._replace(name=f"{line} {tower.name}".strip()) for tower, line in lines.items()]
    first: dict[str, Tower] = {}
    for tower in towers:
        if first.setdefault(tower.name, tower) != tower:
            advice = ENCODING_ADVICE if table.garbled else "Give each tower its own name, or add a Line column"
            raise InputError(f"{file}: '{tower.name}' has two positions. {advice}")
    return towers
