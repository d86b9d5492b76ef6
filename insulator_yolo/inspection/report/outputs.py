"""Writing an inspection folder from its database."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TextIO

from insulator_yolo.errors import InputError
from insulator_yolo.files.atomic import replacing
from insulator_yolo.inspection.records import OPEN
from insulator_yolo.inspection.report import exports
from insulator_yolo.inspection.report.page import write_report
from insulator_yolo.inspection.report.pictures import write_pictures
from insulator_yolo.inspection.report.work_orders import handover_writers
from insulator_yolo.inspection.store import COCO, CSV, GEOJSON, KMZ, REPORT, TOWER_STATUS, WORKBOOK, Store
from insulator_yolo.inspection.summary import Summary

WRITERS = {
    COCO: exports.write_coco,
    GEOJSON: exports.write_geojson,
    TOWER_STATUS: exports.write_tower_status,
    CSV: exports.write_csv,
}


class LockedOutputs(InputError):
    """Some outputs are open in another program. The others were written."""


@dataclass
class Inspection:
    """What a run came to.

    Attributes:
        report: The HTML page.
        photos: How many were inspected, in whole or in part.
        videos: Likewise.
        thermal: The names of the thermal files, which are not inspected.
        without_insulator: The names of the files in which nothing was found, not even a string.
        findings: The rows of findings.csv.
        towers_without_photo: Their names.
        skipped: Each file that was not inspected whole, with the reason.
        notes: On the flight, the tower list and the model.
        towers: The rows of tower-status.csv.
        unusable: Each file whose strings are too poorly shown to judge, with the reason.
        open_defects: How many work orders there are.
    """

    report: Path
    photos: int
    videos: int
    thermal: list[str]
    without_insulator: list[str]
    findings: list[dict]
    towers_without_photo: list[str]
    skipped: list[tuple[str, str]]
    notes: list[str]
    towers: list[dict]
    unusable: list[tuple[str, str]]
    open_defects: int


def write_outputs(store: Store) -> Inspection:
    """Write every output again.

    Args:
        store: Of an inspection whose run has started.

    Returns:
        What the outputs say.

    Raises:
        LockedOutputs: If another program holds one of the files, as Excel does on Windows. The rest are written.
    """
    summary = Summary(store)
    pictures = write_pictures(store, summary)
    texts: dict = {REPORT: partial(write_report, pictures=pictures), **WRITERS}
    writers: dict = {name: partial(_write_text, write, summary) for name, write in texts.items()}
    writers |= handover_writers(store, summary)
    _set_aside_users_files(store, summary)
    locked = []
    for name, write in writers.items():
        try:
            write(store.folder / name)
        except PermissionError:
            locked.append(name)
    if locked:
        raise LockedOutputs(
            f"{store.folder}: {' and '.join(locked)} could not be replaced. If it is open in Excel or another program, "
            "close it and run the same command again. Every result and decision is stored, so no work is lost"
        )

    remarks = [f"{file}: {remark}" for file, remark in summary.remarks]
    return Inspection(
        report=store.folder / REPORT,
        photos=summary.counts["photos"],
        videos=summary.counts["videos"],
        thermal=summary.lists["thermal"],
        without_insulator=summary.lists["no insulator"],
        findings=list(exports.finding_rows(summary)),
        towers_without_photo=[name for name, tally in summary.towers.items() if not tally.files],
        skipped=summary.skipped,
        notes=summary.notes + remarks,
        towers=list(exports.tower_rows(summary)),
        unusable=summary.unusable,
        open_defects=sum(defect.state == OPEN for defect in summary.defects),
    )


def _write_text(write: Callable[[Summary, TextIO], None], summary: Summary, target: Path) -> None:
    with replacing(target) as draft, draft.open("w", encoding="utf-8", errors="replace", newline="") as file:
        write(summary, file)


def _set_aside_users_files(store: Store, summary: Summary) -> None:
    """In a folder of a release that wrote no handover files, a file with such a name is the user's own."""
    if summary.settings.get("hands_over"):
        return
    for file in (store.folder / WORKBOOK, store.folder / KMZ):
        if file.exists():
            kept = file.rename(file.with_stem(f"{file.stem}-yours"))
            summary.notes.append(f"{file.name} is now one of the outputs, so yours was renamed to {kept.name}")
    store.change_settings({"hands_over": True})
