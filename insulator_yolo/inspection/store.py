"""The inspection folder's database. Every other file in the folder is written from it."""

import json
import os
import sqlite3
from collections.abc import Container, Iterable, Iterator
from contextlib import closing, contextmanager, nullcontext
from pathlib import Path
from typing import Any, NamedTuple

from filelock import FileLock, Timeout

from insulator_yolo.errors import InputError
from insulator_yolo.inspection.records import (
    FINDING,
    INSPECTED,
    NOT_REACHED,
    STRING,
    THERMAL,
    VIEW,
    Action,
    Finding,
    Result,
    Strip,
)
from insulator_yolo.inspection.schema import action_row, add_subjects, upgrade

# What an inspection folder holds.
DATABASE = "inspection.sqlite"
LOCK = ".inspection.lock"
REPORT = "report.html"
CSV = "findings.csv"
GEOJSON = "findings.geojson"
COCO = "detections.json"
TOWER_STATUS = "tower-status.csv"
WORKBOOK = "work-orders.xlsx"
KMZ = "findings.kmz"
PICTURES = "report-pictures"
VIDEOS = "annotated-videos"
OUTPUTS = (REPORT, CSV, GEOJSON, COCO, TOWER_STATUS, WORKBOOK, KMZ, PICTURES, VIDEOS)

TABLE_BY_KIND = {FINDING: "findings", STRING: "strips", VIEW: "views"}
WAIT_SECONDS = 20  # for another command, such as the review server while it writes the outputs
RESULTS_PER_READ = 200  # No one can store anything during a read, so each is kept short.

IN_USE = "Another command is using this folder"
ADVICE_BY_ERROR = {
    "SQLITE_BUSY": IN_USE,
    "SQLITE_NOTADB": "Restore it from a copy, or choose another --out",
}
OTHER_ADVICE = "Finished files are kept. Check the disk's free space, then run it again"


class Picture(NamedTuple):
    """One of the report's pictures.

    Attributes:
        jpeg: Its file's content.
        rough: Whether it was cut from a reduced picture, and should be cut again once the photo is at hand.
    """

    jpeg: bytes
    rough: bool = False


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
            self._set(settings)

    def change_settings(self, settings: dict) -> None:
        """Add to the latest run's settings.

        Args:
            settings: By name. Stored ones that are not named stay as they are.
        """
        with self._database:
            self._set(settings)

    def way_to(self, flight: Path) -> str:
        """Write a flight's folder as it is stored.

        Args:
            flight: Absolute.

        Returns:
            The way to it from the inspection's folder, so that the two can move together.
        """
        try:
            return Path(os.path.relpath(flight, self.folder.resolve())).as_posix()
        except ValueError:  # on another Windows drive
            return flight.as_posix()

    def flight(self) -> Path:
        """Return the folder where the latest flight was last known to be."""
        return (self.folder / self._setting("flight")).resolve()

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
                # What came from format 1 is filed under the digest until its file is seen again.
                for table in TABLE_BY_KIND.values():
                    self._query(f"UPDATE {table} SET content = ? WHERE content = ?", (result.content, result.digest))
                add_subjects(self._database, result)
            self._database.executemany("REPLACE INTO pictures VALUES (?, ?, 0)", result.pictures.items())

    def results(self) -> Iterator[Result]:
        """Yield a result for each file of the latest run, in order. It may be from a run with a lower `conf`."""
        query = (
            "SELECT position, name, result FROM flight LEFT JOIN results ON flight.key = results.key AND conf <= ? "
            "WHERE position > ? ORDER BY position LIMIT ?"
        )
        conf = self._setting("conf")
        last_position = 0
        while rows := self._query(query, (conf, last_position, RESULTS_PER_READ)).fetchall():
            last_position = rows[-1][0]
            for _, name, text in rows:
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

    def picture(self, name: str) -> Picture | None:
        """Look one of the report's pictures up.

        Args:
            name: Such as the `id` or `view` of a finding or strip.

        Returns:
            The picture, or None.
        """
        row = self._query("SELECT jpeg, rough FROM pictures WHERE name = ?", (name,)).fetchone()
        return Picture._make(row) if row else None

    def picture_names(self) -> dict[str, bool]:
        """Return whether each stored picture is rough, by its name."""
        names = {name: False for (name,) in self._query("SELECT name FROM pictures")}
        return names | {name: True for (name,) in self._query("SELECT name FROM pictures WHERE rough")}

    def add_picture(self, name: str, picture: Picture) -> None:
        """Store a picture, in place of any of that name.

        Args:
            name: By which the report asks for it.
            picture: The JPEG.
        """
        with self._database:
            self._query("REPLACE INTO pictures VALUES (?, ?, ?)", (name, *picture))

    def other_findings(self, content: str, known: Container[str]) -> list[Finding]:
        """List the findings that any run has had in one file.

        Args:
            content: As in its `Result`.
            known: The ids of those to leave out.
        """
        rows = self._query("SELECT id, finding FROM findings WHERE content = ? ORDER BY id", (content,))
        return [Finding.from_json(json.loads(text)) for finding_id, text in rows if finding_id not in known]

    def other_strips(self, content: str, known: Container[str]) -> list[Strip]:
        """List the strings that any run has had in one file.

        Args:
            content: As in its `Result`.
            known: The ids of those to leave out.
        """
        rows = self._query("SELECT id, strip FROM strips WHERE content = ? ORDER BY id", (content,))
        return [Strip.from_json(json.loads(text)) for strip_id, text in rows if strip_id not in known]

    def views_of(self, content: str) -> dict[str, float | None]:
        """List the pictures that any run has had in one file.

        Args:
            content: As in its `Result`.

        Returns:
            The second of each, by its id. A picture from format 1 has several ids.
        """
        return dict(self._query("SELECT id, second FROM views WHERE content = ? ORDER BY id", (content,)))

    def find(self, subject: str) -> tuple[str, str] | None:
        """Look up something that any run has had.

        Args:
            subject: Its id.

        Returns:
            Whether it is a `FINDING`, `STRING` or `VIEW`, and its file's content. None if it is unknown.
        """
        for kind, table in TABLE_BY_KIND.items():
            if row := self._query(f"SELECT content FROM {table} WHERE id = ?", (subject,)).fetchone():
                return kind, row[0]
        return None

    def add_actions(self, actions: Iterable[Action]) -> None:
        """Store actions, all or none.

        Args:
            actions: In any order. Those that are stored already change nothing.

        Raises:
            InputError: If one has the id of another that says something else.
        """
        with self._database:
            for action in actions:
                row = action_row(action)
                self._query("INSERT OR IGNORE INTO actions VALUES (?, ?, ?, ?, ?, ?, ?)", row)
                stored = self._query("SELECT * FROM actions WHERE id = ?", (action.id,)).fetchone()
                if _as_action(stored) != action:
                    raise InputError(f"Two different decisions have the id {action.id}. Give the edited one a new id")

    def actions(self, after: int = 0) -> list[Action]:
        """List the log, in the order in which it was stored.

        Args:
            after: How many to leave out at its start.
        """
        rows = self._query("SELECT * FROM actions WHERE rowid > ? ORDER BY rowid", (after,)).fetchall()
        return list(map(_as_action, rows))

    def actions_on(self, subject: str) -> list[Action]:
        """List the actions on one subject.

        Args:
            subject: Its id.
        """
        return list(map(_as_action, self._query("SELECT * FROM actions WHERE subject = ?", (subject,))))

    def _set(self, settings: dict) -> None:
        for name, value in settings.items():
            self._query("REPLACE INTO settings VALUES (?, ?)", (name, json.dumps(value)))

    def _setting(self, name: str) -> Any:
        (value,) = self._query("SELECT value FROM settings WHERE key = ?", (name,)).fetchone()
        return json.loads(value)

    def _flight_label(self) -> str:
        """The latest flight's folder and the day of its run, as its findings are marked once it is an earlier one."""
        day, _, _ = self._setting("date").partition(" ")
        return f"{self._setting('title')}, inspected {day}"


