"""Starting the ffmpeg program that imageio-ffmpeg ships."""

import contextlib
import io
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO, cast

from imageio_ffmpeg import get_ffmpeg_exe

PIPE_BYTES = 1 << 20


def url(path: Path) -> str:
    """`path` in a form that ffmpeg cannot take for an option or a protocol."""
    return f"file:{path.absolute()}"


class Ffmpeg:
    """A running ffmpeg whose messages go to a file, so that they never block it."""

    def __init__(self, process: subprocess.Popen, messages: IO[bytes]) -> None:
        self._process, self._messages = process, messages
        self.stdin = cast(IO[bytes], process.stdin)
        self.stdout = cast(io.BufferedReader, process.stdout)

    def finish(self) -> bool:
        """Wait for the end, and tell whether it succeeded."""
        with contextlib.suppress(OSError):
            self.stdin.close()
        return self._process.wait() == 0

    def log(self) -> str:
        self._messages.seek(0)
        return self._messages.read().decode(errors="replace")

    def reason(self) -> str:
        """The first error that it reported."""
        found = re.search(r"\[(?:error|fatal)\] (.+)", self.log())
        return found[1].strip() if found else "no reason given"


@contextlib.contextmanager
def start(*arguments: str, verbosity: str = "error") -> Iterator[Ffmpeg]:
    """Run ffmpeg between two pipes. It ends with the block, or with this process, which breaks them."""
    command = [get_ffmpeg_exe(), "-nostdin", "-hide_banner", "-nostats", "-v", f"level+{verbosity}"]
    with tempfile.TemporaryFile() as messages:
        process = subprocess.Popen(
            [*command, *arguments],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=messages,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
        running = Ffmpeg(process, messages)
        _widen(running.stdin)
        _widen(running.stdout)
        try:
            yield running
        finally:
            process.kill()
            running.finish()
            running.stdout.close()


def _widen(pipe: IO[bytes]) -> None:
    if sys.platform == "linux":
        import fcntl

        with contextlib.suppress(PermissionError):  # Past the user's quota the default size still works.
            fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, PIPE_BYTES)
