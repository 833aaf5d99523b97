"""`facecast run`"""

import argparse
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..core.errors import FacecastError
from ..core.spec.job import Job
from ..core.spec.job_data import job_from_data, job_to_data
from ..core.spec.parameters import DEVICES
from .progress import progress_bar
from .report import add_overwrite, complain, report, run_and_report


def add_parser(subparsers: Any) -> None:
    parser = subparsers.add_parser("run", help="run job files, which may have keyframes and several faces")
    add = parser.add_argument
    add("files", type=Path, nargs="+", metavar="JOB.yaml")
    add("--frames", metavar="A-B", help="write only these frames and no video, as a farm's chunk")
    add("--device", metavar="|".join(DEVICES), help="in place of the jobs' own")
    add("--scheduler", metavar="ADDRESS", help="spread the work over this Dask cluster")
    add_overwrite(parser)
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    """Every file is checked before any job starts, and a job that fails does not stop the others."""
    from ..jobs.job_file import load_jobs

    jobs = [_overridden(job, args) for path in args.files for job in load_jobs(path)]
    _check_apart(jobs)
    faults = _run_on_cluster(jobs, args.scheduler) if args.scheduler else map(_run_here, jobs)
    failed = False
    for job, fault in zip(jobs, faults, strict=True):
        if fault:
            complain(f"{job.output.name}: {fault}" if len(jobs) > 1 else fault)
            failed = True
    return int(failed)


def _overridden(job: Job, args: argparse.Namespace) -> Job:
    changes = {"device": args.device or job.device} | (
        {"frames": args.frames, "video": None} if args.frames else {}
    )
    return replace(job_from_data(job_to_data(job) | changes, Path()), overwrite=args.overwrite)


def _check_apart(jobs: list[Job]) -> None:
    """Of two jobs with one output, the later would undo the earlier."""
    shots: dict[Path, Job] = {}
    videos: dict[Path, Job] = {}
    for job in jobs:
        shot = replace(job, frames=None, video=None, device=Job.device)
        if shots.setdefault(job.output.resolve(), shot) != shot:
            raise FacecastError(f"Two different jobs write to {job.output}: give each its own output")
        if job.video and videos.setdefault(job.video.resolve(), job) != job:
            raise FacecastError(f"Two different jobs write {job.video}: give each its own video")


def _run_here(job: Job) -> FacecastError | None:
    try:
        run_and_report(job)
    except FacecastError as fault:
        return fault
    return None


def _run_on_cluster(jobs: list[Job], address: str) -> list[FacecastError | None]:
    from ..jobs.cluster import run_on_cluster

    with progress_bar() as progress:
        outcomes = run_on_cluster(jobs, address, progress)
    for job, outcome in zip(jobs, outcomes, strict=True):
        if not isinstance(outcome, FacecastError):
            report(job, outcome)
    return [outcome if isinstance(outcome, FacecastError) else None for outcome in outcomes]
