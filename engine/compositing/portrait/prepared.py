"""All that the chain needs of a portrait, worked out once."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from ...errors import FacecastError
from ...face import atlas
from ...face.iris import iris_colour
from ...face.picture import Picture
from ...face.portrait import Portrait
from ...face.pose import head_pose, turn_away
from ...face.skin import stray_hair
from ...face.topology import EYES, OUTLINE
from ...imaging.grid import Box, Grid
from ...imaging.pixels import as_floats
from ...imaging.raster import box_around
from ...imaging.tensors import resize, sample
from ...imaging.transfer import upload
from ...models.interface import Animator
from ...tracking.track import PROFILE
from ..planes import DRAFT_SIZE
from ..region import Region
from ..stages.grain import MAX_SIDE, edge_width
from ..stages.relight import Appearance
from .backdrop import Backdrop
from .bare_face import bare_face
from .eyeballs import Eyeball
from .neutraliser import Shading
from .source import Source


class PreparedPortrait:
    region: Region | None = None
    """The part of the portrait that moves, if the portrait is the output."""
    channels = 3
    """How many of the output's are changed."""
    eyeballs: Sequence[Eyeball] = ()
    appearance: Appearance
    known: np.ndarray
    """An atlas: 1 where `appearance` shows the face itself."""

    def __init__(
        self,
        portrait: Portrait,
        shading: Shading | None,
        in_plate: bool,
        animator: Animator,
        device: torch.device,
    ) -> None:
        """`shading` is what the portrait had as photographed; None for a subject that is not a face."""
        self._backdrop: Backdrop | None = None
        box = (not in_plate and box_around(animator.extent, 0, *portrait.size)) or portrait.whole
        if shading and in_plate:
            self._as_bare_face(portrait, shading, animator.resolution, device)
        else:
            self._as_photographed(portrait, shading, box, animator.resolution, device)
        if shading:
            self.shading, self.eyeballs = shading, _eyeballs(portrait)
        if not in_plate:
            self.region = Region(box, portrait.face_width if shading else 0.0)
            self.channels += portrait.alpha is not None
            if shading or portrait.alpha is not None:
                self._backdrop = Backdrop(portrait, box, device)

    def _as_bare_face(
        self, portrait: Portrait, shading: Shading, resolution: float, device: torch.device
    ) -> None:
        if turn_away(head_pose(portrait.landmarks)) > PROFILE[0]:
            raise FacecastError(f"The face in {portrait.path} is in profile: choose one that shows both eyes")
        pixels, grid, original, colours, self.known = bare_face(portrait)
        self.source = Source(pixels, grid, portrait.landmarks, resolution, device, original)
        self.draft_spacing = portrait.face_width / DRAFT_SIZE[1]
        self.appearance = Appearance(colours, iris_colour(portrait.fine_atlas), shading.light)
        self.edge_width = edge_width(portrait.rgb, portrait.landmarks, 3 * MAX_SIDE) / portrait.face_width

    def _as_photographed(
        self, portrait: Portrait, shading: Shading | None, box: Box, resolution: float, device: torch.device
    ) -> None:
        grid, landmarks = Grid.over(box), portrait.landmarks if shading else None
        self.source = Source(as_floats(portrait.colours[box]), grid, landmarks, resolution, device)
        self.draft_spacing = grid.width / DRAFT_SIZE[1]
        if shading:
            colours = atlas.coarser(portrait.fine_atlas)
            self.appearance = Appearance(colours, iris_colour(portrait.fine_atlas), 0 * colours)
            self.known = 1 - stray_hair(colours)
            self._outline = upload(atlas.region(OUTLINE)[None, None], device)

    def over_backdrop(
        self,
        person: Tensor,
        places: Tensor,
        coarse_places: Tensor,
        atlas_places: Tensor | None,
        occlusion: Tensor,
    ) -> tuple[Tensor, Tensor, Tensor]:
        """The moved person before the portrait's own background, its mask, and its hull and occlusion."""
        mask = torch.ones_like(occlusion)
        if self._backdrop:
            person, mask = self._backdrop.put_behind(person, places, coarse_places)
        hull = 0 * occlusion if atlas_places is None else sample(self._outline, atlas_places)
        return person, mask, torch.cat([hull, resize(mask, *hull.shape[2:]) * occlusion], 1)


def _eyeballs(portrait: Portrait) -> list[Eyeball]:
    eyes = Picture.around(portrait.colours, portrait.landmarks, EYES.ravel(), 0.25)
    return [Eyeball(*eyes, side) for side in (0, 1)]
