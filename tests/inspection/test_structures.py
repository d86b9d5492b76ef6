import json
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyproj import Geod

from benchmarks.pilots import CORNERS, ORBIT, PILOTS, STRING, fly, position
from benchmarks.structures import score
from insulator_yolo.inspection.inputs.tower_list import Tower
from insulator_yolo.inspection.records import CAMERA, Place, Shot
from insulator_yolo.inspection.structures.estimate import Structures
from insulator_yolo.inspection.structures.naming import Structure, match_by_position

WGS84 = Geod(ellps="WGS84")


def shot(latitude, longitude, heading=None, time="", strings=(STRING,), target=None):
    return Shot(None, Place(latitude, longitude, CAMERA, time, heading), list(strings), [], target)


def numbered(shots):
    return [(f"{i:04}.JPG", shot) for i, shot in enumerate(shots)]


def around(latitude, longitude, distance=20, bearings=range(0, 360, 60), time=""):
    shots = []
    for bearing in bearings:
        east, north, back = WGS84.fwd(longitude, latitude, bearing, distance)
        shots.append(shot(north, east, back % 360, time))
    return shots


def metres(structure, latitude, longitude):
    return WGS84.inv(structure.longitude, structure.latitude, longitude, latitude)[2]


def names(structures, shots):
    return [structures.of(shot)[0] for _, shot in shots]


@pytest.mark.parametrize(
    "way",
    [
        "orbits at 10 to 25 m",
        "one side at 30 m, over 40 degrees",
        "one side at 30 m, from one spot",
        "both sides",
        "from above",
        "range finder, half passing through",
        "range finder, one spot at 60 m",
        "no headings, orbits",
        "returns to earlier towers",
        "a parallel line 40 m away",
        "no times, names in no order",
    ],
)
def test_fifty_towers_are_grouped_and_placed(way):
    result = score(fly(PILOTS[way], seed=7))
    assert result.right >= 0.98
    assert np.quantile(result.errors, 0.8) < 10


def test_two_hovers_along_the_line_are_two_towers_only_if_the_pilot_hovers_once_at_each():
    def hover(metres_north):
        return [shot(*position(np.array([0, metres_north])), heading=0)] * 4

    pair = hover(0) + hover(42)
    others = [each for metres_north in (300, 600, 900) for each in hover(metres_north)]
    assert len(Structures().updated(numbered(pair)).flown) == 1
    assert len(Structures().updated(numbered(pair + others)).flown) == 5


@pytest.mark.parametrize("tower", [(0, 179.99999), (-33.9, 18.4), (78.2, 15.6)])
def test_a_structure_stands_where_the_sights_meet_anywhere_on_earth(tower):
    far_away = around(10, 100)
    first, second = Structures().updated(numbered(around(*tower, 30, (50, 70, 90, 110, 130)) + far_away)).flown
    assert metres(first, *tower) < 5
    assert metres(second, 10, 100) < 1


def test_the_error_says_whether_the_sights_met():
    met, guessed = Structures().updated(numbered(around(50, 9) + around(50.01, 9, bearings=[90] * 6))).flown
    assert met.error < 5 < 10 < guessed.error


@pytest.mark.parametrize(("heading", "pitch"), [(0, -30), (90, -30), (0, -90), (None, None)])
@pytest.mark.parametrize("step", [3, 25])
def test_a_corridor_with_no_stops_is_cut_into_short_pieces(heading, pitch, step):
    norths = np.arange(0, 2000, step)
    places = [Place(*position((0, north)), CAMERA, "", heading, pitch) for north in norths]
    shots = numbered([Shot(None, place, [STRING], []) for place in places])
    pieces = Counter(names(Structures().updated(shots), shots))
    assert "" not in pieces
    assert max(pieces.values()) * step <= 150


def test_photos_on_the_way_make_no_structure_unless_they_show_a_string():
    on_the_way = [shot(*position((0, north)), heading=0, strings=()) for north in (80, 160, 240, 320)]
    stops = around(*position((0, 0))), around(*position((0, 400)))
    shots = numbered([*stops[0], *on_the_way, *stops[1]])
    assert names(Structures().updated(shots), shots) == ["S001"] * 6 + ["", "", ""] + ["S002"] * 7

    on_the_way[1] = on_the_way[1]._replace(strings=[STRING])
    assert len(Structures().updated(numbered([*stops[0], *on_the_way, *stops[1]])).flown) == 3


def test_names_follow_the_clock_and_not_the_folders():
    late = [("A/1.JPG", shot) for shot in around(50, 9, time="2026-05-01T11:00:00")]
    early = [("B/1.JPG", shot) for shot in around(50.002, 9, time="2026-05-01T10:00:00")]
    unplaced = [("C/1.JPG", Shot(None, Place(), [], []))]
    structures = Structures().updated(late + early + unplaced)
    assert names(structures, late + early + unplaced) == ["S002"] * 6 + ["S001"] * 6 + [""]
    assert structures.of(late[0][1]) == ("S002", pytest.approx(20, abs=1))
    assert Structures().updated(unplaced).flown == []


