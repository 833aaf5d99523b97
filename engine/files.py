"""Writing files so that nothing is lost, and saying why when it fails. Standard library only."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager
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


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A hidden file to write, which becomes `path` in one step if the block succeeds."""
    partial = path.with_name(f".{path.name}.partial")
    try:
        partial.unlink(missing_ok=True)
        yield partial
        partial.replace(path)
    except BaseException as error:
        partial.unlink(missing_ok=True)
        if isinstance(error, OSError):
            error.filename = str(path)
        raise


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
        raise FacecastError(f"{error.strerror or error.args[0]}{place}: {remedy}") from error


def not_ours(path: Path) -> FacecastError:
    return FacecastError(f"{path} is in the way, and Facecast did not write it: move it, or write elsewhere")
