from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from insulator_yolo import InputError
from insulator_yolo.inspection.inputs.tower_list import Tower, read_towers


@pytest.mark.parametrize(
    "text",
    [
        "tower,latitude,longitude\nT 1,46.5,-91.25\n",
        "\ufeffLine 4: latitude and longitude\r\n\r\nLong;Tower type;Tower No.;Lat\r\n-91,25;steel;T 1;46,5\r\n;;;\r\n",
        'Name,"Lat (°N)",LON\nT 1,"46,5","\u221291,25"\nT 1,46.5,-91.25\n',
        "id\tGPSLatitude\tGPSLongitude\nT 1\t46°30'00\"N\t91° 15' W\n",
        "tower,lat,lon\n,(deg),(deg)\nT\xa01,46.5,-91.25\nTotal,46.5,-91.25\n",
        "X,Y,fid,name\n268.75,46.5,7,T 1\n",
    ],
)
def test_a_tower_list_as_spreadsheets_save_it(text):
    Path("t.csv").write_text(text)
    assert read_towers(Path("t.csv")) == ([Tower("T 1", 46.5, -91.25)], [])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("tower,lat,lon\nA,5187000,577000", "row 2.*projected"),
        ("tower,Easting,Northing\nA,577000,5187000", "projected"),
        ("tower,lat,lon\nA,-91.99,46.8", "swapped"),
        ("tower,lat,lon\nA,8.5E,46.8N", "swapped"),
        ("tower,lat,lon\nA,46,8,9,5", "more cells"),
        ("tower,lat,lon\nA,1,2\nA,3,4", "two positions"),
        ("tower,lat,lon\nA,1,2.3.4", "not an angle"),
        ("tower,lat,lon\nA,1,", "no tower with a position"),
        ("tower,lat from,lat to,lon\nA,1,2,3", "could each be"),
        ("lat,lon,height\n1,2,30", "column of tower names"),
        ("A,1,2", "no header"),
    ],
)
def test_a_doubtful_tower_list_is_refused_with_the_cause(text, cause):
    Path("t.csv").write_text(text)
    with pytest.raises(InputError, match=cause):
        read_towers(Path("t.csv"))


def test_lines_that_repeat_tower_numbers_stay_apart():
    Path("t.csv").write_text("Line,Tower,Lat,Lon\nA,1,1,2\nB,1,3,4\nB,2,,\n")
    towers, notes = read_towers(Path("t.csv"))
    assert ([tower.name for tower in towers], len(notes)) == (["A 1", "B 1"], 1)


def read(text, saved_as="utf-8", **options):
    Path("t.csv").write_bytes(text.encode(saved_as))
    return read_towers(Path("t.csv"), **options)


@pytest.mark.parametrize(
    ("header", "first", "second"),
    [
        ("OBJECTID,STRUCT_NUM,LINE_NAME", "1,A-1,North", "2,A-2,North"),
        ("Asset ID,Tower Height", "A-1,32.5", "A-2,41"),
        ("Tower Type,Pole Height (m),Name", "steel,32,A-1", "wood,12,A-2"),
        ("No.,Designation", "1,A-1", "2,A-2"),
        ("#,ID,Line Name", "1,A-1,North", "2,A-2,South"),
        ("FID,TOWERNO,Elevation", "0,A-1,300", "1,A-2,310"),
        ("序号,线路名称,杆塔编号,杆塔高度", "1,北,A-1,30", "2,北,A-2,31"),
    ],
)
def test_the_name_is_not_a_height_a_type_or_a_row_number(header, first, second):
    towers, _ = read(f"{header},Lat,Lon\n{first},1.5,2.5\n{second},3.5,4.5\n")
    assert towers == [Tower("A-1", 1.5, 2.5), Tower("A-2", 3.5, 4.5)]


def test_towers_may_be_numbered_from_one():
    assert [tower.name for tower in read("id,lat,lon,height\n1,5,6,30\n2,7,8,31")[0]] == ["1", "2"]


