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
from insulator_yolo.files.digests import short_hash
from insulator_yolo.inspection.records import INSPECTED, PENDING, THERMAL, Finding, Result

FORMAT = 2
DATABASE, PICTURES, VIDEOS = "inspection.sqlite", "report-pictures", "annotated-videos"
REPORT, CSV, GEOJSON, COCO = "report.html", "findings.csv", "findings.geojson", "detections.json"
TOWER_STATUS = "tower-status.csv"

# Only `flight` and `settings` are ever emptied, so a run with the wrong model or folder destroys no work.
# Every folder is made in format 1 and then upgraded, so that old and new ones are alike.
FORMAT_1 = """
BEGIN;
CREATE TABLE settings (key TEXT PRIMARY KEY, value TEXT);
CREATE TABLE flight (position INTEGER PRIMARY KEY, name BLOB, key TEXT);
CREATE TABLE results (key TEXT PRIMARY KEY, conf REAL, status TEXT, result TEXT);
CREATE TABLE findings (id TEXT PRIMARY KEY, view TEXT, file TEXT, finding TEXT);
CREATE INDEX views ON findings (view);
CREATE TABLE pictures (name TEXT PRIMARY KEY, jpeg BLOB);
CREATE TABLE decisions (id TEXT PRIMARY KEY, verdict TEXT, time TEXT);
PRAGMA user_version = 1;
COMMIT;
"""

# Format 1 filed findings under a hash of the path and the bytes. Format 2 files them under the `content`, and `files`
# keeps the last result for each. A content needs the photo, so the digest stands in for it until the next run.
FORMAT_2 = """
BEGIN;
CREATE TABLE files (content TEXT PRIMARY KEY, flight TEXT, result TEXT);
ALTER TABLE findings RENAME COLUMN file TO content;
CREATE INDEX contents ON findings (content);
UPDATE results SET result = json_set(result, '$.content', json_extract(result, '$.digest'));
UPDATE findings SET content = known.digest
FROM (SELECT format_1_file(result) AS file, json_extract(result, '$.digest') AS digest FROM results) AS known
WHERE findings.content = known.file;
REPLACE INTO files
SELECT json_extract(result, '$.digest'), '"an earlier flight"', result FROM results
WHERE json_extract(result, '$.digest') != '' ORDER BY key IN (SELECT key FROM flight), rowid;
PRAGMA user_version = 2;
COMMIT;
"""


def _format_1_file(result: str) -> str:
    fields = json.loads(result)
    return short_hash(fields["name"], fields["digest"])


class Decided(NamedTuple):
    """A finding and a person's last word on it. An empty `verdict` takes an earlier one back."""

    finding: Finding
    verdict: str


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
        """Store a file's result, whole or not at all."""
        findings = [(f.id, f.view, result.content, json.dumps(f)) for f in result.findings]
        text = result.to_json()
        with self._database:
            self._query("REPLACE INTO results VALUES (?, ?, ?, ?)", (key, conf, result.status, text))
            if result.content:
                self._query(
                    "REPLACE INTO files VALUES (?, ?, ?)", (result.content, json.dumps(self._flight_label()), text)
                )
                self._query("UPDATE findings SET content = ? WHERE content = ?", (result.content, result.digest))
            self._database.executemany("REPLACE INTO findings VALUES (?, ?, ?, ?)", findings)
            self._database.executemany("INSERT OR IGNORE INTO pictures VALUES (?, ?)", result.pictures.items())

    def _flight_label(self) -> str:
        """The latest flight's folder and the day of its run, as its findings are marked once it is an earlier one."""
        rows = self._query("SELECT value FROM settings WHERE key IN ('date', 'title') ORDER BY key")
        date, title = (json.loads(value) for (value,) in rows)
        return f"{title}, inspected {date.split()[0]}"

    def last_seen(self, content: str) -> tuple[str, Result] | None:
        """The flight that last had a picture or video, and its result there."""
        row = self._query("SELECT flight, result FROM files WHERE content = ?", (content,)).fetchone()
        return row and (json.loads(row[0]), Result.from_json(row[1]))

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

    def decided_findings(self) -> dict[str, list[Decided]]:
        """By content, from this run or any before it, with the latest decision first."""
        found = defaultdict(list)
        rows = "SELECT content, finding, verdict FROM findings JOIN decisions USING (id) ORDER BY time DESC, id"
        for content, text, verdict in self._query(rows):
            found[content].append(Decided(Finding.from_json(json.loads(text)), verdict))
        return found

    def marked_views(self) -> dict[tuple[str, float | None], str]:
        """By content and second, the id under which a person last marked that picture, or took the mark back."""
        rows = "SELECT content, finding FROM findings JOIN decisions ON decisions.id = view ORDER BY time"
        marked = {}
        for content, text in self._query(rows):
            finding = Finding.from_json(json.loads(text))
            marked[content, finding.second] = finding.view
        return marked


@contextmanager
def open_store(folder: Path, create: bool) -> Iterator[Store]:
    """No other process can use the folder meanwhile."""
    file = folder / DATABASE
    if not file.exists():
        if not create:
            raise InputError(f"{folder}: not an inspection folder, since it has no {DATABASE}")
        outputs = REPORT, CSV, GEOJSON, COCO, TOWER_STATUS, PICTURES, VIDEOS
        if taken := [name for name in outputs if (folder / name).exists()]:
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
            database.create_function("format_1_file", 1, _format_1_file, deterministic=True)
            for upgrade in (FORMAT_1, FORMAT_2)[found:]:
                database.executescript(upgrade)
            yield Store(folder, database)
    except sqlite3.DatabaseError as error:
        advice = {
            "SQLITE_BUSY": "Another command is using this folder",
            "SQLITE_NOTADB": "Restore it from a copy, or choose another --out",
        }.get(error.sqlite_errorname, "Finished files are kept. Check the disk's free space, then run it again")
        raise InputError(f"{file}: {error}. {advice}") from error
