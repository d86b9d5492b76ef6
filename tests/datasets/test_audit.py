import io
import json
import shutil
from pathlib import Path

import formats
import numpy as np
import pytest
from formats import SAMPLES, photo, picture, put
from helpers import cli, python
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageEnhance
from ultralytics.data.utils import verify_image_label

from insulator_yolo import audit
from insulator_yolo.datasets.copies import SAME_PHOTO, copies_between, fingerprints, group_copies, similarity


@pytest.fixture
def data(tmp_path):
    formats.ultralytics_yolo(tmp_path / "set", SAMPLES)
    return tmp_path / "set"


def encoded(image, quality=90):
    image.save(file := io.BytesIO(), "JPEG", quality=quality)
    return file


@given(
    st.integers(0, 999), st.sampled_from(Image.Transpose), st.floats(0.4, 2), st.floats(0.6, 1.4), st.integers(25, 95)
)
def test_a_copy_is_found_in_any_pose_size_brightness_and_quality(seed, pose, scale, brightness, quality):
    copy = ImageEnhance.Brightness(photo(seed, (round(200 * scale), round(140 * scale)))).enhance(brightness)
    files = [encoded(photo(seed)), encoded(photo(seed + 1)), encoded(copy.transpose(pose), quality)]
    assert group_copies(fingerprints(files)[0]).tolist() == [0, 1, 0]


def test_the_quick_bound_loses_no_pair():
    rng = np.random.default_rng(0)
    these = rng.normal(size=(300, 16, 16)).astype(np.float32)
    those = (these + rng.normal(size=these.shape) * 0.88).astype(np.float32).transpose(0, 2, 1)
    these, those = (x / np.linalg.norm(x, axis=(1, 2), keepdims=True) for x in (these, those))
    expected = [(i, j) for i, one in enumerate(these) for j in np.flatnonzero(similarity(one, those) >= SAME_PHOTO)]
    assert 30 < len(expected) < 270
    assert list(copies_between(these, those)) == expected


def test_blank_pictures_are_not_copies_of_each_other():
    assert group_copies(fingerprints([encoded(Image.new("L", (64, 64), v)) for v in (0, 90, 200)])[0]).tolist() == [
        0,
        1,
        2,
    ]


def test_a_clean_set_exits_0_and_lists_its_backgrounds(data):
    result = cli("audit", data / "data.yaml")
    assert (result.exit_code, "Picture without labels (1)" in result.output) == (0, True)


def test_a_leak_exits_1_with_its_pair_and_a_sheet(data):
    photo("a").rotate(90, expand=True).save(data / "images/val/[bold]renamed.png")
    result = cli("audit", data / "data.yaml", "--json", "report/audit.json")
    report = json.loads(Path("report/audit.json").read_text())
    assert (result.exit_code, "[bold]renamed.png" in result.output) == (1, True)
    assert report["leaks"] == [[str(data / "images/train/a.JPG"), str(data / "images/val/[bold]renamed.png")]]
    assert Image.open("report/audit-leaks.jpg").width > 400


def test_one_folder_used_for_two_splits_leaks(data):
    put(data / "data.yaml", "train: images/train\nval: [images/train]\nnc: 3")
    assert audit(data / "data.yaml").leaked() == {"val": 3}


@pytest.mark.parametrize(
    ("file", "content", "kind"),
    [
        ("labels/train/a.txt", "0 0.95 0.5 0.2 0.2", "box out of range"),
        ("labels/train/a.txt", "0 nan 0.5 0.2 0.2", "box out of range"),
        ("labels/train/a.txt", "0 0.5 0.5 0 0.2", "empty box"),
        ("labels/train/a.txt", "0 0.5 0.5 0.2 0.2\n0 .50 .5 .2 .2", "doubled box"),
        ("labels/train/a.txt", "3 0.5 0.5 0.2 0.2", "unknown class id"),
        ("labels/train/a.txt", "0,0.5,0.5,0.2,0.2", "corrupt file"),
        ("labels/train/gone.txt", "0 0.5 0.5 0.2 0.2", "label without picture"),
        ("images/train/a.JPG", "not a picture", "corrupt file"),
    ],
)
def test_each_fault_is_listed_with_its_file(data, file, content, kind):
    put(data / file, content)
    assert [p[:2] for p in audit(data / "data.yaml").problems if p.kind != "picture without labels"] == [
        (kind, data / file)
    ]
    assert cli("audit", data / "data.yaml").exit_code == 1


def test_roboflow_paths_and_list_files(tmp_path):
    formats.roboflow_yolo(tmp_path / "set", SAMPLES)
    assert audit("set/data.yaml").as_json()["pictures"] == {"train": 3, "val": 1}
    picture(tmp_path / "set/valid/images/e.jpg", seed="a")
    put(tmp_path / "set/val.txt", "./valid/images/e.jpg\n")
    put(tmp_path / "set/data.yaml", "train: train/images\nval: val.txt\nnc: 3")
    result = audit("set/data.yaml")
    assert (len(result.leaks), [problem.kind for problem in result.problems]) == (1, ["picture without labels"])


@pytest.mark.parametrize("text", [None, "train: [", "names: [a]", "train: nowhere\nnames: [a]", "train: .\nval: ."])
def test_usage_errors_exit_2_and_name_the_file(data, text):
    if text:
        put(data / "other.yaml", text)
    result = cli("audit", data / "other.yaml")
    assert (result.exit_code, "other.yaml" in result.output) == (2, True)


def test_dataset_commands_do_not_load_pytorch(data):
    code = "import sys, insulator_yolo as i, insulator_yolo.cli; i.audit(i.prepare(sys.argv[1], 'out').data_yaml)"
    assert python(code + "; print('torch' in sys.modules)", data) == "False\n"


def test_a_label_file_with_a_byte_order_mark_is_reported_since_ultralytics_skips_it(tiny):
    folder = Path(shutil.copytree(tiny.parent, "copy"))
    picture = next(folder.glob("images/train/*.jpg"))
    label = folder / "labels/train" / f"{picture.stem}.txt"
    label.write_text(label.read_text(), encoding="utf-8-sig")
    skipped_by_ultralytics = verify_image_label((str(picture), str(label), "", False, 3, 0, 0, False))[0] is None
    assert skipped_by_ultralytics
    assert "byte order mark" in str(audit(folder / "data.yaml").as_json())
