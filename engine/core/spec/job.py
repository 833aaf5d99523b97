"""The one description of work.

Frames count from 1 in the driving footage's own order, and output frame n shows driving frame n.
"""

from bisect import bisect_right
from collections.abc import Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from pathlib import Path
from typing import Any

from .models import MODELS
from .modes import MODES
from .parameters import KEYABLE, PARAMETERS, Value

SOUND_SUFFIXES = frozenset(
    {".aac", ".ac3", ".aif", ".aiff", ".amr", ".caf", ".flac", ".m4a", ".mka", ".mp2", ".mp3", ".oga", ".ogg"}
    | {".opus", ".w64", ".wav", ".wma"}
)


def is_named_as_sound(path: Path) -> bool:
    return path.suffix.lower() in SOUND_SUFFIXES


@dataclass(frozen=True)
class Curve:
    """Keyframes in rising order of frame: linear between them, held beyond the ends."""

    frames: tuple[int, ...]
    values: tuple[float, ...]

    def at(self, frame: int) -> float:
        after = bisect_right(self.frames, frame)
        if after == 0:
            return self.values[0]
        if after == len(self.frames):
            return self.values[-1]
        share = (frame - self.frames[after - 1]) / (self.frames[after] - self.frames[after - 1])
        return self.values[after - 1] + share * (self.values[after] - self.values[after - 1])


@dataclass(frozen=True)
class PerformanceFile:
    """A sound or another take that performs in the footage's place."""

    path: Path
    start: float = 1.0
    """The footage's frame on which the file begins. It may lie before the first, or between two."""
    span: range | None = None
    """The footage's frames on which it performs; None is all that it reaches."""


@dataclass(frozen=True)
class Face:
    """One portrait on one of the shot's faces. `settings` holds what differs from the table's defaults."""

    portrait: Path | None
    """None in a mode that has none."""
    settings: Mapping[str, Value | Curve] = field(default_factory=dict)
    performance: PerformanceFile | None = None

    def option(self, name: str) -> Any:
        return self.settings.get(name, PARAMETERS[name].default)

    def value(self, name: str, frame: int) -> float:
        setting = self.option(name)
        return float(setting.at(frame) if isinstance(setting, Curve) else setting)

    def same_faces(self) -> list[int]:
        return [int(number) for number in self.option("same_faces").replace(",", " ").split()]

    def values(self, frame: int) -> dict[str, float]:
        return {parameter.name: self.value(parameter.name, frame) for parameter in KEYABLE}


@dataclass(frozen=True)
class Job:
    driving: Path | None
    """None if the portrait is held still, to be moved by the controls or a performance."""
    output: Path
    faces: tuple[Face, ...]
    model: str = "mesh"
    checkpoint: Path | None = None
    mode: str = "face-replace"
    device: str = "auto"
    span: range | None = None
    """The part of the footage that is the shot, and is analysed; None is all of it."""
    frames: range | None = None
    """The frames to render now, which come out as they would in the whole; None is the whole shot."""
    video: Path | None = None
    fps: Fraction | None = None
    """The rate of a folder of frames or a held picture."""
    overwrite: bool = False
    """Whether the job may take over a folder or a video from other footage. It is never stored."""

    @property
    def in_plate(self) -> bool:
        return MODES[self.mode].in_plate

    @property
    def has_portrait(self) -> bool:
        return MODES[self.mode].has_portrait

    @property
    def replaces(self) -> bool:
        """Whether a portrait's face is to hide the actor's."""
        return self.in_plate and self.has_portrait

    @property
    def subject(self) -> Path:
        """The file in which faces are looked for: the footage, or else the portrait."""
        path = self.driving or self.faces[0].portrait
        assert path
        return path

    @property
    def performances(self) -> list[PerformanceFile]:
        return [face.performance for face in self.faces if face.performance]

    @property
    def extend(self) -> set[str]:
        """How its faces ask for the footage to go on past its end. A valid job has one way at most."""
        return {face.option("extend") for face in self.faces} - {"none"}

    @property
    def inputs(self) -> list[Path]:
        """The footage, and every face's files."""
        paths = [self.driving, *(each.path for each in self.performances)]
        paths += [path for face in self.faces for path in (face.portrait, face.option("holdout"))]
        return [Path(path) for path in paths if path]

    def needs_face(self, face: Face) -> bool:
        """False when a network is given whole pictures, of a body or a cartoon."""
        return not (self.has_portrait and MODELS[self.model].is_network) or face.option("crop") == "face"
