"""Building the engine's environment: a Python of its own from uv, and the locked libraries from pip.

pip installs them because it follows the index and the certificates that a studio has set up for it.
"""

import json
import os
import shutil
import sys
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from ..errors import FacecastError
from ..files import replacing
from ..progress import Progress
from . import lock, machine
from .lock import ROOT
from .steps import run_step

WHEELS = ROOT / "wheels"
"""In the offline build: the wheels, and the archive of Python."""
RECEIPT = "facecast.json"
PYPI_BUILDS = {"linux": machine.CUDA_BUILD, "win32": "cpu", "darwin": "cpu"}
WINDOWS_FOLDER = "facecast/env"
"""Under LOCALAPPDATA. In Blender's folder, torch's longest paths would pass the limit of 260 characters."""


def interpreter(environment: Path) -> Path:
    return environment / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")


def has_wheels() -> bool:
    """Whether this is the offline build, which installs with no network."""
    return any(WHEELS.glob("torch-*.whl"))


def is_ready(environment: Path) -> bool:
    """Whether this release's Python and libraries are there, and have rendered a frame."""
    return _receipt(environment) == {"python": lock.python_version(), "libraries": lock.pins()}


def install(environment: Path, progress: Progress) -> None:
    """Build the environment, or bring it up to date. It is ready only once it has rendered."""
    machine.check_supported()
    # After a failure there is no receipt, since the cause may be in what is there.
    if _receipt(environment).get("python") != lock.python_version():
        remove(environment, progress)
        run_step(
            "Python", [own_python(environment / "python", progress), "-m", "venv", environment], progress
        )
    (environment / RECEIPT).unlink(missing_ok=True)

    python = interpreter(environment)
    action = ["install", "--no-compile", "--progress-bar=raw"]
    if has_wheels():
        action += ["--no-index", "--find-links", str(WHEELS)]
        pip("PyTorch", python, [*action, *WHEELS.glob("torch-*.whl")], progress)
    else:
        pip_torch(python, action, machine.torch_build(machine.nvidia_card()), progress)
    pip("the libraries", python, [*action, *lock.project()["dependencies"]], progress)

    prelude = "import sys; sys.path.insert(0, sys.argv[1]); "
    fetch = "from engine.system import assets as a; [*map(a.fetch, a.FOR_SET_UP)]"
    run_step("the face tracker", [python, "-I", "-c", prelude + fetch, ROOT], progress)
    render = "from engine.cli import main; sys.exit(main(['doctor', '--benchmark', 'mesh']))"
    run_step("the engine", [python, "-I", "-c", prelude + render, ROOT], progress, "Trying")
    with replacing(environment / RECEIPT) as partial:
        partial.write_text(json.dumps({"python": lock.python_version(), "libraries": lock.pins()}))


def remove(environment: Path, progress: Progress) -> None:
    progress("Removing", 0, 0)
    with suppress(FileNotFoundError):
        (environment / RECEIPT).unlink(missing_ok=True)
        shutil.rmtree(environment)


def install_uv(folder: Path, progress: Progress) -> Path:
    """The locked uv, in an environment of its own that is made from the Python that runs this."""
    source = ["--no-index", "--find-links", str(WHEELS)] * has_wheels()
    run_step("uv", [sys.executable, "-m", "venv", folder], progress)
    run_step(
        "uv", [interpreter(folder), "-m", "pip", "install", *source, f"uv=={lock.version('uv')}"], progress
    )
    return interpreter(folder).with_stem("uv")


def own_python(folder: Path, progress: Progress, archives: Path | None = None) -> Path:
    """A Python that uv unpacks in `folder`, from an archive that stays in `archives`.

    Where the download is blocked, one of the right version on the machine serves.
    """
    with tempfile.TemporaryDirectory() as scratch:
        uv: list[str | Path] = [
            install_uv(Path(scratch), progress),
            "--no-cache",
            "--system-certs",
            *["--offline"] * has_wheels(),
        ]
        places = {
            "UV_PYTHON_INSTALL_DIR": str(folder),
            "UV_PYTHON_CACHE_DIR": str(WHEELS if has_wheels() else archives or scratch),
        }
        failure = None
        try:
            download = ["python", "install", "--no-bin", "--no-registry", lock.python_version()]
            run_step("Python", [*uv, *download], progress, "Downloading", **places)
        except FacecastError as error:
            failure = error
        try:
            find = ["python", "find", "--system", "--no-project", lock.python_version()]
            return Path(run_step("Python", [*uv, *find], progress, **places))
        except FacecastError as error:
            raise FacecastError(
                f"{failure or error}. Set Up needs github.com, a mirror of it in UV_PYTHON_INSTALL_MIRROR, "
                f"or Python {lock.python_version()} on this computer"
            ) from None


def torch_sources(platform: str, build: str) -> list[list[str]]:
    """Arguments for pip that each name a build of torch, in the order in which to try them.

    PyPI has one build for each system, which is the last resort. The others carry a local version.
    """
    pin = f"torch==={lock.version('torch')}"  # With two signs, any build that is installed would pass for it.
    index = os.environ.get("FACECAST_TORCH_INDEX", "https://download.pytorch.org/whl")
    wanted = [[f"{pin}+{build}"], [f"{pin}+{build}", "--extra-index-url", f"{index}/{build}"]]
    return [*wanted * (build != PYPI_BUILDS[platform]), [pin]]


def pip(stage: str, python: Path, arguments: Sequence[str | Path], progress: Progress) -> None:
    """Run `pip install` or `pip download`, held to the locked versions."""
    with tempfile.TemporaryDirectory() as scratch:
        (pins := Path(scratch, "pins.txt")).write_text("\n".join(lock.pins()))
        run_step(stage, [python, "-m", "pip", *arguments, "--only-binary=:all:", "-c", pins], progress)


def pip_torch(python: Path, action: Sequence[str], build: str, progress: Progress) -> None:
    """Run a pip `action`, such as ["install"], on a build of torch."""
    *preferred, last = torch_sources(sys.platform, build)
    for source in preferred:
        with suppress(FacecastError):
            return pip("PyTorch", python, [*action, *source], progress)
    return pip("PyTorch", python, [*action, *last], progress)


def _receipt(environment: Path) -> dict:
    """What a finished set-up installed. It is empty if there was none, or if its Python has gone."""
    with suppress(OSError, ValueError):
        if interpreter(environment).exists():
            return json.loads((environment / RECEIPT).read_bytes())
    return {}
