"""Each `insulator-yolo` command from start to exit, on a small input and on one ten times as large.

Usage: python benchmarks/commands.py

The inputs are drawn pictures of 256x192 px, so this shows start-up and growth. The other benchmarks time real photos.
"""

import json
from pathlib import Path
from tempfile import TemporaryDirectory

from machine import describe, run_command

from insulator_yolo.datasets.demo import draw_demo


def commands(folder: Path, data: Path) -> dict[str, list]:
    model, photos = "insulator-n.pt", sorted(data.parent.glob("images/val/*"))
    (folder / "none.json").write_text(json.dumps({"format": 1, "decisions": {}}))
    return {
        "--help": [],
        "prepare": [data.parent, "--out", folder / "set"],
        "audit": [data, "--sheet", folder / "leaks.jpg"],
        "inspect": [photos[0].parent, "--out", folder / "inspection"],
        "review": [folder / "inspection", folder / "none.json"],
        "evaluate": [model, "--data", data, "--out", folder / "plots"],
        "ensemble": [model, "--data", data, "--out", folder / "fused.pt", "--no-tta"],
        "heatmap": [model, *photos[::2], "--out", folder / "maps"],
    }


if __name__ == "__main__":
    rows: dict[str, list[str]] = {}
    for count in (2, 2, 20):  # the first round fills caches
        with TemporaryDirectory() as scratch:
            data = draw_demo(Path(scratch, "drawn"), train=10 * count, val=count, test=0)
            for name, arguments in commands(Path(scratch), data).items():
                if name in rows or name == "inspect":
                    rows.setdefault(name, []).append(
                        "{:.2f} s, {:.0f} MB".format(*run_command("insulator-yolo", name, *arguments))
                    )
                rows.setdefault(name, [])
    print(describe(), "| Command | 2 val and 20 train pictures | 20 and 200 |", sep="\n")
    for name, cells in rows.items():
        print(f"| `{name}` | {' | '.join(cells[-2:])} |")
