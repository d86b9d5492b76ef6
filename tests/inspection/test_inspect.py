import json
import os
import shutil
import sqlite3
from pathlib import Path

import pytest
from flights import BROKEN, DEFECTIVE, STRING, corners, csv_rows, decide, paint, photo
from helpers import ROOT, cli
from PIL import Image
from pycocotools.coco import COCO

from insulator_yolo import InputError, inspect, prepare
from insulator_yolo.inspection import store
from insulator_yolo.inspection.inputs import jpeg


def test_a_flight_becomes_findings_by_tower(flight):
    before = {file: file.read_bytes() for file in flight.rglob("*.JPG")}
    result = cli("inspect", flight, "--out", "out", "--towers", "towers.csv")
    assert result.exit_code == 0
    assert "Towers with no photo (1):\n  T3" in result.stdout
    rows = csv_rows()
    assert [(row["tower"], row["class"], row["string"], row["position_of"]) for row in rows] == [
        ("T1", "broken", "1", "camera"),
        ("T1", "pollution-flashover", "1", "camera"),
    ] * 2
    assert corners(rows[0]) == pytest.approx(DEFECTIVE[1][1], abs=3)
    assert float(rows[0]["tower_distance_m"]) == pytest.approx(11.1, abs=0.1)
    points = json.loads(Path("out/findings.geojson").read_text())["features"]
    assert [point["geometry"]["coordinates"] for point in points[::2]] == [[-91.99, 46.8401], [-91.99, 46.8399]]
    coco = COCO("out/detections.json")
    assert [image["file_name"] for image in coco.imgs.values()] == sorted(str(f.relative_to(flight)) for f in before)
    assert [box["score"] for box in coco.imgToAnns[2]] == [0.9, 0.8, 0.6]
    assert {i: kind["name"] for i, kind in coco.cats.items()} == {1: "pollution-flashover", 2: "broken", 3: "insulator"}
    assert [box["category_id"] for box in coco.imgToAnns[2]] == [3, 2, 1]
    assert coco.imgToAnns[2][1]["string"] == coco.imgToAnns[2][0]["id"]
    assert "101MEDIA/DJI_0002.JPG" in Path("out/report.html").read_text()
    assert before == {file: file.read_bytes() for file in flight.rglob("*.JPG")}


def test_without_a_list_structures_stand_in_for_towers_and_keep_their_names(flight):
    photo(flight / "101MEDIA/DJI_0002.JPG", (46.843, -91.99))
    result = inspect(flight, "out")
    assert [row["tower"] for row in result.findings] == ["S001"] * 4 + ["S002"] * 2
    assert "estimates" in result.notes[0]
    shutil.rmtree(flight / "100MEDIA")
    (flight / "101MEDIA/DJI_0001.JPG").unlink()
    assert [row["tower"] for row in inspect(flight, "out").towers] == ["S002"]

    Path("utm.csv").write_text("name,tag,x,y\nwrong,T2,577009,5188212")
    cli("inspect", flight, "--out", "out", "--towers", "utm.csv", "--crs", "EPSG:32615", "--tower-column", "tag")
    assert {row["tower"] for row in csv_rows()} == {"T2"}


def test_a_mark_too_small_for_any_overview_still_reaches_the_default_threshold(network):
    photo("a.jpg", shapes=[(STRING, (200, 300, 500, 360)), (BROKEN, (300, 320, 320, 340))])
    (row,) = inspect("a.jpg", "out").findings
    assert 0.25 < row["score"] < 0.8


