"""Our data YAMLs, against a loopback server that serves each dataset's published layout."""

import shutil
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import formats
import pytest
from formats import SAMPLES, put, read_back
from helpers import QUICK, shipped_yaml, write_yaml
from PIL import ImageOps
from ultralytics import YOLO
from ultralytics.data.utils import check_det_dataset

from insulator_yolo import InputError, audit, prepare
from insulator_yolo.datasets.splits.split_file import read_split_file
from insulator_yolo.files.shipped import shipped_file


@pytest.fixture
def served(tmp_path, monkeypatch):
    """Zips the folder `published`, and returns a shipped YAML that points at it."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()

        def serve(name):
            if Path("published").exists():
                Path(shutil.make_archive("files", "zip", "published")).rename("37587370")
            keys = {"url": f"http://127.0.0.1:{server.server_port}/37587370", "path": str(tmp_path / "got")}
            return write_yaml(shipped_yaml(name) | keys, name)

        yield serve
        server.shutdown()


def test_insulator_defect_downloads_splits_by_photo_and_trains(served, tmp_path):
    held_out = read_split_file(shipped_file("insulator-defect-split.csv"))
    assert sorted(held_out.values()) == ["test"] * 55 + ["val"] * 45
    wanted = {"999001": "train", "999002": "train"} | {
        min(k for k in held_out if held_out[k] == s): s for s in ("val", "test")
    }
    for photo in wanted:
        for suffix, split, flip in (
            ("", "train", ImageOps.exif_transpose),
            ("h", "val", ImageOps.mirror),
            ("v", "test", ImageOps.flip),
        ):
            put(tmp_path / f"published/VOC/labels/{split}/{photo}{suffix}.txt", "2 0.5 0.5 0.5 0.5\n0 0.5 0.5 0.1 0.1")
            (folder := tmp_path / f"published/VOC/images/{split}").mkdir(parents=True, exist_ok=True)
            flip(formats.photo(photo)).save(folder / f"{photo}{suffix}.jpg")
    model = YOLO("mle-yolo11n.yaml")
    model.train(data=served("insulator-defect.yaml"), **QUICK)
    found = read_back("got")
    assert {stem: split for stem, (split, _) in found.items()} == {
        p + s: wanted[p] for p in wanted for s in ("", "h", "v")
    }
    assert [box[0] for box in found["999001"][1]] == ["insulator", "pollution-flashover"]
    assert model.names == {0: "pollution-flashover", 1: "broken", 2: "insulator"}


def test_cplid_downloads_and_prepares(served, tmp_path):
    samples = [("", f"{i:03}", [("insulator", 1, 1, 90, 90), ("defect", 5, 5, 9, 9)][: 1 + i % 2]) for i in range(10)]
    formats.cplid(tmp_path / "published/InsulatorDataSet-master", samples)
    data = check_det_dataset(file := served("cplid.yaml"))
    assert sum(len(boxes) for _, boxes in read_back("got").values()) == 15
    assert data["names"] == shipped_yaml("cplid.yaml")["names"] == {0: "defect", 1: "insulator"}
    assert audit(file).clean


def test_a_failed_download_says_what_to_do_and_leaves_nothing(served, tmp_path):
    with pytest.raises(InputError, match=r"could not be downloaded.*insulator-yolo prepare"):
        check_det_dataset(served("cplid.yaml"))
    assert [file.name for file in tmp_path.iterdir()] == ["cplid.yaml"]


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda whole: b"", "was empty"),
        (lambda whole: b"<html>Please wait</html>", "not a zip"),
        (lambda whole: whole[: len(whole) // 2], "cut short"),
    ],
)
def test_a_damaged_download_names_the_cause_and_a_second_try_works(served, damage, cause):
    samples = [("", f"{i:03}", [("insulator", 1, 1, 90, 90), ("defect", 5, 5, 9, 9)]) for i in range(4)]
    formats.cplid(Path("published"), samples)
    file = served("cplid.yaml")
    whole = Path("37587370").read_bytes()
    Path("37587370").write_bytes(damage(whole))
    with pytest.raises(InputError, match=f"{cause}.*browser.*--names defect,insulator"):
        check_det_dataset(file)
    assert sorted(path.name for path in Path().iterdir()) == ["37587370", "cplid.yaml", "published"]
    Path("37587370").write_bytes(whole)
    check_det_dataset(file)
    assert len(read_back("got")) == 4


def test_idid_says_how_to_get_it_and_that_way_fits_its_yaml(tmp_path):
    with pytest.raises(InputError, match=r"login.*insulator-yolo prepare"):
        check_det_dataset("idid.yaml")
    formats.idid(tmp_path / "in", SAMPLES)
    assert prepare("in", "out").classes == list(shipped_yaml("idid.yaml")["names"].values())


def test_the_demo_set_draws_itself_under_its_bare_name():
    result = audit(check_det_dataset("insulator-demo.yaml")["yaml_file"])
    assert (result.as_json()["pictures"], result.clean) == ({"train": 320, "val": 48, "test": 16}, True)
