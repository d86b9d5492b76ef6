"""What every format of tower list is read into."""

from collections.abc import Iterable
from typing import NamedTuple

from insulator_yolo.inspection.inputs.tower_columns import is_header

WGS_84 = "EPSG:4326"
MAX_ROWS = 500_000
MAX_COLUMNS = 256
MAX_CELLS = 20_000_000

# What a feature may be, other than a point.
LINE = "lines"
POLYGON = "polygons"
OTHER_SHAPE = "other shapes"
LINK = "links to other files, which are never followed"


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
        """Get one column.

        Args:
            index: Of its cell in the header.

        Returns:
            The cells below that.
        """
        return [row[index] for row in self.rows.values()]

    def cannot_read(self, text: str) -> bool:
        """Tell whether a text may be wrong. In a garbled file, even letters that did decode may be the wrong ones.

        Args:
            text: A cell.

        Returns:
            Whether the file is garbled and the text is not plain ASCII.
        """
        return self.garbled and not text.isascii()


class Feature(NamedTuple):
    """One thing on a map.

    Attributes:
        fields: Its attributes, by name.
        shape: A point's x and y, or else what it is, such as `LINE`, or None if it has no position.
    """

    fields: dict
    shape: tuple[float, float] | str | None


class Layer(NamedTuple):
    """A sheet of a workbook, a layer of a GIS file, or a KML folder.

    Attributes:
        name: Empty in a format that has only one.
        table: Its rows or points, or None if it has none that could be towers.
        is_map: Whether its rows are points. Their x and y are then the table's last two columns.
        crs: The coordinate system that the file gives, if it does.
        left_out: The kinds of its features that are not points.
    """

    name: str
    table: Table | None
    is_map: bool = False
    crs: str | None = None
    left_out: frozenset[str] = frozenset()


def sheet_layer(name: str, rows: dict[int, list[str]], garbled: bool = False) -> Layer:
    """Find the table in a sheet. Its header is the first row that names both axes, in cells of their own.

    Args:
        name: The sheet's.
        rows: Its cells, by the numbers of their rows.
        garbled: Whether some of the file's bytes did not decode.

    Returns:
        The layer. Repeats of the header are left out.
    """
    header = None
    below = {}
    for number, cells in rows.items():
        row = list(map(cell_text, cells))
        if header is None:
            header = row if is_header(row) else None
        elif row[: len(header)] != header:
            below[number] = row + [""] * (len(header) - len(row))
    return Layer(name, None if header is None else Table(header, below, garbled))


def map_layer(name: str, features: Iterable[Feature], crs: str | None, garbled: bool = False) -> Layer:
    """Make a table of the points among some features.

    Args:
        name: The layer's.
        features: In the file's order, by which they are numbered from 1.
        crs: Their coordinate system, if the file gives one.
        garbled: Whether some of the file's bytes did not decode.

    Returns:
        The layer. Attributes that are always empty are left out.

    Raises:
        ValueError: If it is too large.
    """
    points = {}
    names: dict[str, None] = {}
    left_out = set()
    for number, (fields, shape) in enumerate(features, 1):
        if isinstance(shape, str):
            left_out.add(shape)
        else:
            texts = {cell_text(key): text for key, value in fields.items() if (text := cell_text(value))}
            names |= dict.fromkeys(texts)
            points[number] = texts, shape
        check_size(number, len(names))

    rows = {}
    for number, (texts, point) in points.items():
        x, y = [f"{value:.9f}" for value in point] if point else ("", "")
        rows[number] = [*(texts.get(key, "") for key in names), x, y]
    has_points = any(point for _, point in points.values())
    table = Table([*names, "x", "y"], rows, garbled) if has_points else None
    return Layer(name, table, True, crs, frozenset(left_out))


def check_size(rows: int, columns: int) -> None:
    """Raise a ValueError if a table of this size is over the limits."""
    if rows > MAX_ROWS or columns > MAX_COLUMNS or rows * columns > MAX_CELLS:
        raise ValueError(f"it is over the limit of {MAX_ROWS:,} rows, {MAX_COLUMNS} columns or {MAX_CELLS:,} cells")


def cell_text(value: object) -> str:
    """Return a cell as a person would type it: on one line, and a whole number without its `.0`."""
    if value is None or isinstance(value, bytes | list | dict):
        return ""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return " ".join(str(value).replace("\0", "").split())
