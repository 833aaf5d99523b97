"""What the editor is told of how well a shot's people are replaced."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ..core.spec.ranges import joined, overlap, runs, without
from ..output.frame import RenderedFrame
from ..tracking.analysis import Analysis
from ..tracking.portrait import Portrait
from ..tracking.track import Track

if TYPE_CHECKING:  # It needs torch, which a job that only reports must not wait for.
    from .performer import Performer

LEAST_COVER = 0.25
"""Of its hull. A smaller mask leaves the actor to be recognised, unless something does hide them."""
SMALLEST_PORTRAIT = 0.6
"""Its face's width against the actor's. Enlarged by more, it is plainly softer than the plate."""


class Coverage(NamedTuple):
    """How one of a shot's people fares."""

    number: int
    replaced: bool
    """Whether the job gives them a portrait."""
    exposed: list[range]
    """Where their own face is in view, or may be: the tracker lost it away from the picture's edge."""
    blurred: list[range]
    absent: list[range]


def is_nearly_empty(frame: RenderedFrame, landmarks: np.ndarray, opacity: float) -> bool:
    """Whether the mask holds little of the face with these landmarks."""
    corners = np.array([landmarks.min(0), landmarks.max(0)])[:, ::-1] - [side.start for side in frame.box]
    box = tuple(map(slice, *corners.clip(0).astype(int), strict=True))
    return bool(frame.mattes["mask"][box].sum() < LEAST_COVER * opacity * frame.mattes["hull"][box].sum())


def small_portrait(track: Track | None, portrait: Portrait, frames: range) -> str | None:
    """A note if the portrait has too few pixels for the actor at their nearest."""
    if track is None or (widest := track.widest(frames)) * SMALLEST_PORTRAIT <= portrait.face_width:
        return None
    return (
        f"The face in {portrait.path.name} is {portrait.face_width:.0f} pixels wide and the actor's up to "
        f"{widest:.0f}, so it looks soft: choose a larger portrait"
    )


def people(analysis: Analysis, cast: Sequence[Performer], replaces: bool, frames: range) -> list[Coverage]:
    """The `cast` in the job's order, and then, if the job `replaces` them, anyone else who is in view."""
    found, numbers = [], set()
    for performer in cast:
        if (track := performer.track) is None:
            continue
        numbers |= track.numbers
        uncovered = runs(frame for frame in frames if replaces and performer.lost_places(frame))
        absent = runs(frame for frame in frames if frame not in track)
        absent = [part for each in absent for part in without(each, uncovered)]
        exposed, blurred = (
            ([], uncovered) if performer.face.option("when_lost") == "blur" else (uncovered, [])
        )
        found.append(Coverage(track.face, True, exposed, blurred, absent))
    for number, tracklets in enumerate(analysis.people if replaces and found else (), 1):
        seen = joined(overlap(tracklet.frames, frames) for tracklet in tracklets)
        if seen and number not in numbers:
            found.append(Coverage(number, False, seen, [], without(frames, seen)))
    return found
