import html
import re
from io import BytesIO
from pathlib import Path
from xml.etree.ElementTree import fromstring
from zipfile import ZipFile

import numpy as np
import openpyxl
import pytest
from PIL import Image

from benchmarks.pilots import position, toward
from insulator_yolo.inspection.handover.defects import Defect, in_work_order
from insulator_yolo.inspection.handover.joins import SAME_PLACE, SIGHTS_MEET, Seen, suggest_joins
from insulator_yolo.inspection.handover.kmz import TowerPin, write_kmz
from insulator_yolo.inspection.handover.workbook import Gap, write_workbook
from insulator_yolo.inspection.inputs.tower_list import Tower, read_towers
from insulator_yolo.inspection.records import CAMERA, DISMISSED, REPAIRED, Box, Place

AWKWARD = ["=1+1", "{=A1}", "http://example.com", "007", "<r>&<b></r>", '<img src="x">]]>$[name]', "一\nЖ", "_x0041_"]


def jpeg(colour, size=(400, 400)):
    content = BytesIO()
    Image.new("RGB", size, colour).save(content, "JPEG")
    return content.getvalue()


DEFECTS = [
    Defect("a", "T10", "broken", "high", "middle phase", position=(52.5, 13.4), close=jpeg("red")),
    Defect("b", "", "broken"),
    Defect("c", "T2", "flashover", "high", position=(52.6, 13.5), close=jpeg("blue"), wide=jpeg("white", (960, 540))),
    Defect("d", "T11", "broken", "critical", state=REPAIRED, position=(52.7, 13.6)),
    Defect("e", "T1", "broken", "low", state=DISMISSED),
]


def rows(sheet):
    header, *below = sheet.values
    return [dict(zip(header, row)) for row in below]


def test_a_utilitys_own_severities_set_the_order_and_lose_nothing():
    assert [defect.id for defect in in_work_order(DEFECTS)] == list("dcaeb")
    assert [defect.id for defect in in_work_order(DEFECTS, ["low", "high"])] == list("ecadb")


def test_the_workbook_has_each_defect_once_with_its_own_pictures():
    write_workbook(Path("w.xlsx"), DEFECTS, [Gap("T3", "", "no-photo", "no photo was taken near it")])
    book = openpyxl.load_workbook("w.xlsx")
    orders = rows(book["Work orders"])
    assert [(row["Id"], row["Tower"], row["Severity"], row["Latitude"]) for row in orders] == [
        ("c", "T2", "high", 52.6),
        ("a", "T10", "high", 52.5),
        ("b", "no tower", "not rated", None),
    ]
    assert [(row["Id"], row["State"]) for row in rows(book["Closed"])] == [("d", REPAIRED), ("e", DISMISSED)]
    assert rows(book["Not inspected"]) == [
        {"Tower": "T3", "File": None, "Status": "no-photo", "Reason": "no photo was taken near it"}
    ]
    colours = {}
    for picture in book["Work orders"]._images:
        start, end = picture.anchor._from, picture.anchor.to
        assert (start.row, start.col) == (end.row, end.col)
        colours[start.row, start.col] = tuple(np.array(Image.open(picture.ref))[0, 0] > 128)
    assert colours == {(1, 4): (0, 0, 1), (1, 5): (1, 1, 1), (2, 4): (1, 0, 0)}


@pytest.mark.parametrize("text", AWKWARD)
def test_names_and_notes_stay_text(text):
    defect = Defect("../a", text, "broken", text, text, text, position=(1, 2), file="\udcff\0.jpg", close=jpeg("red"))
    write_workbook(Path("w.xlsx"), [defect], [Gap(text, text, text, text)])
    book = openpyxl.load_workbook("w.xlsx")
    for cell in [*book["Not inspected"][2], book["Work orders"]["B2"], book["Work orders"]["G2"]]:
        assert (cell.value, cell.data_type, cell.hyperlink) == (text, "s", None)

    write_kmz(Path("f.kmz"), text, [TowerPin(text, (1, 2), "listed tower", "findings", text)], [defect])
    with ZipFile("f.kmz") as archive:
        document = fromstring(archive.read("doc.kml"))
    for placemark in document.findall(".//{*}Placemark"):
        balloon = placemark.findtext("{*}description")
        assert set(re.findall("<.*?>", balloon)) <= {
            "<b>",
            "</b>",
            "<br>",
            '<img src="pictures/1-close.jpg" width="320">',
        }
        assert text in html.unescape(balloon.replace("<br>", "\n"))
        assert "$[" not in balloon
        assert "<" not in placemark.findtext("{*}name")


