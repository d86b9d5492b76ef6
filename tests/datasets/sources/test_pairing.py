"""Labels reach the right picture, however names repeat."""

import random
from pathlib import Path

import formats
import pytest
from formats import NAMES, WITH_SPLIT_FOLDERS, WITH_SPLITS, WITH_UPLOAD_NAMES, WRITERS, picture, put, voc_text

from insulator_yolo import InputError
from insulator_yolo.datasets.readers import read_source
from insulator_yolo.datasets.sources.pairing import CROWD

SPLITS = ("train", "val", "test")


def random_boxes(rng):
    boxes = set()
    for _ in range(rng.randint(1, 3)):
        left, right = sorted(rng.sample(range(formats.W + 1), 2))
        top, bottom = sorted(rng.sample(range(formats.H + 1), 2))
        boxes.add((rng.choice(NAMES), left, top, right, bottom))
    return sorted(boxes)


def read(folder):
    """The split and the boxes in pixels of each picture."""
    found = {}
    for file, record in read_source(Path(folder), Path(folder))[1].pictures.items():
        boxes = []
        for name, corners in record.boxes:
            boxes.append((name, *(round(value * side) for value, side in zip(corners, formats.SIZE * 2))))
        found[file.as_posix()] = record.split, sorted(boxes)
    return found


def sample_of(file, samples, write):
    """The sample whose picture a writer put at this path."""
    (sample,) = (
        (split, stem, boxes)
        for split, stem, boxes in samples
        if f"/{stem}." in f"/{file}" and (write not in WITH_SPLIT_FOLDERS or split in file.lower())
    )
    return sample


@pytest.mark.parametrize("write", WRITERS)
@pytest.mark.parametrize(
    ("exports", "flights"),
    [(["north", "south"], [""]), (["1/2", "2/1"], [""]), ([".", "extra"], ["flight 1/", "flight 2/"])],
)
def test_random_boxes_keep_their_picture_and_split_where_names_repeat(write, exports, flights):
    """Names repeat between exports, between splits, and between the flights inside one export."""
    rng = random.Random(f"{write.__name__} {exports}")
    expected = {}
    for export in exports:
        samples = []
        for number, split in enumerate(SPLITS):
            stem = "DJI_0001" if write in WITH_SPLIT_FOLDERS else f"DJI_000{number}"
            samples += [(split, flight + stem, random_boxes(rng)) for flight in flights]
        write(Path(export), samples)
        for file in Path(export).rglob("*.[jJ][pP]*[gG]"):
            if "Visualization" not in str(file):
                file.write_bytes(file.read_bytes() + bytes(file))  # so that no two are one picture
                split, _, boxes = sample_of(file.as_posix(), samples, write)
                expected[file.as_posix()] = split if write in WITH_SPLITS else None, boxes
    assert len(expected) == len(exports) * len(flights) * len(SPLITS)
    if write in WITH_UPLOAD_NAMES and len(flights) > 1:  # an upload loses its folder
        with pytest.raises(InputError, match=r"could mean .*flight 1.* or .*flight 2"):
            read(".")
    else:
        assert read(".") == expected


def label(file, left):
    put(Path(file), voc_text(f"{Path(file).stem}.jpg", [("broken", left, 0, 50, 50)]))


def pictures(*files):
    for file in files:
        picture(Path(file), seed=file)


def lefts():
    return {file: [box[1] for box in boxes] for file, (_, boxes) in read(".").items()}


@pytest.mark.parametrize(
    ("labels", "right", "wrong"),
    [
        ("crops/test_labels", "crops/test_images", "whole/images"),
        ("Annotations", "JPEGImages", "SegmentationClass"),
        ("labels", "raw", "previews"),
        ("labels", "images", "images_drawn"),
        ("labels", "images", "labels"),
        ("labels2", "images2", "images1"),
        ("labels/valid", "val/images", "train/images"),
        ("xml/line 7", "jpg/Line_7", "jpg/line 8"),
    ],
)
def test_a_label_means_the_picture_of_its_own_set(labels, right, wrong):
    pictures(f"{right}/0.jpg", f"{wrong}/0.jpg")
    label(f"{labels}/0.xml", 7)
    assert lefts() == {f"{right}/0.jpg": [7]}


