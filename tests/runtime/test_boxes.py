import numpy as np

from insulator_yolo.runtime.boxes import Boxes

ROWS = [[0, 0, 4, 4, 0.5, 2], [1, 1, 5, 5, 0.9, 0], [2, 2, 6, 6, 0.5, 1]]


def test_the_parts_of_a_box_stay_together_when_boxes_are_sorted_selected_and_joined():
    boxes = Boxes.from_rows(np.array(ROWS))
    assert boxes.best_first().classes.tolist() == [0, 2, 1]
    assert Boxes.joined([boxes[2], boxes[boxes.scores > 0.6]]).to_rows().tolist() == [ROWS[2], ROWS[1]]
    assert Boxes.joined([]).corners.shape == boxes[[]].corners.shape == (0, 4)
