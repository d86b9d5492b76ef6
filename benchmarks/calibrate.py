"""Set the limits under which `inspect` calls a string unusable. Run it whenever the shipped model changes.

It spoils one picture of each val photo in ever worse steps, and puts each limit where the model stops finding the
defects that it found before. No limit may refuse more than 1 in 100 untouched photos. With `--check` it leaves the
limits alone, and reports on the test photos.

DATA holds `insulator-defect/`, `large/`, `full-size/`, `cplid/`, `real-flight/` and `glass/`, which docs/model-card.md
describes, and `ground/` and `drone/`, whose aerial photos have no insulator.
"""

import argparse
import json
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
from PIL import Image
from scipy.optimize import isotonic_regression
from spoiling import LADDERS, as_jpeg

from insulator_yolo import prepare
from insulator_yolo.datasets.records import BENCHMARK_CLASSES
from insulator_yolo.files.pictures import read_picture
from insulator_yolo.files.shipped import shipped_file, user_or_shipped
from insulator_yolo.inspection.records import Box, Quality, corners_of
from insulator_yolo.inspection.search import geometry, quality
from insulator_yolo.inspection.search.detection import Finder
from insulator_yolo.inspection.search.frame import Frame
from insulator_yolo.runtime.backends.choice import open_network
from insulator_yolo.runtime.cores import cores

CONF = 0.25
KEPT_RECALL = 0.9  # of the recall on untouched photos. A limit lies where less is left.
MOST_REFUSED = 0.01  # of the untouched photos, by any one limit on quality
MARGIN = 0.03  # by which a limit stays under the poorest of the others
WIDEST, TILE = 1920, 800  # pixels, of a photo that is spoilt and of a tile with no insulator
PHOTO_ID = slice(6)  # of a file's name. The rest says how it is flipped.
LADDERS_OF = {
    "size": ("shrunk",),
    "sharpness": ("defocused", "shaken"),
    "light": ("darkened",),
    "contrast": ("veiled",),
    "unburnt": ("burnt out",),
}


class Case(NamedTuple):
    """What the model made of one picture: its strings, its findings, and how many labelled defects they hit."""

    strings: list[Box]
    findings: int
    hits: int


class Spoilt(NamedTuple):
    ladder: str
    case: Case
    hits_before: int


def look(finder: Finder, picture: Image.Image, defects: np.ndarray | None = None) -> Case:
    """`defects` are YOLO rows without their class. One is hit if a finding's centre lies in it."""
    strings, boxes = finder(Frame(picture.size, lambda _: picture))
    centres = geometry.centres(corners_of([box for box in boxes if box.score >= CONF])) / picture.size
    hits = 0
    for row in () if defects is None else defects:
        hits += (abs(centres - row[:2]) <= row[2:] / 2).all(1).any()
    return Case(strings, len(centres), int(hits))


def climb(finder: Finder, file: Path) -> tuple[Case, list[Spoilt]]:
    """A photo untouched, and at every step of every ladder if the model finds a defect in it to begin with."""
    rows = np.loadtxt(Path(str(file).replace("/images/", "/labels/")).with_suffix(".txt"), ndmin=2)
    defects = rows[rows[:, 0] != BENCHMARK_CLASSES.index("insulator"), 1:]
    photo = read_picture(file)
    photo.thumbnail((WIDEST, WIDEST))
    untouched, spoilt = look(finder, photo, defects), []
    for name, ladder in LADDERS.items() if untouched.hits else ():
        for step in ladder.steps:
            spoilt.append(Spoilt(name, look(finder, as_jpeg(ladder.spoil(photo, step)), defects), untouched.hits))
    return untouched, spoilt


def one_of_each(*folders: Path) -> list[Path]:
    """One picture of each photo, from the first folder that has it."""
    chosen: dict[str, Path] = {}
    for folder in folders:
        for file in sorted(folder.iterdir()):
            chosen.setdefault(file.stem[PHOTO_ID], file)
    return list(chosen.values())


