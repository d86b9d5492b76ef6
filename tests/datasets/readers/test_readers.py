import json
import re
from pathlib import Path
from tempfile import TemporaryDirectory

import formats
import pytest
from formats import SAMPLES, WITH_SPLITS, WRITERS, picture, put, read_back, voc_text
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
    assert [problem for problem in result.problems if not re.search("background|Visualization", problem)] == []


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


TURNED = ("broken", 90, 40, 110, 120)  # the box 60, 70, 140, 90 after a quarter turn


def boxes_read(folder):
    """The boxes of a folder's only picture in pixels, and the problems."""
    source = read_source(folder, folder)[1]
    (only,) = source.pictures.values()
    boxes = []
    for name, corners in only.boxes:
        boxes.append((name, *(round(value * side, 1) for value, side in zip(corners, formats.SIZE * 2))))
    return boxes, source.problems


def cvat_file(shape):
    return "annotations.xml", f"<annotations>{formats.cvat_image('a.jpg', shape)}</annotations>"


def labelme_file(*shapes):
    return "a.json", formats.labelme_content("a.jpg", [{"label": "broken"} | shape for shape in shapes])


def label_studio_file(region):
    return "export.json", [formats.label_studio_task("https://host.example/a.jpg?signature=x/y.z", [region])]


def coco_file(**more):
    content = formats.coco_content([("", "a", [("broken", 60, 70, 140, 90)])], "{}.jpg")
    content["annotations"][0] |= more
    return "result.json", content


def voc_file(inside):
    return "a.xml", voc_text("a.jpg", [("broken", 60, 70, 140, 90)]).replace("</object>", f"{inside}</object>")


@pytest.mark.parametrize(
    ("file", "content"),
    [
        cvat_file('<box label="broken" xtl="60" ytl="70" xbr="140" ybr="90" rotation="90.00"/>'),
        cvat_file('<ellipse label="broken" cx="100" cy="80" rx="40" ry="10" rotation="270"/>'),
        cvat_file('<polygon label="broken" points="90,40;110,60;100,120"/>'),
        cvat_file('<mask label="broken" rle="0, 1600" left="90" top="40" width="20" height="80"/>'),
        coco_file(attributes={"occluded": False, "rotation": 90.0}, segmentation=[]),
        voc_file("<attributes><attribute><name>rotation</name><value>90.0</value></attribute></attributes>"),
        voc_file("<robndbox><cx>100</cx><cy>80</cy><w>80</w><h>20</h><angle>1.570796</angle></robndbox>"),
        labelme_file({"shape_type": "mask", "points": [[90, 40], [109, 119]]}),
        labelme_file(
            {"group_id": 1, "points": [[90, 40], [110, 40], [100, 60]]},
            {"group_id": 1, "points": [[95, 100], [105, 100], [100, 120]]},
            {"label": "__ignore__", "points": [[1, 1], [9, 1], [9, 9]]},
        ),
        label_studio_file(formats.label_studio_region("broken", 110, 40, 190, 60, rotation=90)),
        label_studio_file({"points": [[45, 25], [55, 25], [50, 75]], "polygonlabels": ["broken"]}),
        label_studio_file({"x": 50, "y": 50, "radiusX": 5, "radiusY": 25, "ellipselabels": ["broken"]}),
    ],
)
def test_a_shape_becomes_the_box_that_encloses_it(file, content, tmp_path):
    picture(tmp_path / "a.jpg")
    put(tmp_path / file, content)
    assert boxes_read(tmp_path) == ([TURNED], [])


@pytest.mark.parametrize(
    ("file", "content"),
    [
        cvat_file('<polyline label="broken" points="90,40;110,60"/>'),
        labelme_file({"shape_type": "line", "points": [[90, 40], [110, 120]]}),
        label_studio_file({"x": 50, "y": 50, "width": 0.3, "keypointlabels": ["broken"]}),
        coco_file(bbox=[0.3, 0.4, 0.2, 0.1]),
        ("a.txt", "0 0.5 0.5 0.4 0.1 45"),
    ],
)
def test_what_is_no_box_is_reported_and_not_guessed_at(file, content, tmp_path):
    picture(tmp_path / "a.jpg")
    put(tmp_path / file, content)
    boxes, (problem,) = boxes_read(tmp_path)
    assert (boxes, "box left out" in problem) == ([], True)