def test_names_stay_when_the_flight_is_run_again_or_grows_at_either_end():
    flight = fly(CORNERS, seed=3, towers=12)
    middle = flight.shots[70:-70]  # which starts and ends in the middle of a tower
    first = Structures().updated(middle)
    stored = Structures.from_json(json.loads(json.dumps(first.to_json())))
    assert stored.updated(middle[::-1]).all == first.all

    grown = stored.updated(flight.shots)
    assert names(grown, middle) == names(first, middle)
    assert [structure.name for structure in grown.flown] == [f"S{number:03}" for number in range(1, 13)]
    assert grown.of(flight.shots[0][1])[0] == f"S{len(first.flown) + 1:03}"


def test_another_flight_keeps_names_by_position_and_never_reuses_one():
    old = numbered(around(50, 9) + around(50.002, 9))
    new = numbered(around(50.004, 9) + around(50.00203, 9, distance=14))
    structures = Structures().updated(old).updated(new)
    assert names(structures, new) == ["S003"] * 6 + ["S002"] * 6
    assert names(structures, old) == ["S001"] * 6 + ["S002"] * 6
    assert [structure.name for structure in structures.flown] == ["S002", "S003"]


def test_next_year_keeps_the_names_though_it_is_flown_another_way_and_skips_towers():
    last_year = fly(ORBIT, seed=5, towers=20)
    known = Structures().updated(last_year.shots)
    name_of_tower = {tower: f"S{tower + 1:03}" for tower in range(20)}
    flight = fly(PILOTS["one side at 30 m, over 90 degrees"], seed=5, towers=20)  # the same line
    flown = [(pair, tower) for pair, tower in zip(flight.shots, flight.truth) if tower % 3]

    structures = known.for_next_inspection().updated([pair for pair, _ in flown])
    assert [structures.of(shot)[0] for (_, shot), _ in flown] == [name_of_tower[tower] for _, tower in flown]
    assert [structure.name for structure in structures.all] == list(name_of_tower.values())


def test_a_name_that_was_merged_away_is_not_used_again_and_casts_no_doubt():
    shots = numbered(around(50, 9))
    (whole,) = Structures().updated(shots).flown
    halves = [whole._replace(name="S001", shots=whole.shots[:2]), whole._replace(name="S002", shots=whole.shots[2:])]
    merged = Structures(halves).updated(shots)
    assert [structure.name for structure in merged.flown] == ["S002"]
    next_year = merged.for_next_inspection().updated(numbered(around(50, 9, distance=15) + around(50.002, 9)))
    assert [structure.name for structure in next_year.flown] == ["S002", "S003"]


POINTS = st.tuples(st.integers(-150, 150), st.integers(-150, 150))


@given(st.lists(st.tuples(POINTS, st.none() | st.integers(0, 359), st.none() | POINTS), min_size=1, max_size=25))
def test_any_photo_that_shows_a_string_gets_a_structure_nearby(poses):
    shots = numbered(
        [shot(*position(camera), heading, target=target and position(target)) for camera, heading, target in poses]
    )
    structures = Structures().updated(shots)
    assert all(structures.of(shot)[1] < 200 for _, shot in shots)
    assert structures.updated(shots).all == structures.all


def test_two_drones_in_one_folder_stay_apart():
    flight = fly(ORBIT, seed=4, towers=20)
    half = np.flatnonzero(flight.truth == 10)[0]
    turns = np.concatenate([np.arange(half), np.arange(len(flight.shots) - half)])
    shots = []
    for turn, (name, taken) in zip(turns, flight.shots):
        shots.append((name, taken._replace(place=taken.place._replace(time=f"{turn:04}"))))
    assert score(flight._replace(shots=shots)).right >= 0.98


def test_a_range_finder_places_a_far_structure_within_the_radius():
    shots = numbered([shot(*position((200, 0)), heading=270, target=position((0, 0)))] * 3)
    (structure,) = Structures().updated(shots, radius=300).flown
    assert metres(structure, *position((0, 0))) < 5


def test_last_years_structures_are_matched_only_where_there_is_no_doubt():
    def at(north, error=3):
        return Structure("", *position((0, north)), error, [])

    old = [at(0), at(200), at(230), at(500), at(800, error=14), Tower("T9", *position((0, 1000)))]
    new = [at(1008), at(6), at(214), at(530), at(830, error=14)]
    assert match_by_position(new, old) == {0: 5, 1: 0, 4: 4}
    assert match_by_position([at(1)], [at(0)]) == {0: 0}
    assert match_by_position([], old) == {}
