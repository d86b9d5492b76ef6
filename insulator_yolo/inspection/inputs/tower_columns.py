"""Which columns of a tower list hold the name and the position, going by their headers and their cells."""

import re
from enum import IntEnum, auto
from typing import NamedTuple

from insulator_yolo.datasets.names import fold


def _words(words: str) -> frozenset[str]:
    return frozenset(fold(words).split())


class Axis(NamedTuple):
    """Latitude or longitude.

    Attributes:
        words: Those that head such a column.
        letter: What a GIS calls it.
        hemispheres: The positive one's letter, then the negative one's.
        negative: Words by which a header says that its numbers are in the negative one.
        grid_words: Those that head its column in a projected system.
    """

    words: frozenset[str]
    letter: str
    hemispheres: str
    negative: frozenset[str]
    grid_words: frozenset[str]


LATITUDE = Axis(
    _words("lat latitude latitud latitudine breite breitengrad широта 纬度 緯度 北纬 南纬"),
    "y",
    "NS",
    _words("south southern sur sul sud süd 南纬"),
    _words("y n north northing northings norte nord hoch hochwert nordwert 北坐标"),
)
LONGITUDE = Axis(
    _words("lon long lng longitude longtitude longitud longitudine länge längengrad долгота 经度 經度 経度 东经 西经"),
    "x",
    "EW",
    _words("west western oeste ouest 西经"),
    _words("x e east easting eastings este est ost rechts rechtswert ostwert 东坐标"),
)
UNIT_WORDS = _words("deg degree degrees decimal dec dd dms wgs gps in")
GRID_UNIT_WORDS = _words("point coord coordinate coordenada utm m metres meters ft feet us grid wgs etrs nad 坐标")

TOWER_WORDS = _words(
    "tower twr structure struct str pole pylon mast asset support torre apoyo poste pylône "
    "mastnummer mastnr опора опоры 杆塔 塔号 杆号 塔位 铁塔 鉄塔"
)
NAME_WORDS = _words("name label nombre nom nome bezeichnung название 名称")
NUMBER_WORDS = _words("id no nr num number nummer numero número n code ref tag номер 编号 号")
LINE_WORDS = _words("line circuit leitung línea ligne линия 线路")
ROW_WORDS = _words("objectid object fid oid gid ogc globalid row rowid index seq sequence sl sr serial item lfd 序号")
FACT_WORDS = _words(
    "height ht hgt elevation elev altitude alt z type class kind material voltage kv span length weight angle year "
    "date age status condition owner count comment comments remark remarks note notes "
    "höhe altura hauteur typ tipo высота тип 高 海拔 类型 型号 电压 备注"
)
HEMISPHERE_COLUMN_WORDS = {"ref", "dir", "hemisphere"}  # as in `Latitude Ref`
IDENTIFIER_WORDS = NAME_WORDS | NUMBER_WORDS
VOCABULARY = LATITUDE.words | LONGITUDE.words | TOWER_WORDS | IDENTIFIER_WORDS | LINE_WORDS | ROW_WORDS | FACT_WORDS

WORD = re.compile(r"[^\W\d_]+")
HIDDEN_BREAK = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=GPS)")  # as in `towerNo` and `GPSLAT`
UNSPACED_SCRIPT = re.compile(r"[\u3040-\u9fff]")  # Chinese and Japanese, whose words are not set apart
UNSPACED_VOCABULARY = frozenset(filter(UNSPACED_SCRIPT.search, VOCABULARY))
MAX_COMPOUND_LENGTH = 29
DECIMAL_NUMBER = re.compile(r"-?\d+[.,]\d+")


class NameRank(IntEnum):
    """How surely a column holds the towers' names, from least to most."""

    NOT_A_NAME = auto()  # `Height`
    ROW_NUMBER = auto()  # `FID`
    UNKNOWN = auto()
    SOME_NUMBER = auto()  # `ID`
    SOME_NAME = auto()  # `Name`
    SOME_TOWER = auto()  # `Old tower ID`
    TOWER = auto()  # `Tower No.`


def words_of(header: str) -> set[str]:
    """Split a header into words, however they are joined.

    Args:
        header: Such as `Tower No.`, `TOWER_NO`, `towerNo` or `TOWERNO`.

    Returns:
        Its words, in lower case.
    """
    spaced = HIDDEN_BREAK.sub(" ", header)
    words = set()
    for word in WORD.findall(fold(spaced)):
        if UNSPACED_SCRIPT.search(word):
            parts = {known for known in UNSPACED_VOCABULARY if known in word}
        else:
            parts = _split_compound(word)
        words |= parts or {word}
    return words