def test_a_circle_is_its_centre_and_a_point_on_its_rim(tmp_path):
    picture(tmp_path / "a.jpg")
    file, content = labelme_file({"shape_type": "circle", "points": [[100, 80], [106, 88]]})
    put(tmp_path / file, content)
    assert boxes_read(tmp_path)[0] == [("broken", 90, 70, 110, 90)]


def test_a_cvat_track_labels_the_frames_that_it_is_inside(tmp_path):
    picture(tmp_path / "images/frame_000007.PNG")
    box = '<box frame="{}" outside="{}" xtl="90" ytl="40" xbr="110" ybr="120"/>'
    track = f'<track label="broken">{box.format(7, 0)}{box.format(8, 1)}</track>'
    put(tmp_path / "annotations.xml", f"<annotations>{track}</annotations>")
    assert boxes_read(tmp_path) == ([TURNED], [])


def test_label_studios_predictions_and_skipped_tasks_are_not_labels(tmp_path):
    tasks = []
    for name in "abc":
        picture(tmp_path / f"{name}.jpg")
        tasks.append(formats.label_studio_task(f"{name}.jpg", [formats.label_studio_region(*TURNED)]))
    tasks[0]["annotations"][0]["updated_at"] = "2026-05-02"
    tasks[0]["annotations"].append({"result": [], "updated_at": "2026-05-01"})
    tasks[1]["annotations"][0]["was_cancelled"] = True
    tasks[2] |= {"predictions": tasks[2]["annotations"], "annotations": []}
    put(tmp_path / "export.json", tasks)
    assert boxes_read(tmp_path)[0] == [TURNED]


def test_label_studios_own_class_ids_are_followed(tmp_path):
    picture(tmp_path / "images/a.jpg")
    put(tmp_path / "labels/a.txt", "1 0.5 0.5 0.1 0.5")
    put(tmp_path / "classes.txt", "broken\ninsulator")
    put(tmp_path / "notes.json", {"categories": [{"id": 1, "name": "broken"}, {"id": 2, "name": "insulator"}]})
    assert boxes_read(tmp_path)[0] == [TURNED]


def write_rows(folder, row):
    picture(folder / "a.jpg")
    put(folder / "a.txt", "\n".join(f"{label} {row}" for label in range(5)))


@pytest.mark.parametrize(
    "row",
    [
        "0.5 0.5 0.1 0.5 0.48 0.3 2 0 0 0",
        "0.5 0.5 0.1 0.5 0.48 0.3 1",
        "0.45 0.25 0.55 0.25 0.55 0.75 0.45 0.75",
        "0.45 0.25 0.55 0.5 0.5 0.75",
    ],
)
def test_key_points_and_polygons_are_told_apart_without_a_yaml(row, tmp_path):
    write_rows(tmp_path, row)
    assert {box[1:] for box in boxes_read(tmp_path)[0]} == {TURNED[1:]}


def test_rows_that_could_be_either_stop_until_a_yaml_says(tmp_path):
    write_rows(tmp_path, "0.5 0.5 0.1 0.5 0.48 0.3 0.52 0.7")
    with pytest.raises(InputError, match=r"kpt_shape: \[2, 2\]"):
        boxes_read(tmp_path)
    put(tmp_path / "data.yaml", "kpt_shape: [2, 2]")
    assert boxes_read(tmp_path)[0][0][1:] == TURNED[1:]
    put(tmp_path / "data.yaml", "task: segment")
    assert boxes_read(tmp_path)[0][0][1:] == (20, 48, 104, 112)


@pytest.mark.parametrize(
    "text",
    [
        "Boxes\n\nFile name;Class;X min;Y min;X max;Y max\na.jpg;broken;90,0;40;110;120\n;;;;;\n",
        'filename,width,height,class,xmin,ymin,xmax,ymax\na.jpg,"4,000","3,200",broken,"1,800",800,"2,200","2,400"',
    ],
)
def test_a_table_of_boxes_as_a_spreadsheet_saves_it(text, tmp_path):
    picture(tmp_path / "a.jpg")
    put(tmp_path / "boxes.csv", text)
    assert boxes_read(tmp_path) == ([TURNED], [])


def test_a_picture_with_too_many_boxes_is_refused(tmp_path):
    picture(tmp_path / "in/a.jpg")
    put(tmp_path / "in/a.txt", "\n".join(f"0 0.5 0.5 0.5 {0.1 + i / 1e5}" for i in range(10_001)))
    with pytest.raises(InputError, match=r"a\.txt: over the limit of 10,000 boxes"):
        prepare("in", "out")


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
