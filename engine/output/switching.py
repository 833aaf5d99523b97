"""Making another version the output's own, in steps that a later command finishes if this one dies."""

import json
from contextlib import suppress
from pathlib import Path

from ..core import folders
from ..core.files import replacing, retried
from . import frame_files
from .frame_files import SEQUENCES
from .version import FINISHED

PARTS = (*SEQUENCES, FINISHED, folders.RECORD)
JOURNAL = f"{folders.WORKING}/switching.json"


def switch(output: Path, incoming: Path) -> None:
    """The output's present frames become its newest other version. The caller holds the output's lock."""
    outgoing = folders.new_version(output)
    _note(output, [path.relative_to(output).as_posix() for path in (outgoing, incoming)], emptied=False)
    try:
        finish(output)
    except KeyboardInterrupt:
        finish(output)
        raise


def finish(output: Path) -> None:
    if not (output / JOURNAL).exists():
        return
    names, emptied = json.loads((output / JOURNAL).read_bytes())
    outgoing, incoming = (output / name for name in names)
    if not emptied:
        _move(output, outgoing)
        _note(output, names, emptied=True)
    _move(incoming, output)
    for sequence in SEQUENCES:
        (output / sequence).mkdir(exist_ok=True)
        for file in list((outgoing / sequence).glob("*")):
            if not frame_files.NAME.fullmatch(file.name) and file.suffix != ".partial":
                # The user's own stay where they were put.
                retried(file.rename, output / sequence / file.name)
    for folder in (incoming / folders.WORKING, incoming):
        with suppress(OSError):
            folder.rmdir()
    retried((output / JOURNAL).unlink)


def _move(source: Path, target: Path) -> None:
    for part in (part for part in PARTS if (source / part).exists()):
        (target / part).parent.mkdir(exist_ok=True)
        retried((source / part).rename, target / part)


def _note(output: Path, names: list[str], emptied: bool) -> None:
    with replacing(output / JOURNAL) as partial:
        partial.write_text(json.dumps([names, emptied]))
