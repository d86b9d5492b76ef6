"""Applying the decisions that a person saved from the report."""

import json
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

from insulator_yolo.errors import InputError
from insulator_yolo.files.text import read_text
from insulator_yolo.inspection.records import CONFIRMED, HAS_MISSED_DEFECT, REJECTED
from insulator_yolo.inspection.report.outputs import Inspection, write_outputs
from insulator_yolo.inspection.store import open_store

FORMAT = 1
# What each verdict can be about. An empty one takes a decision back.
SUBJECTS = {CONFIRMED: ["id"], REJECTED: ["id"], HAS_MISSED_DEFECT: ["view"], "": ["id", "view"]}


def review(folder: str | Path, decisions: str | Path | Sequence[str | Path]) -> Inspection:
    """Store the decisions in an inspection folder and write its outputs again. It needs neither photos nor model."""
    files = [Path(file) for file in ([decisions] if isinstance(decisions, str | Path) else decisions)]
    with open_store(Path(folder), create=False) as store:
        if not store.settings():
            raise InputError(f"{folder}: its inspection never started. Run `insulator-yolo inspect` again")
        known, notes = [], []
        for file in files:
            rows = _read(file)
            own = [row for row in rows if any(store.knows(column, row[0]) for column in SUBJECTS[row[1]])]
            if rows and not own:
                raise InputError(f"{file}: its decisions are about another inspection than {folder}")
            if len(own) < len(rows):
                notes.append(f"{file}: {len(rows) - len(own)} decisions are about findings that {folder} never had")
            known += own
        store.decide(known)
        inspection = write_outputs(store)
    inspection.notes += notes
    return inspection


def _read(file: Path) -> list[tuple[str, str, str]]:
    text = read_text(file)
    try:
        content = json.loads(text)
        if content["format"] > FORMAT:
            raise ValueError("it is from a newer insulator-yolo")
        rows = [
            (name, entry["verdict"].strip().lower(), _utc(entry["time"]))
            for name, entry in content["decisions"].items()
        ]
        if unknown := [verdict for _, verdict, _ in rows if verdict not in SUBJECTS]:
            raise ValueError(f"the verdict '{unknown[0]}' is not {CONFIRMED}, {REJECTED} or {HAS_MISSED_DEFECT}")
    except (ValueError, KeyError, TypeError, AttributeError, OverflowError, RecursionError) as error:
        reason = f"{error} is missing" if isinstance(error, KeyError) else error
        raise InputError(f"{file}: not a file of decisions as the report saves it: {reason}") from error
    return rows


def _utc(time: str) -> str:
    """As JavaScript writes it, so that times compare as text."""
    return datetime.fromisoformat(time).astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
