"""What several reviewers' actions come to, in the outputs and for learning."""

import json
import shutil
from pathlib import Path

import pytest
from desk import action, drawing, saved
from flights import BROKEN, DEFECTIVE, STRING, corners, csv_rows, decide, film, paint, photo
from helpers import ROOT, cli
from PIL import Image
from pycocotools.coco import COCO

from insulator_yolo import InputError, inspect, review
from insulator_yolo.inspection.report.labels import reviewed_photos
from insulator_yolo.inspection.store import open_store
from insulator_yolo.inspection.summary import Summary

OUTPUTS = ("findings.csv", "findings.geojson", "detections.json", "tower-status.csv")


def views(folder="out"):
    with open_store(Path(folder), create=False) as store:
        return Summary(store).views


def colour_at(name, x, y):
    """Of one of the report's pictures, at shares of its sides."""
    picture = Image.open(f"out/report-pictures/{name}.jpg")
    return pytest.approx(picture.getpixel((int(x * picture.width), int(y * picture.height))), abs=25)


def retrain(network):
    network.side += 32  # so that its boxes move a little
    Path("insulator-n.pt").write_text(str(network.side))


@pytest.fixture
def one(network):
    """The view of one defective photo at T1."""
    photo("flight/a.jpg", (46.8401, -91.99), size=(900, 600))
    Path("towers.csv").write_text("tower,lat,lon\nT1,46.84,-91.99")
    inspect("flight", "out", towers="towers.csv")
    return views()[0]


def test_two_reviewers_files_merge_alike_in_either_order_and_a_conflict_stays_until_it_is_settled(one):
    first, second = (sighting.finding.id for sighting in one.sightings)
    ann = [action(first, "verdict", "confirmed"), action(second, "verdict", "rejected")]
    bob = [action(subject, "verdict", "rejected", "Bob", minute=5) for subject in (first, second)]
    ann += drawing(one.id, [400, 300, 450, 350])
    bob += drawing(one.id, [402, 301, 451, 352], author="Bob")  # the same defect
    files = [saved(ann, "ann.json"), saved(bob, "bob.json")]
    shutil.copytree("out", "other")
    for folder, order in (("out", files), ("other", files[::-1])):
        for file in order:
            assert cli("review", folder, file).exit_code == 0
    assert [Path("out", name).read_text() for name in OUTPUTS] == [Path("other", name).read_text() for name in OUTPUTS]
    assert [row["review"] for row in csv_rows()] == ["confirmed", "disputed", "rejected"]
    assert csv_rows()[1]["reviewers"] == "Ann: confirmed; Bob: rejected"
    assert all('"disputed"' in Path("out", name).read_text() for name in OUTPUTS[1:3])

    settling = action(first, "verdict", "rejected", "Bob", minute=6, overrules=ann[:1])
    assert review("out", [saved([settling]), *files]).findings[1]["review"] == "rejected"


def test_the_later_decision_wins_only_where_one_has_no_author(one):
    finding = one.sightings[0].finding.id
    decide({finding: "rejected"}, time="2027-01-01T00:00:00Z")
    assert review("out", saved([action(finding, "verdict", "confirmed")])).findings[0]["review"] == "confirmed"
    assert decide({finding: "rejected"}, time="2027-01-03T00:00:00Z").findings[0]["review"] == "rejected"


def test_two_classes_are_a_dispute_and_two_boxes_are_not(one):
    first, second = (sighting.finding.id for sighting in one.sightings)
    actions = [action(first, "class", "rust"), action(first, "class", "nest", "Bob", minute=1)]
    actions += [action(second, "box", [1, 1, 9, 9]), action(second, "box", [800, 500, 999, 999], "Bob", minute=1)]
    renamed, moved = review("out", saved(actions)).findings
    assert (renamed["review"], renamed["reviewers"]) == ("disputed", "Ann: rust; Bob: nest")
    assert (moved["review"], corners(moved)) == ("unreviewed", [800, 500, 900, 600])


