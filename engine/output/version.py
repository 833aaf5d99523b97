"""One folder of frames: which it promises, which it holds, and which have been painted on."""

import hashlib
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from ..core.files import retried
from ..core.folders import BEGUN, FINISHED, WORKING
from . import frame_files, front, record
from .frame_files import COMPOSITE, SEQUENCES
from .record import Record

CHECKED = "checked"


class Version:
    """What it has once looked at, it remembers. Make another to look again."""

    def __init__(self, output: Path, path: Path) -> None:
        self.path = path
        self.number = front.numbers(output)[0] if path == output else int(path.name[1:])
        self._ledger = output / WORKING / CHECKED

    @cached_property
    def record(self) -> Record | None:
        return record.read(self.path)

    @cached_property
    def signatures(self) -> dict[int, str]:
        """The signatures of all the frames that belong here. Without a record, the files are asked."""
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

    @property
    def is_complete(self) -> bool:
        """Whether it holds every frame that it promises, by the composites' names alone."""
        return bool(self.signatures) and self.numbers() >= self.signatures.keys()

    @property
    def is_finished(self) -> bool:
        """Whether it has ever held all of a shot."""
        return (self.path / FINISHED).exists() or self.is_complete

    @property
    def is_pending(self) -> bool:
        """Whether its last job was stopped, or was a chunk or a trial."""
        return (self.path / BEGUN).exists() or not self.is_finished

    def outranks(self, other: Version) -> bool:
        """Whether `other` is only a part of this one's footage, and a shorter one."""
        if not other.record or (other.is_complete and "span" not in other.record["settings"]):
            return False
        is_same = not self.record or record.footage_of(self.record) in (None, record.footage_of(other.record))
        return is_same and self.is_finished and len(self.numbers()) > len(other.numbers())

    def alike(self, signatures: Mapping[int, str]) -> list[int]:
        return sorted(number for number, text in signatures.items() if self.signatures.get(number) == text)

    def takes(self, shot: Record) -> bool:
        """Whether the shot's frames can be added to these, as part of one render."""
        if not self.signatures:
            return not any(self.files())
        stored, wanted = self.record or {}, record.signatures(shot)
        shared = self.signatures.keys() & wanted.keys()
        return len(self.alike(wanted)) == len(shared) and (bool(shared) or stored.get("key") == shot["key"])

    def begin(self, shot: Record) -> None:
        """Add the shot's frames to the record."""
        for folder in (WORKING, *SEQUENCES):
            (self.path / folder).mkdir(parents=True, exist_ok=True)
        if self.is_finished:
            (self.path / FINISHED).touch()
        if not self.numbers().issuperset(map(int, shot["frames"])):
            (self.path / BEGUN).touch()
        if (self.record or {}).get("job") != shot["job"]:
            unlisted = {str(at): {"faces": [], "signature": text} for at, text in self.signatures.items()}
            frames = (self.record["frames"] if self.record else unlisted) | shot["frames"]
            record.write(self.path, shot | {"frames": {at: frames[at] for at in sorted(frames, key=int)}})

    def inspect(self, frames: Iterable[int]) -> tuple[list[int], dict[int, list[str]]]:
        """The `frames` with a missing or damaged file; and each painted frame's painted sequences."""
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

    def painted(self, frames: Iterable[int] | None = None) -> list[Path]:
        numbers = self._unchecked({int(file.stem) for file in self.files()} if frames is None else frames)
        files = (self.file(sequence, number) for number in numbers for sequence in SEQUENCES)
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
        """Changes with any of the frame's files. It holds for their copies in other versions too."""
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
