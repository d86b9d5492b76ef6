"""An inspection as CSV, GeoJSON and COCO."""

import csv
import json
from collections.abc import Iterable, Iterator
from typing import TextIO

from insulator_yolo.inspection.records import Box
from insulator_yolo.inspection.store import FORMAT
from insulator_yolo.inspection.summary import REJECTED, Summary, View

COLUMNS = (
    *("id", "tower", "class", "score", "review", "file", "second", "frames_seen", "string"),
    *("left", "top", "right", "bottom", "latitude", "longitude", "position_of", "tower_distance_m", "time", "heading"),
)


def finding_rows(summary: Summary) -> Iterator[dict]:
    """One for each sighting, with the towers in order of need. `string` counts from 1 within its photo or video."""
    ranked = sorted(summary.towers, key=lambda name: summary.towers[name].need, reverse=True)
    rank = {name: i for i, name in enumerate(ranked)}
    for view in sorted(summary.views, key=lambda view: rank.get(view.tower, len(rank))):
        place = view.place
        for finding, review, string in view.sightings:
            what = finding.id, view.tower, finding.box.name, finding.box.score, review
            seen = view.file, view.second, finding.seen, string and string.track, *finding.box.corners
            where = place.latitude, place.longitude, place.source, view.distance, place.time, place.heading
            yield dict(zip(COLUMNS, (*what, *seen, *where)))


def write_csv(summary: Summary, file: TextIO) -> None:
    file.write("\ufeff")  # by which a spreadsheet knows UTF-8
    writer = csv.writer(file)
    writer.writerow(COLUMNS)
    writer.writerows(map(_as_text, row.values()) for row in finding_rows(summary))


def _as_text(cell: object) -> object:
    """A spreadsheet would run a name that starts like a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")) else cell


def write_geojson(summary: Summary, file: TextIO) -> None:
    features = (
        dict(
            type="Feature", geometry=dict(type="Point", coordinates=[row["longitude"], row["latitude"]]), properties=row
        )
        for row in finding_rows(summary)
        if row["position_of"] and row["review"] != REJECTED
    )
    _write_json(file, {"type": "FeatureCollection"}, features=features)


def write_coco(summary: Summary, file: TextIO) -> None:
    settings = summary.settings
    categories = [{"id": int(i), "name": name} for i, name in settings["classes"].items()]
    ids = {category["name"]: category["id"] for category in categories}
    for name in {s.finding.box.name for view in summary.views for s in view.sightings} - set(ids):  # an earlier model's
        ids[name] = max(ids.values()) + 1  # type: ignore[operator,type-var]
        categories.append({"id": ids[name], "name": name})

    def image(i: int, view: View) -> dict:
        about = dict(id=i, file_name=view.file, width=view.size[0], height=view.size[1], second=view.second)
        where = dict(tower=view.tower or None, tower_distance_m=view.distance, **view.place._asdict())
        return about | where | dict(sha256=view.digest, checked=view.checked)

    def annotations() -> Iterator[dict]:
        count = 0
        for i, view in enumerate(summary.views, 1):
            own = {box.track: count + j for j, box in enumerate(view.strings, 1)}
            boxes: list[tuple[Box, dict]] = [(box, {}) for box in view.strings]
            for finding, review, string in view.sightings:
                if review != REJECTED:
                    boxes.append(
                        (finding.box, dict(finding=finding.id, review=review, string=string and own[string.track]))
                    )
            for count, (box, more) in enumerate(boxes, count + 1):  # noqa: B020
                left, top, right, bottom = box.corners
                width, height = round(right - left, 1), round(bottom - top, 1)
                shape = dict(bbox=[left, top, width, height], area=round(width * height, 2), iscrowd=0)
                yield dict(id=count, image_id=i, category_id=ids[box.name], score=box.score) | shape | more

    info = dict(insulator_yolo_inspection=FORMAT, **{key: settings[key] for key in ("flight", "model", "conf")})
    images = (image(i, view) for i, view in enumerate(summary.views, 1))
    _write_json(file, dict(info=info, categories=categories), images=images, annotations=annotations())


def _write_json(file: TextIO, start: dict, **lists: Iterable[dict]) -> None:
    """An object whose long lists are written one item to a line, so that they are never whole in memory."""
    file.write(json.dumps(start).removesuffix("}"))
    for key, items in lists.items():
        file.write(f',\n"{key}": [')
        file.writelines(f"{',' if i else ''}\n{json.dumps(item, allow_nan=False)}" for i, item in enumerate(items))
        file.write("]")
    file.write("}\n")
