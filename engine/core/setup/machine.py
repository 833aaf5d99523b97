"""What this machine is, and which build of torch runs on it."""

import os
import platform
import shutil
import struct
import subprocess
from pathlib import Path
from typing import NamedTuple

from ..errors import FacecastError

OLDEST_MACOS, OLDEST_GLIBC = 14, (2, 28)
"""Those of the wheels of torch and PyAV."""
VISUAL_CPP, OLDEST_VISUAL_CPP = ("msvcp140.dll", "vcruntime140_threads.dll"), (14, 40)
"""Torch and LiteRT need them, and do not bring them. With older ones, torch fails with WinError 1114."""
VISUAL_CPP_INSTALLER = "https://aka.ms/vs/17/release/vc_redist.x64.exe"
CUDA_BUILD, CAPABILITIES, OLDEST_DRIVER = "cu132", (7.5, 12.9), 580
"""The locked torch's build for NVIDIA cards, and the compute capabilities and drivers that it runs on."""


class Card(NamedTuple):
    name: str
    driver: int
    capability: float | None
    """Drivers before 510 do not tell it."""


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
    elif min(map(_system_dll_version, VISUAL_CPP)) < OLDEST_VISUAL_CPP:
        raise FacecastError(
            f"Microsoft's Visual C++ runtime is missing or too old: install {VISUAL_CPP_INSTALLER}"
        )


def _system_dll_version(name: str) -> tuple[int, ...]:
    """The major and minor numbers in its VS_FIXEDFILEINFO record; none if it is missing."""
    path = Path(os.environ["SYSTEMROOT"], "System32", name)
    _, found, record = (path.read_bytes() if path.exists() else b"").rpartition(b"\xbd\x04\xef\xfe\0\0\1\0")
    return struct.unpack_from("<2H", record)[::-1] if found else ()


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
    """`CUDA_BUILD` or `cpu`. On a Mac the CPU build has Apple's GPU too."""
    return CUDA_BUILD if card and not why_unsupported(card) else "cpu"


def why_unsupported(card: Card) -> str | None:
    """Why no build of torch runs on the card, with the remedy if there is one."""
    if card.capability and not CAPABILITIES[0] <= card.capability <= CAPABILITIES[1]:
        return f"PyTorch has no build for the {card.name}: it needs one from GTX 16 to RTX 50"
    if card.driver < OLDEST_DRIVER:
        remedy = f"update it to {OLDEST_DRIVER} or later, and set up again"
        return f"the {card.name} has driver {card.driver}: {remedy}"
    return None


def why_unused(card: Card, has_cuda: bool) -> str:
    """Why the installed torch, which `has_cuda` or not, does not run on the card, and what to do."""
    again = "press Set Up again" if "FACECAST_BLENDER" in os.environ else "install that build"
    return why_unsupported(card) or (
        f"PyTorch cannot reach the {card.name}: restart the machine, and check CUDA_VISIBLE_DEVICES"
        if has_cuda
        else f"the {card.name} needs PyTorch's {CUDA_BUILD} build: {again}"
    )
