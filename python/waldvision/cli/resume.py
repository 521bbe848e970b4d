"""Remembers what a run of ``waldvision detect`` has found, so that it can be resumed.

A resumed run writes its whole output again, and takes from here every file that is unchanged. So
the output is that of an uninterrupted run in any format, even if files came or went meanwhile.
"""

import json
import os
import sqlite3
import time
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from waldvision.cli.inputs import Input
from waldvision.detect.detections import Detections
from waldvision.detect.export import Record

#: A run that is killed repeats about this many seconds of work.
_COMMIT_SECONDS = 0.25
_TABLES = {
    "settings": "(text)",
    "finished": "(file PRIMARY KEY, stamp) WITHOUT ROWID",
    "records": "(file, frame, text, PRIMARY KEY (file, frame)) WITHOUT ROWID",
}


class Progress:
    def __init__(self, database: sqlite3.Connection, resumed: bool) -> None:
        self._database, self.resumed = database, resumed
        self._committed = time.monotonic()
        #: Set once there is nothing left to resume.
        self.complete = False

    def has(self, entry: Input) -> bool:
        if not self.resumed or (entry.drawing and not entry.drawing.exists()):
            return False
        query = "SELECT 1 FROM finished WHERE file = ? AND stamp = ?"
        return bool(self._database.execute(query, (_key(entry), entry.stamp)).fetchone())

    def recall(self, entry: Input) -> Iterator[Record]:
        query = "SELECT text FROM records WHERE file = ? ORDER BY frame"
        for (text,) in self._database.execute(query, (_key(entry),)):
            size, frame, boxes, scores, labels = json.loads(text)
            found = Detections(np.reshape(boxes, (-1, 4)), np.array(scores), np.array(labels, str))
            yield Record(entry.path, tuple(size), found, frame)

    def add(self, entry: Input, record: Record) -> None:
        key, found = _key(entry), record.found
        if not record.frame:
            for table in ("finished", "records"):
                self._database.execute(f"DELETE FROM {table} WHERE file = ?", (key,))
        arrays = found.boxes, found.scores, found.labels
        text = json.dumps([record.size, record.frame, *(array.tolist() for array in arrays)])
        self._database.execute(
            "INSERT INTO records VALUES (?, ?, ?)", (key, record.frame or 0, text)
        )

    def finish(self, entry: Input) -> None:
        self._database.execute("REPLACE INTO finished VALUES (?, ?)", (_key(entry), entry.stamp))
        if time.monotonic() > self._committed + _COMMIT_SECONDS:
            self._database.commit()
            self._committed = time.monotonic()


def _key(entry: Input) -> bytes:
    return os.fsencode(entry.path)


def progress_path(output: Path) -> Path:
    return Path(f"{output.resolve()}.progress")


@contextmanager
def kept_progress(output: Path, settings: Mapping[str, Any], resume: bool) -> Iterator[Progress]:
    """The progress towards ``output``. Its file is deleted once it is ``complete``."""
    path = progress_path(output)
    try:
        with closing(sqlite3.connect(path, timeout=0)) as database:
            # This also keeps a second run from writing the same output.
            database.execute("PRAGMA locking_mode = EXCLUSIVE")
            database.execute("BEGIN EXCLUSIVE")
            progress = Progress(database, _prepare(database, path, settings, resume))
            try:
                yield progress
            finally:
                database.commit()
                if not database.execute("SELECT 1 FROM finished").fetchone():
                    progress.complete = True
                if progress.complete:
                    database.close()
                    path.unlink()
    except sqlite3.Error as error:
        busy = error.sqlite_errorcode == sqlite3.SQLITE_BUSY
        cause = "another run is writing it" if busy else f"{path.name}: {error}"
        raise OSError(f"cannot write {output}: {cause}") from None


def _prepare(
    database: sqlite3.Connection, path: Path, settings: Mapping[str, Any], resume: bool
) -> bool:
    """Whether there is an earlier run to go on with."""
    tables = {name for (name,) in database.execute("SELECT name FROM sqlite_master")}
    if tables - _TABLES.keys():
        raise FileExistsError(f"{path} is in the way; move it, or choose another --output")
    if resume and tables:
        before = json.loads(database.execute("SELECT text FROM settings").fetchone()[0])
        if changed := [name for name, value in settings.items() if before.get(name) != value]:
            raise ValueError(
                f"the earlier run had another --{changed[0].replace('_', '-')}; give the same "
                "again, or start afresh without --resume"
            )
        return True
    for name, columns in _TABLES.items():
        database.execute(f"DROP TABLE IF EXISTS {name}")
        database.execute(f"CREATE TABLE {name} {columns}")
    database.execute("INSERT INTO settings VALUES (?)", (json.dumps(settings),))
    database.commit()
    return False
