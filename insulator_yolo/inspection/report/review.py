"""Applying the decisions that a person saved from the report."""

import json
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

from insulator_yolo.errors import InputError
from insulator_yolo.files.text import read_text
from insulator_yolo.inspection.records import CONFIRMED, HAS_MISSED_DEFECT, REJECTED
from insulator_yolo.inspection.report.outputs import Inspection, write_outputs
from insulator_yolo.inspection.store import Decision, Store, open_store

FORMAT = 1

# What may be said of each. An empty verdict takes a decision back.
FINDING_VERDICTS = {CONFIRMED, REJECTED, ""}
VIEW_VERDICTS = {HAS_MISSED_DEFECT, ""}


def review(folder: str | Path, decisions: str | Path | Sequence[str | Path]) -> Inspection:
    """Store decisions in an inspection folder, and write its outputs again. It needs neither photos nor model.

    Args:
        folder: The `out` of an earlier `inspect`.
        decisions: A file that the report saved, or several. Of two decisions on one finding, the later holds.

    Returns:
        The inspection as it now stands.

    Raises:
        InputError: If the folder is not an inspection's, or a file is not one of decisions on it. Nothing is stored.
    """
    files = [decisions] if isinstance(decisions, str | Path) else decisions
    with open_store(Path(folder), create=False) as store:
        if not store.settings():
            raise InputError(f"{folder}: its inspection never started. Run `insulator-yolo inspect` again")
        accepted = []
        notes = []
        for file in map(Path, files):
            saved = _read_decisions(file)
            known = [decision for decision in saved if _has_known_subject(store, decision)]
            if saved and not known:
                raise InputError(f"{file}: its decisions are about another inspection than {folder}")
            if unknown_count := len(saved) - len(known):
                notes.append(f"{file}: {unknown_count} decisions are about findings that {folder} never had")
            accepted += known
        store.decide(accepted)
        inspection = write_outputs(store)
    inspection.notes += notes
    return inspection


def _has_known_subject(store: Store, decision: Decision) -> bool:
    if decision.verdict in FINDING_VERDICTS and store.has_finding(decision.id):
        return True
    return decision.verdict in VIEW_VERDICTS and store.has_view(decision.id)


def _read_decisions(file: Path) -> list[Decision]:
    text = read_text(file)
    try:
        return _parse_decisions(text)
    except (ValueError, KeyError, TypeError, AttributeError, OverflowError, RecursionError) as error:
        reason = f"{error} is missing" if isinstance(error, KeyError) else error
        raise InputError(f"{file}: not a file of decisions as the report saves it: {reason}") from error


def _parse_decisions(text: str) -> list[Decision]:
    content = json.loads(text)
    if content["format"] > FORMAT:
        raise ValueError("it is from a newer insulator-yolo")
    decisions = []
    for subject_id, entry in content["decisions"].items():
        verdict = entry["verdict"].strip().lower()
        time = _in_utc(entry["time"])
        if verdict not in FINDING_VERDICTS and verdict not in VIEW_VERDICTS:
            raise ValueError(f"the verdict '{verdict}' is not {CONFIRMED}, {REJECTED} or {HAS_MISSED_DEFECT}")
        decisions.append(Decision(subject_id, verdict, time))
    return decisions


def _in_utc(time: str) -> str:
    """An ISO time as JavaScript writes it, so that times compare as text."""
    moment = datetime.fromisoformat(time).astimezone(UTC)
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")