def test_the_map_has_towers_and_open_defects_and_all_its_pictures():
    towers = [
        TowerPin("T2", (52.6, 13.5), "listed tower", "findings"),
        TowerPin("T3", (-1, -2), "estimate", "no-photo"),
    ]
    write_kmz(Path("f.kmz"), "Line 4", towers, DEFECTS)
    assert read_towers(Path("f.kmz"), layer="Towers")[0] == [Tower("T2", 52.6, 13.5), Tower("T3", -1, -2)]
    pins, (unplaced,) = read_towers(Path("f.kmz"), layer="Open defects")
    assert pins == [Tower("T2: flashover, high", 52.6, 13.5), Tower("T10: broken, high", 52.5, 13.4)]
    assert "no tower: broken, not rated" in unplaced
    with ZipFile("f.kmz") as archive:
        first, *files = archive.namelist()
        links = re.findall('(?:<href>|src=")([^<"]+)', archive.read(first).decode())
        assert (first, sorted(links)) == ("doc.kml", sorted(files))
        assert archive.read("pictures/1-wide.jpg") == DEFECTS[2].wide


def test_an_inspection_with_no_defect_still_gets_its_files():
    write_workbook(Path("w.xlsx"), [], [])
    assert [(sheet.title, sheet.max_row) for sheet in openpyxl.load_workbook("w.xlsx")] == [
        ("Work orders", 1),
        ("Not inspected", 1),
    ]
    write_kmz(Path("f.kmz"), "", [], [])
    assert ZipFile("f.kmz").namelist()[0] == "doc.kml"


TOWERS = {"T1": position((0, 0)), "T2": position((0, 300))}


def seen(name, bearing, point=(0, 0), along=None, tower="T1", kind="broken", has_heading=True):
    """A defect at a point of the map, from a level 24 mm camera that faces the tower from 18 m."""
    camera = 18 * toward(bearing)
    sight = np.subtract(point, camera)
    x = 2000 + 2773 * (sight @ toward(bearing - 90)) / (sight @ toward(bearing + 180))
    string = None if along is None else Box("insulator", [x - 400 * along, 1470, x + 400 * (1 - along), 1530], 0.9, 0)
    place = Place(*position(camera), CAMERA, "", bearing + 180 if has_heading else None, 0)
    box = Box(kind, [x - 20, 1480, x + 20, 1520], 0.8, 0)
    return Seen(name, name, f"from {bearing}", tower, box, string, (4000, 3000), place)


def pairs(*sightings):
    return {pair.first + pair.second for pair in suggest_joins(sightings, TOWERS)}


def test_lines_of_sight_tell_the_arms_apart_even_from_the_other_side():
    west, east = (-5, 0), (5, 0)
    sightings = [seen("a", 180, west), seen("x", 180, east), seen("b", 170, west), seen("y", 5, east)]
    assert pairs(*sightings) == {"ab", "xy"}
    assert suggest_joins(sightings, TOWERS)[0].reasons == (SIGHTS_MEET,)


def test_the_place_along_the_string_counts_from_either_end():
    shares = {"a": 0.2, "b": 0.79, "c": 0.5}
    sightings = [seen(name, i, along=share, has_heading=False) for i, (name, share) in enumerate(shares.items())]
    (suggestion,) = suggest_joins(sightings, TOWERS)
    assert (suggestion.first, suggestion.second, suggestion.reasons) == ("a", "b", (SAME_PLACE,))
    assert pairs(seen("a", 180, along=0.1), seen("b", 175, along=0.5)) == set()


def test_no_join_is_suggested_across_towers_classes_or_one_picture():
    a, b = seen("a", 180), seen("b", 175)
    assert pairs(a, b) == {"ab"}
    assert pairs(a, b._replace(tower="T2")) == set()
    assert pairs(a._replace(tower=""), b._replace(tower="")) == set()
    assert pairs(a, seen("b", 175, kind="flashover")) == set()
    assert pairs(a, b._replace(view=a.view)) == set()
    assert pairs(a, b._replace(defect="a")) == set()
    assert pairs(a, b, seen("c", 175)._replace(defect="a")) == set()  # b and c are two defects of one picture
    assert pairs(seen("a", 180, has_heading=False), seen("b", 175, has_heading=False)) == set()
