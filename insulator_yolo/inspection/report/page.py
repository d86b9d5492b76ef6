"""The HTML report. It is one file beside its folder of pictures, and needs no network."""

import math
from pathlib import Path
from typing import TextIO

import jinja2
import numpy as np

from insulator_yolo.inspection.search.frame import crop_region
from insulator_yolo.inspection.store import PICTURES
from insulator_yolo.inspection.summary import Summary, View
from insulator_yolo.inspection.tower_status import MISSED_DEFECT, TowerTally

TEMPLATES = Path(__file__).with_name("templates")
MAP_SIZE, MAP_MARGIN = np.array([1000, 420]), 45
METRES_PER_DEGREE = 111_195


def write_report(summary: Summary, file: TextIO) -> None:
    pages = jinja2.Environment(loader=jinja2.FileSystemLoader(TEMPLATES), autoescape=True)
    pages.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    chart, points = _map(summary)
    data = {
        "folder": PICTURES,
        "store": summary.settings["id"],
        "decisions": {name: {"verdict": verdict, "time": time} for name, (verdict, time) in summary.decisions.items()},
        "towers": [_tower(tally, points) for tally in summary.towers.values()],
        "missedDefect": MISSED_DEFECT,
        "views": [_view(view, points) for view in summary.views if view.sightings],
    }
    file.writelines(pages.get_template("report.html").generate(summary=summary, data=data, chart=chart))


def _tower(tally: TowerTally, points: dict) -> dict:
    """The page works out the status from this, since it changes with each decision."""
    seen = dict(files=tally.files, usable=tally.usable, coverage=tally.coverage, gaps=tally.gaps)
    return dict(name=tally.tower.name, at=points.get(tally.tower[1:])) | seen


def _view(view: View, points: dict) -> dict:
    def percent(corners: list[float], region: np.ndarray) -> list[float]:
        """Left, top, width and height within a region."""
        left, top, right, bottom = 100 * (corners - np.tile(region[:2], 2)) / np.tile(region[2:] - region[:2], 2)
        return [round(float(value), 2) for value in (left, top, right - left, bottom - top)]

    size, place = np.array(view.size), view.place
    whole = np.array([0, 0, *size])
    findings = [
        dict(id=finding.id, name=finding.box.name, score=finding.box.score, seen=finding.seen, onString=bool(string))
        | dict(box=percent(finding.box.corners, whole))
        | dict(close=percent(finding.box.corners, crop_region(np.array(finding.box.corners), size)))
        for finding, _, string in view.sightings
    ]
    about = dict(id=view.id, file=view.file, earlier=view.earlier, second=view.second, size=view.size)
    where = dict(tower=view.tower, distance=view.distance, place=place._asdict(), at=points.get(place[:2]))
    return about | where | dict(strings=[percent(box.corners, whole) for box in view.strings], findings=findings)


def _map(summary: Summary) -> tuple[dict | None, dict]:
    """The map's background, and each position's pixel. It shows the flight, and the towers near enough to be on it."""
    photos = {view.place[:2] for view in summary.views if view.place.source}
    positions = list(photos | {tally.tower[1:] for tally in summary.towers.values()})
    if not positions:
        return None, {}
    latitude, longitude = np.array(positions).T
    flown = np.array([position in photos for position in positions]) if photos else np.ones(len(positions), bool)
    east = ((longitude - longitude[flown][0] + 180) % 360 - 180) * math.cos(math.radians(latitude[flown].mean()))
    metres = np.column_stack([east, -latitude]) * METRES_PER_DEGREE
    low, high = metres[flown].min(0), metres[flown].max(0)
    spare = max((high - low).max() / 2, 600)
    near = ((metres > low - spare) & (metres < high + spare)).all(1)
    low, high = metres[near].min(0), metres[near].max(0)
    scale = ((MAP_SIZE - 2 * MAP_MARGIN) / np.maximum(high - low, 100)).min()
    pixels = ((metres - (low + high) / 2) * scale + MAP_SIZE / 2).round().astype(int).tolist()
    points = {position: pixel for position, pixel, shown in zip(positions, pixels, near) if shown}
    bar = 10 ** math.floor(math.log10(300 / scale))
    dots = "".join(f"M{x} {y}h0" for x, y in sorted({tuple(points[position]) for position in photos}))
    return dict(size=MAP_SIZE, dots=dots, bar=round(bar * scale), metres=bar), points
