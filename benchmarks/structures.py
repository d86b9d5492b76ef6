"""How well photos are grouped into structures with no tower list, on simulated flights, and how fast.

Usage: python -m benchmarks.structures [--only WORDS] [--speed PHOTOS] [--real FOLDER]
"""

import argparse
import time
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.pilots import FLAT_MAP, NO_TOWER, ORBIT, PILOTS, Flight, fly
from insulator_yolo.inspection.inputs.cameras import photo_shot
from insulator_yolo.inspection.inputs.tags import read_tags
from insulator_yolo.inspection.inputs.tower_list import read_towers
from insulator_yolo.inspection.records import Place
from insulator_yolo.inspection.structures.estimate import Structures
from insulator_yolo.inspection.towers import Towers


class Score(NamedTuple):
    """Of one flight.

    Attributes:
        right: The share of the towers' photos that are in their tower's structure. Each structure counts for one tower.
        extra: How many structures are no tower's.
        errors: The metres from each tower to its structure.
    """

    right: float
    extra: int
    errors: list[float]


def score(flight: Flight) -> Score:
    """Group a flight's shots, and compare the result with the truth."""
    structures = Structures().updated(flight.shots)
    by_name = {structure.name: structure for structure in structures.flown}
    names = [structures.of(shot)[0] for _, shot in flight.shots]
    right = 0
    errors = {}
    for (tower, name), photos in Counter(zip(flight.truth, names)).most_common():
        if tower != NO_TOWER and tower not in errors and name in by_name:
            structure = by_name.pop(name)
            point = FLAT_MAP(structure.longitude, structure.latitude)
            errors[tower] = float(np.linalg.norm(point - flight.towers[tower]))
            right += photos
    return Score(right / np.sum(flight.truth != NO_TOWER), len(by_name), list(errors.values()))


def show_accuracy(seeds: range, only: str, towers: int) -> None:
    """Print a table with a row for each way of flying whose name holds `only`."""
    print("| Way of flying | Grouped rightly | Worst flight | Extra structures a flight | Median error | Within 10 m |")
    print("| --- | --- | --- | --- | --- | --- |")
    for name, pilot in PILOTS.items():
        if only in name:
            right, extra, by_flight = zip(*(score(fly(pilot, seed, towers)) for seed in seeds))
            errors = np.concatenate(by_flight)
            grouping = f"{np.mean(right):.1%} | {min(right):.1%} | {np.mean(extra):.1f}"
            print(f"| {name} | {grouping} | {np.median(errors):.1f} m | {np.mean(errors < 10):.0%} |")


def show_speed(photos: int) -> None:
    """Print how long about so many photos take."""
    flight = fly(ORBIT, seed=0, towers=photos // 12)
    start, cpu_start = time.perf_counter(), time.process_time()
    structures = Structures().updated(flight.shots)
    seconds, cpu_seconds = time.perf_counter() - start, time.process_time() - cpu_start
    print(f"{len(flight.shots)} photos, {len(structures.flown)} structures: {seconds:.1f} s, {cpu_seconds:.1f} CPU s")


def show_real(folder: Path) -> None:
    """Print the structures of a real flight, each with the nearest tower in the `towers.csv` beside its `images`."""
    shots = [(file.name, photo_shot(read_tags(file))) for file in sorted((folder / "images").iterdir())]
    towers = Towers(read_towers(folder / "towers.csv")[0], radius=1000)
    for structure in Structures().updated(shots).flown:
        tower, distance = towers.of(Place(*structure.position))
        print(f"{structure.name}: {len(structure.shots)} of {len(shots)} photos, {distance} m from {tower}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs=2, default=(100, 105), help="The constants were chosen on 0 to 3.")
    parser.add_argument("--only", default="", help="A part of the name of a way of flying.")
    parser.add_argument("--towers", type=int, default=50, help="In each flight.")
    parser.add_argument("--speed", type=int, metavar="PHOTOS", help="Time a flight of this size instead.")
    parser.add_argument("--real", type=Path, metavar="FOLDER", help="Group this real flight instead.")
    arguments = parser.parse_args()
    if arguments.real:
        show_real(arguments.real)
    elif arguments.speed:
        show_speed(arguments.speed)
    else:
        show_accuracy(range(*arguments.seeds), arguments.only, arguments.towers)
