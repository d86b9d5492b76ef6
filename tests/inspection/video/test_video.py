from pathlib import Path

import av
import numpy as np
import pytest
from flights import BROKEN, FLASHOVER, STRING, csv_rows, film, paint, photo
from helpers import cli

from insulator_yolo import inspect

# Two strings alike, and two marks alike on one of them.
SCENE = [(STRING, (700, 80, 1200, 140)), (STRING, (700, 200, 1200, 260)), (FLASHOVER, (1000, 215, 1030, 245))]
SCENE += [(BROKEN, (x, y, x + 30, y + 30)) for x, y in ((800, 95), (880, 95), (800, 215))]


def pan(count=50, step=22):
    world = paint((2000, 360), SCENE)
    return [world.crop((i * step, 0, i * step + 640, 360)) for i in range(count)]


def classes(result):
    return sorted(row["class"] for row in result.findings)


@pytest.mark.parametrize(
    ("name", "codec"),
    [("a.MP4", "libx264"), ("a.mov", "libx265"), ("a.avi", "mpeg4"), ("a.webm", "libvpx"), ("a.ts", "libx264")],
)
def test_a_pan_gives_the_findings_of_one_still(network, name, codec):
    film(f"flight/{name}", pan(), codec=codec)
    still = inspect(photo("still.jpg", shapes=pan()[29]), "still")
    result = inspect("flight", "out")
    assert classes(result) == classes(still) == ["broken"] * 3 + ["pollution-flashover"]
    assert len({row["string"] for row in result.findings}) == 2
    assert min(row["frames_seen"] for row in result.findings) >= 4
    assert "no SRT file" in result.notes[0]
    assert not result.skipped


def test_a_string_that_moves_against_its_background_is_still_one(network):
    def moved(i):
        return [(colour, (a - 650 + 3 * i, b + 2 * i, c - 650 + 3 * i, d + 2 * i)) for colour, (a, b, c, d) in SCENE]

    film("a.mp4", [paint((640, 360), moved(i)) for i in range(0, 48, 2)])
    assert len(inspect("a.mp4", "out").findings) == 4


@pytest.mark.parametrize(("step", "stops"), [(8, False), (12, True)])
def test_a_defect_is_still_one_after_the_view_was_blocked_during_a_pan(network, step, stops):
    world = paint((1400, 360), [(STRING, (400, 150, 680, 210)), (BROKEN, (560, 165, 590, 195))])
    lefts = [40 + step * min(i, 25 if stops else 99) for i in range(55)]
    frames = [world.crop((left, 0, left + 640, 360)) for left in lefts]
    for frame in frames[12:42]:
        frame.paste((90, 90, 90), (0, 0, 640, 360))
    assert len(inspect(film("a.mp4", frames), "out").findings) == 1


def test_like_defects_on_strings_that_pass_one_after_the_other_are_two(network):
    shapes = [(STRING, (x, 150, x + 280, 210)) for x in (200, 1200)]
    world = paint((2000, 360), shapes + [(BROKEN, (x, 165, x + 30, 195)) for x in (300, 1300)])
    frames = [world.crop((22 * i, 0, 22 * i + 640, 360)) for i in range(55)]
    assert len(inspect(film("a.mp4", frames), "out").findings) == 2


@pytest.mark.parametrize(("frames_shown", "findings"), [(3, 0), (10, 1)])
def test_a_box_at_the_edge_needs_a_second_frame(network, frames_shown, findings):
    mark = [(BROKEN, (610, 100, 640, 140))]
    frames = [paint((640, 360), [])] * (10 - frames_shown) + [paint((640, 360), mark)] * frames_shown
    assert len(inspect(film("a.mp4", frames), "out").findings) == findings


def test_positions_come_from_a_subtitle_track_if_there_is_no_srt_file(network):
    film("a.mp4", [pan()[29]] * 5, subtitle="F/2.8, SS 320, GPS (114.25, 22.5, 19), D 12m")
    row = inspect("a.mp4", "out").findings[0]
    assert (row["latitude"], row["longitude"]) == (22.5, 114.25)


def test_a_cut_video_that_does_not_count_its_frames_is_partly_inspected(network):
    content = film("a.mkv", [pan()[29]] * 50).read_bytes()
    Path("a.mkv").write_bytes(content[: len(content) // 2])
    assert "partly inspected" in inspect("a.mkv", "out").skipped[0][1]


def test_a_turned_video_of_uneven_rate_is_inspected_upright_and_annotated(network):
    times = np.cumsum([40, 160, 100, 100] * 5).tolist()
    film("flight/a.mp4", [pan()[29].rotate(-90, expand=True)] * 20, times, rotation=90)
    result = inspect("flight", "out", annotate=True)
    assert sorted(round(row["left"] + 29 * 22, -1) for row in result.findings) == [800, 800, 880, 1000]
    with av.open("out/annotated-videos/a.mp4") as video:
        frames = [frame.to_ndarray(format="rgb24") for frame in video.decode(video=0)]
    assert (len(frames), frames[0].shape) == (20, (360, 640, 3))
    assert frames[7][76:84, 300:340, 1].max(0).mean() > 130  # the string's outline


def test_a_cut_video_gives_what_came_before_and_a_bad_one_is_listed(network):
    content = film("flight/cut.mp4", [pan()[29]] * 40).read_bytes()
    Path("flight/cut.mp4").write_bytes(content[: len(content) // 2])
    Path("flight/bad.mp4").write_text("#EXTM3U\n#EXTINF:1,\ncut.mp4\n")
    photo("flight/a.jpg")
    result = cli("inspect", "flight", "--out", "out")
    assert result.exit_code == 1
    assert "cut.mp4: partly inspected: it could be read only to" in result.stdout
    assert "bad.mp4: unreadable" in result.stdout
    assert [row["file"] for row in csv_rows()] == ["a.jpg"] * 2 + ["cut.mp4"] * 4


def test_tags_that_are_not_utf8_do_no_harm(network):
    file = film("a.mp4", [pan()[29]] * 5)
    file.write_bytes(file.read_bytes().replace(b"VideoHandler", b"Vid\xe9oHandl\xffr"))
    assert len(inspect(file, "out").findings) == 4


def test_the_order_of_an_srts_numbers_is_settled_or_said_to_be_unknown(network):
    film("flight/a.MP4", [pan()[29]] * 5)
    Path("flight/a.srt").write_text("1\n00:00:00,000 --> 00:00:01,000\nGPS(-58.8517,-34.2379,15)\n")
    Path("towers.csv").write_text("tower,lat,lon\nT1,-34.238,-58.8517")
    unknown = inspect("flight", "out")
    assert (unknown.findings[0]["latitude"], "--srt-order" in unknown.notes[0]) == (None, True)
    by_tower = inspect("flight", "out", towers="towers.csv").findings[0]
    assert (by_tower["latitude"], by_tower["tower"]) == (-34.2379, "T1")
    assert inspect("flight", "out", srt_order="lat,lon").findings[0]["latitude"] == -58.8517
