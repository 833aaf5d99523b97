"""A view of a person: one picture of them, with all that the chain needs of it worked out once."""

from typing import NamedTuple

import numpy as np
import torch

from ...core.errors import FacecastError
from ...face import atlas
from ...face.iris import iris_colour
from ...face.picture import Picture
from ...face.pose import head_pose, turn_away
from ...face.skin import stray_hair
from ...face.topology import EYES
from ...imaging.grid import Box, Grid
from ...imaging.pixels import as_floats
from ...tracking.portrait import Portrait
from ...tracking.track import PROFILE
from ..region import DRAFT_SIZE
from ..stages.creases import Creases, CreasesFromRest
from ..stages.relight import Complexion, PlateRelighter, Relighter
from .bare_face import bare_face
from .eyeballs import Eyeball
from .neutraliser import Shading
from .source import Source


class Likeness(NamedTuple):
    """The face in a view, with the stages that suit the state it comes in."""

    complexion: Complexion
    known: np.ndarray
    """An atlas: 1 where `complexion` shows the face itself."""
    shading: Shading
    """What it had as photographed."""
    eyeballs: list[Eyeball]
    creases: type[Creases]
    relighter: type[Relighter]


class View(NamedTuple):
    source: Source
    draft_spacing: float
    """Portrait pixels to a sample of the draft."""
    likeness: Likeness | None
    """None for a subject that is not a face."""


def bare_view(portrait: Portrait, shading: Shading, resolution: float, device: torch.device) -> View:
    """The face alone, of a portrait that has been brought to rest."""
    if turn_away(head_pose(portrait.landmarks)) > PROFILE[0]:
        raise FacecastError(f"The face in {portrait.path} is in profile: choose one that shows both eyes")
    pixels, grid, original, colours, known = bare_face(portrait)
    complexion = Complexion(colours, iris_colour(portrait.fine_atlas), shading.light)
    return View(
        Source(pixels, grid, portrait.landmarks, resolution, device, original),
        portrait.face_width / DRAFT_SIZE[1],
        Likeness(complexion, known, shading, _eyeballs(portrait), CreasesFromRest, PlateRelighter),
    )


def photographed_view(
    portrait: Portrait, shading: Shading | None, box: Box, resolution: float, device: torch.device
) -> View:
    """A box of the portrait as it is. Without `shading`, it is not taken for a face."""
    grid, landmarks, likeness = Grid.over(box), None, None
    if shading:
        landmarks, colours = portrait.landmarks, atlas.coarser(portrait.fine_atlas)
        complexion = Complexion(colours, iris_colour(portrait.fine_atlas), 0 * colours)
        likeness = Likeness(
            complexion, 1 - stray_hair(colours), shading, _eyeballs(portrait), Creases, Relighter
        )
    source = Source(as_floats(portrait.colours[box]), grid, landmarks, resolution, device)
    return View(source, grid.width / DRAFT_SIZE[1], likeness)


def _eyeballs(portrait: Portrait) -> list[Eyeball]:
    eyes = Picture.around(portrait.colours, portrait.landmarks, EYES.ravel(), 0.25)
    return [Eyeball(*eyes, side) for side in (0, 1)]
