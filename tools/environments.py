"""The virtual environments that the demo and the tests run in. uv makes them from uv.lock."""

import os
import subprocess
import sys
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT))

from engine.core.progress import silent  # noqa: E402
from engine.core.setup import installer  # noqa: E402

BPY = {"4.5": ("3.11", "bpy==4.5.18"), "5.2": ("3.13", "bpy==5.2.6")}
"""For each Blender version, the Python that its wheel is built for, and the wheel."""


def call(*command: str | Path, **variables: str) -> None:
    if status := subprocess.run(command, cwd=ROOT, env=os.environ | variables).returncode:
        sys.exit(status)


@cache
def _uv_program() -> Path:
    return installer.install_uv(ROOT / ".venvs" / "uv", silent)


def uv(*arguments: str | Path) -> None:
    """uv downloads any Python that it does not find, and it finds pyenv's only on PATH."""
    pyenv = Path(os.environ.get("PYENV_ROOT") or Path.home() / ".pyenv")
    path = os.pathsep.join([*map(str, sorted(pyenv.glob("versions/3.*/bin"))), os.environ["PATH"]])
    call(_uv_program(), "--system-certs", *arguments, PATH=path)


def engine(*options: str) -> Path:
    """The interpreter of .venv, with the engine in it, editable. `options` are for `uv sync`."""
    uv("sync", "--locked", "--inexact", *options)
    return installer.interpreter(ROOT / ".venv")


def bpy(version: str) -> Path:
    """The interpreter of an environment that holds Blender as a module, and nothing of the engine's."""
    python_version, wheel = BPY[version]
    python = installer.interpreter(folder := ROOT / ".venvs" / f"bpy-{version}")
    if not python.exists():
        uv("venv", "--clear", "--no-project", "--python", python_version, folder)
    uv("--no-config", "pip", "install", "--quiet", "--python", python, wheel)
    return python


def install_for_tests() -> Path:
    for version in BPY:
        bpy(version)
    return engine()
