"""A person's decisions outlast new names, new tags, new flights and new releases."""

import hashlib
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from flights import BROKEN, DEFECTIVE, csv_rows, decide, film, paint, photo
from helpers import ROOT
from hypothesis import given
from hypothesis import strategies as st
from pycocotools.coco import COCO

from insulator_yolo import inspect
from insulator_yolo.files.digests import short_hash
from insulator_yolo.inspection.inputs import jpeg


def reviews(rows):
    return [(row["file"], row["review"]) for row in rows]


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif"])
def test_a_review_follows_its_photo_to_a_new_name_new_tags_and_a_copy(network, suffix):
    photo(f"flight/100MEDIA/a.{suffix}")
    first, second = inspect("flight", "out").findings
    decide({first["id"]: "confirmed", second["id"]: "rejected"})
    shutil.rmtree("flight")
    one = photo(f"flight/T1/b.{suffix}", (46.84, -91.99))
    other = shutil.copy(one, f"flight/T1/c.{suffix}")
    names = [Path(file).relative_to("flight").as_posix() for file in (one, other)]
    rows = inspect("flight", "out").findings
    assert reviews(rows) == [(name, review) for name in names for review in ("confirmed", "rejected")]
    assert rows[0]["latitude"] == 46.84


def test_a_review_follows_its_video_to_a_new_name_and_new_tags(network):
    file = film("flight/a.mp4", [paint((900, 600), DEFECTIVE)] * 5)
    decide({inspect("flight", "out").findings[0]["id"]: "confirmed"})
    Path("flight/b.mp4").write_bytes(file.read_bytes().replace(b"VideoHandler", b"OtherHandler"))
    file.unlink()
    assert reviews(inspect("flight", "out").findings) == [("b.mp4", "confirmed"), ("b.mp4", "unreviewed")]


@given(st.lists(st.tuples(st.sampled_from([0xE1, 0xE2, 0xED, 0xFE]), st.binary(max_size=30))), st.binary(max_size=30))
def test_no_metadata_or_trailer_changes_a_jpegs_image_data(segments, trailer):
    plain = photo("a.jpg", size=(48, 48)).read_bytes()
    added = b"".join(bytes([0xFF, marker, 0, len(data) + 6]) + b"\xff\xda\xff\xd9" + data for marker, data in segments)
    assert jpeg.image_data(plain[:2] + added + plain[2:] + trailer) == jpeg.image_data(plain)


def test_a_second_flight_keeps_the_first_ones_confirmed_findings_and_marks_them(network):
    photo("spring/DJI_0001.JPG", (46.84, -91.99))
    Path("towers.csv").write_text("tower,lat,lon\nT1,46.84,-91.99")
    kept, dropped = inspect("spring", "out", towers="towers.csv").findings
    decide({kept["id"]: "confirmed"})
    photo("autumn/DJI_0001.JPG", (46.85, -91.99), [DEFECTIVE[0], (BROKEN, (400, 310, 460, 370))])
    result = inspect("autumn", "out")
    old, new = result.findings
    changed = {
        "review": "confirmed",
        "reviewed_at": "2027-01-01T00:00:00.000Z",
        "earlier_flight": old["earlier_flight"],
    }
    assert old == kept | changed | {"defect": kept["id"]}
    assert old["earlier_flight"].startswith("spring, inspected 20")
    assert (new["review"], new["earlier_flight"], result.photos) == ("unreviewed", "", 1)
    assert (result.towers[0]["status"], result.towers[0]["photos"]) == ("findings", 0)
    assert kept["id"] in Path("out/findings.geojson").read_text()
    images = list(COCO("out/detections.json").imgs.values())
    assert [(image["file_name"] == "DJI_0001.JPG", image["earlier"]) for image in images] == [
        (True, False),
        (False, True),
    ]
    pictures = {file.stem for file in Path("out/report-pictures").iterdir()}
    assert (len(pictures), kept["id"] in pictures, dropped["id"] in pictures) == (5, True, False)

    Path("towers.csv").write_text("tower,lat,lon\nT9,46.85,-91.99")
    assert [row["tower"] for row in inspect("autumn", "out", towers="towers.csv").findings] == ["T9", "T1"]


def test_the_tower_list_and_its_radius_are_kept(flight):
    inspect(flight, "out", towers="towers.csv", radius=400)
    before = csv_rows(name="tower-status.csv")
    assert {row["tower"] for row in inspect(flight, "out").findings} == {"T1"}
    assert csv_rows(name="tower-status.csv") == before


def test_decisions_of_format_1_outlast_a_run_and_then_a_new_name_and_new_tags(network):
    """The stored folder is made to be about a photo that is drawn here, with the same marks."""
    shapes = [(DEFECTIVE[0][0], (200, 299, 700, 380)), (BROKEN, (301, 324, 323, 349))]
    shapes.append((DEFECTIVE[2][0], (560, 330, 585, 355)))
    digest = hashlib.sha256(photo("flight/a.jpg", None, shapes, (900, 420)).read_bytes()).hexdigest()
    Path("out").mkdir()
    with closing(
        sqlite3.connect(shutil.copy(ROOT / "tests/stored/inspection-1.sqlite", "out/inspection.sqlite"))
    ) as db:
        db.execute("UPDATE results SET result = json_set(result, '$.digest', ?) WHERE result LIKE '%a.jpg%'", [digest])
        db.execute("UPDATE findings SET file = ? WHERE file = 'fe53e4c8c76fd20c'", [short_hash("a.jpg", digest)])
        db.execute("DELETE FROM decisions WHERE verdict = 'rejected'")
        db.commit()

    confirmed, fresh = inspect("flight", "out").findings
    assert (confirmed["id"], confirmed["review"], fresh["review"]) == ("780254370d2f3cd2", "confirmed", "unreviewed")
    decide({fresh["id"]: "confirmed"}, time="2027-01-03T00:00:00Z")
    decide({"46c7e324391149cc": "rejected"}, time="2027-01-04T00:00:00Z")  # the same defect, by its old id
    Path("flight/a.jpg").unlink()
    photo("flight/T1/b.jpg", (46.84, -91.99), shapes, (900, 420))
    assert reviews(inspect("flight", "out").findings) == [("T1/b.jpg", "confirmed"), ("T1/b.jpg", "rejected")]
