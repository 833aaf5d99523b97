"""Where the work runs."""

import torch

from ..errors import FacecastError

REMEDIES = {
    "cuda": "needs an NVIDIA card, its driver and a CUDA build of PyTorch",
    "mps": "needs a Mac with Apple silicon",
}


def pick_device(name: str) -> torch.device:
    """`auto` is the first of CUDA, MPS and the CPU that this machine has."""
    present = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}
    if name == "auto":
        name = next(kind for kind in present if present[kind])
    if not present[name]:
        raise FacecastError(f"The device {name} {REMEDIES[name]}: choose auto or cpu on this machine")
    return torch.device(name)
