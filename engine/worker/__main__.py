"""The child process that does Blender's work. An Own Python of any version can read this much of it."""

import sys
from contextlib import suppress

from ..core.errors import FacecastError
from ..core.progress import Progress
from ..core.serving import main


def commands(progress: Progress) -> object:
    if sys.version_info < (3, 14):
        raise FacecastError(f"{sys.executable} is older than Python 3.14: choose another Own Python, or none")
    from ..system.tuning import tune_process
    from .commands import Commands

    with suppress(ImportError):  # The doctor must still run, to say what is missing.
        tune_process()
    return Commands(progress)


main(commands)
