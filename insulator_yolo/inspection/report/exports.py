"""An inspection as CSV, GeoJSON and COCO."""

import csv
import json
from collections.abc import Iterable, Iterator, Sequence
from itertools import count, starmap
from typing import TextIO

from insulator_yolo.inspection.decisions.log import CLASS, NOTE, VERDICT, Log
from insulator_yolo.inspection.decisions.reviewed import Sighting
from insulator_yolo.inspection.records import REJECTED, Action, Box
from insulator_yolo.inspection.summary import Summary, View

FINDING_COLUMNS = (
    *("id", "tower", "class", "score", "review", "file", "second", "frames_seen", "string"),
    *("left", "top", "right", "bottom", "latitude", "longitude", "position_of", "tower_distance_m", "time", "heading"),
    *("earlier_flight", "added_by", "reviewers", "reviewed_at", "note", "defect"),
)
TOWER_COLUMNS = ("tower", "status", "photos", "usable_photos", "most_strings", "reason")
BYTE_ORDER_MARK = "\ufeff"  # by which a spreadsheet knows UTF-8
FORMULA_STARTS = ("=", "+", "-", "@")
COCO_FORMAT = 1
COCO_SETTINGS = ("flight", "model", "conf", "runtime", "precision")


def finding_rows(summary: Summary) -> Iterator[dict]:
    """List the sightings, with the towers in order of need.

    Args:
        summary: The inspection.

    Yields:
        A row of `FINDING_COLUMNS` for each. Its `string` counts from 1 within its photo or video.
    """
    ranks = {tally.tower.name: rank for rank, tally in enumerate(summary.towers_by_need())}
    last_rank = len(ranks)
    for view in sorted(summary.views, key=lambda view: ranks.get(view.tower, last_rank)):
        for sighting in view.sightings:
            row = _finding_row(view, sighting) | _review_columns(sighting, summary.log)
            yield row | {"defect": summary.defect_ids.get(sighting.finding.id, "")}


def tower_rows(summary: Summary) -> Iterator[dict]:
    """List the towers in order of need.

    Args:
        summary: The inspection.

    Yields:
        A row of `TOWER_COLUMNS` for each.
    """
    for tally in summary.towers_by_need():
        yield {
            "tower": tally.tower.name,
            "status": tally.status,
            "photos": tally.files,
            "usable_photos": tally.usable,
            "most_strings": tally.most_strings,
            "reason": tally.reason,
        }


def write_csv(summary: Summary, file: TextIO) -> None:
    """Write every sighting as CSV.

    Args:
        summary: The inspection.
        file: Open for text, with no translation of newlines.
    """
    _write_table(file, FINDING_COLUMNS, finding_rows(summary))


def write_tower_status(summary: Summary, file: TextIO) -> None:
    """Write each tower's status as CSV.

    Args:
        summary: The inspection.
        file: Open for text, with no translation of newlines.
    """
    _write_table(file, TOWER_COLUMNS, tower_rows(summary))


def write_geojson(summary: Summary, file: TextIO) -> None:
    """Write a point for each sighting that has a position and is not rejected.

    Args:
        summary: The inspection.
        file: Open for text.
    """
    _write_json(file, {"type": "FeatureCollection"}, features=_geojson_features(summary))


def write_coco(summary: Summary, file: TextIO) -> None:
    """Write every photo, and each frame with a sighting or mark, as a COCO image with all that is not rejected.

    Args:
        summary: The inspection.
        file: Open for text.
    """
    info: dict = {"insulator_yolo_inspection": COCO_FORMAT}
    info |= {name: summary.settings.get(name) for name in COCO_SETTINGS}
    category_ids = _coco_category_ids(summary)
    categories = [{"id": category_id, "name": name} for name, category_id in category_ids.items()]
    views = [view for view in summary.views if view.second is None or view.sightings or view.has_missed_defect]
    _write_json(
        file,
        {"info": info, "categories": categories},
        images=starmap(_coco_image, enumerate(views, 1)),
        annotations=_coco_annotations(views, category_ids),
    )


def _finding_row(view: View, sighting: Sighting) -> dict:
    finding, review, string, *_ = sighting
    left, top, right, bottom = finding.box.corners
    return {
        "id": finding.id,
        "tower": view.tower,
        "class": finding.box.name,
        "score": finding.box.score,
        "review": review,
        "file": view.file,
        "second": view.second,
        "frames_seen": finding.seen,
        "string": string.track if string else None,
        "left": left,
        "top": top,
        "right": right,
        "bottom": bottom,
        "latitude": view.place.latitude,
        "longitude": view.place.longitude,
        "position_of": view.place.source,
        "tower_distance_m": view.distance,
        "time": view.place.time,
        "heading": view.place.heading,
        "earlier_flight": view.earlier,
    }


