"""How loud a sound is at each of the encoder's steps."""

import torch
from torch import Tensor
from torch.nn import functional

from .whisper import RATE, STEPS_PER_SECOND

STEP = RATE // STEPS_PER_SECOND
PEAK = 0.2
"""The amplitude to which a window's loudest step is brought."""
FAINTEST = 1e-4
"""An amplitude of -80 dB: the last bits of a 16-bit file."""
USUAL_STEPS = 2 * STEPS_PER_SECOND + 1


def amplitudes(samples: Tensor) -> Tensor:
    """(B, T): the root mean square over two steps, of (B, T * STEP) samples."""
    return functional.avg_pool1d(samples.square(), 2 * STEP, STEP, STEP)[:, :-1].sqrt()


def levelled(samples: Tensor) -> Tensor:
    """(B, N) at one loudness, however they were recorded."""
    samples = samples - samples.mean(1, keepdim=True)
    return samples * PEAK / amplitudes(samples).amax(1, keepdim=True).clamp(min=FAINTEST)


def stress(samples: Tensor, speaking: Tensor) -> Tensor:
    """(B, T), 0..1: loudness, with the speech around it at a half. `speaking` is (B, T), 0..1."""
    amplitude = amplitudes(samples)
    total, weight = functional.avg_pool1d(
        torch.stack([amplitude * speaking, speaking]), USUAL_STEPS, 1, USUAL_STEPS // 2
    )
    return speaking * amplitude / (amplitude + total / (weight + 1e-6) + FAINTEST)
