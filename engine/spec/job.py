"""The one description of work. Standard library only: the add-on builds it too.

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
class Face:
    """One portrait on one of the shot's faces. `settings` holds what differs from the table's defaults."""

    portrait: Path
    settings: Mapping[str, Value | Curve] = field(default_factory=dict)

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
    driving: Path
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
    """The rate of a folder of frames, for `video`."""
    overwrite: bool = False
    """Whether the job may take over a folder or a video from other footage. It is never stored."""

    @property
    def in_plate(self) -> bool:
        return MODES[self.mode].in_plate

    def needs_face(self, face: Face) -> bool:
        """False when a network is given whole pictures, of a body or a cartoon."""
        return not MODELS[self.model].is_network or face.option("crop") == "face"
