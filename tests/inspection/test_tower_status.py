"""A tower is `no-finding` only if the model had a fair look at it."""

import io
from pathlib import Path

import numpy as np
import pytest
from flights import DEFECTIVE, STRING, csv_rows, decide, film, paint, photo
from PIL import Image, ImageFilter

from insulator_yolo import inspect
from insulator_yolo.inspection import store
from insulator_yolo.inspection.records import Box
from insulator_yolo.inspection.search import quality
from insulator_yolo.inspection.search.frame import Frame

AT_T1 = 46.8401, -91.99


def ribbed(left, top, length=500, thickness=120):
    """A healthy string with light and dark discs, which have edges to measure."""
    shapes = [(STRING, (left, top, left + length, top + thickness))]
    for x in range(left + 20, left + length - 20, 40):
        shapes.append(((140, 140, 255), (x, top + thickness // 6, x + 20, top + thickness * 5 // 6)))
    return shapes


HEALTHY = ribbed(200, 280)


@pytest.fixture
def status(network):
    Path("towers.csv").write_text("tower,lat,lon\nT1,46.84,-91.99\nT2,46.85,-91.99")

    def of_t1():
        inspect("flight", "out", towers="towers.csv")
        return next(row for row in csv_rows(name="tower-status.csv") if row["tower"] == "T1")

    return of_t1


def test_a_fair_look_and_no_photo(status):
    photo("flight/two.jpg", AT_T1, HEALTHY + ribbed(900, 800))
    photo("flight/one.jpg", AT_T1, HEALTHY)
    photo("flight/grass.jpg", AT_T1, ())
    status()
    assert [list(row.values()) for row in csv_rows(name="tower-status.csv")] == [
        ["T2", "no-photo", "0", "0", "0", "no photo was taken near it"],
        ["T1", "no-finding", "3", "2", "2", "too little contrast, with no sure string: grass.jpg"],
    ]


@pytest.mark.parametrize(
    ("spoil", "fault"),
    [
        (lambda picture: picture, ""),
        (lambda picture: picture.filter(ImageFilter.GaussianBlur(5)), "blurred"),
        (lambda picture: picture.resize((90, 1200), Image.Resampling.BOX).resize(picture.size), "blurred"),  # one way
        (lambda picture: picture.point(lambda level: level // 8), "too dark"),
        (lambda picture: picture.point(lambda level: min(level * 4 + 250 * (level < 9), 255)), "burnt out"),
        (lambda picture: picture.point(lambda level: 200 + level // 8), "too little contrast"),
        (lambda picture: picture.reduce(6), "strings too small"),
    ],
)
def test_each_fault_is_named(spoil, fault):
    picture = spoil(paint((1800, 1200), HEALTHY))
    corners = np.array(HEALTHY[0][1]) * picture.width / 1800
    string = Box(
        "insulator", corners.tolist(), 0.9, 1, quality.measure(Frame(picture.size, lambda _: picture), corners)
    )
    assert quality.judge([string]) == (0 if fault else 1, fault)
    assert quality.judge([string._replace(score=0.3)]) == (0, "no sure string")


def test_a_blurred_photo_clears_nothing_whatever_the_threshold(status):
    photo("flight/a.jpg", AT_T1, paint((1800, 1200), HEALTHY).filter(ImageFilter.GaussianBlur(6)))
    assert (status()["status"], status()["reason"]) == ("incomplete", "blurred: a.jpg")
    assert inspect("flight", "out", conf=0.05).towers[0]["status"] == "incomplete"


def test_a_photo_too_dark_to_show_any_string_says_so(status):
    photo("flight/a.jpg", AT_T1, paint((1800, 1200), HEALTHY).point(lambda level: level // 10))
    assert (status()["status"], status()["reason"]) == ("incomplete", "too dark, with no sure string: a.jpg")


def write_cut_photo():
    content = photo("flight/bad.jpg", AT_T1).read_bytes()
    Path("flight/bad.jpg").write_bytes(content[: len(content) // 2])


def write_photo_with_a_lost_block():
    content = bytearray(photo("flight/bad.jpg", AT_T1, HEALTHY).read_bytes())
    content[len(content) // 2 : len(content) // 2 + 4096] = bytes(4096)
    Path("flight/bad.jpg").write_bytes(content)


def write_raw_file():
    exif = Image.open(io.BytesIO(photo("a.jpg", AT_T1, size=(48, 48)).read_bytes())).getexif()
    Path("flight/bad.DNG").write_bytes(exif.tobytes().removeprefix(b"Exif\0\0"))


def write_video_with_no_index():
    Path("flight/bad.mp4").write_bytes(b"cut off")
    Path("flight/bad.srt").write_text("1\n00:00:00,000 --> 00:00:01,000\nGPS(-91.99,46.8401,15)\n")


@pytest.mark.parametrize(
    "write", [write_cut_photo, write_photo_with_a_lost_block, write_raw_file, write_video_with_no_index]
)
def test_a_failed_file_keeps_its_tower_from_being_cleared(status, write):
    photo("flight/good.jpg", AT_T1, HEALTHY)
    write()
    row = status()
    assert (row["status"], row["photos"], row["usable_photos"]) == ("incomplete", "2", "1")
    assert row["reason"].startswith("could not be read whole: bad.")
    photo("flight/defective.jpg", AT_T1)
    assert (status()["status"], status()["reason"]) == ("findings", row["reason"])


def test_the_towers_beyond_a_videos_damage_are_not_cleared(status):
    content = film("flight/a.mp4", [paint((900, 600), HEALTHY)] * 40).read_bytes()
    Path("flight/a.mp4").write_bytes(content[: len(content) // 3])
    cues = "00:00:00,000 --> 00:00:03,000\nGPS(-91.99,46.85,1)\n\n00:00:03,000 --> 00:00:04,000\nGPS(-91.99,46.84,1)"
    Path("flight/a.srt").write_text(cues)
    photo("flight/good.jpg", AT_T1, HEALTHY)
    assert status()["status"] == "incomplete"


def test_rejecting_every_finding_clears_a_tower_unless_a_defect_was_missed(status):
    photo("flight/a.jpg", AT_T1, HEALTHY + list(DEFECTIVE[1:]))
    assert status()["status"] == "findings"
    decide({row["id"]: "rejected" for row in csv_rows()})
    assert status()["status"] == "no-finding"
    with store.open_store(Path("out"), create=False) as kept:
        view = next(kept.results()).findings[0].view
    decide({view: "incomplete"})
    assert (status()["status"], status()["reason"]) == ("incomplete", "a reviewer saw a defect that the model missed")
