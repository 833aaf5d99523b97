"""Builds a virtual environment for the engine, with the right torch for the machine.

Standard library only: it runs in Blender's Python, or the machine's, before anything is installed.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import tomllib
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from ..errors import FacecastError
from ..files import replacing
from ..progress import Progress, silent
from . import machine

ROOT = Path(__file__).parents[3]
"""The extension's folder."""
WHEELS = ROOT / "wheels"
PYTHON_VERSIONS = ("3.13", "3.12", "3.11")
RECEIPT = "facecast.json"
PROBLEM = "Problem: "
"""What the doctor's line on a broken part starts with."""
PYPI_BUILDS = {"linux": "cu130", "win32": "cpu", "darwin": "cpu"}
WINDOWS_FOLDER = "facecast/env"
"""Under LOCALAPPDATA. In Blender's folder, torch's longest paths would pass the limit of 260 characters."""


def project() -> dict:
    return tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]


def interpreter(environment: Path) -> Path:
    return environment / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")


def pins() -> list[str]:
    """The versions that the tests run on, of all that set-up installs and of more."""
    return project()["optional-dependencies"]["dev"]


def is_ready(environment: Path) -> bool:
    """Whether this release has rendered a frame there, and its Python still runs or `relink` can mend it."""
    receipt = _receipt(environment)
    is_current = receipt.get("libraries") == project()["dependencies"] + pins()
    return is_current and (_is_linked(environment) or receipt["python"] == _own_version())


def relink(environment: Path) -> None:
    """An environment borrows its Python from the Blender that made it, which an update moves or replaces."""
    if _is_linked(environment) or _receipt(environment).get("python") != _own_version():
        return
    for link in environment.glob("bin/python*"):
        link.unlink()
    run_step("Python", [sys.executable, "-m", "venv", "--without-pip", environment], silent)
    _write_receipt(environment, _receipt(environment) | {"base": _stamp(sys.executable)})


def _own_version() -> str:
    return "{}.{}".format(*sys.version_info)


def _receipt(environment: Path) -> dict:
    try:
        return json.loads((environment / RECEIPT).read_bytes())
    except (OSError, ValueError):
        return {}


def _write_receipt(environment: Path, receipt: dict) -> None:
    with replacing(environment / RECEIPT) as partial:
        partial.write_text(json.dumps(receipt))


def _stamp(python: str | Path) -> list:
    """An update in place keeps the path."""
    path = Path(python)
    return [str(path), path.stat().st_size, path.stat().st_mtime_ns] if path.exists() else []


def _is_linked(environment: Path) -> bool:
    base = _receipt(environment).get("base")
    return bool(base and base == _stamp(base[0]) and interpreter(environment).exists())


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


def torch_sources(platform: str, build: str) -> list[list[str]]:
    """Arguments for pip that each name this build of torch, in the order in which to try them.

    PyPI has one build for each system. The others carry a local version, which no other build satisfies.
    """
    pin = next(line for line in pins() if line.startswith("torch=="))
    if build == PYPI_BUILDS[platform]:
        return [[pin]]
    index = os.environ.get("FACECAST_TORCH_INDEX", "https://download.pytorch.org/whl")
    return [[f"{pin}+{build}"], [f"{pin}+{build}", "--extra-index-url", f"{index}/{build}"]]


def pip(stage: str, python: Path, arguments: Sequence[str | Path], progress: Progress) -> None:
    """Run `pip install` or `pip download`, held to the tested versions."""
    with tempfile.TemporaryDirectory() as scratch:
        (constraints := Path(scratch, "pins.txt")).write_text("\n".join(pins()))
        run_step(stage, [python, "-m", "pip", *arguments, "--constraint", constraints], progress)


