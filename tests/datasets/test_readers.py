import json
from pathlib import Path
from tempfile import TemporaryDirectory

import formats
import pytest
from formats import NAMES, SAMPLES, WITH_SPLITS, WRITERS, picture, put, read_back, voc_text
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from insulator_yolo import InputError, prepare
from insulator_yolo.datasets.readers import read_source

EXPECTED = {stem: (split, sorted(boxes)) for split, stem, boxes in SAMPLES}


@pytest.mark.parametrize("write", WRITERS)
def test_every_format_prepares_to_the_same_labels(write, tmp_path):
    write(tmp_path / "in", SAMPLES)
    result = prepare("in", "out")
    assert result.classes == ["pollution-flashover", "broken", "insulator", *["good"] * (write is formats.idid)]
    assert {stem: boxes for stem, (_, boxes) in read_back("out").items()} == {s: b for s, (_, b) in EXPECTED.items()}
    assert write not in WITH_SPLITS or read_back("out") == EXPECTED
    assert [problem for problem in result.problems if "background" not in problem] == []


def span(side):
    return st.lists(st.integers(0, side), min_size=2, max_size=2, unique=True).map(sorted)


BOXES = st.builds(lambda n, x, y: (n, x[0], y[0], x[1], y[1]), st.sampled_from(NAMES), span(formats.W), span(formats.H))


@given(st.sampled_from(WRITERS), st.lists(st.lists(BOXES, min_size=1, max_size=5, unique=True), min_size=1, max_size=3))
def test_any_boxes_survive_any_format(write, pictures):
    with TemporaryDirectory() as folder:
        write(Path(folder), [("train", f"p{i}", boxes) for i, boxes in enumerate(pictures)])
        source = read_source(Path(folder), Path(folder))[1]
    for read, boxes in zip(sorted(source.pictures.values(), key=lambda p: p.name.stem), pictures, strict=True):
        pixels = [
            (name, *(round(v * side) for v, side in zip(corners, formats.SIZE * 2))) for name, corners in read.boxes
        ]
        assert sorted(pixels) == sorted(boxes)


@settings(max_examples=150)
@given(
    st.sampled_from(WRITERS),
    st.integers(0, 99),
    st.floats(0, 1),
    st.integers(0, 9),
    st.sampled_from([b"", b"null", b"-", b"e999", b"[]", b'"', b"\xff", b"<"]),
)
def test_a_damaged_label_file_gives_sound_boxes_or_a_clear_error(write, choice, where, length, junk):
    with TemporaryDirectory() as folder:
        write(Path(folder), SAMPLES)
        files = sorted(f for f in Path(folder).rglob("*.*") if f.is_file() and "jp" not in f.suffix.lower())
        file = files[choice % len(files)]
        content = file.read_bytes()
        file.write_bytes(content[: (at := int(where * len(content)))] + junk + content[at + length :])
        try:
            pictures = read_source(Path(folder), Path(folder))[1].pictures.values()
        except InputError:
            return
    assert all(0 <= x1 < x2 <= 1 and 0 <= y1 < y2 <= 1 for p in pictures for _, (x1, y1, x2, y2) in p.boxes)


@pytest.mark.parametrize("write", WRITERS)
def test_a_bad_box_costs_only_itself(write, tmp_path):
    bad = [("broken", 500, 500, 600, 600), ("broken", 40, 30, 60, 70), ("broken", float("nan"), 1, 5, 5)]
    write(tmp_path / "in", [("train", "a", SAMPLES[0][2] + bad), *SAMPLES[1:]])
    problems = [problem for problem in prepare("in", "out").problems if "box left out" in problem]
    assert read_back("out")["a"][1] == EXPECTED["a"][1]
    assert len(problems) == 3
    assert all("a." in problem for problem in problems)