@pytest.mark.parametrize(
    ("text", "position"),
    [
        ("tower,Latitude (N),Longitude (W)\nT,46.5,91.25", (46.5, -91.25)),
        ("tower,Lat °S,Longitude West\nT,46.5,-91.25", (-46.5, -91.25)),
        ("tower,Lat (N/S),Lon (E/W)\nT,46.5,91.25", (46.5, 91.25)),
        ("tower,Lat (d m s),Lon (W)\nT,46 30 0,91.25 E", (46.5, 91.25)),
        ("tower,Lat,N/S,Lon,E/W\nT,46.5,S,91.25,W", (-46.5, -91.25)),
        ("tower,lat,lon\nT\0,\uff14\uff16\uff0e\uff15,\uff0d\uff19", (46.5, -9)),
        ("杆塔号,经度,纬度\nT,111.5,36.25", (36.25, 111.5)),
    ],
)
def test_a_hemisphere_may_stand_in_the_header_or_beside_the_angle(text, position):
    assert read(text)[0] == [Tower("T", *position)]


@pytest.mark.parametrize("position", ["n/a,n/a", "#N/A,#N/A", "#DIV/0!,8", "-,-", "46.5,", "TBD,8", "0,0"])
def test_a_tower_with_no_position_is_skipped_with_a_note(position):
    towers, (note,) = read(f"tower,lat,lon\nA,1,2\nB,{position}\nC,3,4")
    assert [tower.name for tower in towers] == ["A", "C"]
    assert "row 3: 'B' has no position" in note


@pytest.mark.parametrize(
    ("text", "code_page", "name"),
    [
        ("Mast;Breite;Länge\nM1;1,5;2,5", "cp1252", "M1"),
        ("tower,lat,lon\nTürm,1.5,2.5", "cp1252", "Türm"),
        ("序号,杆塔号,lat,lon\n1,A7,1.5,2.5", "gbk", "A7"),
        ("tower,lat,lon,备注\n一,1.5,2.5,", "gbk", "一"),  # whose bytes are a Cyrillic letter in UTF-8
    ],
)
def test_another_code_page_is_read_with_the_option_and_never_guessed(text, code_page, name):
    assert read(text, code_page, encoding=code_page)[0] == [Tower(name, 1.5, 2.5)]
    assert read(text, "utf-8-sig", encoding=code_page)[0] == [Tower(name, 1.5, 2.5)]
    with pytest.raises(InputError, match="--encoding"):
        read(text, code_page)


def test_another_code_page_needs_no_option_if_the_needed_cells_are_ascii():
    assert read("Mast;Lat (°);Lon (°);Höhe;Ort\nM1;1,5°;2,5°;30;Köln", "cp1252")[0] == [Tower("M1", 1.5, 2.5)]


def test_a_workbook_or_an_unknown_code_page_is_named():
    with pytest.raises(InputError, match="Save it as CSV"):
        read("PK\5\6" + "\0" * 18)
    with pytest.raises(InputError, match="--encoding excel is not known"):
        read("tower,lat,lon", encoding="excel")


@given(
    st.permutations(["OBJECTID", "Tower No", "Height", "Latitude", "Longitude", "Type"]),
    st.sampled_from(",;\t"),
    st.lists(st.tuples(st.integers(1, 8999), st.integers(-17999, 17999)), min_size=1, max_size=4),
)
def test_columns_may_come_in_any_order(header, mark, positions):
    towers = [Tower(f"T{i}", north / 100, east / 100) for i, (north, east) in enumerate(positions)]
    lines = [mark.join(header)]
    for i, tower in enumerate(towers, 1):
        cells = dict(zip(["Tower No", "Latitude", "Longitude"], tower), OBJECTID=i, Height=30 + i, Type="steel")
        lines.append(mark.join(str(cells[name]) for name in header))
    assert read("\n".join(lines))[0] == towers
