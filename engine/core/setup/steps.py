"""Running one command of a set-up, with progress, a way to cancel, and a message if it fails."""

import os
import re
import subprocess
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from ..errors import FacecastError
from ..progress import Progress

PROBLEM = "Problem: "
"""What the doctor's line on a broken part starts with."""


def run_step(
    stage: str, command: Sequence[str | Path], progress: Progress, verb: str = "Installing", **variables: str
) -> str:
    """The last line that a command prints. `progress` gets the megabytes of pip's current download."""
    variables |= {name: value for name, value in os.environ.items() if name not in ("PYTHONPATH", *variables)}
    with tempfile.TemporaryDirectory() as scratch, (log := Path(scratch, "log")).open("wb") as sink:
        variables |= {"TMPDIR": scratch, "TEMP": scratch}  # A pip that is killed leaves its downloads behind.
        process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=sink, stderr=sink, env=variables)
        try:
            while process.returncode is None:
                sizes = re.search(rb"Progress (\d+) of (\d+)\s*\Z", log.read_bytes()[-64:])
                if sizes:
                    progress(f"Downloading {stage}, MB", int(sizes[1]) >> 20, int(sizes[2]) >> 20)
                else:
                    progress(f"{verb} {stage}", 0, 0)
                with suppress(subprocess.TimeoutExpired):
                    process.wait(0.25)
        finally:
            process.kill()
            process.wait()
        lines = log.read_text("utf-8", "replace").strip().splitlines() or ["no output"]
    if process.returncode:
        raise FacecastError(f"Could not install {stage} {_explained(lines)}")
    return lines[-1]


def _explained(lines: list[str]) -> str:
    """The cause of a step's failure, and a remedy if the cause has none."""
    if problem := next((line.partition(PROBLEM)[2] for line in lines if PROBLEM in line), None):
        return f"({problem})"
    cause = next((line for line in reversed(lines) if line.startswith("ERROR")), lines[-1]).strip()
    if re.search(r"Retrying|ConnectionError|SSLError|timed out", "".join(lines)):
        return f"({cause}): check the network and try again"
    if "No matching distribution" in cause:
        return f"({cause}): pip's index has no build for this system and Python"
    return f"({cause})"
