"""Writing an inspection folder from its database."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from insulator_yolo.inspection import store as names
from insulator_yolo.inspection.exports import finding_rows, write_coco, write_csv, write_geojson
from insulator_yolo.inspection.report import write_report
from insulator_yolo.inspection.store import Store
from insulator_yolo.inspection.summary import Summary

WRITERS = {names.COCO: write_coco, names.GEOJSON: write_geojson, names.REPORT: write_report, names.CSV: write_csv}


@dataclass
class Inspection:
    """`findings` are the rows of findings.csv. `skipped` has each file not inspected whole, with the reason."""

    report: Path
    photos: int
    videos: int
    thermal: list[str]
    without_insulator: list[str]
    findings: list[dict]
    towers_without_photo: list[str]
    skipped: list[tuple[str, str]]
    notes: list[str]


@contextmanager
def replacing(file: Path) -> Iterator[Path]:
    """A path to write, which takes the file's place only once it is whole."""
    part = file.with_name(f".{file.name}.part")
    try:
        yield part
        part.replace(file)
    finally:
        part.unlink(missing_ok=True)


def write_outputs(store: Store) -> Inspection:
    summary, folder = Summary(store), store.folder / names.PICTURES
    folder.mkdir(exist_ok=True)
    wanted = {name for view in summary.views for finding, *_ in view.sightings for name in (finding.id, finding.view)}
    for name in wanted - {file.stem for file in folder.iterdir()}:
        with replacing(folder / f"{name}.jpg") as part:
            part.write_bytes(store.picture(name))
    for name, write in WRITERS.items():
        with (
            replacing(store.folder / name) as part,
            part.open("w", encoding="utf-8", errors="replace", newline="") as file,
        ):
            write(summary, file)
    return Inspection(
        store.folder / names.REPORT,
        summary.counts["photos"],
        summary.counts["videos"],
        summary.lists["thermal"],
        summary.lists["no insulator"],
        list(finding_rows(summary)),
        [name for name, tally in summary.towers.items() if not tally.files],
        summary.skipped,
        summary.notes + [f"{file}: {remark}" for file, remark in summary.remarks],
    )
