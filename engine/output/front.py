"""The version that lies in the output itself, and how another takes its place. The caller holds the lock.

One file names the front. Any of its parts that are still in its own folder belong in the output, so `mend`
undoes a change that died early and finishes one that died late.
"""

import json
import shutil
from contextlib import suppress
from itertools import count
from pathlib import Path

from ..core.files import replacing, retried
from ..core.folders import BEGUN, FINISHED, RECORD, VERSIONS, WORKING
from .frame_files import NAME, SEQUENCES

FRONT = f"{WORKING}/front"


def numbers(output: Path) -> tuple[int, int]:
    """The front's number, and that of the one before it."""
    with suppress(FileNotFoundError, ValueError):
        present, before = map(int, (output / FRONT).read_text().split())
        return present, before
    return free_number(output, 1), 0


def folder(output: Path, number: int) -> Path:
    return output / VERSIONS / f"v{number}"


def free_number(output: Path, least: int) -> int:
    return next(number for number in count(least) if not folder(output, number).exists())


def bring(output: Path, number: int) -> None:
    present, before = numbers(output)
    _name(output, present, before)
    try:
        _move(output, folder(output, present))
        _name(output, number, present)
    finally:
        mend(output)
    for sequence in SEQUENCES:  # The user's own files stay where they were put.
        for file in [*folder(output, present).glob(f"{sequence}/[!.]*")]:
            if not (NAME.fullmatch(file.name) or (output / sequence / file.name).exists()):
                retried(file.move_into, output / sequence)


def mend(output: Path) -> None:
    _upgrade(output)
    if ((own := folder(output, numbers(output)[0])) / WORKING).is_dir():
        _move(own, output)
        shutil.rmtree(own / WORKING)
        with suppress(OSError):
            own.rmdir()


def _upgrade(output: Path) -> None:
    """Facecast 0.2 hid the versions, and kept a journal while it changed the front."""
    if (journal := output / WORKING / "switching.json").exists():
        names, emptied = json.loads(journal.read_bytes())
        outgoing, incoming = (int(Path(name).name[1:]) for name in names)
        _name(output, *((incoming, outgoing) if emptied else (outgoing, incoming)))
        retried(journal.unlink)
    for hidden in sorted((output / WORKING).glob(f"{VERSIONS}/v*/")):
        (hidden / WORKING).mkdir(exist_ok=True)
        (output / VERSIONS).mkdir(exist_ok=True)
        retried(hidden.rename, folder(output, free_number(output, int(hidden.name[1:]))))


def _move(source: Path, target: Path) -> None:
    (target / WORKING).mkdir(parents=True, exist_ok=True)
    for part in (*SEQUENCES, FINISHED, BEGUN, RECORD):
        if (source / part).exists():
            retried((source / part).rename, target / part)


def _name(output: Path, present: int, before: int) -> None:
    with replacing(output / FRONT) as partial:
        partial.write_text(f"{present} {before}\n")
