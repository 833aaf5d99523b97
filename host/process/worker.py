"""The add-on's end of the JSON lines that `engine.core.serving` speaks."""

import json
import re
import signal
import subprocess
import sys
import tempfile
import textwrap
import threading
import time
from contextlib import suppress
from itertools import dropwhile
from queue import Empty, SimpleQueue
from typing import IO, Any

from ...engine.core.errors import FacecastError
from .tasks import Status, Steps

LONGEST_CAUSE = 800
"""Letters. Torch needs some 700 to say that a GPU is full, and can write thousands."""
KILLED = 9
"""The signal with which a system that is out of memory ends a process."""


class Worker:
    """A child process that answers one request at a time, and ends when its stdin closes."""

    def __init__(self, python: str, module: str, environment: dict[str, str]) -> None:
        self.launch = python, module, environment
        self.busy = self.stopped = False
        self.last_used = time.monotonic()
        self._log = tempfile.TemporaryFile()  # noqa: SIM115 (it lives as long as the worker)
        self._requests: SimpleQueue[bytes | None] = SimpleQueue()
        self._replies: SimpleQueue[bytes | None] = SimpleQueue()
        try:
            self.process = subprocess.Popen(
                [python, "-P", "-m", module],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=self._log,
                env=environment,
                creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
            )
        except OSError as error:
            raise FacecastError(
                f"Cannot start {python} ({error.strerror}): check Facecast's preferences"
            ) from None
        # Threads do the blocking on both pipes, so that Blender never does.
        threading.Thread(target=self._write, args=[self.process.stdin], daemon=True).start()
        threading.Thread(target=self._read, args=[self.process.stdout], daemon=True).start()

    @property
    def running(self) -> bool:
        return self.process.poll() is None

    def stop(self) -> None:
        """Ask it to end, without waiting. What it is doing is recorded as cancelled."""
        self.stopped = True
        self._requests.put(None)

    def request(self, command: str, **arguments: Any) -> Steps[Any]:
        """Closing these steps early stops the worker, which frees its memory and its GPU."""
        self.busy = True
        self._requests.put(json.dumps({"command": command, "arguments": arguments}).encode() + b"\n")
        try:
            while True:
                status = None
                for reply in iter(self._next_reply, {}):
                    if "progress" in reply:
                        status = Status(*reply["progress"])
                        continue
                    self.busy = False
                    if "error" in reply:
                        raise FacecastError(reply["error"])
                    return reply["result"]
                yield status
        finally:
            self.last_used = time.monotonic()
            if self.busy:
                self.busy = False
                self.stop()

    def _next_reply(self) -> dict[str, Any]:
        try:
            line = self._replies.get_nowait()
        except Empty:
            return {}
        if line is not None:
            return json.loads(line)
        self._log.seek(0)
        log = self._log.read().decode(errors="replace").strip()
        print(log, file=sys.stderr)
        cause = _cause(log, self.process.returncode)
        raise FacecastError(f"The engine stopped ({cause}): try again, and it keeps the finished frames")

    def _write(self, pipe: IO[bytes]) -> None:
        with suppress(OSError), pipe:
            for request in iter(self._requests.get, None):
                pipe.write(request)
                pipe.flush()

    def _read(self, pipe: IO[bytes]) -> None:
        with pipe:
            for line in pipe:
                self._replies.put(line)
        self.process.wait()
        self._replies.put(None)


def _cause(log: str, status: int) -> str:
    """The last exception, whose message may run over several lines; or else the signal."""
    if status < 0:
        return (
            "out of memory, perhaps"
            if status == -KILLED
            else signal.strsignal(-status) or f"signal {-status}"
        )
    # On macOS, av and cv2 each bring a libavdevice, and the system remarks on that in every run.
    log = re.sub(r"(?m)^objc\[\d+\]: .*\n?", "", log)
    _, is_traceback, rest = log.rpartition("Traceback (most recent call last):\n")
    lines = (
        dropwhile(lambda line: line.startswith(" "), rest.splitlines())
        if is_traceback
        else log.splitlines()[-1:]
    )
    cause = textwrap.shorten(
        " ".join(lines), LONGEST_CAUSE, placeholder="... The rest is in Blender's console"
    )
    return cause or f"exit status {status}"
