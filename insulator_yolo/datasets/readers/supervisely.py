"""Supervisely projects."""

from pathlib import Path

from insulator_yolo.datasets.sources.pairing import Reference
from insulator_yolo.datasets.sources.shapes import enclosing
from insulator_yolo.datasets.sources.source import Source
from insulator_yolo.errors import InputError
from insulator_yolo.files.contact_sheets import Corners

NAME = "Supervisely"
LAYOUT = "<set>/img/a.jpg with <set>/ann/a.jpg.json"
SIDECARS = True


def label_files(source: Source) -> list[Path]:
    files = [file for file in source.with_suffix(".json") if "ann" in map(str.lower, file.parts)]
    return files if any(source.mentioning(files, '"objects"')) else []


def read(source: Source, files: list[Path]) -> None:
    for file in source.files:
        if file.name == "meta.json":
            with source.costing(file, "class list"):
                source.classes += [entry["title"].strip() for entry in source.read_json(file)["classes"]]
    for file in files:
        with source.costing(file, "file"):
            content = source.read_json(file)
            objects, size = list(content["objects"]), content.get("size", {})
            labelling = source.label(Reference(file, sidecar=True), (size.get("width"), size.get("height")))
            for entry in objects:
                with source.costing(file, "box"):
                    labelling.add_pixels(entry["classTitle"], _corners(entry))


def _corners(entry: dict) -> Corners:
    kind = entry.get("geometryType", "rectangle")
    if kind not in ("rectangle", "polygon"):
        raise InputError(f"it is a {kind}, not a rectangle or polygon")
    left, top, right, bottom = enclosing(entry["points"]["exterior"])
    return left, top, right + 1, bottom + 1  # its corners are the first and last pixels inside
