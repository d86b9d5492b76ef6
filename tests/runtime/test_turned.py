import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from insulator_yolo.runtime.turned import TurnedBox

boxes = st.builds(
    TurnedBox, st.floats(0, 5000), st.floats(0, 5000), st.floats(60, 900), st.floats(5, 50), st.floats(-0.7, 2.3)
)


def test_a_worked_box():
    box = TurnedBox(100, 50, length=50, thickness=10, angle=math.atan2(3, 4))
    assert box.outline == pytest.approx(np.array([(83, 31), (123, 61), (117, 69), (77, 39)]))
    assert box.bounds == pytest.approx([77, 31, 123, 69])


@pytest.mark.parametrize("corners", [[10, 20, 110, 40], [10, 20, 30, 220]])
def test_an_upright_box_keeps_its_sides(corners):
    box = TurnedBox.upright(corners)
    assert box.bounds == pytest.approx(corners)
    assert box.thickness == 20


@settings(derandomize=True)
@given(boxes)
def test_a_box_is_the_one_around_its_own_outline(box):
    assert TurnedBox.around(box.outline) == pytest.approx(box, abs=0.02)
    points = np.array([(3.0, 4.0), (-20, 900)])
    assert box.from_picture(box.to_picture(points)) == pytest.approx(points)
