import pytest
from hypothesis import given
from hypothesis import strategies as st

from insulator_yolo.inspection.inputs.tower_list import Tower
from insulator_yolo.inspection.records import Place, Shot
from insulator_yolo.inspection.towers import Towers, aimed
from insulator_yolo.inspection.video.srt import parse_srt


def test_a_laser_return_counts_only_from_within_the_radius():
    camera = Place(45, 10, "camera", heading=0)
    assert aimed(Shot(None, camera, [], [], (45.0005, 10)), 100) == Place(45.0005, 10, "range finder", heading=0)
    assert aimed(Shot(None, camera, [], [], (45.002, 10)), 100) == camera  # 222 m
    assert aimed(Shot(None, camera, [], [], (45.002, 10)), 250).source == "range finder"


def test_a_photo_gets_the_nearest_tower_that_is_not_behind_the_camera():
    towers = Towers([Tower("south", 0, 180), Tower("north", 0.001, -180)], 100)
    camera = Place(0.0004, 179.99999, "camera")
    assert towers.of(camera) == ("south", pytest.approx(44.2, abs=0.1))  # a degree is 110,574 m here
    assert towers.of(camera._replace(heading=10, pitch=-20))[0] == "north"
    assert towers.of(camera._replace(heading=10, pitch=-90))[0] == "south"
    assert towers.of(Place(0.002, 180, "camera")) == ("", None)


def test_a_tower_right_below_the_camera_is_never_behind_it():
    towers = Towers([Tower("below", 0, 10), Tower("ahead", 0.0008, 10)], 100)
    assert towers.of(Place(0.0001, 10, "camera", heading=0, pitch=-20))[0] == "below"  # 11 m past it
    assert towers.of(Place(0.0002, 10, "camera", heading=0, pitch=-20))[0] == "ahead"  # 22 m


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
