"""What this machine is, and which build of torch runs on it. Standard library only."""

import os
import platform
import shutil
import subprocess
from pathlib import Path
from typing import NamedTuple

from ..errors import FacecastError

OLDEST_MACOS, OLDEST_GLIBC = 14, (2, 28)
"""Those of the wheels of torch and PyAV."""
VISUAL_CPP = ("msvcp140.dll", "vcruntime140_threads.dll")
"""LiteRT needs them, and neither it nor Blender's Python brings them."""
VISUAL_CPP_INSTALLER = "https://aka.ms/vs/17/release/vc_redist.x64.exe"


class Card(NamedTuple):
    name: str
    driver: int
    capability: float | None
    """Drivers before 510 do not tell it."""


class Build(NamedTuple):
    name: str
    oldest_card: float
    newest_card: float
    oldest_driver: int


CUDA_BUILDS = (Build("cu130", 7.5, 12.9, 580), Build("cu126", 5.0, 9.0, 528))
"""By compute capability, as `torch.cuda` lists them for the pinned release. The first that suits is taken."""


def check_supported() -> None:
    """Refuse, before any download, a machine that the engine's libraries are not built for."""
    system, processor = platform.system(), platform.machine().lower()
    if system == "Darwin":
        if processor != "arm64":
            raise FacecastError(
                "PyTorch no longer runs on Intel Macs: use Apple silicon, and Blender's build for it"
            )
        if _version(release := platform.mac_ver()[0]) < (OLDEST_MACOS,):
            raise FacecastError(f"PyTorch does not run on macOS {release}: update to {OLDEST_MACOS} or later")
    elif (system, processor) not in (("Windows", "amd64"), ("Linux", "x86_64"), ("Linux", "aarch64")):
        raise FacecastError(
            f"Facecast does not run on {system} on {processor}: use Windows x64, Linux or an Arm Mac"
        )
    elif system == "Linux":
        library, release = platform.libc_ver()
        if library != "glibc" or _version(release) < OLDEST_GLIBC:
            found = f"{library} {release}" if library else "this C library"
            raise FacecastError(f"PyTorch does not run with {found}: use a Linux with glibc 2.28 or later")
    # Blender has a private copy of the first, which the engine's process does not see.
    elif not all(Path(os.environ["SYSTEMROOT"], "System32", name).exists() for name in VISUAL_CPP):
        raise FacecastError(
            f"Microsoft's Visual C++ runtime is missing or too old: install {VISUAL_CPP_INSTALLER}"
        )


def _version(text: str) -> tuple[int, ...]:
    return tuple(int(part) for part in text.split(".") if part.isdigit())


def nvidia_card() -> Card | None:
    """The newest card that a working driver reports."""
    if (tool := shutil.which("nvidia-smi")) is None:
        return None
    for fields in ("name,driver_version,compute_cap", "name,driver_version"):
        answer = subprocess.run(
            [tool, f"--query-gpu={fields}", "--format=csv,noheader"],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
        rows = [line.split(", ") for line in answer.stdout.splitlines() if answer.returncode == 0]
        cards = [
            Card(row[0], driver[0], float(row[2]) if row[2:] and _version(row[2]) else None)
            for row in rows
            if row[1:] and (driver := _version(row[1]))
        ]
        if cards:
            return max(cards, key=lambda card: card.capability or 0)
    return None


def torch_build(card: Card | None) -> str:
    """A name such as `cu130`, or `cpu`. On a Mac the CPU build has Apple's GPU too."""
    builds = (build for build in _builds_for(card) if card and card.driver >= build.oldest_driver)
    return next((build.name for build in builds), "cpu")


def why_unused(card: Card, installed: str) -> str:
    """Why the `installed` build of torch does not run on the card, and what to do."""
    again = "press Set Up again" if "FACECAST_BLENDER" in os.environ else "install that build"
    if not (builds := _builds_for(card)):
        return f"PyTorch has no build for the {card.name}"
    if (wanted := torch_build(card)) == "cpu":
        needed = min(build.oldest_driver for build in builds)
        return f"the {card.name} has driver {card.driver}: update it to {needed} or later, and set up again"
    if wanted != installed:
        return f"the {card.name} with driver {card.driver} needs PyTorch's {wanted} build: {again}"
    return f"PyTorch cannot reach the {card.name}: restart the machine, and check CUDA_VISIBLE_DEVICES"


def _builds_for(card: Card | None) -> list[Build]:
    if card is None or card.capability is None:
        return list(CUDA_BUILDS[-1:]) if card else []
    return [build for build in CUDA_BUILDS if build.oldest_card <= card.capability <= build.newest_card]
