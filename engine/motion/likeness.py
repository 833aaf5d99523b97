"""How `likeness` shares a face's standing expression between the portrait and the actor."""

from typing import NamedTuple

from ..core.spec.job import Face
from ..core.spec.parameters import AUTO


class Shares(NamedTuple):
    """Each from 0 to 1. How the actor changes from frame to frame is always taken."""

    portrait: float
    """Of the expression that the portrait was photographed with."""
    actor: float
    """Of the expression that the actor holds through the scene."""


AS_PHOTOGRAPHED = Shares(1.0, 0.0)


def expression_shares(face: Face, likeness: float, in_plate: bool) -> Shares:
    """At the middle, a shot has the actor's expression alone, and `animate` has both."""
    if face.option("reference") != AUTO:  # The editor says that the actor looks like the portrait there.
        return AS_PHOTOGRAPHED
    portrait = max(2 * likeness - 1, 0) if in_plate else min(2 * likeness, 1)
    return Shares(portrait, min(2 - 2 * likeness, 1))
