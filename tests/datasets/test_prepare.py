import shutil
import zipfile
from collections import Counter
from pathlib import Path

import formats
import pytest
from formats import SAMPLES, photo, picture, put, read_back, voc_text
from helpers import cli
from PIL import Image, ImageOps

from insulator_yolo import InputError, audit, prepare
from insulator_yolo.datasets import writer
from insulator_yolo.files import archive, pictures


def snapshot(folder):
    return {file: file.read_bytes() for file in Path(folder).rglob("*") if file.is_file()}


@pytest.fixture
def source(tmp_path):
    formats.cvat_voc(tmp_path / "in", SAMPLES)
    return tmp_path / "in"


@pytest.fixture
def leaking(tmp_path):
    """40 photos in train, and a mirror of every other one in val. Only three show a broken disc."""
    for i in range(40):
        for split, suffix in (("train", ""), ("val", "h"))[: 1 + i % 2]:
            put(
                tmp_path / f"in/{split}/{i:03}{suffix}.xml",
                voc_text("", [("broken" if i < 3 else "insulator", 1, 1, 9, 9)]),
            )
            (ImageOps.mirror(photo(i)) if suffix else photo(i)).save(tmp_path / f"in/{split}/{i:03}{suffix}.jpg")
    return tmp_path / "in"


def test_a_leaking_set_is_split_again_by_photo(leaking):
    result = prepare(leaking, "out")
    assert audit("out/data.yaml").clean
    assert result.pictures == pytest.approx({"train": 42, "val": 12, "test": 6}, abs=1)
    assert all(boxes["broken"] for boxes in result.boxes.values())
    assert "20 photos have copies in more than one split" in " ".join(result.notes)
    assert "moved from val to train" in " ".join(result.notes)


def test_the_split_depends_on_the_seed_alone(leaking):
    for out, seed in (("a", 1), ("b", 1), ("c", 2)):
        prepare(leaking, out, seed=seed)
    assert read_back("a") == read_back("b") != read_back("c")


def test_a_published_leak_can_be_kept(leaking):
    result = cli("prepare", leaking, "--out", "out", "--keep-leaks")
    assert "scores will be too high" in result.output
    assert Counter(split for split, _ in read_back("out").values()) == {"train": 40, "val": 20}


def test_a_missing_val_split_is_cut_from_train(tmp_path):
    formats.roboflow_yolo(tmp_path / "in", [("test" if i < 3 else "train", f"p{i}", SAMPLES[0][2]) for i in range(21)])
    assert prepare("in", "out").pictures == {"train": 14, "val": 4, "test": 3}
    assert {read_back("out")[f"p{i}"][0] for i in range(3)} == {"test"}


def test_roboflows_augmented_copies_stay_together(tmp_path):
    samples = [("train", f"p{i}_jpg.rf.{copy}f3", SAMPLES[0][2]) for i in range(10) for copy in range(3)]
    formats.roboflow_yolo(tmp_path / "in", samples)
    assert prepare("in", "out").photos == {"train": 7, "val": 2, "test": 1}


SPLIT_FILES = [
    "photo,split\n001,val\n002,test\n003,train\n",
    "Unseen photos\r\n\r\nSplit;Photo;Note\r\nValidation;1;a, b\r\nTEST ; 2 ;\r\n;;\r\n",
    "\ufeffsep=,\n,photo,split\n0,001.JPG,valid\n1,002,test\n2,001h.jpg,valid\n",
    '"001"\t"val"\n"002"\t"test"\n',
    "Exported,2026-05-01\nBild,Teil\nD:\\set\\train\\001.jpg,eval\n/mnt/val/001h.jpg,val\n002,hold-out\n",
]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("text", SPLIT_FILES)
def test_a_split_file_as_spreadsheets_save_it(leaking, text, encoding):
    Path("split.csv").write_bytes((text.lstrip("\ufeff") if encoding == "utf-16" else text).encode(encoding))
    prepare(leaking, "out", "split.csv")
    held_out = {stem: split for stem, (split, _) in read_back("out").items() if split != "train"}
    assert held_out == {"001": "val", "001h": "val", "002": "test"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("photo,split\n001,val\n002,tets", "the row '002,tets'"),
        ("photo,split\n002,tets\n001,val", "the row '002,tets'"),
        ("002,tets\n001,val", "the row '002,tets'"),
        ("pole.jpg,tset\n001,val", "the row 'pole.jpg,tset'"),
        ("pole,tarin\n001,val", "the row 'pole,tarin'"),
        ("2,\n001,val", "the row '2,'"),
        ("001,val\n001,test", "both val and test"),
        ("1.7E+07,val", "rounded"),
        ("pylône,val", "unknown encoding"),
        ("other,val", "no row names a picture"),
        ("", "no row has a photo"),
        ("001,val\n001h,test", "show the same photo"),
    ],
)
def test_a_wrong_split_file_names_the_cause(leaking, text, message):
    Path("split.csv").write_text(text, encoding="cp1252")
    with pytest.raises(InputError, match=message):
        prepare(leaking, "out", "split.csv")
    assert not Path("out").exists()


