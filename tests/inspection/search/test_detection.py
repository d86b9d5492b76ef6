import numpy as np
import pytest
from flights import BROKEN, STRING, ColourNetwork, paint
from hypothesis import given
from hypothesis import strategies as st

from insulator_yolo.inspection.search import geometry
from insulator_yolo.inspection.search.detection import Finder
from insulator_yolo.inspection.search.frame import Frame
from insulator_yolo.inspection.search.looks import Look, agreed_defects, refine_string
from insulator_yolo.runtime.boxes import Boxes
from insulator_yolo.runtime.network import suppress_overlaps
from insulator_yolo.runtime.turned import TurnedBox

SIZES = st.tuples(st.integers(10, 9000), st.integers(10, 9000)).map(np.array)


def boxes(*rows):
    return Boxes.from_rows(np.array(rows, float).reshape(-1, 6))


def find(shapes, tile=False, shape=None, size=(2400, 1600)):
    picture, network = paint(size, shapes), ColourNetwork()
    network.shape = shape
    found = Finder(network, (), (), 0.25, tile)(Frame(size, lambda _: picture))
    return [np.array(sorted(box.corners for box in group)) for group in found]


@pytest.mark.parametrize("shape", [None, (320, 320)])
@pytest.mark.parametrize(
    ("string", "defect"),
    [
        ((1000, 700, 1300, 760), (1100, 720, 1118, 738)),  # distant
        ((0, 1540, 400, 1600), (0, 1560, 24, 1584)),  # in the corner
        ((100, 600, 2300, 1000), (900, 700, 1000, 800)),  # a close-up
    ],
)
def test_a_string_is_one_box_and_its_defect_is_found_once(string, defect, shape):
    strings, defects = find([(STRING, string), (BROKEN, defect)], shape=shape)
    tolerance = (string[2] - string[0]) / 100
    assert strings == pytest.approx(np.array([string]), abs=tolerance)
    assert defects == pytest.approx(np.array([defect]), abs=tolerance)


def test_neighbouring_strings_stay_two_and_share_no_defect():
    shapes = [(STRING, (500, 500, 900, 550)), (STRING, (500, 580, 900, 630)), (BROKEN, (600, 515, 620, 535))]
    strings, defects = find(shapes)
    assert (len(strings), len(defects)) == (2, 1)
    assert geometry.owners(defects, strings) == [int(strings[:, 1].argmin())]


def test_a_defect_on_no_string_is_kept():
    strings, defects = find([(BROKEN, (600, 500, 700, 600))])
    assert (len(strings), len(defects)) == (0, 1)


def test_views_vote_on_a_defect_by_their_scale_and_none_has_a_veto():
    seen, nothing = boxes([10, 10, 30, 30, 0.8, 1]), boxes()

    def score(*views):
        looks = [
            Look(TurnedBox.upright([left, 0, 99, 99]), scale, nothing, found, nothing) for left, scale, found in views
        ]
        return agreed_defects(looks).scores.tolist()

    assert score((0, 0.1, nothing), (0, 0.7, seen)) == pytest.approx([0.7])
    assert score((0, 0.2, seen), (0, 0.3, nothing)) == pytest.approx([0.32])
    assert score((0, 0.2, seen), (50, 0.3, nothing)) == pytest.approx([0.8])  # that view does not show it


def test_tiling_finds_a_string_too_small_for_the_overview():
    shapes = [(STRING, (250, 300, 340, 307))]
    assert len(find(shapes)[0]) == 0
    assert find(shapes, tile=True)[0] == pytest.approx(np.array([shapes[0][1]]), abs=2)


@given(SIZES, st.integers(300, 2000), st.floats(0, 1), st.floats(0, 1))
def test_any_object_smaller_than_the_overlap_is_whole_in_some_tile(size, side, x, y):
    extent = np.minimum(size, 0.99 * geometry.TILE_OVERLAP * side)
    corner, tiles = (size - extent) * (x, y), np.array(list(geometry.tiles(size, side)))
    assert geometry.inside(np.array([[*corner, *(corner + extent)]]), tiles).max() > 0.9999
    assert geometry.inside(tiles, np.array([[0, 0, *size]])).min() > 0.9999


@given(SIZES, st.lists(st.floats(0, 0.49), min_size=4, max_size=4), st.floats(0.05, 2))
def test_a_close_look_holds_its_string_and_stays_in_the_frame(size, shares, scale):
    box = (np.array(shares) + np.array([0, 0, 0.5, 0.5])) * np.tile(size, 2)
    region = geometry.region_around(box, size, scale, 10)[None]
    assert geometry.inside(box[None], region) == pytest.approx(1)
    assert geometry.inside(region, np.array([[0, 0, *size]])) == pytest.approx(1)


def test_a_piece_of_a_string_is_that_string_but_a_small_one_in_its_box_is_not():
    others = boxes([100, 0, 400, 100, 1, 0], [100, 10, 200, 25, 1, 0])
    assert geometry.same_string(boxes([0, 0, 900, 100, 1, 0]), others).tolist() == [[True, False]]


def test_raw_outputs_are_suppressed_within_each_class():
    raw = np.array(
        [[50, 50, 20, 20, 0.9, 0], [51, 50, 20, 20, 0.8, 0], [50, 50, 20, 20, 0, 0.7], [9, 9, 4, 4, 0.01, 0]]
    )
    assert suppress_overlaps(raw.T, 0.1).to_rows().tolist() == [[40, 40, 60, 60, 0.9, 0], [40, 40, 60, 60, 0.7, 1]]
    assert suppress_overlaps(raw.T, 0.95).to_rows().shape == (0, 6)


@pytest.mark.parametrize(
    ("near", "is_cut", "refined", "goes_on"),
    [
        ([0, 500, 400, 540], False, [0, 0, 400, 40, 0.3], False),  # another string
        ([20, 0, 420, 40], False, [10, 0, 410, 40, 0.7], False),  # the same box
        ([0, 0, 200, 40], True, [0, 0, 400, 40, 0.7], False),  # a piece of it
        ([0, 0, 900, 40], False, [0, 0, 900, 40, 0.7], False),  # the rest of it
        ([0, 0, 900, 40], True, [0, 0, 900, 40, 0.7], True),  # more of it, up to the view's edge
    ],
)
def test_a_close_look_refines_a_string_and_halves_its_score_if_it_misses_it(near, is_cut, refined, goes_on):
    seen = boxes([*near, 0.8, 2])
    whole, cut = (boxes(), seen) if is_cut else (seen, boxes())
    string = refine_string(
        boxes([0, 0, 400, 40, 0.6, 2]), Look(TurnedBox.upright([0, 0, 900, 900]), 1, whole, boxes(), cut)
    )
    assert string.box.to_rows()[0] == pytest.approx([*refined, 2])
    assert string.goes_on == goes_on
