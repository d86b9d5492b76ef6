"""Applying the decisions that people saved from the report."""

from collections.abc import Sequence
from pathlib import Path

from insulator_yolo.errors import InputError
from insulator_yolo.files.text import read_text
from insulator_yolo.inspection.decisions.reading import parse_actions, with_known_subjects
from insulator_yolo.inspection.records import Action
from insulator_yolo.inspection.report.originals import point_at
from insulator_yolo.inspection.report.outputs import Inspection, write_outputs
from insulator_yolo.inspection.report.work_orders import severity_settings
from insulator_yolo.inspection.store import open_inspected


def review(
    folder: str | Path,
    decisions: str | Path | Sequence[str | Path],
    *,
    flight: str | Path | None = None,
    severities: str | Sequence[str] | None = None,
) -> Inspection:
    """Store decisions in an inspection folder, and write its outputs again. It needs neither photos nor model.

    Args:
        folder: The `out` of an earlier `inspect`.
        decisions: A file that the report saved, or several. They come to the same in any order.
        flight: Where the flight is now, if it has moved.
        severities: The utility's own, the most urgent first. The folder keeps them.

    Returns:
        The inspection as it now stands.

    Raises:
        InputError: If the folder is not an inspection's, or a file is not one of decisions on it. Nothing is stored.
    """
    files = [decisions] if isinstance(decisions, str | Path) else decisions
    settings = severity_settings(severities)
    with open_inspected(Path(folder), exclusive=True) as store:
        accepted = []
        notes = []
        for file in map(Path, files):
            saved = _read_decisions(file)
            known = with_known_subjects(store, saved)
            if saved and not known:
                raise InputError(f"{file}: its decisions are about another inspection than {folder}")
            if unknown_count := len(saved) - len(known):
                notes.append(f"{file}: {unknown_count} decisions are about findings that {folder} never had")
            accepted += known
        if flight:
            point_at(store, Path(flight))
        store.change_settings(settings)
        store.add_actions(accepted)
        inspection = write_outputs(store)
    inspection.notes += notes
    return inspection


def _read_decisions(file: Path) -> list[Action]:
    text = read_text(file)
    try:
        return parse_actions(text)
    except InputError as error:
        raise InputError(f"{file}: not a file of decisions as the report saves it: {error}") from error
