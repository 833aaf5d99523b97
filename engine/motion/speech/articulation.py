"""From visemes to the lips, by the dominance model of Cohen and Massaro (1993).

Each viseme pulls the lips towards a target of its own, with a force that fades before and after it is heard.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from .visemes import SILENCE, VISEMES
from .whisper import STEPS_PER_SECOND

CONTROLS = ("jaw", "pucker")
REACH = 15
"""The steps over which a viseme can pull, each way."""
BREATH_REACH = STEPS_PER_SECOND
"""A second away from any speech, the lips are at rest."""
BREATH_EDGE = 0.3
"""The seconds that the lips take to part for a breath, or to close."""
REST = 0.55
"""The seconds after speech before the next breath is drawn."""
SHORTEST_SPEECH = 7
"""Steps. Anything briefer, such as a click, draws no breath."""


class Articulation(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        shape = len(CONTROLS), len(VISEMES)
        self.targets = nn.Parameter(torch.zeros(shape))
        self.log_dominance = nn.Parameter(torch.zeros(shape))
        self.log_spread = nn.Parameter(torch.zeros(shape))
        """Of a viseme's pull in time, in seconds."""
        self.lead = nn.Parameter(torch.zeros(shape))
        """The seconds by which the lips are ahead of the sound."""
        self.stress_gain = nn.Parameter(torch.zeros(()))
        self.breath = nn.Parameter(torch.zeros(()))
        """The jaw as breath is drawn."""
        self.breath_seconds = nn.Parameter(torch.zeros(2))
        """How long before speech the lips part, and how long after it they close."""

    def forward(self, visemes: Tensor, stress: Tensor) -> Tensor:
        """(B, len(CONTROLS), T) from (B, len(VISEMES), T) probabilities and (B, T) stress."""
        speaking = 1 - visemes[:, SILENCE]
        targets = self.targets[:, :, None] * (torch.arange(len(VISEMES)) != SILENCE)[:, None]
        jaw, pucker = targets.expand(len(visemes), -1, -1, visemes.shape[2]).unbind(1)
        jaw = jaw * (1 + self.stress_gain * (stress[:, None] - 0.5) * (jaw > 0))
        jaw[:, SILENCE] = self.breath * self._parted(speaking)
        pulls = torch.stack([jaw, pucker], 1) * visemes[:, None]
        return self._spread(pulls) / self._spread(visemes[:, None].expand_as(pulls))

    def _spread(self, values: Tensor) -> Tensor:
        """(B, len(CONTROLS), T): the sum over the visemes of (B, len(CONTROLS), len(VISEMES), T)."""
        ahead = torch.arange(-REACH, REACH + 1) / STEPS_PER_SECOND
        distance = (ahead - self.lead[..., None]) / self.log_spread.exp()[..., None]
        kernels = (self.log_dominance[..., None] - distance.square() / 2).exp()
        padded = functional.pad(values.flatten(1, 2), (REACH, REACH), "replicate")
        return functional.conv1d(padded, kernels, groups=len(CONTROLS))

    def _parted(self, speaking: Tensor) -> Tensor:
        """(B, T), 0..1. In a pause the lips first come to rest, and then part for a breath."""
        sustained = functional.avg_pool1d(speaking, SHORTEST_SPEECH, 1, SHORTEST_SPEECH // 2).square()
        before, after = self.breath_seconds
        resting = _heard_between(sustained, -REST, -BREATH_EDGE / 2)
        breathing = _heard_between(sustained, -after, before) * (1 - resting)
        return breathing.maximum(_heard_between(sustained, -after, after))


def _heard_between(speaking: Tensor, first: Tensor | float, last: Tensor | float) -> Tensor:
    """(B, T), 0..1: whether there is speech from `first` to `last` seconds after each step."""
    ahead = torch.arange(-BREATH_REACH, BREATH_REACH + 1) / STEPS_PER_SECOND
    ramp = (torch.minimum(ahead - first, last - ahead) / BREATH_EDGE + 0.5).clamp(0, 1)
    around = functional.pad(speaking, (BREATH_REACH, BREATH_REACH)).unfold(1, len(ahead), 1)
    return (around * ramp.square() * (3 - 2 * ramp)).amax(2)
