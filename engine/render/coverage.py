"""What the editor is told of how well a shot's people are replaced."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ..core.spec.ranges import joined, overlap, runs, without
from ..face.angles import most_wanted
from ..output.frame import RenderedFrame
from ..tracking.analysis import Analysis
from ..tracking.sitting import Sitting
from ..tracking.track import Track

if TYPE_CHECKING:  # It needs torch, which a job that only reports must not wait for.
    from .performer import Performer

LEAST_COVER = 0.25
"""Of its hull. A smaller mask leaves the actor to be recognised, unless something does hide them."""
SMALLEST_PORTRAIT = 0.6
"""Its face's width against the actor's. Enlarged by more, it is plainly softer than the plate."""
POSES = 60
"""So many of the actor's are set beside the portrait's angles."""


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


def sitting_notes(track: Track, sitting: Sitting, frames: range) -> Iterator[str]:
    """A note if the portrait has too few pixels for the actor at their nearest, or lacks an angle."""
    front = sitting.front
    if (widest := track.widest(frames)) * SMALLEST_PORTRAIT > front.face_width:
        yield (
            f"The face in {front.path.name} is {front.face_width:.0f} pixels wide and the actor's up to "
            f"{widest:.0f}, so it looks soft: choose a larger portrait"
        )
    seen = [frame for frame in frames[:: len(frames) // POSES + 1] if frame in track]
    directions = np.array([track.segment_at(frame).pose(frame).rotation[2] for frame in seen]).reshape(-1, 3)
    if wanted := most_wanted(sitting.head.directions, directions):
        yield f"The actor turns further than the portrait shows: a photograph {wanted.phrase} would help"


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
        exposed, blurred = ([], uncovered) if performer.is_blurred_when_lost else (uncovered, [])
        found.append(Coverage(track.face, True, exposed, blurred, absent))
    for number, tracklets in enumerate(analysis.people if replaces and found else (), 1):
        seen = joined(overlap(tracklet.frames, frames) for tracklet in tracklets)
        if seen and number not in numbers:
            found.append(Coverage(number, False, seen, [], without(frames, seen)))
    return found
