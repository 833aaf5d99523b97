"""Jobs spread over a Dask cluster whose machines see the same files at the same paths."""

import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING

from ..core.errors import FacecastError
from ..core.files import explained
from ..core.progress import Progress, silent
from ..core.spec.job import Job
from ..output import videos
from ..render.shot import Shot
from ..system.tuning import tune_process
from . import history
from .export import export
from .run import Summary, check, write_frames

if TYPE_CHECKING:
    from distributed import Client

JOBS_AT_ONCE = 64
CHUNKS_PER_WORKER = 4
SHORTEST_CHUNK, LONGEST_CHUNK = 8, 500
CONNECT_SECONDS = 10

Outcome = Summary | FacecastError


def run_on_cluster(jobs: Sequence[Job], address: str, progress: Progress = silent) -> list[Outcome]:
    """Run `jobs` side by side. One that fails leaves the others running."""
    counts: dict[int, tuple[int, int]] = {}
    counting, stopping = threading.Lock(), threading.Event()

    def attempt(index: int) -> Outcome:
        def tally(stage: str, done: int, total: int) -> None:
            with counting:
                counts[index] = (done, total)
                all_done, all_total = map(sum, zip(*counts.values(), strict=True))
                progress("Rendering" if all_total else stage, all_done, all_total)

        try:
            job = jobs[index]
            with (
                history.Attempt(job, tally) as report,
                explained(),
                videos.reserved(job),
                _cluster_faults(stopping),
            ):
                return _run(client, job, report)
        except FacecastError as fault:
            return fault

    # The client closes first, which cancels the tasks that the threads are waiting for.
    with ThreadPoolExecutor(JOBS_AT_ONCE) as threads, _connect(address) as client:
        try:
            return list(threads.map(attempt, range(len(jobs))))
        finally:
            stopping.set()


def _connect(address: str) -> Client:
    try:
        from distributed import Client

        return Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except ImportError as error:
        raise FacecastError("A cluster needs Dask: install Facecast with its `cluster` extra") from error
    except (OSError, ValueError) as error:
        raise FacecastError(
            f"No Dask scheduler answers at {address}: start one, and give its address as tcp://HOST:PORT"
        ) from error


@contextmanager
def _cluster_faults(stopping: threading.Event) -> Iterator[None]:
    from distributed import KilledWorker

    try:
        yield
    except KilledWorker as error:
        raise FacecastError("Every worker that took this job died: check their memory and logs") from error
    except CancelledError as error:
        if stopping.is_set():
            raise KeyboardInterrupt from error
        raise FacecastError("The cluster dropped this job: run it again, which keeps its frames") from error
    except ModuleNotFoundError as error:
        raise FacecastError(f"A worker lacks {error.name}: install Facecast on every machine") from error


def _run(client: Client, job: Job, progress: history.Attempt) -> Summary:
    from distributed import as_completed

    progress("Analysing", 0, 0)
    frames = client.submit(_analyse, job, pure=False).result()
    share = len(frames) // (CHUNKS_PER_WORKER * max(1, len(client.nthreads())))
    length = min(max(share, SHORTEST_CHUNK), LONGEST_CHUNK)
    chunks = [replace(job, frames=frames[start : start + length]) for start in range(0, len(frames), length)]
    progress("Rendering", 0, len(frames))
    parts: list[Summary] = []
    # Asked for results, `as_completed` would give a cancelled task's error as its result.
    for future in as_completed(client.map(_render, chunks, pure=False), loop=client.loop):
        parts.append(future.result())
        progress("Rendering", sum(len(part.frames) for part in parts), len(frames))
    whole = client.submit(_finish, job, pure=False).result()
    progress.made(whole.result)
    parts.append(whole)
    return replace(
        whole, rendered=sum(part.rendered for part in parts), displaced=any(part.displaced for part in parts)
    )


# What follows runs on the workers, each of which keeps its model loaded from one chunk to the next.

_shot: Shot | None = None
_one_at_a_time = threading.Lock()


@contextmanager
def _opened(job: Job) -> Iterator[Shot]:
    global _shot
    tune_process()
    with _one_at_a_time:
        _shot = _shot or Shot(job)
        _shot.update(job)
        yield _shot


def _analyse(job: Job) -> range:
    check(job)
    with _opened(job) as shot:
        return job.frames or shot.frames


def _render(job: Job) -> Summary:
    with _opened(job) as shot:
        return write_frames(shot)


def _finish(job: Job) -> Summary:
    summary = _render(job)
    export(job, summary.result)
    return summary