def pip_torch(python: Path, action: Sequence[str], build: str, progress: Progress) -> None:
    """Run a pip `action`, such as ["install"], on a build of torch."""
    *preferred, last = torch_sources(sys.platform, build)
    for source in preferred:
        with suppress(FacecastError):
            return pip("PyTorch", python, [*action, *source], progress)
    return pip("PyTorch", python, [*action, *last], progress)


def install(environment: Path, progress: Progress) -> None:
    """Build the environment, or bring it up to date. It is ready only once it has rendered."""
    machine.check_supported()
    relink(environment)
    torch = [machine.torch_build(machine.nvidia_card()), *torch_sources(sys.platform, "cpu")[0]]
    receipt = _receipt(environment)
    # After a failure, the cause may be in what is there. Otherwise torch's gigabytes can stay.
    if not (_is_linked(environment) and receipt.get("torch") == torch and receipt.get("libraries")):
        receipt = _create(environment, torch[0], progress) | {"torch": torch}
    _write_receipt(environment, receipt | {"libraries": None})
    python, dependencies = interpreter(environment), project()["dependencies"]
    pip("the libraries", python, [*_install_action(), *dependencies], progress)
    prelude = "import sys; sys.path.insert(0, sys.argv[1]); "
    fetch = "from engine.system import assets as a; [*map(a.fetch, a.FOR_SET_UP)]"
    run_step("the face tracker", [python, "-I", "-c", prelude + fetch, ROOT], progress)
    render = "from engine.cli import main; sys.exit(main(['doctor', '--benchmark', 'mesh']))"
    run_step("the engine", [python, "-I", "-c", prelude + render, ROOT], progress, "Trying")
    _write_receipt(environment, receipt | {"libraries": dependencies + pins()})


def _create(environment: Path, build: str, progress: Progress) -> dict:
    """An environment with torch, on this Python or, if torch cannot be had for it, on another one."""
    failures = []
    for version in dict.fromkeys((_own_version(), *PYTHON_VERSIONS)):
        try:
            if base := find_python(version):
                _with_torch(base, environment, build, progress)
                return {"python": version, "base": _stamp(base)}
        except FacecastError as failure:
            failures.append(failure)
    raise failures[0] if failures else FacecastError("This Python has no venv module: install python3-venv")


def _install_action() -> list[str]:
    source = ["--no-index", "--find-links", str(WHEELS)] if has_wheels() else ["--progress-bar=raw"]
    return ["install", "--only-binary=:all:", "--no-compile", *source]


def _with_torch(base: Path, environment: Path, build: str, progress: Progress) -> None:
    python = interpreter(environment)
    run_step("Python", [base, "-m", "venv", "--clear", environment], progress)
    if has_wheels():
        pip("PyTorch", python, [*_install_action(), *WHEELS.glob("torch-*.whl")], progress)
    else:
        pip("pip", python, ["install", "pip>=24.1"], progress)  # For --progress-bar=raw.
        pip_torch(python, _install_action(), build, progress)


def run_step(stage: str, command: Sequence[str | Path], progress: Progress, verb: str = "Installing") -> None:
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
                    progress(f"{verb} {stage}", 0, 0)
                with suppress(subprocess.TimeoutExpired):
                    process.wait(0.25)
        finally:
            process.kill()
            process.wait()
        if process.returncode:
            raise FacecastError(f"Could not install {stage} {_explained(log.read_text(errors='replace'))}")


def _explained(log: str) -> str:
    """The cause of a step's failure, and a remedy if the cause has none."""
    lines = log.strip().splitlines() or ["no output"]
    if problem := next((line.partition(PROBLEM)[2] for line in lines if PROBLEM in line), None):
        return f"({problem})"
    cause = next((line for line in reversed(lines) if line.startswith("ERROR")), lines[-1])
    if re.search(r"Retrying|ConnectionError|SSLError|timed out", log):
        return f"({cause}): check the network and try again"
    if "No matching distribution" in cause:
        return f"({cause}): pip's index has no build for this system and Python"
    return f"({cause})"