def test_awkward_photos_give_the_same_boxes_and_bad_ones_are_listed(network):
    clean = photo("flight/clean.jpg").read_bytes()
    exif = Image.Exif()
    exif[0x0112] = 6
    photo("flight/turned.jpg", shapes=paint((1800, 1200), DEFECTIVE).rotate(90, expand=True), exif=exif)
    photo("flight/turned.tif", shapes=paint((1800, 1200), DEFECTIVE).rotate(90, expand=True), exif=exif)
    photo("flight/塔 ü/mpo.JPG", format="MPO", save_all=True, append_images=[Image.new("RGB", (64, 64))])
    photo("flight/DJI_0006_T.JPG", size=(640, 512))
    files = {"trailing.jpg": clean + b"\0" * 99, os.fsdecode(b"\xff.jpg"): clean, "clean.DNG": b"raw", "b.jfif": clean}
    files |= {"cut.jpg": clean[: len(clean) // 2], "empty.jpg": b"", "text.png": b"no", "alone.DNG": b"raw"}
    files |= {"rare.jxl": b"?", "phone.heic": b"?", "log.txt": b"no picture"}
    for name, content in files.items():
        Path("flight", name).write_bytes(content)
    for _ in range(2):  # the second run must not take the first one's pictures for photos
        result = inspect("flight", "flight/report")
    assert (result.photos, result.thermal) == (7, ["DJI_0006_T.JPG"])
    skipped = ["alone.DNG", "cut.jpg", "empty.jpg", "phone.heic", "rare.jxl", "text.png"]
    assert sorted(name for name, _ in result.skipped) == skipped
    assert [corners(row) for row in result.findings[::2]] == [pytest.approx(DEFECTIVE[1][1], abs=3)] * 7
    assert cli("inspect", "flight", "--out", "flight/report").exit_code == 1


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["nowhere"], "no such folder"),
        (["bad"], "no file could be inspected"),
        (["flight", "--model", "none.pt"], "no such model"),
        (["flight", "--conf", "25"], "--conf must be"),
        (["flight", "--defect", "rust"], "not one of the model's classes"),
        (["flight", "--towers", "swapped.csv"], "are swapped"),
    ],
)
def test_exit_code_2_says_that_nothing_could_run(network, arguments, cause):
    photo("flight/a.jpg", (46.84, 8.5))
    photo("bad/a.jpg").write_bytes(b"")
    Path("swapped.csv").write_text("tower,lat,lon\nT1,8.5,46.84")
    result = cli("inspect", *arguments, "--out", "out")
    assert (result.exit_code, cause in result.stderr) == (2, True)


def test_a_crash_exits_with_2(flight, network, monkeypatch):
    monkeypatch.setattr(network, "_run", lambda _: 1 / 0)
    result = cli("inspect", flight, "--out", "out")
    assert (result.exit_code, "ZeroDivisionError" in result.stderr) == (2, True)


@pytest.mark.parametrize("options", [{}, dict(optimize=True), dict(progressive=True), dict(restart_marker_rows=1)])
def test_a_blank_block_is_told_from_a_flat_sky_and_from_padding(options):
    picture = paint((1200, 1200), [("white", (0, 0, 1200, 700))])
    whole = jpeg.image_data(photo("a.jpg", shapes=picture, **options).read_bytes())
    assert not jpeg.has_lost_block(whole)
    assert not jpeg.has_lost_block(whole[:-2] + bytes(999) + whole[-2:])
    start = len(whole) * 3 // 4
    assert jpeg.has_lost_block(whole[:start] + bytes(2048) + whole[start + 2048 :])
    assert jpeg.has_lost_block(whole[:start] + bytes(len(whole) - start))


def test_a_csv_that_is_open_in_excel_is_named_and_nothing_is_lost(flight, network, monkeypatch):
    first = inspect(flight, "out").findings[0]["id"]
    replace = Path.replace

    def replace_as_on_windows(part, file):
        if file.name == "findings.csv":
            raise PermissionError(13, "Access is denied")
        return replace(part, file)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", replace_as_on_windows)
        with pytest.raises(InputError, match=r"findings\.csv could not be replaced.*Excel"):
            decide({first: "confirmed"})
    assert (csv_rows()[0]["review"], "confirmed" in Path("out/findings.geojson").read_text()) == ("unreviewed", True)
    network.calls = 0
    assert (inspect(flight, "out").findings[0]["review"], network.calls) == ("confirmed", 0)


def test_a_users_own_file_is_not_replaced(flight):
    (flight / "findings.csv").write_text("mine")
    with pytest.raises(InputError, match="would be replaced"):
        inspect(flight, flight)
    assert (flight / "findings.csv").read_text() == "mine"


def test_only_what_changed_is_done_again(flight, network):
    def works(**options):
        network.calls = 0
        return len(inspect(flight, "out", **options).findings), bool(network.calls)

    assert works(conf=0.7) == (2, True)
    assert works(conf=0.25) == (4, True)
    assert works(conf=0.7, towers="towers.csv") == (2, False)
    assert works(defects=["broken"]) == (2, True)
    shutil.rmtree("out/report-pictures")
    assert works() == (4, False)
    assert len(list(Path("out/report-pictures").iterdir())) == 3 + 4 + 2  # photos, findings and strings
    photo(flight / "100MEDIA/DJI_0001.JPG", shapes=())
    assert works() == (2, True)
    (flight / "101MEDIA/DJI_0001.JPG").unlink()
    assert works() == (0, False)
    assert len(list(Path("out/report-pictures").iterdir())) == 1  # the two photos that are left look alike
    Path("insulator-n.pt").write_bytes(b"retrained")
    assert works() == (0, True)


