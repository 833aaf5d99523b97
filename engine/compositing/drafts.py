"""What one frame of a new face holds on its way through the chain. Planes are (C, H, W) float32."""

from typing import NamedTuple

import numpy as np
from torch import Tensor

from ..models.interface import Generated
from .inputs import Directed
from .region import Region
from .showing import ActorPlanes, Drawing, Lighting, PersonPlanes
from .stages.reshaping import Reshaping
from .tone import Tone


class BlendPlanes[Array: (np.ndarray, Tensor)](NamedTuple):
    """What it takes to blend a face into a plate, on the draft's grid."""

    plate: Array
    hull: Array
    """(2, h, w), as `Hull.masks` gives them."""
    clear: Array
    """What the editor's holdout leaves."""
    actor: tuple[Array, Array] | None
    """(2, h, w) each: where the samples are in the actor's atlas, and in the parser's crop."""
    occlusion_sigma: Array
    mask_sigma: Array
    """(2,): in samples, across and down."""
    pixel_area: Array
    """Plate pixels to a sample."""


class Limits[Array: (np.ndarray, Tensor)](NamedTuple):
    """What a face is held to at the output's resolution."""

    cover: Array
    """How far it is painted, at any size."""
    palette: Array | None = None
    holdout: Array | None = None
    """At the plate's resolution, where its edges are sharp."""
    in_crop: Array | None = None
    """(2, h, w): where the samples are in the parser's crop."""


class Site(NamedTuple):
    """Where a face goes in the picture."""

    generated: Generated
    """As it is fitted to the place."""
    region: Region
    blend: BlendPlanes[np.ndarray] | None = None
    """None if it meets nothing but its own portrait."""
    edge_width: float = 0.0
    """The plate's, as `grain.edge_width` gives it."""
    reshaping: Reshaping | None = None


class Prepared(NamedTuple):
    """A frame after its NumPy work."""

    directed: Directed
    """Without the plate, which need not wait in memory while this frame serves its neighbours."""
    site: Site
    drawing: Drawing[np.ndarray]
    actor: ActorPlanes[np.ndarray] | None
    finish: tuple[PersonPlanes[np.ndarray], Limits[np.ndarray]] | None
    """None on a frame that is only a neighbour."""


class Blend(NamedTuple):
    """How a face meets the plate, on the draft's grid."""

    mask: Tensor
    on_face: Tensor
    """What is taken for face without the matte."""
    guides: Tensor
    """The hull and the occlusion."""
    colour: Tone
    membrane: Tensor
    unwrapped: Tensor
    """The membrane as an atlas, to compare with the neighbours'. Without a face, it is as it was."""


class Draft(NamedTuple):
    """One frame's share of a batch."""

    frame: Prepared
    lighting: Lighting | None
    """None for a subject that is not a face."""
    blend: Blend | None


class DraftWindow(NamedTuple):
    """The drafts of consecutive frames, around the one that is being finished."""

    drafts: list[Draft]
    centre: int

    @property
    def own(self) -> Draft:
        return self.drafts[self.centre]
