"""The virtual environments that the demo and the tests run in."""

import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT))

from engine.core.progress import silent  # noqa: E402
from engine.core.setup import installer, machine  # noqa: E402

BPY = {"4.5": ("3.11", "bpy==4.5.18"), "5.2": ("3.13", "bpy==5.2.6")}
"""For each Blender version, the Python that its wheel is built for, and the wheel."""


def call(*command: str | Path) -> None:
    if status := subprocess.run(command, cwd=ROOT).returncode:
        sys.exit(status)


def create(folder: Path, *versions: str) -> Path:
    """The interpreter of the environment in `folder`, made on the first of these Pythons that there is."""
    python = installer.interpreter(folder)
    if not python.exists():
        base = next(filter(None, map(installer.find_python, versions)), None)
        if base is None:
            sys.exit(f"Python {' or '.join(versions)} was not found: put it on PATH or install it with pyenv")
        call(base, "-m", "venv", folder)
    return python


def engine(extra: str = "") -> Path:
    """The interpreter of .venv, with the engine installed in it, editable."""
    python = create(ROOT / ".venv", *sorted(installer.PYTHON_VERSIONS))
    print("Installing the engine into .venv", flush=True)
    if subprocess.run([python, "-m", "pip", "show", "torch"], capture_output=True).returncode:
        installer.pip_torch(python, ["install"], machine.torch_build(machine.nvidia_card()), silent)
    call(python, "-m", "pip", "install", "--quiet", "--editable", f".[{extra}]" if extra else ".")
    return python


def bpy(version: str) -> Path:
    """The interpreter of an environment that holds Blender as a module, and nothing of the engine's."""
    python_version, wheel = BPY[version]
    python = create(ROOT / ".venvs" / f"bpy-{version}", python_version)
    print(f"Installing {wheel} into .venvs", flush=True)
    call(python, "-m", "pip", "install", "--quiet", wheel)
    return python


def install_for_tests() -> Path:
    for version in BPY:
        bpy(version)
    return engine("dev")
