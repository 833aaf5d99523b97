"""This machine's record of its jobs, in SQLite."""

import json
import sqlite3
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

from ..core.errors import FacecastError
from ..core.progress import Progress
from ..core.spec.job import Job
from ..core.spec.job_data import job_from_data, job_to_data
from ..system.assets import home

SCHEMA = """
CREATE TABLE IF NOT EXISTS jobs (
    number INTEGER PRIMARY KEY, job TEXT, state TEXT, stage TEXT DEFAULT '', done INTEGER DEFAULT 0,
    total INTEGER DEFAULT 0, started REAL, seconds REAL DEFAULT 0, error TEXT DEFAULT ''
)"""
RESULTS = "CREATE TABLE IF NOT EXISTS results (number INTEGER PRIMARY KEY, first, last, signature)"
SAVE_INTERVAL = 1.0


class Result(NamedTuple):
    """Finds the frames that a job made, whichever version holds them by now."""

    first: int
    last: int
    signature: str


@dataclass(frozen=True)
class Entry:
    number: int
    job: Job
    state: str
    """One of running, done, failed, cancelled and interrupted, which means that its process died."""
    stage: str
    done: int
    total: int
    started: float
    """When its latest attempt began, in seconds since the epoch."""
    seconds: float
    """Over all attempts."""
    error: str
    result: Result | None

    @property
    def summary(self) -> str:
        started = time.strftime("%Y-%m-%d %H:%M", time.localtime(self.started))
        stage = "" if self.state == "done" else f"{self.stage.lower()} "
        steps = f", {stage}{self.done}/{self.total}" if self.total else ""
        return f"{started}, {self.state}{steps}, {self.seconds:.0f} s"


def records(limit: int = 50) -> list[Entry]:
    """The latest jobs, newest first."""
    return _select("ORDER BY started DESC LIMIT ?", limit)


def record(number: int) -> Entry:
    for found in _select("WHERE number = ?", str(number)):
        return found
    raise FacecastError(f"There is no job {number}: `facecast jobs` lists them")


class Attempt:
    """A run of a job, and a `Progress` that the history hears too.

    It carries on the row of the same job if that is unfinished, and otherwise adds one. A history that
    cannot be written never stops the work.
    """

    def __init__(self, job: Job, progress: Progress) -> None:
        self._progress, self._steps, self._number, self._earlier = progress, ("", 0, 0), 0, 0.0
        self._began = self._saved = time.monotonic()
        self._held, text = ExitStack(), json.dumps(job_to_data(job), sort_keys=True)
        with suppress(sqlite3.Error, OSError), _database() as database:
            database.execute("BEGIN IMMEDIATE")
            query = "SELECT number, seconds FROM jobs WHERE job = ? AND state != 'done' ORDER BY number DESC"
            rows = database.execute(query, [text]).fetchall()
            row = next((row for row in rows if not _is_running(row[0])), None)
            if row is None:
                (row,) = database.execute("INSERT INTO jobs DEFAULT VALUES RETURNING number, seconds")
            self._held.enter_context(_lock(row[0], timeout=5))
            database.execute(
                "UPDATE jobs SET job = ?, state = 'running', started = ?, error = '' WHERE number = ?",
                [text, time.time(), row[0]],
            )
            self._number, self._earlier = row

    def __call__(self, stage: str, done: int, total: int) -> None:
        self._steps = (stage, done, total)
        if time.monotonic() - self._saved >= SAVE_INTERVAL:
            self._save("running", "")
        self._progress(stage, done, total)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        if error is None or isinstance(error, KeyboardInterrupt):
            self._save("cancelled" if error else "done", "")
        else:
            text = str(error) if isinstance(error, FacecastError) else repr(error)
            self._save("failed", text.encode(errors="replace").decode())
        self._held.close()
        with suppress(OSError):
            _lock_file(self._number).unlink()

    def made(self, result: Result) -> None:
        self._write("INSERT OR REPLACE INTO results VALUES (?, ?, ?, ?)", self._number, *result)

    def _save(self, state: str, error: str) -> None:
        self._saved = time.monotonic()
        self._write(
            "UPDATE jobs SET (state, error, stage, done, total, seconds) = (?,?,?,?,?,?) WHERE number = ?",
            *(state, error, *self._steps, self._earlier + self._saved - self._began, self._number),
        )

    def _write(self, statement: str, *values: object) -> None:
        with suppress(sqlite3.Error, OSError), _database() as database:
            database.execute(statement, values)


def _select(clause: str, argument: object) -> list[Entry]:
    path = home() / "history.sqlite"
    if not path.exists():
        return []
    try:
        with _database() as database:
            query = f"SELECT * FROM jobs LEFT JOIN results USING (number) {clause}"
            rows = database.execute(query, [argument]).fetchall()
    except sqlite3.Error as error:
        raise FacecastError(f"The history {path} cannot be read ({error}): move it aside") from error
    found = []
    for number, text, state, *rest in rows:
        state = "interrupted" if state == "running" and not _is_running(number) else state
        stage, done, total, started, seconds, fault, first, last, signature = rest
        result = Result(first, last, signature) if signature else None
        with suppress(FacecastError):  # Another installation's job may have settings that this one lacks.
            job = job_from_data(json.loads(text), Path())
            found.append(Entry(number, job, state, stage, done, total, started, seconds, fault, result))
    return found


@contextmanager
def _database() -> Iterator[sqlite3.Connection]:
    home().mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(home() / "history.sqlite")) as database, database:
        database.execute(SCHEMA)
        database.execute(RESULTS)
        yield database


def _lock_file(number: int) -> Path:
    return home() / "running" / str(number)


def _lock(number: int, timeout: float) -> AbstractContextManager:
    """The lock of a running job, which ends with its process."""
    from filelock import FileLock  # The worker imports this module before anything is installed.

    return FileLock(_lock_file(number), timeout)


def _is_running(number: int) -> bool:
    try:
        with _lock(number, timeout=0):
            return False
    except OSError as error:
        return isinstance(error, TimeoutError)
