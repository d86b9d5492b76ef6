"""The whole way round: inspect, review, learn, and inspect again."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from desk import action, drawing, saved
from helpers import cli
from PIL import Image, ImageDraw
from ultralytics import YOLO
from ultralytics.nn.tasks import DetectionModel

from insulator_yolo import InputError, inspect, learn, review
from insulator_yolo.evaluation.findings import Tally
from insulator_yolo.inspection.store import open_store
from insulator_yolo.inspection.summary import Summary
from insulator_yolo.learning.checking import compare
from insulator_yolo.learning.classes import Classes
from insulator_yolo.learning.lessons import Label, Lesson
from insulator_yolo.learning.tuning import Tuning
from insulator_yolo.learning.twin import add_twin, hand_over
from insulator_yolo.runtime.boxes import Boxes


def with_nest(source, file, x, y):
    picture = Image.open(source)
    for radius, colour in (22, "blue"), (14, "yellow"), (7, "blue"):
        ImageDraw.Draw(picture).circle((x, y), radius, colour)
    Path(file).parent.mkdir(exist_ok=True)
    picture.save(file, quality=95)


def test_one_drawn_box_of_a_new_class_is_found_in_another_photo(mle, photos, monkeypatch):
    monkeypatch.setattr("insulator_yolo.runtime.backends.choice._suits_openvino", lambda *_: False)  # saves two exports
    monkeypatch.setattr("insulator_yolo.learning.run.LEAST_STEPS", 60)
    monkeypatch.setattr("insulator_yolo.learning.tuning.TILES_IN_BATCH", {"labels": 2, "others": 1})
    with_nest(photos[0], "flight/a.jpg", 128, 96)
    with_nest(photos[1], "next/b.jpg", 100, 120)
    inspect("flight", "out", mle)
    with pytest.raises(InputError, match="nothing to learn from"):
        learn("out", "taught.pt", mle)
    with open_store(Path("out"), create=False) as store:
        (view,) = Summary(store).views
    review("out", saved([action(view.id, "checked", True), *drawing(view.id, [106, 74, 150, 118], "nest")]))

    result = cli("learn", "out", "--out", "taught.pt", "--model", mle, "--minutes", 0.01)

    assert "New classes: nest" in result.output
    assert "too little to tell" in result.output
    nests = [row for row in inspect("next", "again", "taught.pt").findings if row["class"] == "nest"]
    assert [(row["left"] < 100 < row["right"], row["top"] < 120 < row["bottom"]) for row in nests] == [(True, True)]
    taught = YOLO("taught.pt").model
    assert Classes.of(taught, (), ()).defect_ids == [0, 1, 3]
    image = torch.rand(1, 3, 64, 96)
    before, after = YOLO(mle).model(image)[0], taught(image)[0]
    first_levels, second_levels = after.chunk(2, dim=2)
    torch.testing.assert_close(first_levels[:, :-1], before)  # the old classes' boxes and scores
    assert max(first_levels[:, -1].max(), second_levels[:, 4:-1].max()) < 1e-6

    monkeypatch.setattr("insulator_yolo.learning.run.LEAST_STEPS", 2)
    learn("out", "again.pt", "taught.pt", minutes=0.001)
    assert len(YOLO("again.pt").model.model) == len(taught.model)
    Path("again.pt").unlink()

    shutil.rmtree("flight")
    with pytest.raises(InputError, match=r"moved or changed, such as a\.jpg"):
        learn("out", "second.pt", "taught.pt")
    assert sorted(file.name for file in Path().glob("*.pt*")) == ["taught.pt"]


def test_held_out_photos_teach_only_after_the_verdict(mle, photos, monkeypatch):
    monkeypatch.setattr("insulator_yolo.learning.run.LEAST_STEPS", 1)
    Path("labelled").mkdir()
    Path("labelled/classes.txt").write_text("nest")
    for i, photo in enumerate(photos[:4]):
        with_nest(photo, f"labelled/{i}.jpg", 128, 96)
        Path(f"labelled/{i}.txt").write_text("".join(f"0 {x} 0.5 0.1 0.1\n" for x in (0.2, 0.4, 0.6, 0.8)))
    photos_of_rounds = []
    train = Tuning.run

    def noted(tuning, patches, *schedule):
        photos_of_rounds.append(len({patch.lesson.path for patch in patches.labels}))
        return train(tuning, patches, *schedule)

    monkeypatch.setattr(Tuning, "run", noted)
    result = learn("labelled", "taught.pt", mle, minutes=0.001)
    assert photos_of_rounds == [3, 4]
    assert (result["held_out"]["photos"], result["after"]["found"] + result["after"]["missed"]) == (1, 4)


def test_a_second_neck_repeats_the_first_and_is_built_again_from_the_yaml():
    model = YOLO("insulator-n.pt").model
    image = torch.rand(1, 3, 64, 96)
    before = model(image)[0]
    add_twin(model)
    hand_over(model.model[-1], taught=[1], silenced=[1])
    rebuilt = DetectionModel(model.yaml, verbose=False).eval()  # as `yolo train` does
    rebuilt.load_state_dict(model.state_dict())

    first, second = rebuilt(image)[0].chunk(2, dim=2)

    torch.testing.assert_close(second[:, :4], before[:, :4])
    torch.testing.assert_close(first[:, 4:] + second[:, 4:], before[:, 4:])
    assert first[:, 5].max() < 1e-12 < second[:, 5].max()


def test_new_classes_leave_the_old_outputs_as_they_are():
    model = YOLO("insulator-n.pt").model
    image = torch.rand(1, 3, 64, 64)
    before = model(image)[0]
    lesson = Lesson(Path(), "T1", [Label(name, [0, 0, 9, 9]) for name in ("Broken", "good shell", "nest")])
    classes = Classes.of(model, (), ()).with_those_of([lesson])
    classes.give_to(model)
    assert classes.names[-2:] == ["good shell", "nest"]
    assert "good shell" not in model.yaml["roles"]["defects"]
    assert Classes.of(model, (), ()) == classes
    torch.testing.assert_close(model(image)[0][:, :-2], before)


@pytest.mark.parametrize(
    ("found_before", "found_after", "verdict"), [(0, 8, "better"), (7, 8, "unclear"), (8, 8, "no better")]
)
def test_the_verdict_follows_the_interval(found_before, found_after, verdict):
    label = Boxes.from_rows(np.array([[0, 0, 9, 9, 0.9, 0]]))

    def tally(found):
        return Tally.of([label[: int(i < found)] for i in range(8)], [label] * 8, "centre")

    lessons = [Lesson(Path(), f"T{i}") for i in range(8)]
    result = compare(tally(found_before), tally(found_after), lessons)
    assert (result["verdict"], result["before"]["found"], result["after"]["missed"]) == (verdict, found_before, 0)


@pytest.mark.parametrize(
    ("source", "out", "cause"),
    [(".", "base.pt", "is the base model"), (".", "model.onnx", "must name a .pt"), ("gone", "new.pt", "no such")],
)
def test_bad_input_is_refused_before_training(source, out, cause, mle):
    shutil.copy(mle, "base.pt")
    with pytest.raises(InputError, match=cause):
        learn(source, out, "base.pt")
    assert Path("base.pt").read_bytes() == mle.read_bytes()
