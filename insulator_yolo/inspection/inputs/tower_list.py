"""A list of towers, as a spreadsheet or a GIS saves it."""

import re
from pathlib import Path
from typing import NamedTuple

from insulator_yolo.datasets.names import fold
from insulator_yolo.errors import InputError
from insulator_yolo.inspection.inputs import tower_columns as columns
from insulator_yolo.inspection.inputs.lists.coordinates import CoordinateSystem
from insulator_yolo.inspection.inputs.lists.formats import ENCODING_ADVICE, choose_layers, read_layers
from insulator_yolo.inspection.inputs.lists.layer import Layer, Table, cell_text
from insulator_yolo.inspection.inputs.lists.positions import Positions, has_number
from insulator_yolo.inspection.inputs.tower_columns import NameRank

TOTALS = {"total", "total:", "totals", "grand total", "sum", "average"}
WORKBOOK_DATE = re.compile(r"\d{4}-\d\d-\d\d 00:00:00")  # what Excel makes of a name such as 14-7


class Tower(NamedTuple):
    """A tower's name, and its position in WGS 84 degrees."""

    name: str
    latitude: float
    longitude: float

    @property
    def position(self) -> tuple[float, float]:
        """Latitude and longitude."""
        return self.latitude, self.longitude


def read_towers(
    file: Path,
    encoding: str | None = None,
    *,
    crs: str | None = None,
    tower_column: str | None = None,
    layer: str | None = None,
) -> tuple[list[Tower], list[str]]:
    """Read a tower list.

    Args:
        file: A CSV, XLSX, KML, KMZ, GeoJSON or GeoPackage file, or a shapefile, which may be zipped.
        encoding: Its code page, if it is not Unicode.
        crs: Its coordinate system, such as `EPSG:32633`, if it does not give one and is not in WGS 84 degrees.
        tower_column: The header of the names, if the likeliest is the wrong one.
        layer: The sheet, layer or KML folder, or `all`, if several could be the towers.

    Returns:
        The towers, and a note on each thing that was skipped.

    Raises:
        InputError: If any tower's name or position is in doubt.
    """
    try:
        system = CoordinateSystem(crs) if crs else None
    except ValueError as error:
        raise InputError(f"--crs: {error}. Give a code such as EPSG:32633") from None
    layers, notes = choose_layers(file, read_layers(file, encoding), layer)

    line_by_tower: dict[Tower, str] = {}
    for chosen in layers:
        towers, its_notes = _read_layer(file, chosen, system, tower_column)
        notes += its_notes
        for tower, line in towers.items():
            line_by_tower[tower] = line or (chosen.name if len(layers) > 1 else "")
    if not line_by_tower:
        raise InputError(f"{file}: there is no tower with a position below the header")
    garbled = any(chosen.table.garbled for chosen in layers if chosen.table)
    return _named_uniquely(file, line_by_tower, garbled), notes


def _read_layer(
    file: Path, layer: Layer, system: CoordinateSystem | None, tower_column: str | None
) -> tuple[dict[Tower, str], list[str]]:
    """Each tower with the name of its line, and the notes."""
    table = layer.table
    assert table is not None
    in_layer = f", '{layer.name}'" if layer.name else ""
    try:
        positions = Positions(layer, table, system)
        if tower_column:
            name_column = _column_headed(table, tower_column)
        else:
            name_column = _name_column(positions.placed, taken=positions.columns)
    except ValueError as error:
        raise InputError(f"{file}{in_layer}: {error}") from error
    line_column = columns.line_column(table.header)

    line_by_tower = {}
    notes = []
    if positions.overruled:
        notes.append(f"{file.name}{in_layer}: --crs is not used, since it gives its own system, {positions.overruled}")
    for number, row in table.rows.items():
        name = row[name_column]
        has_any_number = any(has_number(row[i]) for i in positions.columns)
        if fold(name) in TOTALS or not (name or has_any_number):
            continue  # a sum, or a row that gives units
        where = f"{in_layer}, {'feature' if layer.is_map else 'row'} {number}"
        try:
            if any(row[len(table.header) :]):
                raise ValueError("it has more cells than the header. Put quotes around cells that hold the separator")
            if position := positions.of(number):
                _check_name(table, name)
                line_by_tower[Tower(name, *position)] = "" if line_column is None else row[line_column]
            else:
                subject = "it" if table.cannot_read(name) else f"'{name}'"
                notes.append(f"{file.name}{where}: {subject} has no position, so no photo can be tied to it")
        except ValueError as error:
            raise InputError(f"{file}{where}: {error}") from error
    return line_by_tower, notes


def _column_headed(table: Table, wanted: str) -> int:
    for i, header in enumerate(table.header):
        if header.casefold() == cell_text(wanted).casefold():
            return i
    raise ValueError(f"--tower-column {wanted} is not in it. It has {_headers(table)}")


def _headers(table: Table) -> str:
    return ", ".join(repr(header) for header in table.header if header)


def _name_column(table: Table, taken: tuple[int, int]) -> int:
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
        raise ValueError(f"the header of the towers' names cannot be told. {ENCODING_ADVICE}")
    if best is None:
        raise ValueError(
            f"it needs a column of tower names. Head it 'tower', or give --tower-column one of {_headers(table)}"
        )
    return best


def _check_name(table: Table, name: str) -> None:
    if not name:
        raise ValueError("the tower has no name. If the names are in another column, give --tower-column")
    if table.cannot_read(name):
        raise ValueError(f"the tower's name cannot be read. {ENCODING_ADVICE}")
    if WORKBOOK_DATE.fullmatch(name):
        raise ValueError(f"the tower's name has become the date {name[:10]}. Format the column as text and retype it")


def _named_uniquely(file: Path, line_by_tower: dict[Tower, str], garbled: bool) -> list[Tower]:
    """Where lines repeat their towers' numbers, each name starts with its line's."""
    towers = list(line_by_tower)
    names = {tower.name for tower in towers}
    if len(names) < len(towers):
        if garbled and not all(map(str.isascii, line_by_tower.values())):
            raise InputError(f"{file}: the lines' names cannot be read. {ENCODING_ADVICE}")
        towers = []
        for tower, line in line_by_tower.items():
            towers.append(tower._replace(name=f"{line} {tower.name}".strip()))

    first_by_name: dict[str, Tower] = {}
    for tower in towers:
        first = first_by_name.setdefault(tower.name, tower)
        if first != tower:
            advice = "Give each tower its own name, add a Line column, or choose the names with --tower-column"
            raise InputError(f"{file}: '{tower.name}' has two positions. {ENCODING_ADVICE if garbled else advice}")
    return towers
