"""What directing gives the later steps, and what they give back. Positions are in plate pixels."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..imaging.grid import Box
from ..imaging.raster import within


@dataclass(eq=False)
class ActorAtlas:
    """One for each scene of an actor's, by which the scenes are told apart."""

    usual: np.ndarray
    """Their usual face, as a fine float32 RGB atlas."""
    faces: np.ndarray
    """(T, 478, 3): their landmarks through the scene."""


class Actor(NamedTuple):
    landmarks: np.ndarray
    """(478, 3), as the plate shows them."""
    smoothed: np.ndarray
    width: float
    velocity: complex
    hands: np.ndarray
    """(N, 21, 2)"""
    is_bridged: bool
    frontality: float
    """1, fading as the head turns into profile."""
    atlas: ActorAtlas


class Borrowed(NamedTuple):
    """The face on another frame, or in another take."""

    read: Callable[[], np.ndarray]
    landmarks: np.ndarray


class Directing(NamedTuple):
    """A `Direction`, in the plate."""

    before: Actor
    after: np.ndarray
    """(478, 3)"""
    creases: np.ndarray
    eyes: Borrowed | None
    mouth: Borrowed | None
    mouth_share: float


class Directed(NamedTuple):
    """One frame of the footage, with all that is asked of its actor."""

    number: int
    plate: np.ndarray
    values: Mapping[str, float]
    """The keyable parameters."""
    actor: Actor | None
    """None for a subject that is not a face."""
    holdout: np.ndarray | None
    """Any size; white where the plate stays."""
    directing: Directing | None
    """`actor` is already as directed."""


class Mattes(NamedTuple):
    box: Box
    planes: Sequence[np.ndarray]
    """Each (h, w) uint8: mask, hull and occlusion."""

    @classmethod
    def united(cls, parts: Sequence[Mattes]) -> Mattes:
        if len(parts) == 1:
            return parts[0]
        rows, columns = (
            slice(
                min((part.box[axis].start for part in parts), default=0),
                max((part.box[axis].stop for part in parts), default=0),
            )
            for axis in (0, 1)
        )
        planes = np.zeros((3, rows.stop - rows.start, columns.stop - columns.start), np.uint8)
        for box, own in parts:
            shared = planes[:, *within(box, (rows, columns))]
            np.maximum(shared, own, out=shared)
        return cls((rows, columns), [*planes])


FINISHING = frozenset({"opacity", "keep_eyes", "keep_mouth", "grain", "deflicker"})
"""The parameters that drafts do not depend on, and that therefore reach no neighbouring frame."""
