"""From sightings to work orders, and from one year's inspection to the next."""

import shutil
from io import BytesIO
from pathlib import Path
from zipfile import ZipFile

import openpyxl
import pytest
from desk import action, drawing, saved
from flights import BROKEN, STRING, csv_rows, decide, photo, work_orders
from helpers import ROOT, cli
from PIL import Image
from pyproj import Transformer

from insulator_yolo import InputError, inspect, review
from insulator_yolo.inspection.store import open_store
from insulator_yolo.inspection.summary import Summary

SOUTH, MIDDLE, NORTH = (46.84, -91.99), (46.843, -91.99), (46.846, -91.99)


def fly(folder, *positions, is_broken=True):
    """One photo at each position. Each differs from those of other flights and positions."""
    for i, position in enumerate(positions):
        shapes = [(STRING, (100, 140, 350, 200))] + [(BROKEN, (150, 155, 180 + i, 185))] * is_broken
        photo(f"{folder}/{i}.jpg", position, shapes, size=(450 + len(folder), 300 + i))
    return folder


def tower_list(name="towers.csv", **positions):
    Path(name).write_text("tower,lat,lon\n" + "".join(f"{tower},{a},{b}\n" for tower, (a, b) in positions.items()))
    return name


def summary(folder="out"):
    with open_store(Path(folder), create=False) as store:
        return Summary(store)


def confirm_all(folder="out"):
    ids = [row["id"] for row in sorted(csv_rows(folder), key=lambda row: row["file"])]
    review(folder, saved([action(each, "verdict", "confirmed") for each in ids]))
    return ids


def say(*actions, folder="out"):
    return review(folder, saved(list(actions)))


def columns(rows, *names):
    return [tuple(row[name] for name in names) for row in rows]


def test_joined_sightings_are_one_work_order_whose_id_outlasts_a_new_model(network):
    inspect(fly("flight", SOUTH, SOUTH, MIDDLE), "out", towers=tower_list(T1=SOUTH, T2=MIDDLE, T3=NORTH))
    assert work_orders() == []
    gaps = columns(work_orders(sheet="Not inspected"), "Tower", "File", "Status")
    assert set(gaps) > {("T3", None, "no-photo"), ("T1", None, "unreviewed"), ("T2", "2.jpg", "unusable")}

    a, b, c = confirm_all()
    say(action(b, "defect", a), action(a, "note", "cap"), action(b, "place", "top"), action(c, "severity", "high"))
    expected = [(c, "T2", "high", None, None, 1, "2.jpg"), (a, "T1", "not rated", "top", "cap", 2, "1.jpg")]
    headings = "Id", "Tower", "Severity", "Place", "Note", "Sightings", "Photo"
    assert columns(work_orders(), *headings) == expected
    assert sorted(columns(csv_rows(), "file", "defect")) == [("0.jpg", a), ("1.jpg", a), ("2.jpg", c)]

    network.side += 32
    Path("insulator-n.pt").write_text("retrained")
    assert inspect("flight", "out").open_defects == 2
    assert columns(work_orders(), *headings) == expected
    say(action(a, "verdict", "rejected", minute=1), action(c, "state", "repaired"))
    assert columns(work_orders(), "Id", "Sightings") == [(a, 1)]
    assert columns(work_orders(sheet="Closed"), "Id", "State") == [(c, "repaired")]


def test_the_pictures_mark_a_drawn_defect_and_one_with_no_tower_gets_the_cameras_position(network):
    inspect(fly("flight", NORTH, is_broken=False), "out", towers=tower_list(T1=SOUTH))
    say(*drawing(summary().views[0].id, [300, 150, 340, 190]))
    (order,) = work_orders()
    assert (order["Tower"], order["Position of"], order["Latitude"]) == ("no tower", "camera", pytest.approx(NORTH[0]))
    wide = Image.open(BytesIO(ZipFile("out/findings.kmz").read("pictures/1-wide.jpg")))
    assert wide.getpixel((298, 170)) == pytest.approx((255, 59, 48), abs=60)
    assert wide.getpixel((320, 170)) == pytest.approx(STRING, abs=30)


