"""Time `insulator-yolo audit` beside CleanVision's duplicate search, and count the flipped twins that each finds.

Usage: python benchmarks/audit.py SUPERVISELY_COPY [--sizes 2000 20000]

It needs `pip install cleanvision`. The published train and val folders are copied under random names. A twin is a
val picture whose photo id is also in train. Larger sets are collages of those pictures, a tenth of them flipped copies.
Both tools are timed from start to exit, with all cores.
"""

import argparse
import json
import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from PIL import Image, ImageOps

CLEANVISION = """
import json, os, sys
from cleanvision import Imagelab
lab = Imagelab(data_path=sys.argv[1], verbose=False)
lab.find_issues({"near_duplicates": {}}, n_jobs=os.cpu_count(), verbose=False)
sets = lab.info["near_duplicates"]["sets"] + lab.info["exact_duplicates"]["sets"]
json.dump(sets, open(sys.argv[2], "w"))
"""


def timed(*command: object) -> tuple[float, float]:
    """Seconds, and an upper bound on peak memory in MB: a new process starts at the size of this one."""
    start = time.perf_counter()
    process = subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    usage = os.wait4(process.pid, 0)[2]
    return time.perf_counter() - start, usage.ru_maxrss / 1024


def place(root: Path, split: str, rng: random.Random) -> Path:
    """A random name for a new picture, which gets one label."""
    name = f"{rng.getrandbits(64):016x}"
    for kind in ("images", "labels"):
        (root / kind / split).mkdir(parents=True, exist_ok=True)
    (root / f"labels/{split}/{name}.txt").write_text("0 0.5 0.5 0.2 0.2\n")
    return root / f"images/{split}/{name}.jpg"


def published(source: Path, root: Path, rng: random.Random) -> dict[str, str]:
    """Write the set, and return each file's photo id."""
    photos = {}
    for file in sorted(source.glob("*/img/*.jpg")):
        photos[str(shutil.copyfile(file, place(root, file.parts[-3], rng)))] = file.stem.rstrip("hvd")
    return photos


def collages(source: Path, root: Path, rng: random.Random, count: int) -> dict[str, str]:
    pictures, photos = [Image.open(file).convert("RGB") for file in sorted(source.glob("*/img/*[0-9].jpg"))], {}
    for i in range(count * 9 // 10):
        collage = Image.new("RGB", (640, 360))
        for corner in ((0, 0), (320, 0), (0, 180), (320, 180)):
            x, y = rng.randrange(320), rng.randrange(180)
            collage.paste(rng.choice(pictures).crop((x, y, x + 320, y + 180)), corner)
        for split in ("train", "val")[: 1 + (i % 9 == 0)]:
            (ImageOps.mirror(collage) if split == "val" else collage).save(file := place(root, split, rng), quality=85)
            photos[str(file)] = str(i)
    return photos


def compare(root: Path, photos: dict[str, str]) -> None:
    (root / "data.yaml").write_text("train: images/train\nval: images/val\nnc: 1\n")
    in_train = {photo for file, photo in photos.items() if "/train/" in file}
    twins = {file for file, photo in photos.items() if "/val/" in file and photo in in_train}
    commands = {
        "audit": [Path(sys.executable).with_name("insulator-yolo"), "audit", root / "data.yaml", "--json"],
        "CleanVision": [sys.executable, "-c", CLEANVISION, root / "images"],
    }
    times = []
    for name, command in commands.items():
        seconds, memory = timed(*command, root / f"{name}.json")
        found = json.loads((root / f"{name}.json").read_text())
        pairs = found["leaks"] if name == "audit" else [(a, b) for s in found for a in s for b in s]
        pairs = [(a, b) for a, b in pairs if "/train/" in a and "/val/" in b]
        right, wrong = {b for a, b in pairs if photos[a] == photos[b]}, sum(photos[a] != photos[b] for a, b in pairs)
        print(f"{len(photos):>6} {name:>12}: {seconds:6.2f} s, {memory:4.0f} MB,", end=" ")
        print(f"{len(right)} of {len(twins)} twins, {wrong} pairs of different photo ids", flush=True)
        times.append(seconds)
    print(f"ratio: {times[1] / times[0]:.1f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("source", type=Path)
    parser.add_argument("--sizes", type=int, nargs="*", default=[2000, 20000])
    args = parser.parse_args()
    for size in [None, *args.sizes]:
        with tempfile.TemporaryDirectory() as folder:
            root, rng = Path(folder).resolve(), random.Random(0)
            compare(root, collages(args.source, root, rng, size) if size else published(args.source, root, rng))
