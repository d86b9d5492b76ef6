"""Positions in any coordinate system, as WGS 84 degrees."""

import re

from pyproj import CRS, Transformer
from pyproj.exceptions import ProjError
from pyproj.network import set_network_enabled

from insulator_yolo.inspection.inputs.angles import FROM_FULL_WIDTH
from insulator_yolo.inspection.inputs.lists.layer import WGS_84

AREA_MARGIN = 10  # degrees. Countries use one zone well beyond its edges.
MAX_NAME_LENGTH = 60
NUMBER = re.compile(r"([-+]?\d[\d.,]*(?:E[-+]?\d+)?)(?:M|FT)?[EN]?")
GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([.,])\d{3}(?:\1\d{3})*")
GROUP_MARKS = str.maketrans({" ": None, "'": None, "\u2019": None, "\u2212": "-"})


class CoordinateSystem:
    """A system that a list's positions are in.

    Attributes:
        name: Such as `WGS 84 / UTM zone 33N`.
        is_projected: Whether its positions are distances, and not angles.
    """

    def __init__(self, definition: str) -> None:
        """Look the system up in PROJ's own database.

        Args:
            definition: A code such as `EPSG:32633`, or the text of a `.prj` file.

        Raises:
            ValueError: If it is unknown, or its datum cannot be tied to WGS 84.
        """
        set_network_enabled(False)  # or PROJ_NETWORK=ON would make it fetch grids
        shown = definition[:MAX_NAME_LENGTH]
        try:
            self._crs = CRS.from_user_input(definition).to_2d()
        except ProjError:
            raise ValueError(f"the coordinate system '{shown}' is not known") from None
        self.name = self._crs.name
        self.is_projected = self._crs.is_projected
        try:
            if not (self.is_projected or self._crs.is_geographic):
                raise ProjError("it is no system of positions on a map")
            # A ballpark ignores the datum, which can put a tower hundreds of metres off.
            self._transformer = Transformer.from_crs(self._crs, WGS_84, always_xy=True, allow_ballpark=False)
        except ProjError:
            raise ValueError(f"the coordinate system '{self.name}' cannot be tied to WGS 84") from None
        self._area = self._crs.area_of_use

    def is_like(self, other: CoordinateSystem) -> bool:
        """Return whether two systems give the same positions."""
        return self._crs.equals(other._crs, ignore_axis_order=True)

    def degrees(self, x: float, y: float) -> tuple[float, float]:
        """Convert a position.

        Args:
            x: Its easting or longitude.
            y: Its northing or latitude.

        Returns:
            Its latitude and longitude in WGS 84.

        Raises:
            ValueError: If it is not a position in this system.
        """
        if self.is_projected and abs(x) <= 180 and abs(y) <= 90:
            raise ValueError(f"{x:g} and {y:g} look like degrees, but {self.name} is projected. Check --crs")
        longitude, latitude = self._transformer.transform(x, y)
        if self._covers(longitude, latitude):
            return round(latitude, 9), round(longitude, 9)
        if self._covers(*self._transformer.transform(y, x)):
            raise ValueError("its coordinates look swapped. Head the columns Easting and Northing")
        raise ValueError(f"{x:.10g} and {y:.10g} lie outside the area of {self.name}. Check --crs")

    def _covers(self, longitude: float, latitude: float) -> bool:
        if not abs(latitude) <= 90:
            return False
        if self._area is None:
            return True
        west, south, east, north = self._area.bounds
        width = (east - west) % 360 or 360
        is_between = (longitude - west + AREA_MARGIN) % 360 <= width + 2 * AREA_MARGIN
        return is_between and south - AREA_MARGIN <= latitude <= north + AREA_MARGIN


def decimal_mark(cells: list[str]) -> str | None:
    """Tell whether a table writes its decimals with a point or a comma.

    Args:
        cells: Its eastings and northings.

    Returns:
        The mark, or None if no cell settles it, as `577,000` does not.
    """
    for cell in cells:
        number = _bare(cell) or ""
        marks = [mark for mark in number if mark in ".,"]
        if marks and not GROUPED.fullmatch(number):
            return marks[-1]
        if len(marks) > 1:
            return "." if marks[0] == "," else ","
    return None


def parse_distance(cell: str, mark: str | None) -> float:
    """Read an easting or a northing.

    Args:
        cell: Such as `577000.5`, `577 000,5` or `5,187,000 mN`.
        mark: The table's decimal mark, if it is known.

    Returns:
        The number.

    Raises:
        ValueError: If it is none, or could be either of two.
    """
    number = _bare(cell) or ""
    if GROUPED.fullmatch(number):
        if mark is None:
            raise ValueError(f"'{cell}' could be thousands or decimals. Save the list without thousands separators")
    else:
        mark = decimal_mark([cell]) or "."
    whole, _, decimals = number.partition(mark)
    if GROUPED.fullmatch(whole):
        whole = re.sub("[.,]", "", whole)
    try:
        return float(f"{whole}.{decimals}" if decimals else whole)
    except ValueError:
        raise ValueError(f"'{cell}' is not an easting or a northing. Check --crs") from None


def _bare(cell: str) -> str | None:
    """The number in a cell, without spaces or a unit."""
    number = NUMBER.fullmatch(cell.translate(FROM_FULL_WIDTH).upper().translate(GROUP_MARKS))
    return number[1] if number else None
