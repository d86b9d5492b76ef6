"""A source's own split is kept, and what is held out stays out of train."""

import json
import shutil
from collections import Counter
from pathlib import Path

import formats
import pytest
from formats import picture, put, read_back, voc_text
from hypothesis import given, settings
from hypothesis import strategies as st

from insulator_yolo import InputError, prepare
from insulator_yolo.datasets.provenance import unchecked_classes
from insulator_yolo.datasets.records import Box, Picture
from insulator_yolo.datasets.splits.splitting import split_groups
from insulator_yolo.files.digests import file_digest

BOXES = [("broken", 1, 1, 9, 9)]


def write(folder, stems, boxes=BOXES):
    for stem in stems:
        picture(Path(f"in/{folder}/{stem}.jpg"))
        put(Path(f"in/{folder}/{stem}.xml"), voc_text("", boxes))


def splits():
    """The stems in each split of the output, as one word."""
    found = {}
    for stem, (split, _) in sorted(read_back("out").items()):
        found[split] = found.get(split, "") + stem
    return found


@pytest.mark.parametrize("train", ["train", "line3_training"])
@pytest.mark.parametrize("held_out", ["eval", "Evaluation set", "dev", "line3-val", "验证集", "kept back"])
def test_a_held_out_folder_stays_held_out(train, held_out):
    write(train, "abcd")
    write(held_out, "ef")
    prepare("in", "out")
    assert splits() == {"train": "abcd", "val": "ef"}


def test_eval_beside_val_is_the_test_split():
    for folder, stems in ("photos", "abcd"), ("val", "e"), ("eval", "f"):
        write(folder, stems)
    prepare("in", "out")
    assert splits() == {"train": "abcd", "val": "e", "test": "f"}


@pytest.mark.parametrize(
    "text", ["train: images/train\nval: images/eval\ntest: ../test/images", "train: images\nval: images"]
)
def test_a_stand_in_or_a_missing_folder_in_a_yaml_changes_no_split(text):
    write("images/train", "abcd")
    write("images/eval", "ef")
    put(Path("in/data.yaml"), text)
    prepare("in", "out")
    assert splits() == {"train": "abcd", "val": "ef"}


def test_sources_may_be_the_splits():
    write("train", "abcd")
    write("valid", "ef")
    prepare(["in/train", "in/valid"], "out")
    assert splits() == {"train": "abcd", "val": "ef"}


@pytest.mark.parametrize(
    "files",
    [
        {"data.yaml": "train: [one, two]\nval: ./three/"},
        {"sets/data.yaml": "path: /content/set\ntrain: [one, two]\nvalid: /content/set/three"},
        {"data.yaml": "train: .\nval: three"},
        {"2026_val_list.txt": '"C:\\set\\three\\e.jpg"\r\nthree/f.jpg three/f.xml\r\n'},
        {"train.txt": "a\nb\nc\nd\ne\nf", "val.txt": "e\nf"},
        {"trainval.txt": "a\nb\nc\nd\ne\nf", "val.txt": "e\nf"},
        {"train.txt": "a\nb\nc\nd"},
    ],
)
def test_yamls_and_lists_give_the_splits(files):
    for folder, stems in ("one", "ab"), ("two", "cd"), ("three", "ef"):
        write(folder, stems)
    for name, text in files.items():
        put(Path("in", name), text)
    prepare("in", "out")
    assert splits() == {"train": "abcd", "val": "ef"}


def test_a_split_files_path_tells_pictures_of_one_name_apart():
    for flight in "north", "south":
        write(f"{flight}/images", "a")
        picture(Path(f"in/{flight}/images/a.jpg"), seed=flight)
    put(Path("split.csv"), "D:/flights/south/a.jpg,val")
    prepare("in", "out", "split.csv")
    assert splits() == {"train": "north_images_a", "val": "south_images_a"}
    put(Path("split.csv"), "D:/flights/a.jpg,val")
    with pytest.raises(InputError, match=r"could mean north.* or south"):
        prepare("in", "out", "split.csv")


