"""All that the chain needs of a portrait, worked out once."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from ...core.errors import FacecastError
from ...face import atlas
from ...face.iris import iris_colour
from ...face.picture import Picture
from ...face.pose import head_pose, turn_away
from ...face.skin import stray_hair
from ...face.topology import EYES, OUTLINE
from ...imaging.grid import Box, Grid
from ...imaging.pixels import as_floats
from ...imaging.raster import box_around
from ...imaging.tensors import sample
from ...imaging.transfer import upload
from ...models.interface import Animator
from ...tracking.portrait import Portrait
from ...tracking.track import PROFILE
from ..planes import DRAFT_SIZE
from ..region import Region
from ..stages.grain import MAX_SIDE, edge_width
from ..stages.relight import Complexion
from .bare_face import bare_face
from .eyeballs import Eyeball
from .figure import Figure
from .neutraliser import Shading
from .source import Source


class PreparedPortrait:
    person: Figure | None = None
    """All of the portrait that moves, if the portrait is the output."""
    eyeballs: Sequence[Eyeball] = ()
    complexion: Complexion
    known: np.ndarray
    """An atlas: 1 where `complexion` shows the face itself."""

    def __init__(
        self,
        portrait: Portrait,
        shading: Shading | None,
        in_plate: bool,
        animator: Animator,
        device: torch.device,
    ) -> None:
        """`shading` is what the portrait had as photographed; None for a subject that is not a face."""
        box = (not in_plate and box_around(animator.extent, 0, *portrait.size)) or portrait.whole
        if shading and in_plate:
            self._as_bare_face(portrait, shading, animator.resolution, device)
        else:
            self._as_photographed(portrait, shading, box, animator.resolution, device)
        if shading:
            self.shading, self.eyeballs = shading, _eyeballs(portrait)
        if not in_plate:
            self.person = Figure(
                portrait, Region(box, portrait.face_width if shading else 0.0), bool(shading)
            )

    def _as_bare_face(
        self, portrait: Portrait, shading: Shading, resolution: float, device: torch.device
    ) -> None:
        if turn_away(head_pose(portrait.landmarks)) > PROFILE[0]:
            raise FacecastError(f"The face in {portrait.path} is in profile: choose one that shows both eyes")
        pixels, grid, original, colours, self.known = bare_face(portrait)
        self.source = Source(pixels, grid, portrait.landmarks, resolution, device, original)
        self.draft_spacing = portrait.face_width / DRAFT_SIZE[1]
        self.complexion = Complexion(colours, iris_colour(portrait.fine_atlas), shading.light)
        self.edge_width = edge_width(portrait.rgb, portrait.landmarks, 3 * MAX_SIDE) / portrait.face_width

    def _as_photographed(
        self, portrait: Portrait, shading: Shading | None, box: Box, resolution: float, device: torch.device
    ) -> None:
        grid, landmarks = Grid.over(box), portrait.landmarks if shading else None
        self.source = Source(as_floats(portrait.colours[box]), grid, landmarks, resolution, device)
        self.draft_spacing = grid.width / DRAFT_SIZE[1]
        if shading:
            colours = atlas.coarser(portrait.fine_atlas)
            self.complexion = Complexion(colours, iris_colour(portrait.fine_atlas), 0 * colours)
            self.known = 1 - stray_hair(colours)
            self._outline = upload(atlas.region(OUTLINE)[None, None], device)

    def hull(self, atlas_places: Tensor) -> Tensor:
        """The face's part of a portrait that is the output."""
        return sample(self._outline, atlas_places)


def _eyeballs(portrait: Portrait) -> list[Eyeball]:
    eyes = Picture.around(portrait.colours, portrait.landmarks, EYES.ravel(), 0.25)
    return [Eyeball(*eyes, side) for side in (0, 1)]
