"""A child process's end of the JSON lines that the add-on speaks with it.

A request is `{"command": NAME, "arguments": {...}}`. Any number of `{"progress": [stage, done, total]}`
follow, then one `{"result": ...}` or `{"error": TEXT}`. Closing stdin cancels the work and ends the process,
so the worker cannot outlive a parent that quits, crashes or is killed.
"""

import json
import os
import sys
import threading
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from queue import SimpleQueue
from typing import IO, Any

from .errors import FacecastError
from .files import explained
from .progress import Progress

OpenCommands = Callable[[Progress], object]
"""Gives the object whose methods the requests name."""
GRACE = 3.0
"""The seconds that cancelled work gets to tidy up."""


def serve(open_commands: OpenCommands, requests: IO[bytes], replies: IO[bytes]) -> None:
    pending: SimpleQueue[bytes | None] = SimpleQueue()
    closed = threading.Event()

    def listen() -> None:
        for line in requests:
            pending.put(line)
        closed.set()
        pending.put(None)
        time.sleep(GRACE)
        os._exit(1)

    def send(**message: Any) -> None:
        with suppress(OSError):  # The parent has gone, which `listen` sees too.
            replies.write(json.dumps(message).encode() + b"\n")
            replies.flush()

    def progress(stage: str, done: int, total: int) -> None:
        if closed.is_set():
            raise KeyboardInterrupt
        send(progress=[stage, done, total])

    threading.Thread(target=listen, daemon=True).start()
    commands = None
    for line in iter(pending.get, None):
        request = json.loads(line)
        try:
            commands = commands or open_commands(progress)
            with explained():
                send(result=getattr(commands, request["command"])(**request["arguments"]))
        except FacecastError as error:
            send(error=str(error))
        except ModuleNotFoundError as error:
            send(error=f"{sys.executable} lacks {error.name}: install Facecast's dependencies there")


def main(open_commands: OpenCommands) -> None:
    # Libraries and child processes get other streams, so that nothing they print or read is taken for ours.
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    status = 0
    try:
        serve(open_commands, requests, replies)
    except KeyboardInterrupt:
        pass
    except Exception:
        traceback.print_exc()
        status = 1
    sys.stderr.flush()
    os._exit(status)  # A normal exit would wait for the thread that is reading stdin.
