"""The ConvLSTM that takes the last flicker out of an aligned face.

It decides where each neighbouring frame shows the same thing in another light. The correction is a smooth
gain, averaged from those places, so it cannot blur a lip or soften a blink.
"""

from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional as F

SHIPPED = Path(__file__).parent / "refiner.safetensors"
SIZE = 64
RADIUS = 2
"""Neighbours on each side of the frame that is refined."""

CELLS = 16
BLACK = 0.05
"""Added before a ratio is taken, so that noise in the shadows does not count as a change of light."""


class ConvLSTM(nn.Module):
    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.width = width
        self.gates = nn.Conv2d(inputs + width, 4 * width, 3, padding=1)

    def forward(self, steps: Tensor) -> Tensor:
        """(B, T, inputs, h, w) to the hidden state after each step, (B, T, width, h, w)."""
        hidden = cell = steps.new_zeros(len(steps), self.width, *steps.shape[-2:])
        states = []
        for step in steps.unbind(1):
            admit, forget, show, candidate = self.gates(torch.cat([step, hidden], dim=1)).chunk(4, dim=1)
            cell = forget.sigmoid() * cell + admit.sigmoid() * candidate.tanh()
            hidden = show.sigmoid() * cell.tanh()
            states.append(hidden)
        return torch.stack(states, dim=1)


class Refiner(nn.Module):
    blur: Tensor

    def __init__(self, width: int = 12) -> None:
        super().__init__()
        self.memory = ConvLSTM(3 + 3 + 2, width)
        self.trust = nn.Conv2d(width, 1, 3, padding=1)
        places = torch.arange(CELLS, dtype=torch.float32)
        self.register_buffer("blur", (-((places[:, None] - places) ** 2) / 8).softmax(1), persistent=False)

    def forward(self, window: Tensor, centre: int) -> Tensor:
        """What to add to frame `centre` of consecutive faces, (T, 3, SIZE, SIZE) in 0..1."""
        return self.residuals(window[None], centre)[0]

    def residuals(self, windows: Tensor, centre: int) -> Tensor:
        """The same for a batch of windows."""
        lifted = windows.clamp(min=0) + BLACK
        face = lifted[:, centre]
        sides = [side for side in (lifted[:, :centre].flip(1), lifted[:, centre + 1 :]) if side.shape[1]]
        if not sides:
            return torch.zeros_like(face)
        changes, trust = (
            torch.cat(x, dim=1) for x in zip(*(self._judge(side, face) for side in sides), strict=True)
        )
        # The frame itself counts as much as a mean neighbour. Where none is trusted, nothing changes.
        total = self._smooth(trust.sum(1) + trust.mean(1)) + 0.02
        log_gain = F.interpolate(
            self._smooth((trust * changes).sum(1)) / total, face.shape[-2:], mode="bilinear"
        )
        return face * log_gain.expm1()

    def _judge(self, neighbours: Tensor, face: Tensor) -> tuple[Tensor, Tensor]:
        """Each neighbour's log ratio to `face` by cell, and how far to trust it. The nearest is first."""
        ratios = (neighbours / face[:, None]).log().flatten(0, 1)
        change = F.adaptive_avg_pool2d(ratios, CELLS)
        # Light changes a whole cell alike; movement does not.
        unevenness = (F.adaptive_avg_pool2d(ratios.square(), CELLS) - change.square()).mean(1, keepdim=True)
        local = change - self._smooth(change)
        oddness = (torch.cat([unevenness, local.square().mean(1, keepdim=True)], dim=1) + 1e-5).log() / 3 + 2
        evidence = torch.cat([10 * change, 20 * local, oddness], dim=1).unflatten(0, neighbours.shape[:2])
        trust = self.trust(self.memory(evidence).flatten(0, 1)).float().sigmoid()
        return change.unflatten(0, neighbours.shape[:2]), trust.unflatten(0, neighbours.shape[:2])

    def _smooth(self, maps: Tensor) -> Tensor:
        return self.blur @ maps @ self.blur.T


def load_refiner(device: torch.device, path: Path = SHIPPED) -> Refiner:
    refiner = Refiner()
    nn.ModuleDict({"refiner": refiner}).load_state_dict(load_file(path))
    return refiner.to(device).eval().requires_grad_(False)
