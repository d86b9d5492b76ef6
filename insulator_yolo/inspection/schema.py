"""The tables of the inspection folder's database, and the upgrades from each stored format to the next."""

import json
import sqlite3
from pathlib import Path

from insulator_yolo.errors import InputError
from insulator_yolo.files.digests import short_hash
from insulator_yolo.inspection.records import Action, Result

FORMAT = 3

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

# Format 3 keeps a log of signed actions in place of each subject's last verdict, and lists every string and view that
# an action may be about. A picture is rough if it was cut from a reduced one, for want of the photo.
FORMAT_3 = """
BEGIN;
CREATE TABLE actions (id TEXT UNIQUE, subject TEXT, field TEXT, value TEXT, author TEXT, time TEXT, overrules TEXT);
CREATE INDEX subjects ON actions (subject);
CREATE TABLE strips (id TEXT PRIMARY KEY, content TEXT, strip TEXT);
CREATE INDEX strip_contents ON strips (content);
DROP INDEX views;
CREATE TABLE views (id TEXT PRIMARY KEY, content TEXT, second REAL);
CREATE INDEX view_contents ON views (content);
INSERT OR IGNORE INTO views SELECT view, content, json_extract(finding, '$[2]') FROM findings;
ALTER TABLE pictures ADD COLUMN rough INTEGER DEFAULT 0;
CREATE INDEX rough_pictures ON pictures (name) WHERE rough;
"""


def upgrade(database: sqlite3.Connection, folder: Path) -> None:
    """Bring a new or old database to the current format.

    Args:
        database: Open.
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
    if stored_format < 3:
        _upgrade_to_format_3(database)


def add_subjects(database: sqlite3.Connection, result: Result) -> None:
    """List all that a reviewer may act on in one file, within the caller's transaction.

    Args:
        database: In the current format.
        result: Of a file that has a `content`.
    """
    seconds = {finding.second for finding in result.findings} | {strip.second for strip in result.strips}
    if not result.is_video:
        seconds.add(None)
    for second in seconds:
        database.execute("REPLACE INTO views VALUES (?, ?, ?)", (result.view(second), result.content, second))
    for finding in result.findings:
        row = (finding.id, finding.view, result.content, json.dumps(finding))
        database.execute("REPLACE INTO findings VALUES (?, ?, ?, ?)", row)
    for strip in result.strips:
        database.execute("REPLACE INTO strips VALUES (?, ?, ?)", (strip.id, result.content, json.dumps(strip)))


def action_row(action: Action) -> tuple:
    """Lay an action out for its table.

    Args:
        action: Any.

    Returns:
        Its columns.
    """
    action_id, subject, field, value, author, time, overrules = action
    return action_id, subject, field, json.dumps(value), author, time, json.dumps(overrules)


def _upgrade_to_format_3(database: sqlite3.Connection) -> None:
    with database:
        database.executescript(FORMAT_3)
        for (text,) in database.execute("SELECT result FROM files"):
            add_subjects(database, Result.from_json(text))
        for decision in database.execute("SELECT * FROM decisions").fetchall():
            database.execute("INSERT INTO actions VALUES (?, ?, ?, ?, ?, ?, ?)", action_row(Action.unsigned(*decision)))
        database.execute("DROP TABLE decisions")
        database.execute("PRAGMA user_version = 3")


def _format_1_file(result: str) -> str:
    """The hash under which format 1 filed the findings of a stored result."""
    fields = json.loads(result)
    return short_hash(fields["name"], fields["digest"])