def _as_action(row: tuple) -> Action:
    action = Action._make(row)
    return action._replace(value=json.loads(row[3]), overrules=tuple(json.loads(row[6])))


@contextmanager
def open_store(folder: Path, create: bool, exclusive: bool = True) -> Iterator[Store]:
    """Open an inspection folder.

    Args:
        folder: The inspection's.
        create: Whether to start a new inspection if the folder has none.
        exclusive: Whether to keep others from starting a run or writing the outputs meanwhile. Reading and adding
            actions need no such lock, and are never kept out by it.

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
    lock = FileLock(folder / LOCK, timeout=WAIT_SECONDS) if exclusive else nullcontext()
    try:
        with lock, closing(sqlite3.connect(file, timeout=WAIT_SECONDS)) as database:
            upgrade(database, folder)
            yield Store(folder, database)
    except Timeout as error:
        raise InputError(f"{folder}: {IN_USE}") from error
    except sqlite3.DatabaseError as error:
        advice = ADVICE_BY_ERROR.get(error.sqlite_errorname, OTHER_ADVICE)
        raise InputError(f"{file}: {error}. {advice}") from error


@contextmanager
def open_inspected(folder: Path, exclusive: bool) -> Iterator[Store]:
    """Open a folder in which a run has started.

    Args:
        folder: The `out` of an earlier `inspect`.
        exclusive: As for `open_store`.

    Yields:
        Its store.

    Raises:
        InputError: If there has been no run, or for the reasons of `open_store`.
    """
    with open_store(folder, create=False, exclusive=exclusive) as store:
        if not store.settings():
            raise InputError(f"{folder}: its inspection never started. Run `insulator-yolo inspect` again")
        yield store


def _make_folder(folder: Path) -> None:
    """Make a new inspection's folder, or accept one in which no file of the user's would be replaced."""
    for name in OUTPUTS:
        output = folder / name
        if output.exists():
            raise InputError(f"{output} is not from an inspection and would be replaced. Choose another --out")
    folder.mkdir(parents=True, exist_ok=True)
