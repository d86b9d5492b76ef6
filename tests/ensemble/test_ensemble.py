import os
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from helpers import cli, python, reversed_classes, untrained
from PIL import Image
from ultralytics import YOLO

from insulator_yolo import InputError, anomaly_scores, build_ensemble
from insulator_yolo.ensemble.fusion import boost, mirror
from insulator_yolo.ensemble.member import Member


@pytest.fixture(scope="module")
def built(mle, ae, demo, tmp_path_factory):
    folder = tmp_path_factory.mktemp("ensemble")
    copies = [shutil.copy(mle, folder / "mle.pt"), shutil.copy(ae, folder / "ae.pt")]
    result = build_ensemble(copies, demo, folder / "E.pt", anomaly=copies[1])
    for copy in copies:
        copy.unlink()
    return result


def boxes(model, source, **options):
    return YOLO(model)(source, verbose=False, **options)[0].boxes.data


def test_it_validates_predicts_and_tracks_without_its_members_files(built, demo, photos):
    model = YOLO(built.file)
    assert [member.weight for member in model.model.members] == list(built.members.values())
    assert model.val(data=demo, plots=False).box.map50 == pytest.approx(built.map50, abs=0.02)
    assert built.map50 > min(built.members.values())
    result = model(photos[0])[0]
    assert result.names[2] == "insulator"
    assert 2 in result.boxes.cls
    assert result.boxes.conf.min() >= 0.25
    assert [
        model.track(photos[0], persist=True, classes=[2], tracker="bytetrack.yaml")[0].boxes.id is not None
        for _ in range(4)
    ][-1]
    model.save("again.pt")
    torch.testing.assert_close(boxes("again.pt", photos[0]), result.boxes.data, atol=0.2, rtol=0)


def test_it_opens_in_a_new_process_with_safe_loading(built, photos):
    code = "import sys, ultralytics as u; print('found', len(u.YOLO(sys.argv[1])(sys.argv[2])[0]) > 0)"
    assert "found True" in python(code, built.file, photos[0], env=os.environ | {"ULTRALYTICS_SAFE_LOAD": "true"})


def test_scores_depend_on_neither_conf_nor_the_batch(built, photos):
    photo, alone = Image.open(photos[0]), boxes(built.file, photos[0], conf=0.01)
    assert torch.equal(boxes(built.file, photos[0]), alone[alone[:, 4] > 0.25])
    torch.testing.assert_close(boxes(built.file, [photo, photo.resize((90, 300))], conf=0.01), alone, atol=1e-3, rtol=0)


def test_classes_match_by_name_and_members_may_come_in_any_order(built, mle, ae, demo, photos):
    other = build_ensemble([ae, reversed_classes(mle, "reversed.pt")], demo, "E.pt", anomaly=ae)
    torch.testing.assert_close(boxes(other.file, photos[0]), boxes(built.file, photos[0]), atol=1e-3, rtol=0)


def test_one_member_without_augmentation_is_that_member(mle, ae, demo, photos):
    result = cli("ensemble", mle, "--data", demo, "--no-tta", "--out", "E.pt")
    assert (result.exit_code, "E.pt (ensemble)" in result.output) == (0, True)
    plain = boxes("E.pt", photos[0])
    torch.testing.assert_close(plain[0], boxes(mle, photos[0], iou=0.5)[0], atol=1e-3, rtol=0)
    build_ensemble([mle], demo, "E.pt", anomaly=ae, tta=False)
    factor = boost(anomaly_scores(ae, photos[0])[0])
    assert factor > 1.001
    assert boxes("E.pt", photos[0])[0, 4].item() == pytest.approx(min(plain[0, 4].item() * factor, 1), abs=2e-3)


@pytest.mark.parametrize("cfg", ["yolov8n.yaml", "yolov10n.yaml", "yolo26n.yaml"])
@pytest.mark.parametrize("end2end", [False, True])
def test_every_kind_of_member_really_sees_the_mirrored_picture(cfg, end2end):
    network = YOLO(untrained(cfg, "member.pt")).model
    network.end2end = end2end
    member, picture = Member(network, "member.pt", 0.75, [0, 1, 2], 1.0), torch.rand(1, 3, 100, 150)
    with torch.no_grad():
        plain, mirrored = (member.detect(picture, flag)[0] for flag in (False, True))
        of_the_mirror = member.detect(picture.flip(3), False)[0]
    assert len(plain) > 0
    assert not np.array_equal(plain.scores, mirrored.scores)
    np.testing.assert_allclose(mirrored.to_rows(), mirror(of_the_mirror).to_rows(), atol=1e-5)


def blind(file):
    model = YOLO(untrained("yolov10n.yaml", file))
    for branch in model.model.model[-1].cv3:
        branch[-1].bias.data.fill_(-99)
    model.save(file)
    return file


def test_members_with_zero_map_and_photos_with_nothing_in_them(mle, demo, photos):
    assert "left out" in cli("ensemble", blind("blind.pt"), mle, "--data", demo, "--out", "E.pt").output
    assert YOLO("E.pt").model.member_files == ["best.pt"]
    assert len(boxes("E.pt", Image.new("RGB", (64, 64), (114, 114, 114)))) == 0
    assert build_ensemble(["blind.pt"], demo, "E.pt").map50 == 0
    assert len(boxes("E.pt", photos[0], conf=0)) == 0


def test_exporting_or_training_it_points_to_its_members(built):
    with pytest.raises(InputError, match=r"members can be exported instead: mle\.pt, ae\.pt"):
        YOLO(built.file).export(format="onnx")
    with pytest.raises(InputError, match="members can be trained"):
        YOLO(built.file).train()


def test_bad_input_names_the_file_and_the_cause(mle, built, demo):
    torch.save({"model": YOLO("yolo11n-cls.yaml").model}, "classifier.pt")
    untrained("yolo11n.yaml", "birds.pt", ["nest", "stork"])
    Path("text.pt").write_text("no")
    member = Path(shutil.copy(mle, "member.pt"))
    for arguments, message in [
        (["birds.pt", "--out", "E.pt"], "birds.pt: its classes (nest, stork)"),
        (["classifier.pt", "--out", "E.pt"], "classifier.pt: not a detector"),
        (["text.pt", "--out", "E.pt"], "text.pt: not a model"),
        (["yolo11n.pt", "--out", "E.pt"], "yolo11n.pt: no such model file"),
        ([built.file, "--out", "E.pt"], "an ensemble already"),
        (["--anomaly", mle, "--out", "E.pt"], "best.pt: it has no FPA"),
        (["--out", member.absolute()], "one of the members"),
        (["--out", "birds.pt"], "would be lost"),
    ]:
        result = cli("ensemble", member, *arguments, "--data", demo)
        assert (result.exit_code, message in result.output) == (2, True), result.output
    assert member.read_bytes() == mle.read_bytes()
    assert not Path("E.pt").exists()
