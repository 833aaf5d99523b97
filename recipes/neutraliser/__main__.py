"""Trains the neutraliser: `python -m recipes.neutraliser STEPS LONDON_FOLDER`."""

import sys
from pathlib import Path

import torch
from facecast.compositing.portrait.neutraliser import SHIPPED, Neutraliser, exposed
from facecast.system.tuning import tune_process
from torch import Tensor

from ..london import sitters
from ..small_network import save, train
from .samples import Sampler

BATCH = 6
LIGHT_WEIGHT, SLOPE_WEIGHT = 0.4, 2.0
"""Beside the expression's own error. Without its slopes, a deep crease would be left as a thin line."""


def main(steps: int, london: Path) -> None:
    torch.manual_seed(0)
    net, sampler = Neutraliser(), Sampler(sitters(london), seed=0)
    scored = torch.from_numpy(sampler.scored[..., 0])

    def size(error: Tensor) -> Tensor:
        """Squared while it is small, so that faint shading is not answered with none."""
        return (error.square() + 0.05**2).sqrt().mean() - 0.05

    def loss(faces: Tensor, expression: Tensor, light: Tensor) -> Tensor:
        found_expression, found_light = net(exposed(faces))
        error, light_error = (found_expression - expression) * scored, (found_light - light) * scored
        slopes = size(SLOPE_WEIGHT * error.diff(dim=2)) + size(SLOPE_WEIGHT * error.diff(dim=3))
        return 10 * (size(error) + slopes + LIGHT_WEIGHT * size(light_error))

    train(net, sampler, loss, BATCH, steps)
    save(net, SHIPPED)


if __name__ == "__main__":
    tune_process()
    main(int(sys.argv[1]), Path(sys.argv[2]))