def test_where_reviewers_differ_the_more_urgent_word_holds_in_either_order(network):
    inspect(fly("flight", SOUTH, MIDDLE), "out", severities="P1, P2 ,P3,")
    a, b = confirm_all()
    ann = saved([action(a, "severity", "P2"), action(a, "state", "open"), action(b, "severity", "P3")], "ann.json")
    later = [(a, "severity", "P3"), (a, "state", "dismissed"), (b, "verdict", "rejected")]
    bob = saved([action(*words, "Bob", minute=1) for words in later], "bob.json")
    shutil.copytree("out", "other")
    review("out", [ann, bob])
    review("other", [bob, ann])
    assert work_orders() == work_orders("other")
    assert columns(work_orders(), "Severity", "State") == [("P2", "open"), ("P3", "open, disputed")]

    assert cli("review", "out", ann, "--severities", "P3,P2").exit_code == 0
    assert columns(work_orders(), "Id", "Severity") == [(a, "P3"), (b, "P3")]
    with pytest.raises(InputError, match="parted by commas"):
        review("out", [], severities="P1;P2")


def test_a_new_name_and_a_moved_photo_outlast_a_longer_flight_a_list_and_its_correction(network):
    inspect(fly("flight", SOUTH, SOUTH, MIDDLE), "out")
    before = summary()
    south, middle = (before.named.by_name[name].id for name in ("S001", "S002"))
    say(action(south, "name", "Mill"), action(before.views[1].id, "tower", middle))

    def towers(**options):
        return [row["tower"] for row in sorted(inspect("flight", "out", **options).findings, key=lambda r: r["file"])]

    photo("flight/3.jpg", NORTH, size=(900, 600), shapes=[(BROKEN, (150, 155, 200, 205))])
    assert towers() == ["Mill", "S002", "S002", "S003"]
    assert towers(towers=tower_list(A=SOUTH, B=MIDDLE, C=NORTH)) == ["Mill", "B", "B", "C"]
    say(action(summary().named.by_name["C"].id, "name", "Ford"))
    assert towers(towers=tower_list(D=SOUTH, E=MIDDLE, F=NORTH)) == ["Mill", "E", "E", "Ford"]
    assert towers(towers=tower_list(D=SOUTH, Mill=NORTH)) == ["Mill", "S002", "", "Ford"]
    assert towers(towers=tower_list(D=SOUTH, Mill=MIDDLE)) == ["Mill (D)", "Mill", "Mill", ""]

    inspect("flight", "other")
    with pytest.raises(InputError, match="another inspection"):
        say(action(south, "name", "Mill"), folder="other")


@pytest.mark.parametrize(
    ("has_list", "now_has_list", "ran_before", "names"),
    [
        (False, False, False, ["S001", "Mill"]),
        (False, False, True, ["S001", "Mill"]),
        (False, True, False, ["S001", "Mill"]),
        (True, False, False, ["T1", "Mill"]),
        (True, True, False, ["T1", "Mill"]),
    ],
)
def test_next_year_loses_no_open_defect_even_of_a_tower_that_was_not_flown(
    network, has_list, now_has_list, ran_before, names
):
    first_list = tower_list(T1=SOUTH, T2=MIDDLE, T3=NORTH) if has_list else None
    inspect(fly("old", SOUTH, MIDDLE, NORTH), "one", towers=first_list, severities=["P1", "P2"])
    unflown, unseen, repaired = confirm_all("one")
    middle = summary("one").named.sites.present[1].id
    details = [action(unflown, "severity", "P1"), action(unflown, "crew_note", "=cap")]
    say(*details, action(repaired, "state", "repaired"), action(middle, "name", "Mill"), folder="one")

    fly("newer", (46.84305, -91.99), NORTH, is_broken=False)
    options = ["--towers", tower_list("new.csv", B=MIDDLE, C=NORTH)] * now_has_list
    if ran_before:
        inspect("newer", "two")
    for _ in range(2):
        assert cli("inspect", "newer", "--out", "two", "--previous", "one", *options).exit_code == 0
    shutil.rmtree("one")
    assert inspect("newer", "two").open_defects == 2
    expected = [(unflown, names[0], "P1", "=cap"), (unseen, names[1], "not rated", None)]
    assert columns(work_orders("two"), "Id", "Tower", "Severity", "Note") == expected
    assert {row["State"] for row in work_orders("two")} == {"open, not checked yet"}
    assert work_orders("two")[0]["Latitude"] == pytest.approx(SOUTH[0])
    assert len(openpyxl.load_workbook("two/work-orders.xlsx").active._images) == 4
    statuses = columns(csv_rows("two", "tower-status.csv"), "tower", "status", "photos")
    assert set(statuses[:2]) == {(names[0], "findings", "0"), (names[1], "findings", "1")}

    say(action(unseen, "state", "repaired"), folder="two")
    inspect(fly("newest", SOUTH, MIDDLE, is_broken=False), "three", previous="two")
    assert columns(work_orders("three"), "Id", "Severity", "Note") == [(unflown, "P1", "=cap")]
    assert summary("three").towers["Mill"].files == 1
    assert summary("three").severities == ["P1", "P2"]


