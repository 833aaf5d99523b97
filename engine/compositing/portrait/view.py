"""A view of a person: one picture of them, with all that the chain needs of it worked out once."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
import torch

from ...face import atlas
from ...face.iris import iris_colour
from ...face.picture import Picture
from ...face.topology import EYES
from ...imaging.grid import Box, Grid
from ...imaging.pixels import as_floats
from ...tracking.portrait import Portrait
from ..region import DRAFT_SIZE
from ..stages.creases import Creases, CreasesFromRest
from ..stages.foreground import worn
from ..stages.relight import Complexion, PlateRelighter, Relighter
from .eyeballs import Eyeball
from .neutraliser import Shading
from .skin import Skin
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


class View:
    def __init__(
        self,
        source: Callable[[], Source],
        draft_spacing: float,
        likeness: Likeness | None,
        skin: Skin | None = None,
    ) -> None:
        self._source = source
        self.draft_spacing = draft_spacing
        """Portrait pixels to a sample of the draft."""
        self.likeness = likeness
        """None for a subject that is not a face."""
        self.skin = skin
        """None unless the face goes into a shot."""

    @cached_property
    def source(self) -> Source:
        """It is made only for a model that warps the portrait."""
        return self._source()


def bare_view(portrait: Portrait, skin: Skin, resolution: float, device: torch.device) -> View:
    """The person's skin alone, and a `portrait` that has been brought to rest."""

    def source() -> Source:
        pixels, grid, original = skin.bare()
        return Source(pixels, grid, portrait.landmarks, resolution, device, original)

    complexion = Complexion(atlas.coarser(skin.fine_atlas), iris_colour(skin.fine_atlas), skin.shading.light)
    known = np.ones((atlas.SIZE, atlas.SIZE), np.float32)
    likeness = Likeness(complexion, known, skin.shading, _eyeballs(portrait), CreasesFromRest, PlateRelighter)
    return View(source, portrait.face_width / DRAFT_SIZE[1], likeness, skin)


def photographed_view(
    portrait: Portrait, shading: Shading | None, box: Box, resolution: float, device: torch.device
) -> View:
    """A box of the portrait as it is. Without `shading`, it is not taken for a face."""
    grid, landmarks, likeness = Grid.over(box), None, None
    if shading:
        landmarks, colours = portrait.landmarks, atlas.coarser(portrait.fine_atlas)
        complexion = Complexion(colours, iris_colour(portrait.fine_atlas), 0 * colours)
        known = 1 - worn(portrait.fine_atlas)
        likeness = Likeness(complexion, known, shading, _eyeballs(portrait), Creases, Relighter)
    source = partial(Source, as_floats(portrait.colours[box]), grid, landmarks, resolution, device)
    return View(source, grid.width / DRAFT_SIZE[1], likeness)


def _eyeballs(portrait: Portrait) -> list[Eyeball]:
    eyes = Picture.around(portrait.colours, portrait.landmarks, EYES.ravel(), 0.25)
    return [Eyeball(*eyes, side) for side in (0, 1)]