def test_an_unlisted_copy_of_a_held_out_photo_stays_out_of_train(leaking):
    for suffix in ("jpg", "xml"):
        (leaking / f"val/001h.{suffix}").rename(leaking / f"val/renamed.{suffix}")
    Path("split.csv").write_text("001,val")
    assert "renamed.jpg: left out" in prepare(leaking, "out", "split.csv").problems[0]
    assert audit("out/data.yaml").clean


def test_sources_merge_with_classes_renamed_and_dropped(source, tmp_path):
    formats.cplid(
        tmp_path / "more", [("", "x", [("Insulator", 1, 1, 9, 9), ("defect", 2, 2, 8, 8), ("nest", 3, 3, 7, 7)])]
    )
    assert cli("prepare", "in", "more", "--out", "out", "--rename", "Defect=broken", "--drop", "nest").exit_code == 0
    assert read_back("out")["x"][1] == [("broken", 2, 2, 8, 8), ("insulator", 1, 1, 9, 9)]
    assert len(read_back("out")) == 5
    assert "no class 'nests'" in cli("prepare", "in", "more", "--out", "other", "--drop", "nests").output


def test_bare_ids_take_the_given_names(tmp_path):
    formats.ultralytics_yolo(tmp_path / "in", SAMPLES)
    (tmp_path / "in/data.yaml").unlink()
    assert "--names" in cli("prepare", "in", "--out", "out").output
    cli("prepare", "in", "--out", "out", "--names", "x, y,z")
    assert [box[0] for box in read_back("out")["a"][1]] == ["x", "y"]


def test_nothing_done_to_the_output_reaches_the_source(source):
    before = snapshot(source)
    prepare(source, "out")
    for file in snapshot("out"):
        file.write_bytes(b"edited")
    assert snapshot(source) == before
    with pytest.raises(InputError, match="overlap"):
        prepare(source, source / "prepared")


@pytest.mark.parametrize("file", ["notes.txt", "labels/train/a.txt"])
def test_only_an_untouched_output_is_replaced(source, file):
    prepare(source, "out"), prepare(source, "out")
    Path("out", file).write_text("a day's work")
    before = snapshot("out")
    result = cli("prepare", source, "--out", "out")
    assert (result.exit_code, file in result.output, snapshot("out")) == (2, True, before)


def test_the_working_folder_can_be_the_output(source, tmp_path, monkeypatch):
    (tmp_path / "here").mkdir()
    monkeypatch.chdir(tmp_path / "here")
    prepare(source, "."), prepare(source, ".")
    assert len(read_back(".")) == 4


def test_an_interrupted_run_leaves_nothing(source, monkeypatch, tmp_path):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(writer, "draw_sheet", interrupt)
    with pytest.raises(KeyboardInterrupt):
        prepare(source, "out")
    assert list(tmp_path.iterdir()) == [source]


def test_a_zip_from_a_mac_reads_as_its_folder(source):
    put(source / "__MACOSX/Annotations/._a.xml", "junk")
    put(source / "JPEGImages/._a.jpg", "junk")
    assert prepare(shutil.make_archive("set", "zip", ".", "in"), "zipped").problems == []
    prepare(source, "plain")
    assert read_back("zipped") == read_back("plain")


@pytest.mark.parametrize("name", ["../escaped.txt", "a\\..\\..\\escaped.txt", "C:/escaped.txt"])
def test_a_zip_cannot_write_outside(name, tmp_path):
    with zipfile.ZipFile("set.zip", "w") as file:
        file.writestr(name, "x")
    with pytest.raises(InputError, match="outside"):
        prepare("set.zip", "out")
    assert [file.name for file in tmp_path.iterdir()] == ["set.zip"]


def test_a_zip_bomb_is_refused(monkeypatch):
    monkeypatch.setattr(archive, "BYTES_ALWAYS_ALLOWED", 10**6)
    with zipfile.ZipFile("set.zip", "w", zipfile.ZIP_DEFLATED) as file:
        file.writestr("zeros.jpg", bytes(2 * 10**6))
    with pytest.raises(InputError, match="limit is 100 times"):
        prepare("set.zip", "out")


def test_oversized_and_truncated_pictures_are_reported_and_left_out(source):
    Image.new("1", (16_000, pictures.MAX_PIXELS // 16_000 + 1)).save(source / "JPEGImages/a.jpg", "PNG")
    picture(cut := source / "JPEGImages/b.1.jpg", quality=100)
    cut.write_bytes(cut.read_bytes()[:3000])
    problems = " ".join(prepare(source, "out").problems)
    assert "a.jpg: the picture is over the limit of 160 megapixels" in problems
    assert "b.1.jpg: not a readable picture" in problems
    assert set(read_back("out")) == {"塔 ü", "d"}
