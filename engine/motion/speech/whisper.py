"""The first layers of the encoder of Whisper tiny (Radford et al., 2022), under its checkpoint's names."""

from functools import cache
from pathlib import Path

import numpy as np
import torch
from safetensors import safe_open
from torch import Tensor, nn
from torch.nn import functional

RATE = 16000
FOURIER_SIZE, HOP, BANDS = 400, 160, 80
STEPS_PER_SECOND = RATE // HOP // 2
"""Step n is centred on n / STEPS_PER_SECOND seconds."""
DECADES = 8
"""The range of power that the spectrogram keeps."""
WIDTH, HEADS, POSITIONS = 384, 6, 1500
LAYERS = 2
"""Of four. A third recognises visemes no better."""


@cache
def _mel_filters() -> Tensor:
    """(BANDS, 201): triangles of equal area on Slaney's scale, which is linear up to 15 mel, 1 kHz."""
    growth = np.log(6.4) / 27
    mels = np.linspace(0, 15 + np.log(RATE / 2000) / growth, BANDS + 2)
    edges = np.where(mels < 15, mels / 15, np.exp((mels - 15) * growth)) * 1000
    hertz = np.fft.rfftfreq(FOURIER_SIZE, 1 / RATE)
    corners = np.lib.stride_tricks.sliding_window_view(edges, 3)
    filters = [np.interp(hertz, corner, (0, 2 / (corner[2] - corner[0]), 0)) for corner in corners]
    return torch.tensor(np.array(filters), dtype=torch.float32)


def log_mel(samples: Tensor) -> Tensor:
    """(B, BANDS, N / HOP), in about -1..1, from (B, N) samples at RATE."""
    window = torch.hann_window(FOURIER_SIZE)
    power = (
        torch.stft(samples, FOURIER_SIZE, HOP, window=window, return_complex=True)[..., :-1].abs().square()
    )
    decades = (_mel_filters() @ power).clamp(min=1e-10).log10()
    return decades.maximum(decades.amax((1, 2), keepdim=True) - DECADES) / 4 + 1


class SelfAttention(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.q_proj, self.v_proj, self.out_proj = (nn.Linear(WIDTH, WIDTH) for _ in range(3))
        self.k_proj = nn.Linear(WIDTH, WIDTH, bias=False)

    def forward(self, steps: Tensor) -> Tensor:
        query, key, value = (
            project(steps).unflatten(2, (HEADS, -1)).transpose(1, 2)
            for project in (self.q_proj, self.k_proj, self.v_proj)
        )
        return self.out_proj(
            functional.scaled_dot_product_attention(query, key, value).transpose(1, 2).flatten(2)
        )


class EncoderLayer(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.self_attn_layer_norm, self.self_attn = nn.LayerNorm(WIDTH), SelfAttention()
        self.final_layer_norm = nn.LayerNorm(WIDTH)
        self.fc1, self.fc2 = nn.Linear(WIDTH, 4 * WIDTH), nn.Linear(4 * WIDTH, WIDTH)

    def forward(self, steps: Tensor) -> Tensor:
        steps = steps + self.self_attn(self.self_attn_layer_norm(steps))
        return steps + self.fc2(functional.gelu(self.fc1(self.final_layer_norm(steps))))


class Encoder(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.conv1 = nn.Conv1d(BANDS, WIDTH, 3, padding=1)
        self.conv2 = nn.Conv1d(WIDTH, WIDTH, 3, stride=2, padding=1)
        self.embed_positions = nn.Embedding(POSITIONS, WIDTH)
        self.layers = nn.Sequential(*(EncoderLayer() for _ in range(LAYERS)))

    def forward(self, samples: Tensor) -> Tensor:
        """(B, T, WIDTH) from (B, N) samples at RATE, of up to 30 seconds."""
        steps = functional.gelu(self.conv2(functional.gelu(self.conv1(log_mel(samples))))).transpose(1, 2)
        return self.layers(steps + self.embed_positions.weight[: steps.shape[1]])


def load_encoder(path: Path) -> Encoder:
    encoder = Encoder()
    with safe_open(path, "pt") as file:
        encoder.load_state_dict(
            {name: file.get_tensor(f"model.encoder.{name}") for name in encoder.state_dict()}
        )
    return encoder.eval().requires_grad_(False)