@pytest.mark.parametrize(
    "line",
    [
        "0,0.25,0.5,0.1,0.2",
        "0, 0.25, 0.5, 0.1, 0.2",
        "0;0,25;0,5;0,1;0,2",
        "0.0\t.25\t.5\t.1\t.2 0.9",
        "\ufeff0 0,25 0,5 0,1 0,2\r\n\r\n",
    ],
)
def test_yolo_lines_as_people_save_them(line, tmp_path):
    formats.roboflow_yolo(tmp_path / "in", SAMPLES)
    put(tmp_path / "in/train/labels/a.txt", line)
    prepare("in", "out")
    assert read_back("out")["a"][1] == [("broken", 40, 64, 60, 96)]


@pytest.mark.parametrize("orientation", [5, 6, 7, 8])
@pytest.mark.parametrize("labelled_upright", [True, False])
def test_boxes_stay_on_their_object_in_an_exif_rotated_photo(orientation, labelled_upright, tmp_path):
    from PIL import ImageOps
    from ultralytics.utils.patches import imread

    formats.cvat_voc(tmp_path / "in", SAMPLES)
    stored, exif = Image.new("RGB", formats.SIZE), Image.Exif()
    stored.paste("white", (16, 32, 64, 48))
    exif[0x0112] = orientation
    stored.save(file := tmp_path / "in/JPEGImages/a.jpg", "MPO", exif=exif, save_all=True, append_images=[stored])
    seen = ImageOps.exif_transpose(Image.open(file)) if labelled_upright else stored
    box = seen.convert("L").point(lambda value: value > 128).getbbox()
    put(tmp_path / "in/Annotations/a.xml", voc_text("a.jpg", [("broken", *box)], seen.size))
    prepare("in", "out")
    trained_on = Image.fromarray(imread("out/images/train/a.jpg")[..., 0] > 128)
    assert read_back("out", trained_on.size)["a"][1] == [("broken", *trained_on.getbbox())]


def test_repeated_names_in_different_folders_keep_their_own_labels(tmp_path):
    for i in range(4):
        picture(tmp_path / f"in/flight{i}/images/DJI_0001.JPG", seed=i)
        put(tmp_path / f"in/flight{i}/xml/DJI_0001.xml", voc_text("DJI_0001.JPG", [("broken", i, 0, 50, 50)]))
    prepare("in", "out")
    assert {stem: boxes[0][1] for stem, (_, boxes) in read_back("out").items()} == {
        f"flight{i}_images_DJI_0001": i for i in range(4)
    }


def test_idid_conditions(tmp_path):
    formats.idid(tmp_path / "in", SAMPLES)
    file = tmp_path / "in/Train/labels_v1.2.json"
    entries = json.loads(file.read_text())
    conditions = [
        {"notbroken-notflashed": "notbroken-notflashed"},
        {"No issues": "No issues"},
        {"shell": "Broken", "glaze": "Flashover damage"},
    ]
    entries[0]["Labels"]["objects"] = [
        {"string": 0, "bbox": [i, 0, 9, 9], "conditions": c} for i, c in enumerate(conditions)
    ]
    put(file, entries)
    prepare("in", "out")
    assert [box[:2] for box in read_back("out")["a"][1]] == [
        ("broken", 2),
        ("good", 0),
        ("good", 1),
        ("pollution-flashover", 2),
    ]


def test_xml_entities_are_not_expanded(tmp_path):
    formats.cvat_voc(tmp_path / "in", SAMPLES)
    put(
        tmp_path / "in/Annotations/a.xml",
        '<!DOCTYPE a [<!ENTITY e "secret">]>' + voc_text("a.jpg", [("&e;", 1, 1, 9, 9)]),
    )
    result = prepare("in", "out")
    assert "secret" not in result.classes
    assert "a.xml: file left out: Entities" in result.problems[0]


def test_an_unknown_format_lists_the_known_ones(tmp_path):
    picture(tmp_path / "in/a.jpg")
    with pytest.raises(InputError, match=r"(?s)Supervisely.*COCO.*IDID.*VOC.*CPLID.*YOLO"):
        prepare("in", "out")
