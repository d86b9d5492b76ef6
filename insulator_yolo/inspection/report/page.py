"""The HTML report. It is one file beside its folder of pictures, needs no network, and is also what the server serves.

Its data is what the model found and the log of what people said. The script applies the one to the other, so a page is
right for any later log too. `desk/script/types.d.ts` describes the data.
"""

from base64 import b64encode
from collections.abc import Container
from pathlib import Path
from typing import TextIO

import jinja2

from insulator_yolo.datasets.classes.strings_and_defects import usual_role
from insulator_yolo.inspection.decisions.defects import Carried
from insulator_yolo.inspection.decisions.reviewed import ShownString, Sighting
from insulator_yolo.inspection.records import CONFIRMED, DISPUTED, UNREVIEWED, Box
from insulator_yolo.inspection.report.flight_map import lay_out
from insulator_yolo.inspection.report.pictures import crop_of
from insulator_yolo.inspection.report.work_orders import position_of, suggestions
from insulator_yolo.inspection.search.quality import judge
from insulator_yolo.inspection.store import PICTURES
from insulator_yolo.inspection.summary import Summary, View
from insulator_yolo.inspection.tower_status import CARRIED_DEFECTS, MISSED_DEFECT, TowerTally
from insulator_yolo.runtime.turned import TurnedBox

DESK = Path(__file__).with_name("desk")
SCRIPT = DESK / "script"


def write_report(summary: Summary, file: TextIO, pictures: Container[str]) -> None:
    """Write the page, with its script and the data that the script shows.

    Args:
        summary: The inspection.
        file: Open for text.
        pictures: The names of those in the folder beside it.
    """
    settings = summary.settings
    tallies = summary.towers.values()
    flight_map = lay_out(
        pictures={view.place.position for view in summary.views if view.place.source},
        towers={tally.tower.position for tally in tallies},
    )
    pixels = flight_map.pixels if flight_map else {}
    tower_ids = {name: site.id for name, site in summary.named.by_name.items()} | {"": ""}
    unlisted = {name for view in summary.views for name in (view.tower, view.unmoved)} - summary.towers.keys() - {""}
    classes = list(settings["classes"].values())
    string_classes = settings.get("string_classes") or [name for name in classes if usual_role(name) == "string"]
    data = {
        "folder": PICTURES,
        "store": settings["id"],
        "run": settings.get("run", ""),
        "flight": settings["flight"],
        "conf": settings["conf"],
        "stringClasses": string_classes or ["insulator"],
        "defectClasses": [name for name in classes if name not in string_classes],
        "missedDefect": MISSED_DEFECT,
        "carriedDefects": CARRIED_DEFECTS,
        "map": flight_map and {"size": flight_map.size, "pixelsPerMetre": flight_map.pixels_per_metre},
        "towers": [_site_data(name, summary) | _tally_data(tally, pixels) for name, tally in summary.towers.items()],
        "formerTowers": [_site_data(name, summary) for name in sorted(unlisted)],
        "views": [_view_data(view, tower_ids, pixels, pictures) for view in summary.views],
        "carried": [_carried_data(old, tower_ids[summary.named.name(old.tower)]) for old in summary.carried],
        "severities": summary.severities,
        "suggestions": suggestions(summary, (CONFIRMED, DISPUTED, UNREVIEWED)),
        "actions": [action._asdict() for action in summary.log.actions],
    }

    environment = jinja2.Environment(loader=jinja2.FileSystemLoader(DESK), autoescape=True)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    template = environment.get_template("report.html")
    file.writelines(template.generate(summary=summary, data=data, modules={"imports": _modules()}))


def _modules() -> dict[str, str]:
    """An import map that holds the script's modules, since a browser imports no file into a page from a folder."""
    addresses = {}
    for file in sorted(SCRIPT.rglob("*.js")):
        name = f"desk/{file.relative_to(SCRIPT).as_posix()}"
        source = file.read_bytes() + f"//# sourceURL={name}".encode()
        addresses[name] = f"data:text/javascript;base64,{b64encode(source).decode()}"
    return addresses


def _site_data(name: str, summary: Summary) -> dict:
    site = summary.named.by_name[name]
    data: dict = {
        "ids": summary.named.ids(site),
        "name": name,
        "position": site.position,
        "positionOf": position_of(site),
        "error": site.error,
    }
    if new_name := summary.named.new_name(site):
        data["renamed"] = {"from": site.name, "to": new_name}
    return data


def _carried_data(old: Carried, tower_id: str) -> dict:
    return old._asdict() | {"ids": old.ids, "tower": tower_id}


def _tally_data(tally: TowerTally, pixels: dict) -> dict:
    """The page works out the status from this, since it changes with each decision."""
    return {
        "at": pixels.get(tally.tower.position),
        "files": tally.files,
        "usable": tally.usable,
        "coverage": tally.coverage,
        "gaps": tally.gaps,
    }


def _view_data(view: View, tower_ids: dict[str, str], pixels: dict, pictures: Container[str]) -> dict:
    return {
        "ids": view.ids,
        "picture": next((name for name in view.ids if name in pictures), None),
        "file": view.file,
        "earlier": view.earlier,
        "second": view.second,
        "size": view.size,
        "counted": tower_ids[view.tower],
        "unmoved": tower_ids[view.unmoved],
        "distance": view.distance,
        "place": view.place._asdict(),
        "at": pixels.get(view.place.position),
        "strings": [_string_data(string, pictures) for string in view.gallery],
        "findings": [_sighting_data(sighting, view, pictures) for sighting in view.sightings],
    }


def _sighting_data(sighting: Sighting, view: View, pictures: Container[str]) -> dict:
    finding = sighting.finding
    data = _item_data(finding.id, sighting, finding.box, crop_of(sighting, view), pictures)
    return data | {"seen": finding.seen, "onString": sighting.string is not None}


def _string_data(string: ShownString, pictures: Container[str]) -> dict:
    strip = string.strip
    data = _item_data(strip.id, string, strip.box, strip.region, pictures)
    if strip.hints:
        data["hints"] = [{"name": hint.name, "corners": hint.corners, "score": hint.score} for hint in strip.hints]
    if string.found.turned:
        data["axis"] = _rounded(string.found.turned)
    if judge([string.found]).usable_strings:
        data["usable"] = True
    return data


def _item_data(
    item_id: str, item: Sighting | ShownString, box: Box, region: TurnedBox, pictures: Container[str]
) -> dict:
    """What findings and strings have in common. A large flight has many, so what is usual is left out."""
    data: dict = {
        "ids": sorted(item.ids, key=lambda other: other != item_id),
        "name": item.found.name,
        "corners": item.found.corners,
        "score": item.found.score,
        "region": _rounded(region),
    }
    if item.picture != item_id or item_id not in pictures:
        data["picture"] = item.picture if item.picture in pictures else None
    if box.corners != item.found.corners:
        data["pictured"] = box.corners
    return data


def _rounded(box: TurnedBox) -> list[float]:
    *lengths, angle = map(float, box)
    return [*(round(length, 1) for length in lengths), round(angle, 4)]
