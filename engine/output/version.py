"""One folder of frames: which it promises, which it holds, and which have been painted on."""

import hashlib
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from ..core.files import retried
from ..core.folders import WORKING
from . import frame_files, record
from .frame_files import COMPOSITE, SEQUENCES
from .record import Record

FINISHED = f"{WORKING}/finished"
CHECKED = "checked"


class Version:
    """What it has once looked at, it remembers. Make another to look again."""

    def __init__(self, output: Path, path: Path) -> None:
        self.path = path
        self._ledger = output / WORKING / CHECKED

    @cached_property
    def record(self) -> Record | None:
        return record.read(self.path)

    @cached_property
    def signatures(self) -> dict[int, str]:
        """Of all the frames that belong here. Without a record, the files are asked."""
        if self.record:
            return record.signatures(self.record)
        found = {number: frame_files.signature(self.file(COMPOSITE, number)) for number in self.numbers()}
        return {number: signature for number, signature in found.items() if signature}

    def numbers(self, sequence: str = COMPOSITE) -> set[int]:
        return {int(name[:-4]) for name in self._names[sequence] if frame_files.NAME.fullmatch(name)}

    def file(self, sequence: str, number: int) -> Path:
        return Path(self._file(sequence, number))

    def files(self) -> Iterator[Path]:
        for sequence, names in self._names.items():
            yield from (
                self.path / sequence / name for name in sorted(filter(frame_files.NAME.fullmatch, names))
            )

    def is_finished(self) -> bool:
        """Whether it has ever held all of a shot."""
        return (self.path / FINISHED).exists() or bool(self.signatures and self.holds(self.signatures))

    def holds(self, frames: Iterable[int]) -> bool:
        """By the composites' names alone."""
        return self.numbers().issuperset(frames)

    def mark_finished(self) -> None:
        (self.path / WORKING).mkdir(exist_ok=True)
        (self.path / FINISHED).touch()

    def inspect(self, frames: Iterable[int]) -> tuple[list[int], dict[int, list[str]]]:
        """Those of `frames` with a missing or damaged file; and each painted frame's painted sequences."""
        missing, painted, sound = [], {}, []
        for number in self._unchecked(frames):
            files = {sequence: self.file(sequence, number) for sequence in SEQUENCES}
            if theirs := [sequence for sequence, file in files.items() if frame_files.is_painted(file)]:
                painted[number] = theirs
            ours = (file for sequence, file in files.items() if sequence not in theirs)
            wanted = self.signatures.get(number, "?")
            if not all(frame_files.signature(file) == wanted and frame_files.is_whole(file) for file in ours):
                missing.append(number)
            elif not theirs:
                sound.append(number)
        self.vouch_for(sound)
        return missing, painted

    def painted(self, frames: Iterable[int]) -> list[Path]:
        files = (self.file(sequence, number) for number in self._unchecked(frames) for sequence in SEQUENCES)
        return [file for file in files if frame_files.is_painted(file)]

    def vouch_for(self, frames: Iterable[int]) -> None:
        """Note that these frames are sound, so that they are not read again until they change."""
        if entries := "".join(f"{self._entry(number)}\n" for number in frames):
            with suppress(OSError), self._ledger.open("a") as ledger:
                ledger.write(entries)

    def doubt(self) -> None:
        """Have every frame read again: a disk can damage a file without changing its date."""
        retried(self._ledger.unlink, True)

    def _unchecked(self, frames: Iterable[int]) -> list[int]:
        checked = set(self._ledger.read_text("latin-1").split()) if self._ledger.exists() else set()
        return [number for number in frames if self._entry(number) not in checked]

    def _entry(self, number: int) -> str:
        """Changes with any of the frame's files. It holds for their links in other versions too."""
        try:
            stats = [os.stat(self._file(sequence, number)) for sequence in SEQUENCES]  # noqa: PTH116 (speed)
        except FileNotFoundError:
            return ""
        state = self.signatures.get(number), [(stat.st_size, stat.st_mtime_ns) for stat in stats]
        return hashlib.blake2b(repr(state).encode(), digest_size=8).hexdigest()

    def _file(self, sequence: str, number: int) -> str:
        suffix = "exr" if f"{number:06}.exr" in self._names[sequence] else "png"
        return f"{self.path}/{sequence}/{number:06}.{suffix}"

    @cached_property
    def _names(self) -> dict[str, set[str]]:
        folders = {sequence: self.path / sequence for sequence in SEQUENCES}
        return {
            sequence: set(os.listdir(folder)) if folder.is_dir() else set()  # noqa: PTH208 (speed)
            for sequence, folder in folders.items()
        }
