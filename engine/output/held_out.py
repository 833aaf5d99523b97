"""Frames on which a tracked face came out nearly unreplaced. Only a render can tell, so they are noted."""

from collections.abc import Sequence
from pathlib import Path

from ..core.folders import WORKING
from ..core.spec.ranges import from_pairs, joined, runs, to_pairs
from . import record
from .record import Record

STATE = "covered"


def note(output: Path, signature: str, faces: Sequence[int]) -> None:
    """By its signature, which holds in any version. `faces` count from 0 in the job's order."""
    if faces:
        with _ledger(output).open("a") as ledger:
            ledger.write("".join(f"{signature}:{index}\n" for index in faces))


def amended(output: Path, shot: Record) -> Record:
    """The record with what has been noted of its frames."""
    if not _ledger(output).exists():
        return shot
    noted = set(_ledger(output).read_text("latin-1").split())
    frames, people = dict(shot["frames"]), {person["face"]: person for person in shot["people"]}
    for index, face in enumerate(shot["inputs"]["faces"]):
        numbers = [number for number, frame in frames.items() if f"{frame['signature']}:{index}" in noted]
        for number in numbers:
            states = [STATE if at == index else state for at, state in enumerate(frames[number]["faces"])]
            frames[number] = frames[number] | {"faces": states}
        if numbers:
            person = people[face["face"]]
            exposed = joined([*from_pairs(person["exposed"]), *runs(map(int, numbers))])
            people[face["face"]] = person | {"exposed": to_pairs(exposed)}
    return shot | {"frames": frames, "people": [*people.values()]}


def amend(output: Path, version: Path) -> None:
    """The caller holds the output's lock."""
    if (shot := record.read(version)) and (changed := amended(output, shot)) != shot:
        record.write(version, changed)


def _ledger(output: Path) -> Path:
    return output / WORKING / STATE