def test_a_misspelt_photo_in_a_split_file_does_not_fall_into_train():
    write("images", ["mast_north", "mast_south", "pylon"])
    put(Path("split.csv"), "mast_north,val\nmast_suoth,test")
    with pytest.raises(InputError, match=r"'mast_suoth' names no picture, and .*mast_south"):
        prepare("in", "out", "split.csv")
    put(Path("split.csv"), "mast_north,val\ndeleted,test")
    assert prepare("in", "out", "split.csv").pictures == {"train": 2, "val": 1}


def test_a_leak_moves_no_other_held_out_picture():
    write("train", "abc")
    write("val", "defgh")
    write("test", "ijk")
    for suffix in "jpg", "xml":
        shutil.copy(f"in/train/a.{suffix}", f"in/val/z.{suffix}")
    notes = prepare("in", "out").notes
    assert splits() == {"train": "abcz", "val": "defgh", "test": "ijk"}
    assert "1 pictures moved from val to train" in notes


def test_a_copy_without_boxes_is_left_out_and_named():
    write("train", "abc")
    write("val", "d")
    write("train", "z", boxes=[])
    shutil.copy("in/train/a.jpg", "in/train/z.jpg")
    assert prepare("in", "out").problems == ["train/z.jpg: left out: it has no boxes, but its copy train/a.jpg has"]
    assert splits() == {"train": "abc", "val": "d"}


@settings(max_examples=200)
@given(st.lists(st.tuples(st.integers(1, 60), st.sets(st.sampled_from("abc"))), min_size=2, max_size=9), st.integers())
def test_train_is_the_largest_split_however_uneven_the_towers(towers, seed):
    groups = []
    for size, names in towers:
        boxes = [Box(name, (0, 0, 1, 1)) for name in sorted(names)]
        groups.append([Picture(Path(), Path(), boxes=boxes) for _ in range(size)])
    split_groups(groups, (7, 2, 1), seed, keep_leaks=False)
    sizes = Counter(record.split for group in groups for record in group)
    assert sizes["train"] >= sizes["val"] > 0
    assert sizes["train"] >= sizes["test"] <= sizes.total() / 3


def write_inspection():
    """Four reviewed photos, each with a string and a confirmed finding."""
    samples = [("", stem, [("insulator", 1, 1, 90, 90), *BOXES]) for stem in "abcd"]
    content = formats.coco_content(samples, "{}.jpg") | {
        "info": {"insulator_yolo_inspection": 1, "flight": "../photos"}
    }
    for image in content["images"]:
        picture(file := Path("photos", image["file_name"]))
        image |= {"checked": True, "second": None, "tower": None, "sha256": file_digest(file)}
    for finding in content["annotations"][1::2]:
        finding["review"] = "confirmed"
    put(Path("in/detections.json"), content)


def test_an_inspections_strings_are_recorded_as_unchecked():
    write_inspection()
    prepare("in", "out", rename={"insulator": "chain"})
    assert unchecked_classes(Path("out"), "val") == {"chain"}
    prepare("out", "again")
    assert unchecked_classes(Path("again"), "val") == {"chain"}


def test_a_record_that_lists_no_unchecked_classes_still_tells_of_an_inspection():
    write_inspection()
    prepare("in", "out")
    record = json.loads(Path("out/prepared.json").read_text())
    del record["unchecked"]
    put(Path("out/prepared.json"), record)
    assert unchecked_classes(Path("out"), "val") == {"insulator"}


@pytest.mark.parametrize("seed", range(3))
def test_mending_a_leak_sends_the_leaked_photos_to_val_and_leaves_the_rest_in_train(seed):
    clean = [[Picture(Path(), Path(), "train")] for _ in range(80)]
    leaked = [[Picture(Path(), Path(), "train"), Picture(Path(), Path(), "val")] for _ in range(10)]
    held_out = [[Picture(Path(), Path(), "val")] for _ in range(5)]
    split_groups(clean + leaked + held_out, (80, 25, 0), seed, keep_leaks=False)
    assert {picture.split for group in clean for picture in group} == {"train"}
    assert {picture.split for group in leaked for picture in group} == {"val"}
