"""The inspection folder's database. Every other file in the folder is written from it."""

import json
import os
import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from insulator_yolo.errors import InputError
from insulator_yolo.inspection.records import INSPECTED, NOT_REACHED, THERMAL, Finding, Result
from insulator_yolo.inspection.schema import upgrade

# What an inspection folder holds.
DATABASE = "inspection.sqlite"
REPORT = "report.html"
CSV = "findings.csv"
GEOJSON = "findings.geojson"
COCO = "detections.json"
TOWER_STATUS = "tower-status.csv"
PICTURES = "report-pictures"
VIDEOS = "annotated-videos"
OUTPUTS = (REPORT, CSV, GEOJSON, COCO, TOWER_STATUS, PICTURES, VIDEOS)

ADVICE_BY_ERROR = {
    "SQLITE_BUSY": "Another command is using this folder",
    "SQLITE_NOTADB": "Restore it from a copy, or choose another --out",
}
OTHER_ADVICE = "Finished files are kept. Check the disk's free space, then run it again"


class Decision(NamedTuple):
    """What a person said of a finding or a picture.

    Attributes:
        id: Of the finding, or of the picture's view.
        verdict: An empty one takes an earlier one back.
        time: In UTC, written so that times compare as text.
    """

    id: str
    verdict: str
    time: str


class Decided(NamedTuple):
    """A finding and a person's last word on it. An empty `verdict` takes an earlier one back."""

    finding: Finding
    verdict: str


