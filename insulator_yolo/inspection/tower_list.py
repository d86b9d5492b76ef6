"""A list of towers, as a spreadsheet saves it."""

import csv
import io
import re
from pathlib import Path
from typing import NamedTuple

from insulator_yolo.datasets.source import fold
from insulator_yolo.datasets.text import UNREADABLE, read_text
from insulator_yolo.errors import InputError

MAX_TITLE_ROWS = 100
AXES = (  # the words that head a column of latitudes, and of longitudes
    ({"lat", "latitude", "latitud", "breite", "breitengrad"}, "y", "NS"),
    ({"lon", "long", "lng", "longitude", "longtitude", "longitud", "länge", "längengrad"}, "x", "EW"),
)
TOWER_WORDS, NAME_WORDS = {"tower", "structure", "pole", "pylon", "mast"}, {"name", "id", "no", "nr", "number", "label"}
TOTALS = {"total", "total:", "totals", "grand total", "sum", "average"}
ANGLE = re.compile(
    r"([NSEW]?) *([-+]?) *(\d+(?:\.\d*)?(?:E[-+]?\d\d?)?) *(?:[°º ] *(?:([\d.]+) *(?:['\u2032\u2019 ] *(?:([\d.]+) *"
    r"(?:''|[\"\u2033\u201d])?)?)?)?)? *([NSEW]?)"
)


class Tower(NamedTuple):
    name: str
    latitude: float
    longitude: float


def read_towers(file: Path) -> tuple[list[Tower], list[str]]:
    """The towers, and notes on rows that have no position."""
    header, rows = _table(file)
    axes = [_axis_columns(header, *axis[:2]) for axis in AXES]
    if several := next((columns for columns in axes if len(columns) > 1), None):
        raise InputError(
            f"{file}: {' and '.join(repr(header[i]) for i in several)} could each be the position. Keep one"
        )
    columns = [_name_column(file, header, axes[0] + axes[1]), axes[0][0], axes[1][0]]
    line_column = next((i for i, cell in enumerate(header) if _words(cell) - NAME_WORDS == {"line"}), None)
    found: dict[Tower, str] = {}
    notes = []
    for number, row in rows:
        row = _tidy(row) + [""] * len(header)
        name, *cells = (row[i] for i in columns)
        if row[: len(header)] == header or fold(name) in TOTALS or not (name or re.search(r"\d", "".join(cells))):
            continue  # the header again, a sum, or a row that is empty or gives units
        if not any(cells):
            notes.append(f"{file.name}, row {number}: '{name}' has no position, so no photo can be tied to it")
            continue
        try:
            if any(row[len(header) :]):
                raise ValueError("it has more cells than the header. Put quotes around cells that hold the separator")
            found[_tower(name, cells)] = "" if line_column is None else row[line_column]
        except ValueError as error:
            raise InputError(f"{file}, row {number}: {error}") from error
    if not found:
        raise InputError(f"{file}: there is no tower below the header")
    return _named_uniquely(file, found), notes


def _tidy(row: list[str]) -> list[str]:
    return [" ".join(cell.split()) for cell in row]


def _words(cell: str) -> set[str]:
    return set(re.findall(r"[^\W\d_]+", fold(re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=GPS)", " ", cell))))


def _axis_columns(header: list[str], words: set[str], letter: str) -> list[int]:
    named = [i for i, cell in enumerate(header) if _words(cell) & words]
    return named or [i for i, cell in enumerate(header) if _words(cell) - {"point", "coord"} == {letter}]


def _table(file: Path) -> tuple[list[str], list[tuple[int, list[str]]]]:
    """The first row that names both axes, in cells of their own, and the numbered rows below it."""
    text = read_text(file)
    for mark in ",;\t|":
        reader = csv.reader(io.StringIO(text, newline=None), delimiter=mark, skipinitialspace=True)
        try:
            for _, row in zip(range(MAX_TITLE_ROWS), reader):
                latitudes, longitudes = (set(_axis_columns(row, *axis[:2])) for axis in AXES)
                if latitudes and longitudes and not latitudes & longitudes:
                    return _tidy(row), [(reader.line_num, row) for row in reader]
        except csv.Error as error:
            raise InputError(f"{file}: not a CSV file: {error}") from error
    if re.search("easting|northing", text[:9999], re.I):
        raise InputError(f"{file}: eastings and northings are projected coordinates. Export it in WGS 84 degrees")
    raise InputError(
        f"{file}: no header names a latitude and a longitude. Save it as CSV, under tower,latitude,longitude"
    )


def _name_column(file: Path, header: list[str], taken: list[int]) -> int:
    def rank(i: int) -> tuple:
        words = _words(header[i])
        known = bool(words) and words <= TOWER_WORDS | NAME_WORDS
        return known, bool(words & TOWER_WORDS), "name" in words, bool(words), -i

    others = [i for i in range(len(header)) if i not in taken]
    best = max(others, key=rank, default=None)
    if best is None or (best > min(taken) and not _words(header[best]) & (TOWER_WORDS | NAME_WORDS)):
        raise InputError(f"{file}: it needs a column of tower names. Head it 'tower'")
    return best


def _tower(name: str, cells: list[str]) -> Tower:
    if not name:
        raise ValueError("the tower has no name")
    if UNREADABLE in name:
        raise ValueError(f"the name '{name}' is in an unknown encoding. Save the file as CSV UTF-8")
    latitude, longitude = (_degrees(cell, axis[2]) for cell, axis in zip(cells, AXES))
    if max(abs(latitude), abs(longitude)) > 360:
        raise ValueError(f"{' and '.join(cells)} look like projected coordinates. Export the list in WGS 84 degrees")
    if abs(latitude) > 90:
        raise ValueError(f"no latitude is {cells[0]}. Latitude and longitude look swapped")
    return Tower(name, latitude, longitude if abs(longitude) <= 180 else (longitude + 180) % 360 - 180)


def _degrees(cell: str, hemispheres: str) -> float:
    """Decimal degrees with a point or a comma, or degrees, minutes and seconds."""
    text = cell.upper().lstrip("'").replace(",", ".").replace("\u2212", "-").replace(UNREADABLE, "°")
    if not (match := ANGLE.fullmatch(text[:60])) or any(float(part or 0) >= 60 for part in match.group(4, 5)):
        raise ValueError(f"'{cell}' is not an angle in degrees. If it is in projected coordinates, export it in WGS 84")
    before, sign, *parts, after = match.groups("")
    if (side := before or after) not in hemispheres:
        raise ValueError(f"'{cell}' is in the wrong column. Latitude and longitude look swapped")
    angle = sum(float(part or 0) / 60**i for i, part in enumerate(parts))
    return -angle if sign == "-" or side == hemispheres[1] else angle


def _named_uniquely(file: Path, lines: dict[Tower, str]) -> list[Tower]:
    """Where lines repeat their towers' numbers, each name starts with its line's."""
    towers = list(lines)
    if len({tower.name for tower in towers}) < len(towers):
        towers = [tower._replace(name=f"{line} {tower.name}".strip()) for tower, line in lines.items()]
    first: dict[str, Tower] = {}
    for tower in towers:
        if first.setdefault(tower.name, tower) != tower:
            raise InputError(
                f"{file}: '{tower.name}' has two positions. Give each tower its own name, or add a Line column"
            )
    return towers