def axis_columns(header: list[str], axis: Axis) -> list[int]:
    """Find the columns that could hold an axis.

    Args:
        header: The cells of a row.
        axis: `LATITUDE` or `LONGITUDE`.

    Returns:
        The indices of those that name it, or else of those that give its letter, as `POINT_X` does.
    """
    named = []
    lettered = []
    for i, cell in enumerate(header):
        words = words_of(cell)
        if words & axis.words and not words & HEMISPHERE_COLUMN_WORDS:
            named.append(i)
        elif words - {"point", "coord"} == {axis.letter}:
            lettered.append(i)
    return named or lettered


def grid_columns(header: list[str], axis: Axis) -> list[int]:
    """Find the columns that could hold an axis of a projected system.

    Args:
        header: The cells of a row.
        axis: `LATITUDE` for northings, or `LONGITUDE` for eastings.

    Returns:
        The indices of those that are headed like `Easting (m)`, or else of those like `UTM_X` or `E`.
    """
    named = []
    lettered = []
    for i, cell in enumerate(header):
        words = words_of(cell) - GRID_UNIT_WORDS - TOWER_WORDS
        if words and words <= axis.grid_words:
            if any(len(word) > 1 for word in words):
                named.append(i)
            else:
                lettered.append(i)
    return named or lettered


def is_header(row: list[str]) -> bool:
    """Return whether a row names both axes, in degrees or projected, in cells of their own."""
    for find in (axis_columns, grid_columns):
        norths = set(find(row, LATITUDE))
        easts = set(find(row, LONGITUDE)) if norths else set()
        if easts and norths.isdisjoint(easts) and (find is axis_columns or not _has_angles(row)):
            return True
    return False


def _has_angles(row: list[str]) -> bool:
    """A row such as `T1, 46.5, N, 9.5, E` is no header."""
    return any(map(DECIMAL_NUMBER.fullmatch, row))


def hemisphere_in(header: str, axis: Axis) -> str:
    """Tell whether a header such as `Longitude (W)` makes its numbers negative.

    Args:
        header: The cell above an axis' column.
        axis: `LATITUDE` or `LONGITUDE`.

    Returns:
        The negative hemisphere's letter if the header names that one alone, or else an empty string.
    """
    words = words_of(header)
    positive, negative = axis.hemispheres[0], axis.hemispheres[1]
    if words & {"north", "east", positive.lower()}:
        return ""
    other_words = words - axis.words - UNIT_WORDS
    if words & axis.negative or other_words == {negative.lower()}:
        return negative
    return ""


def line_column(header: list[str]) -> int | None:
    """Find the column that says which line each tower is on.

    Args:
        header: The cells of the header.

    Returns:
        The index of the first such column, or None.
    """
    for i, cell in enumerate(header):
        words = words_of(cell)
        if words & LINE_WORDS and words <= LINE_WORDS | IDENTIFIER_WORDS:
            return i
    return None


def name_rank(header: str, cells: list[str]) -> NameRank:
    """Judge how surely a column holds the towers' names.

    Args:
        header: The cell above it.
        cells: Those below, in the rows that have a position.

    Returns:
        Its rank.
    """
    words = words_of(header)
    has_identifier = bool(words & IDENTIFIER_WORDS)
    if words & FACT_WORDS:
        return NameRank.NOT_A_NAME
    if words & TOWER_WORDS:
        if words <= TOWER_WORDS | IDENTIFIER_WORDS:
            return NameRank.TOWER
        return NameRank.SOME_TOWER if has_identifier else NameRank.UNKNOWN
    if words & LINE_WORDS:
        return NameRank.NOT_A_NAME
    if words & NAME_WORDS:
        return NameRank.SOME_NAME if words <= IDENTIFIER_WORDS else NameRank.SOME_NUMBER
    if words & ROW_WORDS or _counts_rows(cells):
        return NameRank.ROW_NUMBER
    if has_identifier:
        return NameRank.SOME_NUMBER
    if not any(cells) or all(map(DECIMAL_NUMBER.fullmatch, cells)):
        return NameRank.NOT_A_NAME
    return NameRank.UNKNOWN


def _split_compound(word: str) -> set[str]:
    """The two known words that an unknown one is made of, if it is."""
    if word in VOCABULARY or len(word) > MAX_COMPOUND_LENGTH:
        return set()
    for i in range(3, len(word) - 1):
        subject, detail = word[:i], word[i:]
        if subject in TOWER_WORDS | LINE_WORDS and detail in IDENTIFIER_WORDS | FACT_WORDS:
            return {subject, detail}
    return set()


def _counts_rows(cells: list[str]) -> bool:
    """Whether the cells are 0, 1, 2 and so on, or 1, 2, 3."""
    numbers = list(map(str, range(len(cells) + 1)))
    return cells in (numbers[:-1], numbers[1:])
