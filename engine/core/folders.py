"""Where an output's versions lie.

A version is a numbered folder of frames that is only ever added to. A job that would change a frame makes
another, and copies the frames that stay the same. The *front* version lies in the output itself, and the
others in `versions/`. A .blend names frames by their paths, so the front of its outputs never changes.
"""

from dataclasses import dataclass, field
from pathlib import Path

WORKING = ".facecast"
TAKES = "takes"
"""Within `WORKING`: an output of its own, for the analyses of other takes."""
RECORD = "shot.json"
VERSIONS = "versions"
BLENDS = f"{WORKING}/blends.txt"
"""A line for each saving of a .blend that shows an output: its path, a tab, and the versions it shows."""
BEGUN = f"{WORKING}/begun"
"""Marks a version that a job has added to since it was last finished."""
FINISHED = f"{WORKING}/finished"


@dataclass
class Cleaned:
    """What a clean deletes, and what it leaves of the versions that nothing shows."""

    versions: int = 0
    size: int = 0
    painted: list[str] = field(default_factory=list)
    spared: list[str] = field(default_factory=list)
    """A line for each version that may still be wanted."""

    @property
    def room(self) -> str:
        return f"{self.size / 1e9:.1f} GB" if self.size >= 1e9 else f"{self.size / 1e6:.1f} MB"


def is_pinned(output: Path) -> bool:
    """Whether a .blend may show frames from this output. Facecast 0.1 said so in strip.txt."""
    return (output / BLENDS).exists() or (output / WORKING / "strip.txt").exists()


def versions(output: Path) -> list[Path]:
    """The front, then the others by number. Those that Facecast 0.2 made for a .blend lie beside it."""
    others = [path.parent for path in output.glob(f"{VERSIONS}/v*/{WORKING}")]
    others += output.glob("v*/") if is_pinned(output) else ()
    numbered = {int(path.name[1:]): path for path in others if path.name[1:].isdecimal()}
    return [output, *map(numbered.__getitem__, sorted(numbered))]


def mark_finished(version: Path) -> None:
    """Note that it is the whole of what was asked for, and has come to the front or onto a timeline."""
    (version / WORKING).mkdir(exist_ok=True)
    (version / FINISHED).touch()
    (version / BEGUN).unlink(missing_ok=True)


def blends(output: Path) -> dict[Path, list[Path]]:
    """The versions that each .blend showed when it was last seen. Facecast 0.2 did not say which."""
    text = (output / BLENDS).read_text("utf-8", "surrogateescape") if (output / BLENDS).is_file() else ""
    lines = (line.replace("\\", "/").partition("\t") for line in text.splitlines())
    return {
        (output / blend).resolve(): [output / name for name in shown.split()] if tab else versions(output)
        for blend, tab, shown in lines
    }
