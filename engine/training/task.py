"""What the trainer needs to know about a model."""

from typing import Any, NamedTuple

from torch import Tensor, nn

from .config import LossWeights


class Outcome(NamedTuple):
    losses: dict[str, Tensor]
    """Already weighted."""
    made: Tensor
    """(B, T, 3, H, W)"""
    real: Tensor
    """What `made` should be."""
    views: list[Tensor]
    """For the sample sheet: the input, then any maps worth seeing, each (B, 1 or 3, h, w)."""


class Task(nn.Module):
    """Calling it with a batch gives an `Outcome`. `networks` is what is trained and saved."""

    networks: nn.ModuleDict
    weights: LossWeights
    description: dict[str, Any]
    """The configuration that is stored with the weights."""
