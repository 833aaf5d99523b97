"""The adversaries: one judges frames, the other short sequences. Both are least-squares patch critics."""

from dataclasses import asdict
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn.utils.parametrizations import spectral_norm

from ..config import LossWeights

SEQUENCE = 3
"""Frames that the sequence critic sees."""

VIEWS = {
    "adversarial": lambda videos: videos.flatten(0, 1),
    # Flicker is plainer in the differences than in the frames.
    "sequence": lambda videos: torch.cat([videos[:, :1], videos.diff(dim=1)], dim=1).flatten(1, 2),
}


def _patch_critic(inputs: int) -> nn.Sequential:
    widths = (inputs, 32, 64, 128, 256)
    critic = nn.Sequential()
    for pair in pairwise(widths):
        critic.extend([spectral_norm(nn.Conv2d(*pair, 4, stride=2, padding=1)), nn.LeakyReLU(0.2)])
    return critic.append(nn.Conv2d(widths[-1], 1, 1))


class Critics(nn.Module):
    """Only the critics whose losses have a weight exist."""

    def __init__(self, weights: LossWeights) -> None:
        super().__init__()
        self.weights = asdict(weights)
        inputs = {"adversarial": 3, "sequence": 3 * SEQUENCE}
        self.critics = nn.ModuleDict(
            {name: _patch_critic(count) for name, count in inputs.items() if self.weights[name]}
        )

    def forward(self, made: Tensor, real: Tensor) -> dict[str, Tensor]:
        """The generator's losses and the critics' own, for (B, T, 3, H, W) videos.

        Each side's gradient reaches that side alone, so their sum trains both in one backward pass.
        """
        losses = {}
        for name, critic in self.critics.items():
            view = VIEWS[name]
            fake, true = critic(view(torch.cat([made.detach(), real]))).float().chunk(2)
            losses[f"{name} critic"] = fake.square().mean() + (true - 1).square().mean()
            frozen = {key: parameter.detach() for key, parameter in critic.named_parameters()}
            score = torch.func.functional_call(critic, frozen, view(made)).float()
            losses[name] = self.weights[name] * (score - 1).square().mean()
        return losses