def test_a_new_model_doubles_nothing_that_was_decided_or_drawn_before_the_file_is_applied(one, network):
    first = one.sightings[0].finding
    actions = [action(first.id, "verdict", "confirmed"), action(first.id, "class", "rust")]
    actions += [action(one.gallery[0].strip.id, "checked", True)]
    actions += drawing(one.id, [555, 305, 628, 385], "nest")  # which the first model found too, but was not shown
    retrain(network)
    network.names = network.names | {1: "missing-disc"}
    assert inspect("flight", "out").findings[0]["id"] != first.id
    rows = review("out", saved(actions)).findings
    assert [(row["class"], row["review"]) for row in rows] == [("nest", "confirmed"), ("rust", "confirmed")]
    assert [string.is_checked for string in views()[0].gallery] == [True]


def test_a_box_drawn_over_a_finding_in_sight_does_not_hide_it(one):
    finding = one.sightings[0].finding
    rows = review("out", saved(drawing(one.id, finding.box.corners, "broken", beside=[finding.id]))).findings
    assert [row["review"] for row in rows] == ["confirmed", "unreviewed", "unreviewed"]


def test_a_videos_decisions_outlast_a_run_that_shows_them_in_other_frames(network):
    frames = [
        paint((900, 600), [(colour, [side + 4 * i for side in box]) for colour, box in DEFECTIVE]) for i in range(9)
    ]
    film("flight/a.mp4", frames)
    scores = iter([0.5] * 2)
    run = network._run
    network._run = lambda image: run(image) * [1, 1, 1, 1, next(scores, 1), 1]  # the first frame is not the best
    before = inspect("flight", "out").findings
    network._run = run
    after = inspect("flight", "out", rate=4).findings
    assert before[0]["second"] != after[0]["second"]
    assert [row["review"] for row in decide({before[0]["id"]: "confirmed"}).findings].count("unreviewed") == 1
    assert len(csv_rows()) == 2

    (string,) = [string for view in views() for string in view.gallery]
    assert colour_at(string.picture, 0.5, 0.5) == STRING
    review("out", saved(drawing(views()[-1].id, [320, 330, 360, 370])))
    (drawn,) = [each for view in views() for each in view.sightings if each.added_by]
    assert colour_at(drawn.picture, 0.5, 0.5) == BROKEN


def test_a_drawing_goes_with_its_last_verdict(one):
    drawn = drawing(one.id, [10, 10, 60, 60])
    subject = drawn[0]["subject"]
    drawn += [action(subject, "verdict", "confirmed", "Bob"), action(subject, "verdict", None, minute=1)]
    assert review("out", saved(drawn)).findings[0]["reviewers"] == "Bob: confirmed"
    assert len(review("out", saved([action(subject, "verdict", None, "Bob", minute=1)])).findings) == 2


def test_a_false_string_leaves_the_outputs_and_clears_no_tower(one):
    actions = [action(sighting.finding.id, "verdict", "rejected") for sighting in one.sightings]
    actions.append(action(one.gallery[0].strip.id, "verdict", "rejected"))
    result = review("out", saved(actions + drawing(one.id, [50, 50, 90, 250], "insulator", "string")))
    assert (result.towers[0]["status"], result.towers[0]["usable_photos"]) == ("incomplete", 0)
    assert [(box["bbox"], box["added_by"]) for box in COCO("out/detections.json").anns.values()] == [
        ([50, 50, 40, 200], "Ann")
    ]


def test_the_gallery_has_strings_and_defects_below_the_threshold(network):
    inspect(photo("a.jpg", size=(900, 600)), "out", conf=0.95)
    (view,) = views()
    (string,) = view.gallery
    assert (view.strings, view.sightings, [hint.score for hint in string.strip.hints]) == ([], [], [0.8, 0.6])
    assert (colour_at(string.picture, 0.27, 0.5), colour_at(string.picture, 0.5, 0.5)) == (BROKEN, STRING)


def test_a_box_drawn_while_the_flight_is_away_gets_a_sharp_picture_once_it_is_pointed_at(one):
    Path("flight").rename("moved")
    photo("flight/a.jpg", shapes=(), size=(900, 600))  # another flight's photo of the same name
    review("out", saved(drawing(one.id, [310, 320, 350, 360], beside=[one.sightings[0].finding.id])))
    name = views()[0].sightings[0].picture

    def is_rough():
        with open_store(Path("out"), create=False) as store:
            return store.picture(name).rough

    assert (is_rough(), colour_at(name, 0.5, 0.5), reviewed_photos("out")[0].path) == (True, BROKEN, None)
    with pytest.raises(InputError, match=r"none of the inspected files is there.*a\.jpg"):
        review("out", [], flight="flight")
    review("out", [], flight="moved")
    assert (is_rough(), reviewed_photos("out")[0].path) == (False, Path("moved/a.jpg").resolve())


