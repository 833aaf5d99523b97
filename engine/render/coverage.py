"""On which frames a face is replaced, and how fully. Without a track, the subject is the whole picture."""

from ..spec.job import Face
from ..tracking.track import Track


def strength(track: Track | None, face: Face, in_plate: bool, frame: int) -> float:
    """How far the tracking can be trusted: 0 where the face is gone or in profile."""
    if track is None:
        return 1.0
    if frame not in track:
        return 0.0
    segment = track.segment_at(frame)
    return segment.presence(frame) * (segment.frontality(frame) if in_plate else 1)


def status(track: Track | None, face: Face, in_plate: bool, frame: int) -> str:
    if track is None:
        return "tracked"
    if frame not in track:
        return "no-face"
    if strength(track, face, in_plate, frame) < 0.99:
        return "faded"
    return "bridged" if frame in track.segment_at(frame).bridged else "tracked"