class Store:
    """The results of every run into one folder, and the decisions on them. `open_store` makes one.

    A result's key stands for the file as it was, and for all the settings but `conf`. The result is stored with the
    `conf` of its run, and serves any later run whose `conf` is no lower.

    Attributes:
        folder: The inspection's.
    """

    def __init__(self, folder: Path, database: sqlite3.Connection) -> None:
        self.folder = folder
        self._database = database
        self._query = database.execute

    def start(self, settings: dict, keys: dict[str, str]) -> None:
        """Record the start of a run.

        Args:
            settings: By name. Stored ones that are not named stay as they are.
            keys: The key of each of the flight's files, by its name, in order.
        """
        with self._database:
            self._query("DELETE FROM flight")
            for name, key in keys.items():
                self._query("INSERT INTO flight VALUES (NULL, ?, ?)", (os.fsencode(name), key))
            for name, value in settings.items():
                self._query("REPLACE INTO settings VALUES (?, ?)", (name, json.dumps(value)))

    def settings(self) -> dict[str, Any]:
        """Return the latest run's settings by name, or none if no run has started."""
        return {name: json.loads(value) for name, value in self._query("SELECT * FROM settings")}

    def finished(self) -> set[str]:
        """Return the keys that need no more work in the latest run. Files that failed are tried again."""
        query = "SELECT key FROM results WHERE conf <= ? AND status IN (?, ?)"
        rows = self._query(query, (self._setting("conf"), INSPECTED, THERMAL))
        return {key for (key,) in rows}

    def add(self, key: str, result: Result) -> None:
        """Store a result of the latest run, whole or not at all.

        Args:
            key: As it was given to `start`.
            result: With its pictures.
        """
        text = result.to_json()
        with self._database:
            self._query("REPLACE INTO results VALUES (?, ?, ?, ?)", (key, self._setting("conf"), result.status, text))
            if result.content:
                flight = json.dumps(self._flight_label())
                self._query("REPLACE INTO files VALUES (?, ?, ?)", (result.content, flight, text))
                # Findings from format 1 are filed under the digest until their file is seen again.
                self._query("UPDATE findings SET content = ? WHERE content = ?", (result.content, result.digest))
            for finding in result.findings:
                row = (finding.id, finding.view, result.content, json.dumps(finding))
                self._query("REPLACE INTO findings VALUES (?, ?, ?, ?)", row)
            self._database.executemany("INSERT OR IGNORE INTO pictures VALUES (?, ?)", result.pictures.items())

    def results(self) -> Iterator[Result]:
        """Yield a result for each file of the latest run, in order. It may be from a run with a lower `conf`."""
        query = (
            "SELECT name, result FROM flight LEFT JOIN results ON flight.key = results.key AND conf <= ? "
            "ORDER BY position"
        )
        for name, text in self._query(query, (self._setting("conf"),)):
            if text:
                yield Result.from_json(text)
            else:
                yield Result(os.fsdecode(name), NOT_REACHED, "the run stopped before it")

    def last_seen(self, content: str) -> tuple[str, Result] | None:
        """Look a picture or video up in every run so far.

        Args:
            content: As in its `Result`.

        Returns:
            The flight that last had it and its result there, or None.
        """
        row = self._query("SELECT flight, result FROM files WHERE content = ?", (content,)).fetchone()
        if row is None:
            return None
        flight, result = row
        return json.loads(flight), Result.from_json(result)

    def picture(self, name: str) -> bytes:
        """Return the JPEG whose name is a finding's `id` or `view`."""
        (jpeg,) = self._query("SELECT jpeg FROM pictures WHERE name = ?", (name,)).fetchone()
        return jpeg

    def has_finding(self, finding_id: str) -> bool:
        """Return whether any run has had a finding with this `id`."""
        return bool(self._query("SELECT 1 FROM findings WHERE id = ?", (finding_id,)).fetchone())

    def has_view(self, view_id: str) -> bool:
        """Return whether any run has had a finding with this `view`."""
        return bool(self._query("SELECT 1 FROM findings WHERE view = ?", (view_id,)).fetchone())

    def decide(self, decisions: Iterable[Decision]) -> None:
        """Store decisions, all or none.

        Args:
            decisions: In any order. Of two on one subject, the one with the later time holds.
        """
        with self._database:
            self._database.executemany(
                "INSERT INTO decisions VALUES (?, ?, ?) ON CONFLICT (id) DO UPDATE "
                "SET verdict = excluded.verdict, time = excluded.time WHERE excluded.time >= time",
                decisions,
            )

    def decisions(self) -> dict[str, Decision]:
        """Return the last decision on each finding or picture, by its id."""
        decisions = map(Decision._make, self._query("SELECT * FROM decisions"))
        return {decision.id: decision for decision in decisions}

    def decided_findings(self) -> dict[str, list[Decided]]:
        """Return the reviewed findings of every run, by their file's content, with the latest decision first."""
        by_content = defaultdict(list)
        query = "SELECT content, finding, verdict FROM findings JOIN decisions USING (id) ORDER BY time DESC, id"
        for content, text, verdict in self._query(query):
            finding = Finding.from_json(json.loads(text))
            by_content[content].append(Decided(finding, verdict))
        return by_content

    def marked_views(self) -> dict[tuple[str, float | None], str]:
        """Return, by content and second, the id under which a person last marked a picture or took the mark back."""
        view_ids = {}
        query = "SELECT content, finding FROM findings JOIN decisions ON decisions.id = view ORDER BY time"
        for content, text in self._query(query):
            finding = Finding.from_json(json.loads(text))
            view_ids[content, finding.second] = finding.view
        return view_ids

    def _setting(self, name: str) -> Any:
        (value,) = self._query("SELECT value FROM settings WHERE key = ?", (name,)).fetchone()
        return json.loads(value)

    def _flight_label(self) -> str:
        """The latest flight's folder and the day of its run, as its findings are marked once it is an earlier one."""
        day, _, _ = self._setting("date").partition(" ")
        return f"{self._setting('title')}, inspected {day}"


@contextmanager
def open_store(folder: Path, create: bool) -> Iterator[Store]:
    """Open an inspection folder. No other process can use it meanwhile.

    Args:
        folder: The inspection's.
        create: Whether to start a new inspection if the folder has none.

    Yields:
        Its store, in the current format.

    Raises:
        InputError: If the folder is in use, is not an inspection's, is from a newer release, or cannot be written.
    """
    file = folder / DATABASE
    if not file.exists():
        if not create:
            raise InputError(f"{folder}: not an inspection folder, since it has no {DATABASE}")
        _make_folder(folder)
    try:
        with closing(sqlite3.connect(file, timeout=1)) as database:
            database.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; COMMIT")
            upgrade(database, folder)
            yield Store(folder, database)
    except sqlite3.DatabaseError as error:
        advice = ADVICE_BY_ERROR.get(error.sqlite_errorname, OTHER_ADVICE)
        raise InputError(f"{file}: {error}. {advice}") from error


def _make_folder(folder: Path) -> None:
    """Make a new inspection's folder, or accept one in which no file of the user's would be replaced."""
    for name in OUTPUTS:
        output = folder / name
        if output.exists():
            raise InputError(f"{output} is not from an inspection and would be replaced. Choose another --out")
    folder.mkdir(parents=True, exist_ok=True)
