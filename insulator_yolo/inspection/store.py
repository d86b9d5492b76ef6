"""The inspection folder's database. Every other file in the folder is written from it."""

import json
import os
import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from insulator_yolo.errors import InputError
from insulator_yolo.inspection.records import INSPECTED, PENDING, THERMAL, Finding, Result, short_hash

FORMAT = 1
DATABASE, PICTURES, VIDEOS = "inspection.sqlite", "report-pictures", "annotated-videos"
REPORT, CSV, GEOJSON, COCO = "report.html", "findings.csv", "findings.geojson", "detections.json"

# Only `flight` and `settings` are ever emptied, so a run with the wrong model or folder destroys no work.
SCHEMA = f"""
BEGIN;
CREATE TABLE settings (key TEXT PRIMARY KEY, value TEXT);
CREATE TABLE flight (position INTEGER PRIMARY KEY, name BLOB, key TEXT);
CREATE TABLE results (key TEXT PRIMARY KEY, conf REAL, status TEXT, result TEXT);
CREATE TABLE findings (id TEXT PRIMARY KEY, view TEXT, file TEXT, finding TEXT);
CREATE INDEX views ON findings (view);
CREATE TABLE pictures (name TEXT PRIMARY KEY, jpeg BLOB);
CREATE TABLE decisions (id TEXT PRIMARY KEY, verdict TEXT, time TEXT);
PRAGMA user_version = {FORMAT};
COMMIT;
"""


def file_id(result: Result) -> str:
    return short_hash(result.name, result.digest)


class Store:
    """A result's `key` stands for the file as it was and for all the settings but `conf`, which only filters."""

    def __init__(self, folder: Path, database: sqlite3.Connection) -> None:
        self.folder, self._database = folder, database
        self._query = database.execute

    def start(self, settings: dict, keys: dict[str, str]) -> None:
        """Record a run's settings, and the key of each of its files."""
        with self._database:
            self._query("DELETE FROM flight")
            self._database.executemany(
                "INSERT INTO flight VALUES (NULL, ?, ?)", zip(map(os.fsencode, keys), keys.values())
            )
            values = ((key, json.dumps(value)) for key, value in settings.items())
            self._database.executemany("REPLACE INTO settings VALUES (?, ?)", values)

    def settings(self) -> dict[str, Any]:
        return {key: json.loads(value) for key, value in self._query("SELECT * FROM settings")}

    def finished(self, conf: float) -> set[str]:
        """The keys that need no more work. Files that failed are tried again."""
        rows = self._query("SELECT key FROM results WHERE conf <= ? AND status IN (?, ?)", (conf, INSPECTED, THERMAL))
        return {key for (key,) in rows}

    def add(self, key: str, conf: float, result: Result) -> None:
        findings = [(f.id, f.view, file_id(result), json.dumps(f)) for f in result.findings]
        with self._database:
            self._query("REPLACE INTO results VALUES (?, ?, ?, ?)", (key, conf, result.status, result.to_json()))
            self._database.executemany("REPLACE INTO findings VALUES (?, ?, ?, ?)", findings)
            self._database.executemany("INSERT OR IGNORE INTO pictures VALUES (?, ?)", result.pictures.items())

    def results(self, conf: float) -> Iterator[Result]:
        """One for each file of the latest run, in order."""
        rows = "SELECT name, result FROM flight f LEFT JOIN results r ON f.key = r.key AND conf <= ? ORDER BY position"
        for name, text in self._query(rows, (conf,)):
            yield Result.from_json(text) if text else Result(os.fsdecode(name), PENDING, "the run stopped before it")

    def picture(self, name: str) -> bytes:
        return self._query("SELECT jpeg FROM pictures WHERE name = ?", (name,)).fetchone()[0]

    def knows(self, column: str, name: str) -> bool:
        """Whether any run has had a finding with this `id` or `view`."""
        return bool(self._query(f"SELECT 1 FROM findings WHERE {column} = ?", (name,)).fetchone())

    def decide(self, decisions: Iterable[tuple[str, str, str]]) -> None:
        """Rows of id, verdict and time. Of two decisions on one finding, the later holds."""
        with self._database:
            self._database.executemany(
                "INSERT INTO decisions VALUES (?, ?, ?) ON CONFLICT (id) DO UPDATE "
                "SET verdict = excluded.verdict, time = excluded.time WHERE excluded.time >= time",
                decisions,
            )

    def decisions(self) -> dict[str, tuple[str, str]]:
        return {name: (verdict, time) for name, verdict, time in self._query("SELECT * FROM decisions")}

    def decided_findings(self) -> dict[str, list[Finding]]:
        """By `file_id`, from this run or any before it."""
        found = defaultdict(list)
        rows = "SELECT file, finding FROM findings JOIN decisions USING (id) WHERE verdict != '' ORDER BY time DESC"
        for file, text in self._query(rows):
            found[file].append(Finding.from_json(json.loads(text)))
        return found


@contextmanager
def open_store(folder: Path, create: bool) -> Iterator[Store]:
    """No other process can use the folder meanwhile."""
    file = folder / DATABASE
    if not file.exists():
        if not create:
            raise InputError(f"{folder}: not an inspection folder, since it has no {DATABASE}")
        if taken := [name for name in (REPORT, CSV, GEOJSON, COCO, PICTURES, VIDEOS) if (folder / name).exists()]:
            raise InputError(
                f"{folder / taken[0]} is not from an inspection and would be replaced. Choose another --out"
            )
        folder.mkdir(parents=True, exist_ok=True)
    try:
        with closing(sqlite3.connect(file, timeout=1)) as database:
            database.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; COMMIT")
            found = database.execute("PRAGMA user_version").fetchone()[0]
            if found > FORMAT:
                raise InputError(f"{folder} was written by a newer insulator-yolo. Upgrade the package to open it")
            if not found:
                database.executescript(SCHEMA)
            yield Store(folder, database)
    except sqlite3.DatabaseError as error:
        advice = {
            "SQLITE_BUSY": "Another command is using this folder",
            "SQLITE_NOTADB": "Restore it from a copy, or choose another --out",
        }.get(error.sqlite_errorname, "Finished files are kept. Check the disk's free space, then run it again")
        raise InputError(f"{file}: {error}. {advice}") from error
