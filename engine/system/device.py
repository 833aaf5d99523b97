"""Where the work can run. `render/trial.py` decides whether a GPU is right, and worth it."""

import os
import platform
from functools import cache

import torch

from ..core.errors import FacecastError
from ..core.setup import machine

REMEDIES = {
    "cuda": "needs an NVIDIA card, its driver and a CUDA build of PyTorch",
    "mps": "needs a Mac with Apple silicon",
}


def pick_device(name: str) -> torch.device:
    """`auto` is the first of CUDA, MPS and the CPU that works."""
    if name == "auto":
        name = next((kind for kind in REMEDIES if works(kind)), "cpu")
    if name != "cpu" and not works(name):
        cause = f"cannot be used ({why})" if name == "cuda" and (why := why_no_cuda()) else REMEDIES[name]
        raise FacecastError(f"The device {name} {cause}: choose auto or cpu on this machine")
    return torch.device(name)


@cache
def works(name: str) -> bool:
    """Torch calls a card available even if it has no kernels for it."""
    if not (torch.cuda if name == "cuda" else torch.backends.mps).is_available():
        return False
    try:
        torch.ones(2, device=name).sum().item()
    except RuntimeError as error:
        return is_out_of_memory(error)
    return True


@cache
def why_no_cuda() -> str | None:
    """Why the machine's NVIDIA card goes unused, if it has one that does."""
    if works("cuda") or (card := machine.nvidia_card()) is None:
        return None
    return machine.why_unused(card, bool(torch.version.cuda))


def describe(device: torch.device) -> str:
    if device.type == "cuda":
        card = torch.cuda.get_device_properties(device)
        return f"cuda: {card.name}, {card.total_memory / 2**30:.0f} GB"
    if device.type == "mps":
        return f"mps: macOS {platform.mac_ver()[0]}"
    return f"cpu: {os.cpu_count()} threads, {torch.backends.cpu.get_cpu_capability()}"


def is_out_of_memory(error: RuntimeError) -> bool:
    """MPS has no class for it."""
    return isinstance(error, torch.OutOfMemoryError) or "out of memory" in str(error)


def weight_layout(device: torch.device) -> torch.memory_format:
    """Channels-last is faster, but MPS in torch 2.13 can ignore a weight's strides."""
    return torch.contiguous_format if device.type == "mps" else torch.channels_last