def _review_columns(sighting: Sighting, log: Log) -> dict:
    """Who said what of a finding, and when. Where reviewers differ, each one's word is there."""
    words = log.standing(sighting.ids, VERDICT) + log.standing(sighting.ids, CLASS)
    return {
        "added_by": sighting.added_by,
        "reviewers": _signed([word for word in words if word.author]),
        "reviewed_at": max((word.time for word in words), default=""),
        "note": _signed(log.standing(sighting.ids, NOTE)),
    }


def _signed(words: list[Action]) -> str:
    return "; ".join(f"{word.author}: {word.value}" for word in words)


def _write_table(file: TextIO, columns: Sequence[str], rows: Iterable[dict]) -> None:
    file.write(BYTE_ORDER_MARK)
    writer = csv.writer(file)
    writer.writerow(columns)
    for row in rows:
        writer.writerow(_defused(row[column]) for column in columns)


def _defused(cell: object) -> object:
    """A cell that a spreadsheet will not run, even if it is a name that starts like a formula."""
    if isinstance(cell, str) and cell.lstrip().startswith(FORMULA_STARTS):
        return f"'{cell}"
    return cell


def _geojson_features(summary: Summary) -> Iterator[dict]:
    for row in finding_rows(summary):
        if row["position_of"] and row["review"] != REJECTED:
            point = {"type": "Point", "coordinates": [row["longitude"], row["latitude"]]}
            yield {"type": "Feature", "geometry": point, "properties": row}


def _coco_category_ids(summary: Summary) -> dict[str, int]:
    """By class name: the model's ids plus 1, since CVAT keeps 0 for "no label", then those of any earlier model."""
    ids = {name: int(class_id) + 1 for class_id, name in summary.settings["classes"].items()}
    for view in summary.views:
        defects = [sighting.finding.box for sighting in view.sightings]
        for box in view.strings + defects:
            if box.name not in ids:
                ids[box.name] = max(ids.values()) + 1
    return ids


def _coco_image(image_id: int, view: View) -> dict:
    name = view.file
    if view.earlier:  # flights reuse names, and an old box must not land on the new photo
        name = f"earlier-flights/{view.digest[:8]}/{view.file}"
    width, height = view.size
    return {
        "id": image_id,
        "file_name": name,
        "width": width,
        "height": height,
        "second": view.second,
        "tower": view.tower or None,
        "tower_distance_m": view.distance,
        **view.place._asdict(),
        "sha256": view.digest,
        "checked": view.checked,
        "missed_defect": view.has_missed_defect,
        "earlier": bool(view.earlier),
    }


def _coco_annotations(views: list[View], category_ids: dict[str, int]) -> Iterator[dict]:
    """Each view's strings, then its defects. A defect's `string` is the id of its string's annotation."""
    annotation_ids = count(1)

    def annotation(image_id: int, box: Box) -> dict:
        left, top, right, bottom = box.corners
        width = round(right - left, 1)
        height = round(bottom - top, 1)
        return {
            "id": next(annotation_ids),
            "image_id": image_id,
            "category_id": category_ids[box.name],
            "score": box.score,
            "bbox": [left, top, width, height],
            "area": round(width * height, 2),
            "iscrowd": 0,
        }

    for image_id, view in enumerate(views, 1):
        ids_by_track = {}
        drawn_by = {string.strip.box.track: string.added_by for string in view.gallery}
        for box in view.strings:
            entry = annotation(image_id, box)
            if added_by := drawn_by.get(box.track):
                entry["added_by"] = added_by
            ids_by_track[box.track] = entry["id"]
            yield entry
        for finding, review, string, _, _, added_by in view.sightings:
            if review == REJECTED:
                continue
            entry = annotation(image_id, finding.box)
            entry |= {"finding": finding.id, "review": review, "string": ids_by_track[string.track] if string else None}
            if added_by:
                entry["added_by"] = added_by
            yield entry


def _write_json(file: TextIO, start: dict, **long_lists: Iterable[dict]) -> None:
    """Write an object whose long lists go one item to a line, so that they are never whole in memory."""
    file.write(json.dumps(start).removesuffix("}"))
    for key, items in long_lists.items():
        file.write(f',\n"{key}": [')
        separator = "\n"
        for item in items:
            file.write(separator + json.dumps(item, allow_nan=False))
            separator = ",\n"
        file.write("]")
    file.write("}\n")
