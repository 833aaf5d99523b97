"""Writing files so that nothing is lost, and saying why when it fails."""

import errno
import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from .errors import FacecastError

FULL = "free some space and run the same command, which keeps what is finished"
REMEDIES = {
    errno.ENOSPC: FULL,
    errno.EDQUOT: FULL,
    errno.EFBIG: FULL,
    errno.EACCES: "check its permissions",
    errno.EROFS: "choose a folder that can be written to",
}
HELD = (5, 32, 33)
"""Windows' errors for a file that another program has open, as a virus scanner or a viewer briefly does."""
WAITS = (0.01, 0.03, 0.1, 0.3, 1, 2, 4)


def retried(action: Callable[..., object], *arguments: object) -> None:
    """Rename or delete, waiting a few seconds if the file is held."""
    for wait in (*WAITS, None):
        try:
            action(*arguments)
            return
        except PermissionError as error:
            if wait is None or getattr(error, "winerror", None) not in HELD:
                raise
        time.sleep(wait)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A hidden file to write, which becomes `path` in one step if the block succeeds."""
    partial = path.with_name(f".{path.name}.partial")
    try:
        retried(partial.unlink, True)
        yield partial
        retried(partial.replace, path)
    except BaseException as error:
        with suppress(OSError):
            partial.unlink()
        if isinstance(error, OSError):
            error.filename = str(path)
        raise


def check_writable(path: Path) -> None:
    """Raise now what `replacing` would raise later."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        (trial := path.with_name(f".{path.name}.{os.urandom(4).hex()[1:]}")).touch()
    except OSError as error:
        raise FacecastError(f"{path} cannot be written ({error.strerror}): choose another place") from error
    retried(trial.unlink)


@contextmanager
def explained() -> Iterator[None]:
    """Turn the system's refusals into messages for the user."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        place = f" at {error.filename}" if error.filename else ""
        remedy = REMEDIES.get(error.errno or 0, "check the path and the disk")
        if error.errno == errno.EACCES and sys.platform == "win32":  # There it also means "in use".
            remedy = f"close any program that has it open, or {remedy}"
        raise FacecastError(f"{error.strerror or error.args[0]}{place}: {remedy}") from error


def not_ours(path: Path) -> FacecastError:
    return FacecastError(f"{path} is in the way, and Facecast did not write it: move it, or write elsewhere")
