"""`facecast doctor`"""

import argparse
import importlib
import platform
import shutil
import sys
import tempfile
from typing import Any

from .. import __version__
from ..core.errors import FacecastError
from ..core.setup import machine
from ..core.setup.steps import PROBLEM
from ..core.spec.models import MODELS
from ..jobs import history
from ..system import assets
from ..system.tuning import tune_process

LIBRARIES = (
    "numpy",
    "av",
    "cv2",
    "PIL",
    "pillow_heif",
    "OpenEXR",
    "isal",
    "ai_edge_litert.interpreter",
    "safetensors",
)


def add_parser(subparsers: Any) -> None:
    parser = subparsers.add_parser("doctor", help="check this installation")
    parser.add_argument(
        "--benchmark",
        nargs="*",
        choices=MODELS,
        metavar="MODEL",
        help="also time a small render on each device, and compare their pictures (default: every model)",
    )
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    facts = report()
    for name, fact in facts.items():
        print(f"{name:<12}{fact}", flush=True)
    if faulty := [name for name, fact in facts.items() if fact.startswith(PROBLEM)]:
        raise FacecastError(f"{', '.join(faulty)} will not work: see above")
    if args.benchmark is not None:
        from .benchmark import measure

        tune_process()
        for name, fact in measure(args.benchmark):
            print(f"{name:<12}{fact}", flush=True)


def report() -> dict[str, str]:
    """A line on each part, found without going online. A broken part's line starts with `PROBLEM`."""
    facts = {"Facecast": __version__, "Python": f"{platform.python_version()}, {sys.executable}"}
    checks = {
        "System": _system,
        "Libraries": _libraries,
        "PyTorch": _torch,
        "Device": _device,
        "FFmpeg": _ffmpeg,
        "Home": _home,
        "Tracker": _tracker,
        "FOMM": _fomm,
    }
    for name, check in checks.items():
        try:
            facts[name] = check()
        except FacecastError as error:
            facts[name] = f"{PROBLEM}{error}"
        except Exception as error:  # A broken installation can raise anything.
            facts[name] = f"{PROBLEM}{' '.join(str(error).split())}: install Facecast again"
    return facts


def _system() -> str:
    """A machine that set-up refuses may still have libraries that its owner built."""
    try:
        _libraries()
    except ImportError:
        machine.check_supported()
    card = machine.nvidia_card()
    return platform.platform() + (f", {card.name} with driver {card.driver}" if card else "")


def _libraries() -> str:
    for name in LIBRARIES:
        importlib.import_module(name)
    return "all load"


def _torch() -> str:
    import torch

    return str(torch.__version__)


def _device() -> str:
    from ..system import device, verdicts

    unused = f"No GPU is used, as {why}" if (why := device.why_no_cuda()) else ""
    return ". ".join(filter(None, [device.describe(device.pick_device("auto")), unused, *verdicts.reasons()]))


def _ffmpeg() -> str:
    import av

    if "libx264" not in av.codecs_available:
        raise FacecastError("this build of av cannot write H.264: install the one from PyPI")
    return av.ffmpeg_version_info


def _home() -> str:
    home = assets.home()
    try:
        home.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=home).close()
    except OSError as error:
        raise FacecastError(f"{home} cannot be written: set FACECAST_HOME to another folder") from error
    history.records(1)
    return f"{home}, {shutil.disk_usage(home).free / 2**30:.0f} GB free"


def _tracker() -> str:
    return "installed" if all(map(assets.find, assets.TRACKER_MODELS)) else "will download on first use"


def _fomm() -> str:
    from ..system import store

    files = store.installed("fomm")
    return ", ".join(path.name for path in files) or "no checkpoint; `facecast models download` fetches one"
