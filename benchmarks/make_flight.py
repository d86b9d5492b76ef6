"""Compose a labelled test flight of 20-megapixel frames.

We know of no public set of wide drone frames with labelled insulator defects. This pastes labelled
close-ups into real aerial backgrounds, so figures measured on it must be called composites.

Writes OUT/photos/DCIM/100MEDIA/*.JPG (with GPS), OUT/truth.json (COCO) and OUT/towers.csv.
"""

import argparse
import json
import random
from pathlib import Path

from PIL import ExifTags, Image, ImageFilter, ImageOps

FRAME = (5472, 3648)
CELL = (FRAME[0] // 3, FRAME[1] // 2)  # one close-up a cell at most, so none overlap
CLOSE_UP_WIDTHS = (640, 1600)
FRAMES_PER_TOWER = 4


def tower_position(tower: int) -> tuple[float, float]:
    """Latitude and longitude on a line with spans of about 300 m."""
    return 46.84 + 0.002 * tower, -91.99 + 0.0026 * tower


def gps_exif(latitude: float, longitude: float) -> Image.Exif:
    def degrees_minutes_seconds(angle: float) -> tuple[float, float, float]:
        minutes, seconds = divmod(abs(angle) * 3600, 60)
        return *divmod(minutes, 60), round(seconds, 4)

    exif = Image.Exif()
    exif[ExifTags.IFD.GPSInfo] = {
        ExifTags.GPS.GPSLatitudeRef: "N" if latitude >= 0 else "S",
        ExifTags.GPS.GPSLatitude: degrees_minutes_seconds(latitude),
        ExifTags.GPS.GPSLongitudeRef: "E" if longitude >= 0 else "W",
        ExifTags.GPS.GPSLongitude: degrees_minutes_seconds(longitude),
    }
    return exif


def paste(frame: Image.Image, photo: Path, cell: int, rng: random.Random) -> list[tuple[int, list[float]]]:
    """Paste a close-up into one cell of the frame and return its (class, xywh) labels there."""
    close_up = Image.open(photo)
    w = min(rng.randint(*CLOSE_UP_WIDTHS), CELL[1] * close_up.width // close_up.height)  # portraits must fit too
    h = round(w * close_up.height / close_up.width)
    left = cell % 3 * CELL[0] + rng.randint(0, CELL[0] - w)
    top = cell // 3 * CELL[1] + rng.randint(0, CELL[1] - h)
    soft_edge = ImageOps.expand(Image.new("L", (w - 16, h - 16), 255), 8).filter(ImageFilter.BoxBlur(8))
    frame.paste(close_up.resize((w, h), Image.Resampling.LANCZOS), (left, top), soft_edge)

    labels = []
    for line in (photo.parent.parent / "labels" / f"{photo.stem}.txt").read_text().splitlines():
        label, cx, cy, bw, bh = map(float, line.split())
        labels.append((int(label), [left + (cx - bw / 2) * w, top + (cy - bh / 2) * h, bw * w, bh * h]))
    return labels


def compose(out: Path, close_ups: Path, backgrounds: list[Path], frames: int, seed: int) -> None:
    rng = random.Random(seed)
    photos = sorted((close_ups / "images").iterdir())
    (out / "photos/DCIM/100MEDIA").mkdir(parents=True, exist_ok=True)
    images, annotations, pasted = [], [], 0
    for index in range(frames):
        frame = ImageOps.fit(Image.open(rng.choice(backgrounds)), FRAME)
        for cell in rng.sample(range(6), index % 4):  # every fourth frame has no insulator
            for label, box in paste(frame, photos[pasted % len(photos)], cell, rng):
                annotations.append(
                    dict(
                        id=len(annotations) + 1,
                        image_id=index,
                        category_id=label,
                        bbox=box,
                        area=box[2] * box[3],
                        iscrowd=0,
                    )
                )
            pasted += 1
        camera = (angle + rng.uniform(-2e-4, 2e-4) for angle in tower_position(index // FRAMES_PER_TOWER))
        name = f"DCIM/100MEDIA/DJI_{index + 1:04}.JPG"
        frame.save(out / "photos" / name, quality=95, exif=gps_exif(*camera))
        images.append(dict(id=index, file_name=name, width=FRAME[0], height=FRAME[1]))

    categories = [dict(id=i, name=name) for i, name in enumerate((close_ups / "classes.txt").read_text().split())]
    (out / "truth.json").write_text(
        json.dumps(dict(info={}, images=images, annotations=annotations, categories=categories))
    )
    towers = range((frames - 1) // FRAMES_PER_TOWER + 2)  # the last tower is never photographed
    rows = ["T{:03},{:.6f},{:.6f}\n".format(tower + 1, *tower_position(tower)) for tower in towers]
    (out / "towers.csv").write_text("tower,latitude,longitude\n" + "".join(rows))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("out", type=Path)
    parser.add_argument("--close-ups", type=Path, required=True, help="images/, labels/ and classes.txt")
    parser.add_argument("--backgrounds", type=Path, nargs="+", required=True, help="aerial photos")
    parser.add_argument("--frames", type=int, default=32)
    parser.add_argument("--seed", type=int, default=0)
    compose(**vars(parser.parse_args()))
