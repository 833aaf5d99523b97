"""`facecast jobs`"""

import argparse
import os
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..core.errors import FacecastError
from ..core.spec.job_data import job_to_data
from ..jobs import history
from ..output import record
from .progress import progress_bar
from .report import add_overwrite, run_and_report


def add_parser(subparsers: Any) -> None:
    parser = subparsers.add_parser("jobs", help="list past jobs, and resume, open or export one")
    parser.add_argument("--limit", type=int, default=20, metavar="N", help="how many to list (default: 20)")
    parser.set_defaults(run=_list)
    actions = parser.add_subparsers(title="actions")

    def action(name: str, run: Any, help: str) -> argparse.ArgumentParser:
        added = actions.add_parser(name, help=help)
        added.add_argument("number", type=int, metavar="NUMBER", help="the job's number in the list")
        added.set_defaults(run=run)
        return added

    action("show", _show, "print a job as a job file")
    add_overwrite(action("resume", _resume, "carry on with a job, keeping its finished frames"))
    action("open", _open, "show a job's folder in the file manager")
    export = action("export", _export, "write a job's frames as a video, with its sound")
    export.add_argument("video", type=Path, metavar="FILE.mp4")
    add_overwrite(export)


def _list(args: argparse.Namespace) -> None:
    entries = history.records(args.limit)
    for entry in reversed(entries):
        print(f"{entry.number:>4}  {entry.summary}")
        print(f"      {record.in_words(record.settings(entry.job))} to {entry.job.output}")
        if entry.error:
            print(f"      {entry.error}")
    if not entries:
        print("No jobs yet.")


def _show(args: argparse.Namespace) -> None:
    import yaml

    print(yaml.safe_dump(job_to_data(history.record(args.number).job), sort_keys=False), end="")


def _resume(args: argparse.Namespace) -> None:
    run_and_report(replace(history.record(args.number).job, overwrite=args.overwrite))


def _open(args: argparse.Namespace) -> None:
    folder = history.record(args.number).job.output
    if not folder.is_dir():
        raise FacecastError(f"There is no folder at {folder}: resume the job to make it")
    print(folder)
    if sys.platform == "win32":
        os.startfile(folder)
    elif opener := shutil.which("open" if sys.platform == "darwin" else "xdg-open"):
        subprocess.run([opener, folder], stdin=subprocess.DEVNULL)


def _export(args: argparse.Namespace) -> None:
    from ..jobs.export import export_job

    with progress_bar() as progress:
        export_job(args.number, args.video, args.overwrite, progress)
    print(f"The video is {args.video}")
