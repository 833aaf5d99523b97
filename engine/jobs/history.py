"""This machine's record of its jobs, in SQLite."""

import json
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from ..core.errors import FacecastError
from ..core.progress import Progress
from ..core.spec.job import Job
from ..core.spec.job_data import job_from_data, job_to_data
from ..system.assets import home

if TYPE_CHECKING:
    from filelock import BaseFileLock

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


def records(limit: int = 50, folder: Path | None = None) -> list[Entry]:
    """The latest jobs, newest first. `folder` stands in for Facecast's home."""
    return _select(folder or home(), "ORDER BY started DESC LIMIT ?", limit)


def record(number: int, folder: Path | None = None) -> Entry:
    for found in _select(folder or home(), "WHERE number = ?", str(number)):
        return found
    raise FacecastError(f"There is no job {number}: `facecast jobs` lists them")


class Reporter:
    """A `Progress` that the history hears too."""

    def __init__(self, progress: Progress, attempt: _Attempt | None) -> None:
        self._progress, self._attempt = progress, attempt

    def __call__(self, stage: str, done: int, total: int) -> None:
        if self._attempt:
            self._attempt.advance(stage, done, total)
        self._progress(stage, done, total)

    def made(self, result: Result) -> None:
        if self._attempt:
            self._attempt.made(result)


@contextmanager
def recording(job: Job, progress: Progress) -> Iterator[Reporter]:
    """Record the block as an attempt at `job`. A history that cannot be written never stops the work."""
    try:
        attempt = _Attempt(home(), job)
    except sqlite3.Error, OSError:
        attempt = None
    if attempt is None:
        yield Reporter(progress, None)
        return
    try:
        yield Reporter(progress, attempt)
    except KeyboardInterrupt:
        attempt.end("cancelled")
        raise
    except BaseException as error:
        attempt.end("failed", str(error) if isinstance(error, FacecastError) else repr(error))
        raise
    attempt.end("done")


class _Attempt:
    """Carries on the row of the same job if that is unfinished, and otherwise adds one."""

    def __init__(self, folder: Path, job: Job) -> None:
        self._folder, self._steps = folder, ("", 0, 0)
        self._began = self._saved = time.monotonic()
        text = json.dumps(job_to_data(job), sort_keys=True)
        (folder / "running").mkdir(parents=True, exist_ok=True)
        with _database(folder) as database:
            database.execute("BEGIN IMMEDIATE")
            query = "SELECT number, seconds FROM jobs WHERE job = ? AND state != 'done' ORDER BY number DESC"
            rows = database.execute(query, [text]).fetchall()
            row = next((row for row in rows if not _is_running(folder, row[0])), None)
            row = row or (database.execute("INSERT INTO jobs DEFAULT VALUES").lastrowid or 0, 0)
            self._number: int = row[0]
            self._earlier: float = row[1]
            self._lock = _lock(_lock_file(folder, self._number), timeout=5)
            database.execute(
                "UPDATE jobs SET job = ?, state = 'running', started = ?, error = '' WHERE number = ?",
                [text, time.time(), self._number],
            )

    def advance(self, stage: str, done: int, total: int) -> None:
        self._steps = (stage, done, total)
        if time.monotonic() - self._saved >= SAVE_INTERVAL:
            self._save("running", "")

    def made(self, result: Result) -> None:
        with suppress(sqlite3.Error), _database(self._folder) as database:
            database.execute("INSERT OR REPLACE INTO results VALUES (?, ?, ?, ?)", [self._number, *result])

    def end(self, state: str, error: str = "") -> None:
        self._save(state, error.encode(errors="replace").decode())
        self._lock.release()
        with suppress(OSError):
            _lock_file(self._folder, self._number).unlink()

    def _save(self, state: str, error: str) -> None:
        self._saved = time.monotonic()
        with suppress(sqlite3.Error), _database(self._folder) as database:
            database.execute(
                "UPDATE jobs SET state = ?, error = ?, stage = ?, done = ?, total = ?, seconds = ? "
                "WHERE number = ?",
                [state, error, *self._steps, self._earlier + self._saved - self._began, self._number],
            )


def _select(folder: Path, clause: str, argument: object) -> list[Entry]:
    path = folder / "history.sqlite"
    if not path.exists():
        return []
    try:
        with _database(folder) as database:
            query = f"SELECT * FROM jobs LEFT JOIN results USING (number) {clause}"
            rows = database.execute(query, [argument]).fetchall()
    except sqlite3.Error as error:
        raise FacecastError(f"The history {path} cannot be read ({error}): move it aside") from error
    found = []
    for number, text, state, *rest in rows:
        state = "interrupted" if state == "running" and not _is_running(folder, number) else state
        stage, done, total, started, seconds, fault, first, last, signature = rest
        result = Result(first, last, signature) if signature else None
        with suppress(FacecastError):  # Another installation's job may have settings that this one lacks.
            job = job_from_data(json.loads(text), Path())
            found.append(Entry(number, job, state, stage, done, total, started, seconds, fault, result))
    return found


@contextmanager
def _database(folder: Path) -> Iterator[sqlite3.Connection]:
    with closing(sqlite3.connect(folder / "history.sqlite")) as database, database:
        database.execute(SCHEMA)
        database.execute(RESULTS)
        yield database


def _lock_file(folder: Path, number: int) -> Path:
    return folder / "running" / str(number)


def _lock(path: Path, timeout: float) -> BaseFileLock:
    """It ends with its process."""
    from filelock import FileLock  # The worker imports this module before anything is installed.

    (lock := FileLock(path, thread_local=False)).acquire(timeout)
    return lock


def _is_running(folder: Path, number: int) -> bool:
    try:
        _lock(_lock_file(folder, number), timeout=0).release()
    except OSError as error:
        return isinstance(error, TimeoutError)
    return False
