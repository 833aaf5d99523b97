"""What was first chosen for some footage in a folder: the shots, and who has which number.

Unlike the analysis, this cannot be found again, so shot.json holds a copy.
"""

import json
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from ..core.files import replacing
from ..core.folders import WORKING
from ..core.spec.ranges import from_pairs, to_pairs
from ..face.pose import head_pose
from ..system.cache import digest, is_sound
from ..tracking.analysis import Analysis
from ..tracking.people import Sighting, sighting
from . import record

FORMAT_1_ANALYSES = "faces-*.npz"
"""Facecast 0.1 numbered people afresh for each span, and kept pictures of them in these."""


@dataclass
class Choices:
    spans: list[range] = field(default_factory=list)
    scans: list[range] = field(default_factory=list)
    people: list[list[Sighting]] = field(default_factory=list)

    def to_data(self) -> dict[str, Any]:
        people = [[list(seen) for seen in person] for person in self.people]
        return {"spans": to_pairs(self.spans), "scans": to_pairs(self.scans), "people": people}

    @classmethod
    def of(cls, analysis: Analysis) -> Choices:
        people = [[*map(sighting, person)] for person in analysis.people]
        return cls(analysis.spans, [scan.frames for scan in analysis.scans], people)

    @classmethod
    def from_data(cls, data: dict[str, Any]) -> Choices:
        people = [[(frame, x, y) for frame, x, y in person] for person in data["people"]]
        return cls(from_pairs(data["spans"]), from_pairs(data["scans"]), people)


def file_for(output: Path, fingerprint: str) -> Path:
    return output / WORKING / f"choices-{digest(fingerprint)}.json"


def read(output: Path, fingerprint: str) -> Choices | None:
    with suppress(OSError, ValueError, KeyError, TypeError):
        return Choices.from_data(json.loads(file_for(output, fingerprint).read_bytes()))
    copies = (shot["choices"] for shot in record.all_in(output) if record.footage_of(shot) == fingerprint)
    return max(map(Choices.from_data, copies), key=lambda choices: len(choices.spans), default=None)


def write(output: Path, fingerprint: str, choices: Choices) -> None:
    with replacing(file_for(output, fingerprint)) as partial:
        partial.write_text(json.dumps({"footage": fingerprint} | choices.to_data()))


def footage_in(output: Path) -> list[str]:
    """The fingerprints of all that was analysed in this folder, the latest first."""
    fingerprints = []
    for path in sorted((output / WORKING).glob("choices-*.json"), key=lambda path: -path.stat().st_mtime):
        with suppress(ValueError, KeyError, TypeError):
            fingerprints.append(json.loads(path.read_bytes())["footage"])
    return fingerprints


def from_format_1(output: Path, span: range, count: int, size: tuple[int, int]) -> Choices | None:
    """The numbers that Facecast 0.1 gave for this span, or else for the last that it analysed."""
    found = []
    for path in filter(is_sound, (output / WORKING).glob(FORMAT_1_ANALYSES)):
        with np.load(path) as arrays:
            frames, owners = range(*arrays["frames"]), arrays["owners"].tolist()
            if tuple(arrays["size"]) != size or frames[-1] > count:
                continue
            people: list[list[Sighting]] = [[] for _ in range(max(owners, default=-1) + 1)]
            for index in (index for index, owner in enumerate(owners) if owner >= 0):
                landmarks = arrays[f"{index}.landmarks"]
                middle = len(landmarks) // 2
                x, y, _ = head_pose(landmarks[middle]).shift
                people[owners[index]].append((int(arrays[f"{index}.first"]) + middle, round(x), round(y)))
        found.append((frames == span, path.stat().st_mtime, Choices([frames], [], people)))
    return max(found, key=lambda each: each[:2])[2] if found else None
