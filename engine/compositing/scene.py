"""The stages that are set up once for a portrait on an actor in a scene."""

from typing import NamedTuple

import numpy as np
import torch

from ..face import atlas
from ..face.iris import iris_colour
from .inputs import ActorAtlas
from .portrait.at_rest import own_shading
from .portrait.prepared import PreparedPortrait
from .stages.creases import Creases
from .stages.foreground import Foreground
from .stages.relight import Complexion, Relighter
from .tone import BLACK


class SceneStages(NamedTuple):
    foreground: Foreground
    creases: Creases
    relighter: Relighter


def scene_stages(
    portrait: PreparedPortrait, actor: ActorAtlas, in_plate: bool, device: torch.device
) -> SceneStages:
    usual = actor.usual
    shading = own_shading(usual, actor.shapes)
    at_rest = (usual + BLACK) * np.exp(-shading.expression - shading.light) - BLACK
    complexion = Complexion(at_rest.clip(0), iris_colour(usual), shading.light)
    return SceneStages(
        Foreground(atlas.coarser(usual), device),
        Creases(usual, shading, portrait.complexion.colours, portrait.shading, in_plate, device),
        Relighter(portrait.complexion, portrait.known, complexion, in_plate, device),
    )
