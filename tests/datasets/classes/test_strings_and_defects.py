import pytest

from insulator_yolo import InputError
from insulator_yolo.datasets.classes.strings_and_defects import class_roles, defect_classes


def numbered(names):
    return dict(enumerate(names.split(",")))


@pytest.mark.parametrize(
    ("names", "strings", "defects", "expected"),
    [
        ("pollution-flashover,broken,insulator,good", (), (), ([2], [0, 1])),
        ("Broken shell,notbroken-notflashed,No issues,Flashover damage", (), (), ([], [0, 3])),
        ("Strings_,non-defective insulator,Defects,disc", (), (), ([0], [2])),
        ("Broken insulator,insulator,Good insulator shell,pollution-flashover", (), (), ([1], [0, 3])),
        ("Broken insulator,insulator,Good insulator shell,pollution-flashover", (), ["broken insulator"], ([1], [0])),
        ("kette,bruch,heil", ["Kette"], ["BRUCH"], ([0], [1])),
        ("insulator,broken,flashover", (), ["broken"], ([0], [1])),
    ],
)
def test_good_discs_are_never_defects_in_inspecting_or_scoring(names, strings, defects, expected):
    assert class_roles(numbered(names), strings, defects) == expected
    assert defect_classes(numbered(names), defects) == expected[1]


@pytest.mark.parametrize("unclear", ["nest", "no cotter pin", "not good", "broken no cap", "good or broken"])
def test_an_unclear_class_is_never_taken_for_healthy(unclear):
    names = numbered(f"insulator,broken,{unclear}")
    assert defect_classes(names, ()) == [1, 2]
    with pytest.raises(InputError, match=r"--defect.*--string"):
        class_roles(names, (), ())


@pytest.mark.parametrize("names", ["kette,bruch", "insulator"])
def test_inspecting_needs_a_defect_class(names):
    with pytest.raises(InputError, match=r"--defect.*--string"):
        class_roles(numbered(names), (), ())
