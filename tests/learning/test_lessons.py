"""What is taught, where, and what is held out."""

from pathlib import Path

import numpy as np
import pytest
from flights import paint, photo

from insulator_yolo.inspection.search.frame import Frame
from insulator_yolo.inspection.search.looks import Look
from insulator_yolo.learning.checking import hold_out
from insulator_yolo.learning.classes import Classes
from insulator_yolo.learning.lessons import Label, Lesson
from insulator_yolo.learning.patches import TILE, cut_patches
from insulator_yolo.learning.sources import read_lessons
from insulator_yolo.runtime.boxes import Boxes
from insulator_yolo.runtime.turned import TurnedBox

CLASSES = Classes(["broken", "insulator", "rust"], string_ids=[1], defect_ids=[0, 2])


def test_a_folder_teaches_only_its_labelled_photos_and_the_classes_that_it_uses(tmp_path):
    for number, name in enumerate(("rusty", "healthy", "unchecked")):
        photo(f"set/{name}.jpg", shapes=(), size=(400 + 100 * number, 240))
    Path("set/classes.txt").write_text("Broken\nrust\n")
    Path("set/rusty.txt").write_text("1 0.5 0.5 0.25 0.5\n")
    Path("set/healthy.txt").write_text("")

    lessons, notes = read_lessons(Path("set"), ["broken", "insulator"], 10, tmp_path)

    healthy, rusty = sorted(lessons, key=lambda lesson: lesson.path)
    assert (healthy.labels, rusty.labels) == ([], [Label("rust", [150, 60, 250, 180])])
    assert CLASSES.checked(healthy, np.array([(5, 5)])).ravel().tolist() == [False, False, True]
    assert notes == ["1 photos have no label file, and so teach nothing"]


def test_an_undecided_finding_on_a_checked_string_teaches_nothing():
    string, doubt = TurnedBox.upright([0, 0, 100, 20]), TurnedBox.upright([40, 0, 60, 20])
    lesson = Lesson(Path(), "T1", defect_free=[string], undecided=[doubt])
    on_string, on_doubt, elsewhere = CLASSES.checked(lesson, np.array([(10, 10), (50, 10), (10, 90)])).T.tolist()
    assert (on_string, any(on_doubt), any(elsewhere)) == ([True, False, True], False, False)


@pytest.mark.parametrize("angle", [0, 0.8])
def test_a_tiles_labels_and_checked_places_stay_on_their_pixels(angle):
    picture = paint((1200, 1200), [((255, 255, 255), (580, 480, 620, 520))])
    mark = TurnedBox.upright([580, 480, 620, 520])
    lesson = Lesson(Path(), "T1", [Label("rust", [580, 480, 620, 520])], defect_free=[mark])
    nothing = Boxes.joined([])
    look = Look(TurnedBox(600, 500, 800, 200, angle), 0.8, nothing, nothing, nothing)
    rng = np.random.default_rng(0)
    (patch,) = cut_patches(lesson, Frame(picture.size, lambda _: picture), ([], [look]), CLASSES, rng).labels
    anchors = np.mgrid[2:TILE:4, 2:TILE:4].reshape(2, -1).T

    for _ in range(8):
        tile = patch.tile(rng, CLASSES, anchors)
        grey = tile.pixels.max(axis=2)
        rows, columns = np.nonzero(grey >= grey.max() - 2)
        (box,) = tile.labels.corners
        assert (columns.mean(), rows.mean()) == pytest.approx((box[:2] + box[2:]) / 2, abs=2)
        assert anchors[tile.checked[0]].mean(0) == pytest.approx((box[:2] + box[2:]) / 2, abs=3)


def lessons_of(*towers):
    return [Lesson(Path(), tower, [Label("rust", [0, 0, 9, 9])] * count) for tower, count in towers]


def test_whole_towers_are_held_out():
    training, held_out = hold_out(lessons_of(*[(f"T{i % 8}", 1) for i in range(24)]), CLASSES)
    assert len(held_out) == 6
    assert not {lesson.group for lesson in training} & {lesson.group for lesson in held_out}


@pytest.mark.parametrize("towers", [[("T1", 10), ("T1", 10)], [("T1", 2), ("T2", 2)], [("T1", 20), ("T2", 1)]])
def test_nothing_is_held_out_where_that_would_tell_nothing(towers):
    lessons = lessons_of(*towers)
    assert hold_out(lessons, CLASSES) == (lessons, [])
