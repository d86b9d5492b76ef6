"""The HTML report. It is one file beside its folder of pictures, and needs no network."""

from pathlib import Path
from typing import TextIO

import jinja2
import numpy as np

from insulator_yolo.inspection.records import Box
from insulator_yolo.inspection.report.flight_map import lay_out
from insulator_yolo.inspection.search.frame import crop_region
from insulator_yolo.inspection.search.geometry import sides
from insulator_yolo.inspection.store import PICTURES
from insulator_yolo.inspection.summary import Sighting, Summary, View
from insulator_yolo.inspection.tower_status import MISSED_DEFECT, TowerTally

TEMPLATES = Path(__file__).with_name("templates")


def write_report(summary: Summary, file: TextIO) -> None:
    """Write the page, with the data that its script shows.

    Args:
        summary: The inspection.
        file: Open for text.
    """
    tallies = summary.towers.values()
    flight_map = lay_out(
        pictures={view.place.position for view in summary.views if view.place.source},
        towers={tally.tower.position for tally in tallies},
    )
    pixels = flight_map.pixels if flight_map else {}
    decisions = {}
    for decision in summary.decisions.values():
        decisions[decision.id] = {"verdict": decision.verdict, "time": decision.time}
    data = {
        "folder": PICTURES,
        "store": summary.settings["id"],
        "decisions": decisions,
        "towers": [_tower_data(tally, pixels) for tally in tallies],
        "missedDefect": MISSED_DEFECT,
        "views": [_view_data(view, pixels) for view in summary.views if view.sightings],
    }

    environment = jinja2.Environment(loader=jinja2.FileSystemLoader(TEMPLATES), autoescape=True)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    template = environment.get_template("report.html")
    file.writelines(template.generate(summary=summary, data=data, chart=flight_map))


def _tower_data(tally: TowerTally, pixels: dict) -> dict:
    """The page works out the status from this, since it changes with each decision."""
    return {
        "name": tally.tower.name,
        "at": pixels.get(tally.tower.position),
        "files": tally.files,
        "usable": tally.usable,
        "coverage": tally.coverage,
        "gaps": tally.gaps,
    }


def _view_data(view: View, pixels: dict) -> dict:
    whole = np.array([0, 0, *view.size])
    return {
        "id": view.id,
        "file": view.file,
        "earlier": view.earlier,
        "second": view.second,
        "size": view.size,
        "tower": view.tower,
        "distance": view.distance,
        "place": view.place._asdict(),
        "at": pixels.get(view.place.position),
        "strings": [_in_percent(string, whole) for string in view.strings],
        "findings": [_sighting_data(sighting, whole) for sighting in view.sightings],
    }


def _sighting_data(sighting: Sighting, whole: np.ndarray) -> dict:
    finding = sighting.finding
    crop = crop_region(np.array(finding.box.corners), sides(whole))
    return {
        "id": finding.id,
        "name": finding.box.name,
        "score": finding.box.score,
        "seen": finding.seen,
        "onString": sighting.string is not None,
        "box": _in_percent(finding.box, whole),
        "close": _in_percent(finding.box, crop),
    }


def _in_percent(box: Box, region: np.ndarray) -> list[float]:
    """A box's left, top, width and height, in percent of a region."""
    offsets = box.corners - np.tile(region[:2], 2)
    left, top, right, bottom = 100 * offsets / np.tile(sides(region), 2)
    return [round(float(value), 2) for value in (left, top, right - left, bottom - top)]