def empty_frames(data: Path) -> list[Image.Image]:
    frames = [read_picture(file) for file in sorted(data.glob("ground/*.jpg"))]
    for file in sorted(data.glob("drone/DJI_002?.JPG")):
        frames.append(photo := read_picture(file))
        frames += [photo.crop(tuple(tile)) for tile in geometry.tiles(np.array(photo.size), TILE)]
    return frames


def best(case: Case, part: str, least_score: float) -> float | None:
    """The highest value that any sure string has for one part of `Quality`."""
    return max((getattr(box.quality, part) for box in case.strings if box.score >= least_score), default=None)


def where_recall_falls(spoilt: list[Spoilt], part: str, least_score: float) -> float:
    """The lowest value at which the model still keeps `KEPT_RECALL`, on a rising curve through the spoilt cases."""
    points = []
    for ladder, case, before in spoilt:
        if ladder in LADDERS_OF[part] and (value := best(case, part, least_score)) is not None:
            points.append((value, min(case.hits / before, 1), before))
    values, recalls, weights = np.array(sorted(points)).T
    fitted = isotonic_regression(recalls, weights=weights).x
    return values[fitted >= KEPT_RECALL].min(initial=values.max())


def set_limits(untouched: list[Case], spoilt: list[Spoilt]) -> dict[str, float]:
    with_string = [case for case in untouched if case.strings and case.strings[0].quality]
    score = (1 - MARGIN) * min(case.strings[0].score for case in with_string)
    limits = {"score": round(score, 3)}
    for part in Quality._fields:
        falls = where_recall_falls(spoilt, part, score)
        poorest = np.quantile([best(case, part, score) for case in with_string], MOST_REFUSED, method="lower")
        print(f"{part}: recall falls under {falls:g}, and untouched photos go down to {poorest:g}")
        limits[part] = round(float(min(falls, (1 - MARGIN) * poorest)), 3)
    return limits


def report(groups: dict[str, list[Case]], limits: dict[str, float]) -> None:
    for name, cases in groups.items():
        refused = sum(not quality.judge(case.strings, limits).usable_strings for case in cases)
        print(f"{name}: {refused} of {len(cases)} unusable")


def main(data: Path, model: str, check: bool, scratch: Path) -> None:
    prepare(
        data / "insulator-defect", scratch / "set", shipped_file("insulator-defect-split.csv"), names=BENCHMARK_CLASSES
    )
    sharp, split = ("full-size", "test") if check else ("large/val", "val")
    healthy = sorted(data.glob("cplid/Normal_Insulators/images/*"))
    others = {"CPLID": healthy[6::12] if check else healthy[::12]}
    if not check:
        others |= {name: sorted(data.glob(f"{name}/images/*")) for name in ("real-flight", "glass")}
        others["train"] = one_of_each(scratch / "set/images/train")  # a rare kind of photo needs a large sample

    finder = Finder(open_network(user_or_shipped(model), "cpu", cores()), (), (), CONF, tile=False)
    with ThreadPoolExecutor(cores()) as pool:
        photos = one_of_each(data / sharp / "images", scratch / "set/images" / split)
        originals, ladders = zip(*pool.map(partial(climb, finder), photos))
        untouched = {f"Untouched {split}": list(originals)}
        for name, files in others.items():
            untouched[f"Untouched {name}"] = list(pool.map(lambda file: look(finder, read_picture(file)), files))
        empty = list(pool.map(partial(look, finder), empty_frames(data)))

    spoilt = list(chain(*ladders))
    limits = quality.shipped_limits() if check else set_limits(list(chain(*untouched.values())), spoilt)
    if not check:
        quality.LIMITS_FILE.write_text(json.dumps(limits, indent=1) + "\n")
    missed = defaultdict(list)
    for ladder, case, _ in spoilt:
        if not case.findings:
            missed[f"No finding once {ladder}"].append(case)
    print(limits)
    print("Spoilt until every finding is false:", sum(case.findings > 0 and not case.hits for _, case, _ in spoilt))
    report(
        untouched | missed | {"No finding once spoilt": list(chain(*missed.values())), "No insulator": empty}, limits
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--model", default="insulator-n.pt")
    parser.add_argument("--check", action="store_true")
    with TemporaryDirectory() as folder:
        main(**vars(parser.parse_args()), scratch=Path(folder))
