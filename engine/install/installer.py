"""Builds a virtual environment for the engine, with the right torch for the machine.

Standard library only: it runs in Blender's Python, or the machine's, before anything is installed.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
import tomllib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from ..errors import FacecastError
from ..progress import Progress

ROOT = Path(__file__).parents[2]
"""The extension's folder."""
WHEELS = ROOT / "wheels"
PYTHON_VERSIONS = ("3.13", "3.12", "3.11")
CUDA = "cu130"
RECEIPT = "facecast.txt"
WINDOWS_FOLDER = "facecast/env"
"""Under LOCALAPPDATA. In Blender's folder, torch's longest paths would pass the limit of 260 characters."""


def project() -> dict:
    return tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]


def interpreter(environment: Path) -> Path:
    return environment / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")


def is_ready(environment: Path) -> bool:
    """Whether an installation finished there, for the dependencies that the engine has now."""
    receipt = environment / RECEIPT
    finished = interpreter(environment).exists() and receipt.exists()
    return finished and receipt.read_text().splitlines() == project()["dependencies"]


def has_wheels() -> bool:
    """Whether this is the offline build, which installs with no network."""
    return any(WHEELS.glob("torch-*.whl"))


def find_python(version: str) -> Path | None:
    """A working interpreter of a version such as "3.11": this one, one on PATH, or one of pyenv's."""
    pyenv = Path(os.environ.get("PYENV_ROOT") or Path.home() / ".pyenv")
    names = [sys.executable, f"python{version}", *map(str, pyenv.glob(f"versions/{version}.*/bin/python"))]
    check = "import ensurepip, sys; print('%d.%d' % sys.version_info[:2])"
    for path in filter(None, map(shutil.which, names)):
        if subprocess.run([path, "-c", check], capture_output=True, text=True).stdout.strip() == version:
            return Path(path)
    return None


def torch_sources(platform: str, cuda: bool) -> list[list[str]]:
    """Arguments for pip that each name the right torch, in the order in which to try them.

    PyPI's torch is a CUDA build on Linux and a CPU build on Windows. The others carry a local version,
    which pip can never satisfy with the wrong build.
    """
    pin = next(line for line in project()["optional-dependencies"]["dev"] if line.startswith("torch=="))
    if platform == "darwin" or cuda == (platform == "linux"):
        return [[pin]]
    build = CUDA if cuda else "cpu"
    index = os.environ.get("FACECAST_TORCH_INDEX", "https://download.pytorch.org/whl")
    return [[f"{pin}+{build}"], [f"{pin}+{build}", "--extra-index-url", f"{index}/{build}"]]


def has_nvidia_gpu() -> bool:
    tool = shutil.which("nvidia-smi")
    return tool is not None and subprocess.run([tool, "-L"], capture_output=True).stdout.startswith(b"GPU")


def pip_torch(python: Path, action: Sequence[str], cuda: bool, progress: Progress) -> None:
    """Run a pip `action`, such as ["install"], on the torch build that suits."""
    *preferred, last = torch_sources(sys.platform, cuda)
    for source in preferred:
        with suppress(FacecastError):
            return run_step("PyTorch", [python, "-m", "pip", *action, *source], progress)
    return run_step("PyTorch", [python, "-m", "pip", *action, *last], progress)


def install(environment: Path, progress: Progress) -> None:
    """Build the environment, on this Python or, if torch cannot be had for it, on another one."""
    failures = []
    for base in _base_pythons():
        try:
            python = _with_torch(base, environment, progress)
            break
        except FacecastError as failure:
            failures.append(failure)
    else:
        raise (
            failures[0] if failures else FacecastError("This Python has no venv module: install python3-venv")
        )
    dependencies = project()["dependencies"]
    run_step("the libraries", [python, "-m", "pip", *_install_action(), *dependencies], progress)
    fetch = f"import sys; sys.path.insert(0, sys.argv[1]); from {__package__} import assets as a; "
    fetch += "[*map(a.fetch, a.TRACKER_MODELS)]"
    run_step("the face tracker", [python, "-I", "-c", fetch, ROOT], progress)
    (environment / RECEIPT).write_text("\n".join(dependencies))


def _base_pythons() -> Iterator[Path]:
    own = "{}.{}".format(*sys.version_info)
    return filter(None, map(find_python, dict.fromkeys((own, *PYTHON_VERSIONS))))


def _install_action() -> list[str]:
    source = ["--no-index", "--find-links", str(WHEELS)] if has_wheels() else ["--progress-bar=raw"]
    return ["install", "--only-binary=:all:", "--no-compile", *source]


def _with_torch(base: Path, environment: Path, progress: Progress) -> Path:
    python = interpreter(environment)
    run_step("Python", [base, "-m", "venv", "--clear", environment], progress)
    if has_wheels():
        run_step("PyTorch", [python, "-m", "pip", *_install_action(), *WHEELS.glob("torch-*.whl")], progress)
    else:
        run_step("pip", [python, "-m", "pip", "install", "pip>=24.1"], progress)  # For --progress-bar=raw.
        pip_torch(python, _install_action(), has_nvidia_gpu(), progress)
    return python


def run_step(stage: str, command: Sequence[str | Path], progress: Progress) -> None:
    """Run a command, reporting the megabytes of pip's current download. A cancel kills it."""
    variables = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    with tempfile.TemporaryDirectory() as scratch, (log := Path(scratch, "log")).open("wb") as sink:
        variables |= {"TMPDIR": scratch, "TEMP": scratch}  # A pip that is killed leaves its downloads behind.
        process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=sink, stderr=sink, env=variables)
        try:
            while process.returncode is None:
                sizes = re.search(rb"Progress (\d+) of (\d+)\s*\Z", log.read_bytes()[-64:])
                if sizes:
                    progress(f"Downloading {stage}, MB", int(sizes[1]) >> 20, int(sizes[2]) >> 20)
                else:
                    progress(f"Installing {stage}", 0, 0)
                with suppress(subprocess.TimeoutExpired):
                    process.wait(0.25)
        finally:
            process.kill()
            process.wait()
        if process.returncode:
            lines = log.read_text(errors="replace").strip().splitlines() or ["no output"]
            cause = next((line for line in reversed(lines) if line.startswith("ERROR")), lines[-1])
            raise FacecastError(f"Could not install {stage} ({cause}): check the network and try again")
