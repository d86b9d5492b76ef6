"""The tables of the inspection folder's database, and the upgrades from each stored format to the next."""

import json
import sqlite3
from pathlib import Path

from insulator_yolo.errors import InputError
from insulator_yolo.files.digests import short_hash

FORMAT = 2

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


def upgrade(database: sqlite3.Connection, folder: Path) -> None:
    """Bring a new or old database to the current format.

    Args:
        database: Open, and locked against other processes.
        folder: The inspection's, for the message.

    Raises:
        InputError: If a newer release wrote it.
    """
    (stored_format,) = database.execute("PRAGMA user_version").fetchone()
    if stored_format > FORMAT:
        raise InputError(f"{folder} was written by a newer insulator-yolo. Upgrade the package to open it")
    database.create_function("format_1_file", 1, _format_1_file, deterministic=True)
    for script in (FORMAT_1, FORMAT_2)[stored_format:]:
        database.executescript(script)


def _format_1_file(result: str) -> str:
    """The hash under which format 1 filed the findings of a stored result."""
    fields = json.loads(result)
    return short_hash(fields["name"], fields["digest"])
