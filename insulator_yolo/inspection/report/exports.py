"""An inspection as CSV, GeoJSON and COCO."""

import csv
import json
from collections.abc import Iterable, Iterator, Sequence
from typing import TextIO

from insulator_yolo.inspection.records import REJECTED, Box
from insulator_yolo.inspection.summary import Summary, View

COLUMNS = (
    *("id", "tower", "class", "score", "review", "file", "second", "frames_seen", "string"),
    *("left", "top", "right", "bottom", "latitude", "longitude", "position_of", "tower_distance_m", "time", "heading"),
    "earlier_flight",
)
TOWER_COLUMNS = "tower", "status", "photos", "usable_photos", "most_strings", "reason"
COCO_FORMAT = 1


def finding_rows(summary: Summary) -> Iterator[dict]:
    """One for each sighting, with the towers in order of need. `string` counts from 1 within its photo or video."""
    rank = {tally.tower.name: i for i, tally in enumerate(summary.towers_by_need())}
    for view in sorted(summary.views, key=lambda view: rank.get(view.tower, len(rank))):
        place = view.place
        for finding, review, string in view.sightings:
            what = finding.id, view.tower, finding.box.name, finding.box.score, review
            seen = view.file, view.second, finding.seen, string and string.track, *finding.box.corners
            where = place.latitude, place.longitude, place.source, view.distance, place.time, place.heading
            yield dict(zip(COLUMNS, (*what, *seen, *where, view.earlier)))


def tower_rows(summary: Summary) -> Iterator[dict]:
    """One for each tower, in order of need."""
    for tally in summary.towers_by_need():
        cells = tally.tower.name, tally.status, tally.files, tally.usable, tally.most_strings, tally.reason
        yield dict(zip(TOWER_COLUMNS, cells))


def write_csv(summary: Summary, file: TextIO) -> None:
    _write_table(file, COLUMNS, finding_rows(summary))


def write_tower_status(summary: Summary, file: TextIO) -> None:
    _write_table(file, TOWER_COLUMNS, tower_rows(summary))


def _write_table(file: TextIO, columns: Sequence[str], rows: Iterable[dict]) -> None:
    file.write("\ufeff")  # by which a spreadsheet knows UTF-8
    writer = csv.writer(file)
    writer.writerow(columns)
    writer.writerows(map(_as_text, row.values()) for row in rows)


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
    ids = {name: int(i) + 1 for i, name in settings["classes"].items()}  # CVAT keeps 0 for "no label"
    for view in summary.views:
        for box in view.strings + [sighting.finding.box for sighting in view.sightings]:
            if box.name not in ids:  # an earlier model's
                ids[box.name] = max(ids.values()) + 1
    categories = [{"id": i, "name": name} for name, i in ids.items()]

    def image(i: int, view: View) -> dict:
        # Flights reuse names, and an old box must not land on the new photo.
        name = f"earlier-flights/{view.digest[:8]}/{view.file}" if view.earlier else view.file
        about = dict(id=i, file_name=name, width=view.size[0], height=view.size[1], second=view.second)
        where = dict(tower=view.tower or None, tower_distance_m=view.distance, **view.place._asdict())
        return about | where | dict(sha256=view.digest, checked=view.checked, earlier=bool(view.earlier))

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

    info = {key: settings.get(key) for key in ("flight", "model", "conf", "runtime", "precision")}
    info = dict(insulator_yolo_inspection=COCO_FORMAT) | info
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
