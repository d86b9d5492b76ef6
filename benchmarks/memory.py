"""The peak memory of `evaluate` and `ensemble`, from start to exit, as the val split grows.

Usage: python benchmarks/memory.py [COUNT ...]

The counts are 20, 200 and 2,000 by default. The pictures are drawn, and are enlarged to the size of the shipped model.
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from machine import describe, run_command

from insulator_yolo.datasets.demo import draw_demo

MODEL = "insulator-n.pt"


def measure(count: int, folder: Path) -> list[str]:
    """The table's cells for a val split of this many pictures."""
    data = draw_demo(folder / "drawn", train=2, val=count, test=0)
    options = {"evaluate": ["--out", folder / "plots"], "ensemble": ["--out", folder / "fused.pt", "--no-tta"]}
    cells = []
    for command, own_options in options.items():
        seconds, megabytes = run_command("insulator-yolo", command, MODEL, "--data", data, *own_options)
        cells.append(f"{seconds:.0f} s, {megabytes:.0f} MB")
    return cells


if __name__ == "__main__":
    print(describe(), "| Val pictures | `evaluate` | `ensemble` |", sep="\n")
    for count in map(int, sys.argv[1:] or [20, 200, 2000]):
        with TemporaryDirectory() as scratch:
            print(f"| {count} | {' | '.join(measure(count, Path(scratch)))} |", flush=True)
