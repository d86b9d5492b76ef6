"""Painted flights, and a network that sees their colours, so that every box has a known right answer."""

import csv
import json
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np
import openpyxl
from PIL import Image
from PIL.ExifTags import GPS, IFD

from insulator_yolo import review
from insulator_yolo.runtime.network import Network

STRING, BROKEN, FLASHOVER = (0, 0, 255), (255, 0, 0), (0, 255, 0)
ENCODER_OPTIONS = {
    "libx264": {"preset": "ultrafast"},
    "libx265": {"preset": "ultrafast", "x265-params": "log-level=none"},
    "libvpx": {"deadline": "realtime"},
}
ASS_HEADER = b"[Script Info]\nScriptType: v4.00+\n"


class ColourNetwork(Network):
    """Like a real one, it misses what is only a few pixels wide. It counts its calls."""

    runtime, side, stride, end2end, calls = "paint", 320, 32, True, 0

    def __init__(self):
        self.names = {0: "pollution-flashover", 1: "broken", 2: "insulator"}

    def _run(self, image):
        self.calls += 1
        strong, rows = image > 150, []
        vivid = image.max(2).astype(int) - image.min(2) > 90
        for label, mask, least in ((0, strong[..., 1] & vivid, 7), (1, strong[..., 0] & vivid, 7), (2, vivid, 3)):
            for x, y, w, h, _ in cv2.connectedComponentsWithStats(mask.astype(np.uint8))[2][1:]:
                if min(w, h) >= least and (label < 2 or strong[y : y + h, x : x + w, 2].mean() > 0.2):
                    rows.append([x, y, x + w, y + h, (0.6, 0.8, 0.9)[label], label])
        return np.array(rows, float).reshape(-1, 6)


def paint(size, shapes):
    """Shapes are pairs of a colour and corners, on grey ground with enough texture to follow."""
    ground = np.random.default_rng(0).integers(50, 130, (size[1] // 24, size[0] // 24), np.uint8)
    picture = Image.fromarray(ground).resize(size, Image.Resampling.BICUBIC).convert("RGB")
    for colour, corners in shapes:
        picture.paste(colour, tuple(corners))
    return picture


# Every view sees these marks, so they keep the network's own scores.
DEFECTIVE = ((STRING, (200, 280, 700, 400)), (BROKEN, (300, 310, 360, 370)), (FLASHOVER, (560, 315, 620, 375)))


def photo(file, position=None, shapes=DEFECTIVE, size=(1800, 1200), exif=None, **options):
    exif = exif or Image.Exif()
    if position:
        north, east = (
            (int(abs(angle)), 0, Fraction(abs(angle) % 1 * 3600).limit_denominator(9999)) for angle in position
        )
        sides = {GPS.GPSLatitudeRef: "NS"[position[0] < 0], GPS.GPSLongitudeRef: "EW"[position[1] < 0]}
        exif[IFD.GPSInfo] = {GPS.GPSLatitude: north, GPS.GPSLongitude: east} | sides
    Path(file).parent.mkdir(parents=True, exist_ok=True)
    picture = shapes if isinstance(shapes, Image.Image) else paint(size, shapes)
    picture.save(file, exif=exif.tobytes(), quality=92, **options)
    return Path(file)


def film(file, frames, times=None, codec="libx264", rotation=0, subtitle=""):
    """Frames are pictures, 10 to a second unless `times` gives their milliseconds. A subtitle lasts a second."""
    Path(file).parent.mkdir(parents=True, exist_ok=True)
    is_mov = Path(file).suffix.lower() in (".mp4", ".mov")
    with av.open(str(file), "w", options={"movflags": "faststart"} if is_mov else {}) as output:
        options = {"g": "10"} | ENCODER_OPTIONS.get(codec, {})
        stream = output.add_stream(codec, 10, options, bit_rate=3_000_000)
        stream.codec_context.width, stream.codec_context.height = frames[0].size
        stream.codec_context.time_base = Fraction(1, 1000)
        if rotation:
            stream.set_display_rotation(rotation)
        if subtitle:
            _add_subtitle(output, subtitle)
        for i, picture in enumerate(frames):
            frame = av.VideoFrame.from_image(picture)
            frame.pts, frame.time_base = times[i] if times else 100 * i, Fraction(1, 1000)
            output.mux(stream.encode(frame))
        output.mux(stream.encode())
    return Path(file)


def _add_subtitle(output, text):
    track = output.add_stream("mov_text")
    track.time_base, track.codec_context.subtitle_header = Fraction(1, 1000), ASS_HEADER
    packet = av.Packet(len(text).to_bytes(2) + text.encode())
    packet.stream, packet.time_base, packet.pts, packet.dts, packet.duration = track, Fraction(1, 1000), 0, 0, 1000
    output.mux(packet)


def decide(verdicts, time="2027-01-01T00:00:00Z", folder="out"):
    content = {
        "format": 1,
        "decisions": {name: {"verdict": verdict, "time": time} for name, verdict in verdicts.items()},
    }
    Path("decisions.json").write_text(json.dumps(content))
    return review(folder, "decisions.json")


def csv_rows(folder="out", name="findings.csv"):
    with Path(folder, name).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def corners(row):
    return [float(row[side]) for side in ("left", "top", "right", "bottom")]


def work_orders(folder="out", sheet="Work orders"):
    header, *rows = openpyxl.load_workbook(Path(folder, "work-orders.xlsx"))[sheet].values
    return [dict(zip(header, row)) for row in rows]
