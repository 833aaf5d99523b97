"""What the commands say when a job ends."""

import sys
from itertools import groupby
from typing import TYPE_CHECKING

from ..spec.job import Job
from ..spec.values import range_text
from .progress import progress_bar

if TYPE_CHECKING:
    from ..jobs.run import Summary

MOST_RANGES = 5


def complain(fault: object) -> None:
    print("facecast:", *str(fault).splitlines(), file=sys.stderr)


def run_and_report(job: Job) -> None:
    from ..jobs.run import run

    with progress_bar() as progress:
        summary = run(job, progress)
    report(job, summary)


def report(job: Job, summary: "Summary") -> None:
    kept = len(summary.frames) - summary.rendered
    notes = [f"{summary.rendered} rendered", f"{kept} kept"]
    if summary.removed:
        notes.append(f"{summary.removed} from other inputs or settings removed")
    print(f"Frames {range_text(summary.frames)} are in {job.output} ({', '.join(notes)})")
    if summary.lost:
        print(f"The face is faded or absent on frames {_ranges(summary.lost)}")
    if job.video:
        print(f"The video is {job.video}")


def _ranges(numbers: list[int]) -> str:
    runs = [[number for _, number in run] for _, run in groupby(enumerate(numbers), lambda at: at[1] - at[0])]
    texts = [f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs]
    return ", ".join(texts[:MOST_RANGES]) + (" and more: see shot.json" if texts[MOST_RANGES:] else "")
