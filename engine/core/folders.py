"""Where an output's versions lie. Standard library only: the add-on uses it too.

A version is a folder of frames that is only ever added to. A job that would change a frame makes another
version, and links to the frames that stay the same. The output itself is a version. On the command line it
is the latest, and changes places with the others. Once a .blend shows an output, nothing in it ever moves.
"""

import re
from pathlib import Path

WORKING = ".facecast"
TAKES = "takes"
"""Within `WORKING`: an output of its own, for the analyses of other takes."""
RECORD = "shot.json"
BLENDS = "blends.txt"
"""Lists the .blend files that show an output."""
_FORMAT_1_MARK = "strip.txt"
_NAME = re.compile(r"v[0-9]+")


def is_pinned(output: Path) -> bool:
    """Whether a .blend may show frames from this output."""
    return any((output / WORKING / name).exists() for name in (BLENDS, _FORMAT_1_MARK))


def versions(output: Path) -> list[Path]:
    """The output, then the others, the newest last."""
    parent = _parent(output)
    others = [path for path in parent.iterdir() if _NAME.fullmatch(path.name)] if parent.is_dir() else []
    return [output, *sorted(filter(Path.is_dir, others), key=_number)]


def new_version(output: Path) -> Path:
    path = _parent(output) / f"v{max(map(_number, versions(output)[1:]), default=1) + 1}"
    path.mkdir(parents=True)
    return path


def size_in_words(size: int) -> str:
    return f"{size / 1e9:.1f} GB" if size >= 1e9 else f"{size / 1e6:.1f} MB"


def _parent(output: Path) -> Path:
    return output if is_pinned(output) else output / WORKING / "versions"


def _number(version: Path) -> int:
    return int(version.name[1:])
