"""What each check of a fast path found on this machine, so that it runs once."""

import hashlib
import json
import logging
import shutil
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

import torch

from .. import __version__
from ..core.errors import FacecastError
from ..core.files import replacing
from .assets import home
from .device import describe

FAILURES = (AttributeError, RuntimeError, TypeError, FacecastError)
"""What comes of an operator that a device lacks, or that a new torch has changed."""


class Verdict(NamedTuple):
    choice: str
    why: str = ""
    """Why that is not the fast path."""
    lasting: bool = True
    """False after a failure that may pass, such as a full card."""


def remembered(subject: object, device: torch.device, check: Callable[[], Verdict]) -> str:
    """The choice for `subject`, which is plain data. Another torch, device or Facecast checks again."""
    key = json.dumps([subject, describe(device), torch.__version__, __version__])
    path = home() / "verdicts" / f"{hashlib.sha256(key.encode()).hexdigest()[:24]}.json"
    try:
        verdict = Verdict(*json.loads(path.read_bytes()))
    except OSError, ValueError, TypeError:
        if (verdict := check()).lasting:
            with suppress(OSError):
                path.parent.mkdir(parents=True, exist_ok=True)
                with replacing(path) as partial:
                    partial.write_text(json.dumps(verdict))
    if verdict.why:
        logging.getLogger("facecast").warning(verdict.why)
    return verdict.choice


def reasons() -> list[str]:
    """Why each fast path that has been turned down was."""
    found = set()
    for path in (home() / "verdicts").glob("[!.]*.json"):
        with suppress(OSError, ValueError, TypeError):
            found.add(Verdict(*json.loads(path.read_bytes())).why)
    return sorted(found - {""})


def forget() -> None:
    shutil.rmtree(home() / "verdicts", ignore_errors=True)


def first_line(error: Exception) -> str:
    """Torch's messages run to paragraphs."""
    return str(error).partition("\n")[0][:200]
