from pathlib import Path

import pytest
from flights import photo
from hypothesis import given
from hypothesis import strategies as st

from insulator_yolo import InputError
from insulator_yolo.inspection.photo import read_place
from insulator_yolo.inspection.records import Place
from insulator_yolo.inspection.srt import parse_srt
from insulator_yolo.inspection.tower_list import Tower, read_towers
from insulator_yolo.inspection.towers import Towers

LASER = 'drone-dji:LRFTargetLat="22.5" drone-dji:LRFTargetLon="114.25" drone-dji:LRFStatus='


@pytest.mark.parametrize(
    ("position", "xmp", "expected"),
    [
        ((-33.5, -70.25), "", Place(-33.5, -70.25, "camera")),
        ((0, 0), "", Place()),
        (None, "<drone:GpsLatitude>+1.5</drone:GpsLatitude><drone:GpsLongtitude>-2<", Place(1.5, -2, "camera")),
        ((22.4, 114), LASER + '"Normal"', Place(22.5, 114.25, "range finder")),
        ((22.4, 114), LASER + '"TooFar"', Place(22.4, 114, "camera")),
        (None, 'drone-dji:GimbalYawDegree="-90" drone-dji:GimbalPitchDegree="-30"', Place(heading=270, pitch=-30)),
        (None, 'drone-dji:GimbalYawDegree="0" drone-dji:GimbalPitchDegree="0" drone-dji:GpsLatitude="nan"', Place()),
    ],
)
def test_a_photos_place(position, xmp, expected):
    assert read_place(photo("a.jpg", position, (), (48, 48), xmp=xmp.encode())) == (expected, False)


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
        ("tower,lat,lon\nA,1,", "not an angle"),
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


def test_a_photo_gets_the_nearest_tower_that_is_not_behind_the_camera():
    towers = Towers([Tower("south", 0, 180), Tower("north", 0.001, -180)], 100)
    camera = Place(0.0004, 179.99999, "camera")
    assert towers.of(camera) == ("south", pytest.approx(44.2, abs=0.1))  # a degree is 110,574 m here
    assert towers.of(camera._replace(heading=10, pitch=-20))[0] == "north"
    assert towers.of(camera._replace(heading=10, pitch=-90))[0] == "south"
    assert towers.of(Place(0.002, 180, "camera")) == ("", None)


NAMED = (
    "[iso : 110] [latitude : {0:.6f}] [longtitude : {1:.6f}] </font>",
    "[latitude: {0:.6f}] [longitude: {1:.6f}] [a]",
)
PAIRS = (
    "HOME(1.5,2.5) 2017.08.05 14:11:51\nGPS({1:.6f},{0:.6f},16) BAROMETER:1.9",
    "GPS({0:.6f},{1:.6f},0.0M) BAROMETER:0.3M",
    "F/5.6, GPS ({1:.6f}, {0:.6f}, 15), HOME (3.5, 4.5, -57.98m), G.PRY (-24.4°, 0.0°, 110.4°)",
)
POSITIONS = st.tuples(st.floats(-89, 89), st.floats(0.01, 179), st.sampled_from((-1, 1))).map(
    lambda drawn: (round(drawn[0], 6), round(drawn[1] * drawn[2], 6))
)


def srt(dialect, positions):
    cues = (
        f"{i + 1}\n00:00:{i:02},000 --> 00:00:{i + 1:02},000\n{dialect.format(*p)}\n\n" for i, p in enumerate(positions)
    )
    return "".join(cues)


@given(st.sampled_from(NAMED + PAIRS), POSITIONS, st.sampled_from(("\n", "\r\n")))
def test_an_srt_position_is_right_or_marked_as_unordered(dialect, position, newline):
    telemetry = parse_srt(srt(dialect, [(0, 0), position]).replace("\n", newline))
    assert telemetry.unordered == (dialect in PAIRS and abs(position[1]) <= 90)
    assert telemetry.at(1.5)[:2] in ((position, position[::-1]) if telemetry.unordered else (position,))
    assert not telemetry.at(0.5).source
    assert not telemetry.at(9).source


@given(st.sampled_from(NAMED + PAIRS), st.integers(0, 250))
def test_an_srt_cut_anywhere_never_gives_a_wrong_position(dialect, length):
    telemetry = parse_srt(srt(dialect, [(-20.253312, 149.025134)] * 2)[:length])
    assert {place[:2] for *_, place in telemetry.cues} <= {(-20.253312, 149.025134), (None, None)}


@given(st.text("GPS(),.-0123456789 \n[]:latitudeong", max_size=80))
def test_any_other_srt_gives_positions_or_a_reason(body):
    telemetry = parse_srt(srt("{}", [[body]]))
    assert bool(telemetry.problem) != bool(telemetry.at(0).source)