@pytest.mark.parametrize("other", ["b/images", "unlabelled", "a/AnnotationsVisualization"])
def test_a_label_whose_picture_is_missing_takes_no_other(other):
    pictures("a/images/1.jpg", f"{other}/0.jpg", "b/images/2.jpg")
    for number, file in enumerate(["a/labels/0.xml", "a/labels/1.xml", "b/labels/2.xml"]):
        label(file, number)
    assert lefts() == {"a/images/1.jpg": [1], "b/images/2.jpg": [2]}


@pytest.mark.parametrize("files", [("north/0.jpg", "south/deep/0.jpg"), ("images/0.bmp", "images/0.png")])
def test_two_candidates_are_both_named(files):
    pictures(*files)
    label("labels/0.xml", 7)
    with pytest.raises(InputError, match=f"could mean {files[0]} or {files[1]}"):
        lefts()


def test_many_flights_with_one_name_are_told_apart():
    for flight in range(CROWD + 2):
        pictures(f"line/flight{flight}/100MEDIA/0.jpg")
        label(f"line/checked/flight{flight}/0.xml", flight)
    assert lefts() == {f"line/flight{flight}/100MEDIA/0.jpg": [flight] for flight in range(CROWD + 2)}


def test_the_path_in_a_label_settles_a_tie():
    pictures("north/0.jpg", "south/0.jpg")
    text = voc_text("0.jpg", [("broken", 7, 0, 50, 50)])
    put(Path("labels/0.xml"), text.replace("<size>", r"<path>C:\Photos\south\0.jpg</path><size>"))
    assert lefts() == {"south/0.jpg": [7]}


def test_rival_labels_for_one_picture_are_both_named():
    pictures("images/0.jpg")
    label("labels/0.xml", 7)
    label("labels_old/0.xml", 8)
    with pytest.raises(InputError, match=r"labels/0\.xml and labels_old/0\.xml could both label"):
        lefts()


def test_two_uploads_of_one_name_do_not_share_a_picture():
    pictures("images/DJI_0001.jpg")
    put(Path("labels/0a1b2c3d-DJI_0001.txt"), "0 0.5 0.5 0.1 0.1")
    put(Path("labels/4e5f6a7b-DJI_0001.txt"), "")
    with pytest.raises(InputError, match=r"0a1b2c3d.* and .*4e5f6a7b.* could both label"):
        lefts()


def test_a_picture_whose_label_may_have_strayed_is_no_background():
    pictures("images/train/0.jpg", "images/train/1.jpg", "images/val/2.jpg")
    for file in "train/0", "val/1", "val/2":
        put(Path(f"labels/{file}.txt"), "0 0.5 0.5 0.1 0.1")
    assert lefts() == {"images/train/0.jpg": [90], "images/val/2.jpg": [90]}


def test_a_date_before_a_name_is_not_an_upload_prefix():
    pictures("0.jpg", "1.jpg")
    put(Path("20260501-0.txt"), "0 0.5 0.5 0.1 0.1")
    put(Path("1.txt"), "0 0.5 0.5 0.1 0.1")
    assert lefts() == {"0.jpg": [], "1.jpg": [90]}


def test_one_coco_id_for_two_pictures_is_refused():
    pictures("a.jpg", "b.jpg")
    content = formats.coco_content([("", "a", [("broken", 1, 1, 9, 9)]), ("", "b", [])], "{}.jpg")
    content["images"][1]["id"] = 1
    put(Path("joined.json"), content)
    with pytest.raises(InputError, match=r"the id 1 could mean a\.jpg or b\.jpg"):
        lefts()
