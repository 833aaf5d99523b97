"""The estimator's attention layers. Those that RIA-Net adds to MoTrans start as the identity."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional as F


def zeroed(inputs: int, outputs: int) -> nn.Linear:
    """A linear layer that gives 0 until it is trained."""
    layer = nn.Linear(inputs, outputs)
    nn.init.zeros_(layer.weight)
    nn.init.zeros_(layer.bias)
    return layer


def sine_positions(side: int, width: int) -> Tensor:
    """(1, side * side, width): the code of each patch's row, then of its column."""
    places = torch.arange(1, side + 1) * (2 * math.pi / side)
    angles = places[:, None] / 10_000 ** (torch.arange(width // 4) / (width // 4))
    code = torch.stack([angles.sin(), angles.cos()], dim=-1).flatten(1)
    return torch.cat([code.repeat_interleave(side, dim=0), code.repeat(side, 1)], dim=-1)[None]


class Attention(nn.Module):
    """Pre-norm residual attention of (B, N, width) tokens to `memory`, or else to themselves."""

    def __init__(self, width: int, heads: int, *, silent: bool = False):
        super().__init__()
        self.heads = heads
        self.norm = nn.LayerNorm(width)
        self.qkv = nn.Linear(width, 3 * width, bias=False)
        self.out = (zeroed if silent else nn.Linear)(width, width)

    def forward(self, tokens: Tensor, memory: Tensor | None = None) -> Tensor:
        asking = self.norm(tokens)
        answering = asking if memory is None else self.norm(memory)
        query, key, value = (
            F.linear(x, weight).unflatten(-1, (self.heads, -1)).transpose(1, 2)
            for x, weight in zip((asking, answering, answering), self.qkv.weight.chunk(3), strict=True)
        )
        return tokens + self.out(F.scaled_dot_product_attention(query, key, value).transpose(1, 2).flatten(2))


class FeedForward(nn.Module):
    def __init__(self, width: int, *, silent: bool = False):
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.expand = nn.Linear(width, 3 * width)
        self.out = (zeroed if silent else nn.Linear)(3 * width, width)

    def forward(self, tokens: Tensor) -> Tensor:
        return tokens + self.out(F.gelu(self.expand(self.norm(tokens))))


class SpatialLayer(nn.Module):
    """One frame's joint self-attention (eqs. 8 to 10), after semantic cross-attention (eqs. 5 to 7)."""

    def __init__(self, width: int, heads: int, *, semantic: bool):
        super().__init__()
        self.semantic = Attention(width, heads, silent=True) if semantic else None
        self.attention = Attention(width, heads)
        self.feed_forward = FeedForward(width)

    def forward(self, motion: Tensor, image: Tensor) -> tuple[Tensor, Tensor]:
        if self.semantic:
            image = self.semantic(image, memory=motion)
        tokens = self.feed_forward(self.attention(torch.cat([motion, image], dim=1)))
        return tokens[:, : motion.shape[1]], tokens[:, motion.shape[1] :]


class TemporalLayer(nn.Module):
    """Each frame's motion tokens attend to those of every part in the last `window` frames (eqs. 3, 4)."""

    def __init__(self, width: int, heads: int, window: int):
        super().__init__()
        self.lag = nn.Parameter(0.1 * torch.randn(window, 1, width))
        self.attention = Attention(width, heads, silent=True)
        self.feed_forward = FeedForward(width, silent=True)

    def forward(self, tokens: Tensor) -> Tensor:
        """(B, T, N, width) in and out. The first frame stands in for those before it, as in a still."""
        frames, lags = (
            torch.arange(count, device=tokens.device) for count in (tokens.shape[1], len(self.lag))
        )
        recent = (frames[:, None] - lags).clamp(min=0)
        memory = (tokens[:, recent] + self.lag).flatten(2, 3).flatten(0, 1)
        return self.feed_forward(self.attention(tokens.flatten(0, 1), memory)).view_as(tokens)
