"""A small U-Net that finds what an expression and a light have done to a face's shading.

What it leaves is the face at rest in even light, with its moles, beard, brows and pores.
"""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

from ...face.atlas import FINE_SIZE, region
from ...face.topology import BROWS, EYES, LIPS, NOSTRILS, OUTLINE
from ...imaging.geometry import smoothstep
from ...imaging.pixels import fill_in
from ..tone import BLACK, logs
from ..unet import UNet

SHIPPED = Path(__file__).parent / "neutraliser.safetensors"
WINDOW = slice(16, FINE_SIZE - 16), slice(32, FINE_SIZE - 32)
"""The part of the atlas that holds the face."""
WIDTHS = (16, 32, 48, 64, 64)
DEEP_CREASE = (-0.04, -0.14)
"""Log gains."""
LINE_WIDTH = 3.0
"""The sigma, in atlas pixels, that removes the line at the bottom of such a crease."""
SKIN_LEVEL = 0.6
"""Every face is exposed to this, so that the network need not learn each exposure."""


class Shading(NamedTuple):
    """(FINE_SIZE, FINE_SIZE, 3) atlases of log gains."""

    expression: np.ndarray
    light: np.ndarray


class Neutraliser(UNet):
    def __init__(self) -> None:
        super().__init__(3, WIDTHS, *(side.stop - side.start for side in WINDOW))
        self.light = nn.Conv2d(WIDTHS[0], 3, 1)
        self.expression = nn.Sequential(nn.Conv2d(2 * WIDTHS[0], 12, 3, padding=1), nn.PixelShuffle(2))

    def forward(self, faces: Tensor) -> tuple[Tensor, Tensor]:
        """The log gains of expression and of light, from a batch of `exposed` windows."""
        lightness = faces.mean(1, keepdim=True)
        features, edges = self.features(2 * lightness + 4 * (faces - lightness))
        light = functional.interpolate(self.light(features), scale_factor=2, mode="bilinear")
        return self.expression(torch.cat([features, edges], 1)) / 4, light / 4


def exposed(faces: Tensor) -> Tensor:
    """The logs of a batch of windows, against each one's skin colour."""
    skin = faces[..., 70:170:4, 40:152:4].flatten(2).median(2).values[..., None, None]
    return logs(faces * (SKIN_LEVEL / (skin + 1e-3))) - np.log(SKIN_LEVEL)


@cache
def _load() -> Neutraliser:
    net = Neutraliser()
    net.load_state_dict(load_file(SHIPPED))
    return net.eval()


@torch.inference_mode()
def find_shading(colours: np.ndarray) -> Shading:
    """The shading in a fine RGB atlas of 0..1. It runs once for a face, so it stays on the CPU."""
    window = torch.from_numpy(colours[WINDOW].astype(np.float32)).permute(2, 0, 1)
    faces = exposed(torch.stack([window, window.flip(2)]))
    margins = [(side.start, FINE_SIZE - side.stop) for side in WINDOW]
    means = ((both[0] + both[1].flip(2)).permute(1, 2, 0).numpy() / 2 for both in _load()(faces))
    expression, light = (np.pad(mean, [*margins, (0, 0)]) for mean in means)
    skin = _taught()
    light = fill_in(light, skin)
    expression *= skin[..., None]
    return Shading(expression + _left_in_creases(colours, expression), light)


@cache
def _taught() -> np.ndarray:
    """Where the network's answer means anything."""
    face = region(OUTLINE, grow=-0.035, soften=0.015, size=FINE_SIZE)
    return face * (1 - region(*EYES, grow=0.008, soften=0.005, size=FINE_SIZE))


def deep_creases(expression: np.ndarray) -> np.ndarray:
    """1 in the creases of an expression's shading that are too deep to be taken out exactly."""
    return cv2.GaussianBlur(
        cv2.dilate(smoothstep(expression.mean(2), *DEEP_CREASE), np.ones((3, 3))), (0, 0), 1
    )


def _left_in_creases(colours: np.ndarray, expression: np.ndarray) -> np.ndarray:
    """The thin line and the red stain that the network leaves where a deep crease was."""
    features = region(*EYES, *BROWS, LIPS, NOSTRILS, grow=0.012, soften=0.006, size=FINE_SIZE)
    deep, rest = deep_creases(expression) * (1 - features), np.log(colours + BLACK) - expression
    lightness = rest.mean(2, keepdims=True)
    smooth = cv2.GaussianBlur(lightness * (1 - features[..., None]), (0, 0), LINE_WIDTH)
    smooth /= cv2.GaussianBlur(1 - features, (0, 0), LINE_WIDTH) + 1e-4
    hue = fill_in(rest - lightness, (1 - deep) * (1 - features) * _taught())
    return deep[..., None] * (rest - smooth[..., None] - hue)
