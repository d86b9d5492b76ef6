import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from insulator_yolo.ensemble import fusion
from insulator_yolo.ensemble.fusion import boost
from insulator_yolo.runtime.boxes import Boxes

EDGE = st.integers(-1, 9).map(lambda step: step / 8)  # a coarse grid, for many overlaps and ties
ROW = st.tuples(EDGE, EDGE, EDGE, EDGE, st.sampled_from([0, 0.01, 0.5, 0.9, 1]), st.integers(0, 1))
PASS = st.lists(ROW, max_size=30).map(lambda rows: np.array(rows, np.float32).reshape(-1, 6))
VOTERS = st.lists(st.tuples(PASS, st.sampled_from([0, 0.3, 0.8])), min_size=1, max_size=5)


def fuse(passes, weights, factor=1.0):
    return fusion.fuse([Boxes.from_rows(rows) for rows in passes], weights, factor).to_rows()


def mirror(rows):
    return fusion.mirror(Boxes.from_rows(rows)).to_rows()


def box(score, left=0.1, label=0):
    return [left, 0.1, left + 0.4, 0.5, score, label]


def fused(passes, weights=None, factor=1.0):
    return fuse([np.array(rows).reshape(-1, 6) for rows in passes], weights or [1] * len(passes), factor)


def test_equation_10():
    assert [boost(s) for s in (0, 1, 5 / 3, 40)] == pytest.approx([1, 1.15, 1.25, 1.25])


def test_a_worked_fusion():
    result = fused([[box(0.8), box(0.4, label=1)], [box(0.4, left=0.17)]], [0.6, 0.2], factor=1.1)
    np.testing.assert_allclose(result, [box(0.77, left=0.11), box(0.33, label=1)], atol=1e-6)


def test_duplicates_neither_drag_down_nor_inflate():
    assert fused([[box(0.9), box(0.01, 0.11)]] * 2 + [[box(0.9), box(0.01), box(0.8, 0.12)]])[:, 4] == pytest.approx(
        [0.9]
    )


@given(VOTERS, st.floats(1, 1.25))
def test_results_are_sound_and_sorted(voters, factor):
    result = fuse(*zip(*voters), factor)
    assert ((result[:, :5] >= 0) & (result[:, :5] <= 1)).all()
    assert (result[:, 2:4] > result[:, :2]).all()
    assert (np.diff(result[:, 4]) <= 0).all()


@given(VOTERS, st.randoms())
def test_the_order_of_members_does_not_matter(voters, random):
    assert np.array_equal(fuse(*zip(*voters)), fuse(*zip(*random.sample(voters, len(voters)))))


@given(PASS)
def test_a_flip_and_its_inverse(found):
    assert np.array_equal(mirror(mirror(found)), found)
    assert np.array_equal(mirror(found)[:, 0], 1 - found[:, 2])
    np.testing.assert_allclose(
        fuse([found, mirror(mirror(found))], [1, 1]).sum(0), fuse([found], [1]).sum(0), atol=1e-4
    )


def test_empty_inputs_and_zero_weights():
    assert fused([[], []]).shape == fused([[box(0.9)]], [0]).shape == fused([]).shape == (0, 6)
    assert fused([[box(0.8)], []])[0, 4] == pytest.approx(0.4)
    assert fused([[box(0.8)], [box(0.1, 0.6)]], [1, 0])[:, 4] == pytest.approx([0.8])