def test_a_full_disk_loses_no_finished_photo(flight, network, monkeypatch):
    add = store.Store.add

    def add_then_fill(self, *arguments):
        add(self, *arguments)
        self._query("PRAGMA max_page_count = 1")

    with monkeypatch.context() as patch:
        patch.setattr(store.Store, "add", add_then_fill)
        with pytest.raises(InputError, match="disk is full"):
            inspect(flight, "out")
    with store.open_store(Path("out"), create=False) as kept:
        assert [result.status for result in kept.results()] == ["inspected", "not reached", "not reached"]
    assert inspect(flight, "out").findings == inspect(flight, "fresh").findings


def test_a_folder_in_use_or_from_a_newer_release_is_refused(flight, monkeypatch):
    monkeypatch.setattr(store, "WAIT_SECONDS", 0.1)
    with store.open_store(Path("out"), create=True), pytest.raises(InputError, match="Another command"):
        inspect(flight, "out")
    sqlite3.connect("out/inspection.sqlite").execute("PRAGMA user_version = 99").connection.close()
    with pytest.raises(InputError, match="newer"):
        inspect(flight, "out")


def test_decisions_reach_every_output_and_outlive_another_threshold_or_model(flight, network):
    first, second, *_ = (row["id"] for row in inspect(flight, "out").findings)
    decide({first: "rejected", second: "confirmed"})
    decide({first: "confirmed"}, time="2026-01-01T00:00:00Z")  # an older file
    expected = ["rejected", "confirmed", "unreviewed", "unreviewed"]
    assert [row["review"] for row in csv_rows()] == expected
    assert len(json.loads(Path("out/findings.geojson").read_text())["features"]) == 3
    assert len(COCO("out/detections.json").anns) == 5
    assert [row["review"] for row in inspect(flight, "out", conf=0.7).findings] == expected[:3]
    network.side = 352  # so that its boxes move a little
    Path("insulator-n.pt").write_bytes(b"retrained")
    assert [row["review"] for row in inspect(flight, "out").findings] == expected
    with pytest.raises(InputError, match="another inspection"):
        decide({"0" * 16: "confirmed"})


def test_prepare_takes_only_photos_whose_findings_are_all_decided(network):
    for i in range(6):
        noise = Image.effect_noise((9, 6), 40).resize((900, 600), Image.Resampling.BICUBIC).convert("RGB")
        for colour, box in DEFECTIVE:
            noise.paste(colour, tuple(value + 30 * i for value in box))
        photo(f"flight/{i}.{'jfif' if i == 3 else 'jpg'}", shapes=noise)
    rows = inspect("flight", "out").findings
    with pytest.raises(InputError, match="no photo is reviewed"):
        prepare("out", "set")
    verdicts = {row["id"]: "confirmed" if row["class"] == "broken" else "rejected" for row in rows[:9]}
    with store.open_store(Path("out"), create=False) as kept:
        verdicts[next(kept.results()).findings[0].view] = "incomplete"
    decide(verdicts)
    photo("flight/1.jpg")
    result = prepare("out", "set", ratios=(1, 1, 0))
    assert sorted(file.name for file in Path("set/images").rglob("*.jpg")) == ["2.jpg", "3.jpg"]
    assert result.boxes["train"] == {"pollution-flashover": 0, "broken": 1, "insulator": 1}


def test_an_inspection_inside_a_labelled_set_adds_nothing_to_it(network, tiny):
    source = Path(shutil.copytree(tiny.parent, "source"))
    expected = prepare(source, "before").boxes
    inspect(photo("a.jpg"), source / "inspection")
    assert prepare(source, "after").boxes == expected


def test_a_folder_stored_in_format_1_opens_whole():
    Path("out").mkdir()
    shutil.copy(ROOT / "tests/stored/inspection-1.sqlite", "out/inspection.sqlite")
    result = decide({})
    assert [(row["tower"], row["file"], row["second"], row["review"]) for row in result.findings] == [
        ("T1", "a.jpg", None, "confirmed"),
        ("T1", "a.jpg", None, "rejected"),
        ("", "b.mp4", 0, "unreviewed"),
        ("", "b.mp4", 0, "unreviewed"),
    ]
    assert (result.skipped[0][0], result.towers_without_photo) == ("c.jpg", ["T2"])
    assert len(list(Path("out/report-pictures").iterdir())) == 2 + 4 + 1  # the strip is cut from the stored photo