def test_learning_gets_only_what_a_person_checked(one):
    photo("flight/b.jpg", shapes=DEFECTIVE[:1], size=(900, 600))
    photo("flight/c.jpg", shapes=(), size=(900, 600))
    photo("flight/d.jpg", shapes=DEFECTIVE[:2], size=(900, 600))
    inspect("flight", "out")
    a, b, c, d = views()
    actions = [action(view.gallery[0].strip.id, "checked", True) for view in (a, d)]
    actions += [action(a.sightings[0].finding.id, "verdict", "rejected"), *drawing(a.id, [400, 300, 450, 350])]
    actions += [action(b.gallery[0].strip.id, "verdict", "rejected"), action(c.id, "checked", True)]
    review("out", saved([*actions, action(d.id, "verdict", "incomplete")]))

    a, b, c = reviewed_photos("out")
    names = [[box.name for box in boxes] for boxes in (a.defects, a.rejected_defects, a.undecided_defects)]
    assert (names, len(a.checked_strings), a.tower) == ([["rust"], ["broken"], ["pollution-flashover"]], 1, "T1")
    assert (len(b.rejected_strings), b.checked_strings, b.checked_whole, c.checked_whole) == (1, [], False, True)
    images = COCO("out/detections.json").imgs.values()
    assert [(image["checked"], image["missed_defect"]) for image in images] == [
        (False, False),
        (False, False),
        (True, False),
        (False, True),
    ]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"field": "colour"}, 'field "colour" is not one of'),
        ({"value": "maybe"}, "actions.1.value: Input should be 'confirmed'"),
        ({"field": "box", "value": [9, 9, 1, 1]}, "left, top, right and bottom"),
        ({"field": "box", "value": [0, 0, float("nan"), 1]}, "actions.1.value.2"),
        ({"field": "class", "value": "a\nb"}, "actions.1.value"),
        ({"field": "class", "value": " "}, "at least 1 character"),
        ({"field": "note", "value": "x" * 2001}, "at most 2000"),
        ({"field": "drawn", "value": None}, "actions.1.value"),
        ({"author": 7}, "actions.1.author"),
        ({"time": "0001-01-01T00:00+23:00"}, "actions.1.time"),
        ({"id": "first", "value": "rejected"}, "Two different decisions have the id first"),
    ],
)
def test_a_bad_file_names_its_fault_and_stores_nothing(stored_format_2, change, cause):
    good = action(stored_format_2, "verdict", "confirmed") | {"id": "first"}
    with pytest.raises(InputError, match=cause):
        review("out", saved([good, good | {"id": "second"} | change]))
    assert review("out", []).findings[1]["review"] == "rejected"


@pytest.fixture
def stored_format_2():
    """The id of its rejected finding. It has a marked photo and a healthy one. Never regenerate it."""
    Path("out").mkdir()
    shutil.copy(ROOT / "tests/stored/inspection-2.sqlite", "out/inspection.sqlite")
    return "ae85c8f6d8d39c5e"


def test_a_folder_stored_in_format_2_opens_whole_and_can_be_drawn_on(stored_format_2):
    result = review("out", [])
    assert [(row["class"], row["review"]) for row in result.findings] == [
        ("broken", "confirmed"),
        ("pollution-flashover", "rejected"),
    ]
    marked, healthy = views()
    assert (marked.has_missed_defect, len(marked.gallery), len(healthy.gallery)) == (True, 1, 1)
    assert colour_at(marked.gallery[0].picture, 0.5, 0.5) == STRING
    assert len(review("out", saved(drawing(healthy.id, [400, 300, 450, 350]))).findings) == 3


@pytest.mark.parametrize("text", ["[" * 100_000, json.dumps({"format": 3}), "{}", ""])
def test_other_files_are_refused(stored_format_2, text):
    Path("other.json").write_text(text)
    with pytest.raises(InputError, match="not a file of decisions"):
        review("out", "other.json")
