"""Which columns of a tower list hold the name and the position, going by their headers and their cells."""

import re
from typing import NamedTuple

from insulator_yolo.datasets.names import fold


def _set(words: str) -> frozenset[str]:
    return frozenset(fold(words).split())


class Axis(NamedTuple):
    """Latitude or longitude.

    Attributes:
        words: Those that head such a column.
        letter: What a GIS calls it.
        hemispheres: The positive one's letter, then the negative one's.
        negative: Words by which a header says that its numbers are in the negative one.
    """

    words: frozenset[str]
    letter: str
    hemispheres: str
    negative: frozenset[str]


LATITUDE = Axis(
    _set("lat latitude latitud latitudine breite breitengrad широта 纬度 緯度 北纬 南纬"),
    "y",
    "NS",
    _set("south southern sur sul sud süd 南纬"),
)
LONGITUDE = Axis(
    _set("lon long lng longitude longtitude longitud longitudine länge längengrad долгота 经度 經度 経度 东经 西经"),
    "x",
    "EW",
    _set("west western oeste ouest 西经"),
)
UNITS = _set("deg degree degrees decimal dec dd dms wgs gps in")

TOWER_WORDS = _set(
    "tower twr structure struct str pole pylon mast asset support torre apoyo poste pylône "
    "mastnummer mastnr опора опоры 杆塔 塔号 杆号 塔位 铁塔 鉄塔"
)
NAMES = _set("name label nombre nom nome bezeichnung название 名称")
NUMBERS = _set("id no nr num number nummer numero número n code ref tag номер 编号 号")
LINE_WORDS = _set("line circuit leitung línea ligne линия 线路")
ROW_WORDS = _set("objectid object fid oid gid ogc globalid row rowid index seq sequence sl sr serial item lfd 序号")
FACT_WORDS = _set(
    "height ht hgt elevation elev altitude alt z type class kind material voltage kv span length weight angle year "
    "date age status condition owner count comment comments remark remarks note notes "
    "höhe altura hauteur typ tipo высота тип 高 海拔 类型 型号 电压 备注"
)
VOCABULARY = LATITUDE.words | LONGITUDE.words | TOWER_WORDS | NAMES | NUMBERS | LINE_WORDS | ROW_WORDS | FACT_WORDS
UNSPACED = re.compile(r"[\u3040-\u9fff]")  # Chinese and Japanese, whose words are not set apart

# How surely a header names the towers.
NOT_A_NAME, ROW_NUMBER, UNKNOWN, SOME_NUMBER, SOME_NAME, SOME_TOWER, TOWER = range(7)


def words_of(header: str) -> set[str]:
    """A header's words in lower case, however they are joined: `Tower No.`, `TOWER_NO`, `towerNo` or `TOWERNO`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=GPS)", " ", header)
    words = set()
    for word in re.findall(r"[^\W\d_]+", fold(spaced)):
        if UNSPACED.search(word):
            parts = {known for known in VOCABULARY if UNSPACED.search(known) and known in word}
        else:
            parts = _halves(word)
        words |= parts or {word}
    return words


def _halves(word: str) -> set[str]:
    """The two known words that an unknown one is made of, if it is."""
    for i in range(3, len(word) - 1) if word not in VOCABULARY and len(word) < 30 else ():
        if word[:i] in TOWER_WORDS | LINE_WORDS and word[i:] in NAMES | NUMBERS | FACT_WORDS:
            return {word[:i], word[i:]}
    return set()


def axis_columns(header: list[str], axis: Axis) -> list[int]:
    """Every column that could hold this axis."""
    words = list(map(words_of, header))
    named = [i for i in range(len(header)) if words[i] & axis.words and not words[i] & {"ref", "dir", "hemisphere"}]
    return named or [i for i in range(len(header)) if words[i] - {"point", "coord"} == {axis.letter}]


def hemisphere_in(header: str, axis: Axis) -> str:
    """The negative hemisphere's letter if a header such as `Longitude (W)` names it alone, or else nothing."""
    words = words_of(header)
    positive, negative = axis.hemispheres[0], axis.hemispheres[1]
    if words & {"north", "east", positive.lower()}:
        return ""
    return negative if words & axis.negative or words - axis.words - UNITS == {negative.lower()} else ""


def line_column(header: list[str]) -> int | None:
    for i, cell in enumerate(header):
        words = words_of(cell)
        if words & LINE_WORDS and words <= LINE_WORDS | NAMES | NUMBERS:
            return i
    return None


def name_rank(header: str, cells: list[str]) -> int:
    """How surely a column holds the towers' names, from `NOT_A_NAME` to `TOWER`."""
    words = words_of(header)
    identifies = bool(words & (NAMES | NUMBERS))
    if words & FACT_WORDS or (words & LINE_WORDS and not words & TOWER_WORDS):
        return NOT_A_NAME
    if words & TOWER_WORDS:
        return TOWER if words <= TOWER_WORDS | NAMES | NUMBERS else SOME_TOWER if identifies else UNKNOWN
    if words & NAMES:
        return SOME_NAME if words <= NAMES | NUMBERS else SOME_NUMBER
    if words & ROW_WORDS or _counts_rows(cells):
        return ROW_NUMBER
    if identifies:
        return SOME_NUMBER
    return NOT_A_NAME if not any(cells) or all(re.fullmatch(r"-?\d+[.,]\d+", cell) for cell in cells) else UNKNOWN


def _counts_rows(cells: list[str]) -> bool:
    return any(cells == [str(i) for i in range(first, first + len(cells))] for first in (0, 1))