def test_another_lines_tower_of_the_same_name_gets_no_defect_of_this_one(network):
    inspect(fly("old", SOUTH), "out", towers=tower_list(T1=SOUTH))
    confirm_all()
    elsewhere = dict(flight=fly("newer", (50, 8), is_broken=False), towers=tower_list(T1=(50, 8)))
    inspect(out="two", previous="out", **elsewhere)
    inspect(out="out", **elsewhere)
    for folder in ("two", "out"):
        assert columns(work_orders(folder), "Tower", "Latitude") == [("T1 (earlier)", SOUTH[0])]


def test_carrying_again_follows_the_earlier_folder_but_keeps_what_was_seen_here(network):
    inspect(fly("old", SOUTH, MIDDLE), "one")
    a, b = confirm_all("one")
    inspect(fly("newer", SOUTH), "out", previous="one")
    (again,) = confirm_all()
    say(action(again, "defect", a), action(a, "defect", a))
    say(action(a, "state", "repaired"), action(b, "state", "repaired"), folder="one")
    inspect("newer", "out", previous="one")
    assert columns(work_orders(), "Id", "State", "Sightings") == [(a, "open", 1)]

    for previous, cause in (("out", "is also --out"), ("old", "not an inspection folder")):
        with pytest.raises(InputError, match=cause):
            inspect("newer", "out", previous=previous)


@pytest.mark.parametrize("stored_format", [1, 2])
def test_an_earlier_releases_confirmed_sightings_become_one_defect_each(network, stored_format):
    Path("out").mkdir()
    shutil.copy(ROOT / f"tests/stored/inspection-{stored_format}.sqlite", "out/inspection.sqlite")
    Path("out/findings.kmz").write_text("mine")
    confirmed = {row["id"] for row in decide({}).findings if row["review"] == "confirmed"}
    assert confirmed
    assert sorted(row["Id"] for row in work_orders()) == sorted(confirmed)
    inspect(fly("newer", SOUTH, is_broken=False), "two", previous="out")
    assert sorted(row["Id"] for row in work_orders("two")) == sorted(confirmed)
    decide({})
    assert Path("out/findings-yours.kmz").read_text() == "mine"


def test_the_command_line_reads_a_projected_list_from_one_sheet_of_a_workbook(network):
    book = openpyxl.Workbook()
    to_utm = Transformer.from_crs("EPSG:4326", "EPSG:32615")
    for sheet, tag in ((book.active, "old"), (book.create_sheet("Line 4"), "4/17")):
        sheet.append(["Name", "Works tag", "Easting", "Northing"])
        sheet.append(["pylon", tag, *to_utm.transform(*SOUTH)])
    book.save("towers.xlsx")
    options = ["--towers", "towers.xlsx", "--crs", "EPSG:32615", "--tower-column", "Works tag", "--layer", "Line 4"]
    assert cli("inspect", fly("flight", SOUTH), "--out", "out", *options).exit_code == 0
    assert columns(csv_rows(), "tower", "tower_distance_m") == [("4/17", "0.0")]
