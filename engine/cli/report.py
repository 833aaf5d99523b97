"""What the commands say when a job ends."""

import argparse
import sys
from typing import TYPE_CHECKING

from ..core.folders import is_pinned
from ..core.spec.job import Job
from ..core.spec.ranges import in_words, runs
from ..core.spec.values import range_text
from .progress import progress_bar

if TYPE_CHECKING:
    from ..jobs.run import Summary

MOST_RANGES = 5
MOST_PEOPLE = 8


def add_overwrite(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--overwrite",
        action="store_true",
        help="let another shot, or a shorter one, take over a folder or a video",
    )


def complain(fault: object) -> None:
    print("facecast:", *str(fault).splitlines(), file=sys.stderr)


def run_and_report(job: Job) -> None:
    from ..jobs.run import run

    with progress_bar() as progress:
        summary = run(job, progress)
    report(job, summary)


def report(job: Job, summary: Summary) -> None:
    counts = f"{summary.rendered} rendered, {len(summary.frames) - summary.rendered} kept"
    print(f"Frames {range_text(summary.frames)} are in {summary.folder} ({counts})")
    if summary.displaced:
        print(
            "The version before is kept: `facecast restore` brings it back, and `facecast clean` deletes it"
        )
    elif summary.folder != job.output and not is_pinned(job.output):
        remedy = f"leave out --frames and --span, or run `facecast restore OUT {summary.folder.name}`"
        print(f"{job.output} keeps its finished render. To put this one there, {remedy}")
    if summary.painted:
        print(f"Painted frames are kept as they are: {_ranges(runs(summary.painted))}")
    for person in summary.people[:MOST_PEOPLE]:
        exposed = "is in view but not replaced" if person.replaced else "has no portrait, and is in view"
        states = {exposed: person.exposed, "is blurred": person.blurred}
        for state, frames in (states | ({"is absent": person.absent} if person.replaced else {})).items():
            if frames:
                print(f"Face {person.number} {state} on frames {_ranges(frames)}")
    if more := len(summary.people[MOST_PEOPLE:]):
        print(f"{more} more faces are in view: see shot.json")
    for note in summary.notes:
        print(note)
    if job.video:
        print(f"The video is {job.video}")


def _ranges(frames: list[range]) -> str:
    more = " and more" if frames[MOST_RANGES:] else ""
    return ", ".join(map(in_words, frames[:MOST_RANGES])) + more
