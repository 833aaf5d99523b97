"""Poisson blending (eq. 16 of the compositing paper), by multigrid.

The blend is the face plus a membrane: the smoothest surface that meets the plate around the mask.
"""

import torch
from torch import Tensor
from torch.nn import functional

from ...imaging.tensors import resize
from ..tone import BLACK

BINARISE_AT = 0.05
MIN_PIXELS = 50
SKIN_STEP = 0.2
"""The share by which skin at the rim may differ from the relit face before it is half doubted."""
DOUBLINGS = 11
NEGLIGIBLE = 1e-12
"""Smaller weights are dropped before they become denormal, which is slow."""
DIRECT_SIDE = 12
"""Grids up to this size are solved by one matrix."""
CYCLE_SIDE = 480
"""Larger grids only refine the rim: what is left of the error inside is too small to see."""
COVERED = 0.9
"""A coarse cell is inside the mask when this much of it is."""
# Chebyshev step sizes, which make a few Jacobi sweeps damp all that the next coarser grid cannot hold.
LONG_SWEEP = (0.53, 3.0, 0.73, 1.35)
SHORT_SWEEP = (0.56, 1.39)


def rim_colours(face: Tensor, plate: Tensor, clear: Tensor, relit: Tensor) -> Tensor:
    """What the face is to meet: the plate, wherever that is `clear` and looks like skin.

    A `relit` face matches the skin around it, so a large step is hair or background, and would bleed in.
    """
    step = plate - face
    oddness = step.abs().amax(1, keepdim=True) / (SKIN_STEP * face.amax(1, keepdim=True).abs() + BLACK)
    return torch.addcmul(face, clear / (1 + relit * oddness.square().square()), step)


def poisson_correction(face: Tensor, plate: Tensor, mask: Tensor, pixel_area: Tensor | float = 1.0) -> Tensor:
    """What to add to `face` for it to meet `plate` around `mask`.

    The array's own edges are free, as the frame's are. A mask of under `MIN_PIXELS` plate pixels, each
    of these covering `pixel_area`, gets no correction, which leaves an alpha blend.
    """
    inside = (mask > BINARISE_AT).to(face.dtype)
    return membrane(plate - face, inside) * (inside.sum((2, 3), keepdim=True) * pixel_area >= MIN_PIXELS)


def membrane(values: Tensor, inside: Tensor) -> Tensor:
    """Harmonic where `inside`, a mask of 0 and 1, and equal to `values` elsewhere."""
    coverages = [inside]
    while max(coverages[-1].shape[2:]) > DIRECT_SIDE:
        coverages.append(_halve(coverages[-1]))
    return _Multigrid([(coverage > COVERED).to(inside.dtype) for coverage in coverages]).solve(values, 0)


class _Multigrid:
    def __init__(self, insides: list[Tensor]) -> None:
        self.insides = insides
        self.coarsest = len(insides) - 1
        height, width = insides[-1].shape[2:]
        identity = torch.eye(height * width, device=insides[0].device)
        neighbours = _neighbours(identity.reshape(1, -1, height, width)).reshape(identity.shape)
        sweep = insides[-1].flatten(1)[..., None] * (neighbours / 4)
        # Each round doubles the Jacobi sweeps that the matrix stands for. An inverse would make a GPU wait,
        # and has no answer for a mask without a rim, one that fills the frame.
        self.sweeps = identity + sweep
        for _ in range(DOUBLINGS):
            sweep = functional.threshold(sweep @ sweep, NEGLIGIBLE, 0)
            self.sweeps = torch.baddbmm(self.sweeps, self.sweeps, sweep)

    def solve(self, values: Tensor, level: int) -> Tensor:
        inside = self.insides[level]
        if level == self.coarsest:
            return self._direct(values * (1 - inside))
        # Each coarse cell stands for the part of the rim that it holds.
        rim = _neighbours(inside) * (1 - inside) + 1e-4
        coarse = self.solve(_halve(values * rim) / _halve(rim), level + 1)
        surface = torch.lerp(values, _double(coarse, inside), inside)
        _relax(surface, None, inside, LONG_SWEEP)
        return surface if max(inside.shape[2:]) > CYCLE_SIDE else self._correct(surface, None, level)

    def _correct(self, surface: Tensor, load: Tensor | None, level: int) -> Tensor:
        """The rest of a V-cycle, for a surface that has just been relaxed."""
        inside, coarse_inside = self.insides[level : level + 2]
        coarse_load = 4 * _halve(_imbalance(surface, load) * inside) * coarse_inside
        if level + 1 == self.coarsest:
            error = self._direct(coarse_load)
        else:
            error = _relax(LONG_SWEEP[0] * coarse_load, coarse_load, coarse_inside, LONG_SWEEP[1:])
            error = self._correct(error, coarse_load, level + 1)
        return _relax(surface.addcmul_(_double(error, inside), inside), load, inside, SHORT_SWEEP)

    def _direct(self, load: Tensor) -> Tensor:
        return (load.flatten(2) @ self.sweeps.mT).reshape(load.shape)


def _neighbours(grid: Tensor) -> Tensor:
    padded = functional.pad(grid, (1, 1, 1, 1), "replicate")
    return (
        (padded[..., :-2, 1:-1] + padded[..., 2:, 1:-1])
        .add_(padded[..., 1:-1, :-2])
        .add_(padded[..., 1:-1, 2:])
    )


def _imbalance(surface: Tensor, load: Tensor | None) -> Tensor:
    imbalance = _neighbours(surface).mul_(0.25).sub_(surface)
    return imbalance if load is None else imbalance.add_(load)


def _relax(surface: Tensor, load: Tensor | None, inside: Tensor, steps: tuple[float, ...]) -> Tensor:
    """Jacobi sweeps, in place."""
    for step in steps:
        surface.addcmul_(_imbalance(surface, load), inside, value=step)
    return surface


def _halve(grid: Tensor) -> Tensor:
    if grid.shape[2] % 2 or grid.shape[3] % 2:
        grid = functional.pad(grid, (0, grid.shape[3] % 2, 0, grid.shape[2] % 2), "replicate")
    rows = grid[..., ::2, :] + grid[..., 1::2, :]
    return (rows[..., ::2] + rows[..., 1::2]).mul_(0.25)


def _double(grid: Tensor, like: Tensor) -> Tensor:
    return resize(grid, 2 * grid.shape[2], 2 * grid.shape[3])[..., : like.shape[2], : like.shape[3]]
