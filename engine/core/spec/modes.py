"""The one table of modes. A .blend stores a mode by its place here, so add new ones at the end."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Mode:
    name: str
    label: str
    summary: str
    in_plate: bool = True
    """Whether the face goes into the footage. If not, it goes back into its own portrait."""
    corrects_colour: bool = False
    has_portrait: bool = True
    """If not, the face is the actor's own."""


# fmt: off
TABLE = (
    Mode("face-replace", "Face Replace", "Put the portrait's face in the shot"),
    Mode("motion-transfer", "Replace, Match Skin",
         "Put the portrait's face in the shot, in the actor's skin colour", corrects_colour=True),
    Mode("animate", "Animate", "Make the portrait itself perform, at its own size", in_plate=False),
    Mode("retouch", "Retouch", "Direct the actor's own face, with no portrait", has_portrait=False),
)
# fmt: on

MODES = {mode.name: mode for mode in TABLE}
