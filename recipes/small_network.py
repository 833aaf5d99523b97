"""The loop that trains the engine's small networks, on one core of a CPU."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import save_file
from torch import Tensor, nn
from tqdm import trange

PEAK_RATE = 4e-3


def train(
    net: nn.Module,
    sample: Callable[[], Sequence[np.ndarray]],
    loss: Callable[..., Tensor],
    batch: int,
    steps: int,
) -> None:
    """`sample` gives (H, W, C) arrays, and `loss` takes a batch of each as (B, C, H, W)."""
    net.to(memory_format=torch.channels_last)
    optimiser = torch.optim.AdamW(net.parameters(), betas=(0.9, 0.99), weight_decay=0.02)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, PEAK_RATE, total_steps=steps, pct_start=0.08)
    recent = 0.0
    for _ in (bar := trange(steps, mininterval=30)):
        parts = zip(*(sample() for _ in range(batch)), strict=True)
        with torch.autocast("cpu", torch.bfloat16, torch.cpu._is_avx512_bf16_supported()):
            error = loss(
                *(torch.from_numpy(np.array(part, np.float32)).permute(0, 3, 1, 2) for part in parts)
            )
        assert error.isfinite(), "a sample is damaged"
        optimiser.zero_grad()
        error.backward()
        nn.utils.clip_grad_norm_(net.parameters(), 0.5)
        optimiser.step()
        schedule.step()
        recent += 0.02 * (error.item() - recent)
        bar.set_postfix(loss=recent, refresh=False)


def save(net: nn.Module, path: Path) -> None:
    state = net.state_dict().items()
    save_file(
        {name: (part.half() if part.is_floating_point() else part).contiguous() for name, part in state}, path
    )
