"""Where the engine runs: a private environment, or the user's own, and never Blender's Python."""

import json
import os
import sys
import time
from pathlib import Path
from typing import Any

import bpy

from ...engine.core.catalogue import CATALOGUE, SPEECH
from ...engine.core.errors import FacecastError
from ...engine.core.setup import installer
from ...engine.core.setup.lock import ROOT
from ...engine.core.setup.steps import PROBLEM
from .tasks import Status, Steps
from .worker import Worker

PACKAGE = str(__package__).rsplit(".", 2)[0]
FOMM = CATALOGUE[0]
IDLE_LIFE = 300
"""The seconds for which an unused worker keeps its memory and its share of the GPU."""
NOT_SET_UP = (
    "The engine is not set up: press Set Up in the Facecast panel, or run `blender -c facecast setup`"
)
OFFLINE = "Online access is off: allow it in Preferences > System, or start Blender with --online-mode"

facts: dict[str, str] = {}
"""The engine's latest report on its device, versions and models."""
lacks_fomm = lacks_speech_model = False
unverified: list[str] = []
"""Downloads that wait for the user to accept them."""
_worker: Worker | None = None


def preferences() -> Any:
    context: Any = bpy.context
    return context.preferences.addons[PACKAGE].preferences


def user_folder(name: str) -> Path:
    return Path(bpy.utils.extension_path_user(PACKAGE), name)


def environment_folder() -> Path:
    if sys.platform == "win32":
        return Path(os.environ["LOCALAPPDATA"], installer.WINDOWS_FOLDER)
    return user_folder("runtime")


def own_python() -> str:
    """The interpreter that the user chose in place of the private runtime, if any."""
    return os.environ.get("FACECAST_PYTHON") or bpy.path.abspath(preferences().python)


def is_ready() -> bool:
    return bool(own_python()) or installer.is_ready(environment_folder())


def can_install() -> bool:
    return bpy.app.online_access or installer.has_wheels()


def request(command: str, **arguments: Any) -> Steps[Any]:
    """Ask the engine, whose worker stays warm for the next request."""
    if not is_ready():
        raise FacecastError(NOT_SET_UP)
    python = own_python() or str(installer.interpreter(environment_folder()))
    return (yield from _ask(python, "engine.worker", command, arguments))


def install() -> Steps[str]:
    if not can_install():
        raise FacecastError(OFFLINE)
    yield from _set_up("install")
    yield from check()
    return f"Facecast is ready, on {facts['Device']}"  # That also says why a card goes unused.


def remove() -> Steps[None]:
    yield from _set_up("remove")
    facts.clear()
    stop()


def download_model(name: str = FOMM.name) -> Steps[None]:
    if not bpy.app.online_access:
        raise FacecastError(OFFLINE)
    yield from request("download", name=name)
    yield from _use_fomm()


def download_speech_model() -> Steps[None]:
    if not bpy.app.online_access:
        raise FacecastError(OFFLINE)
    yield from request("download", name=SPEECH.name)
    yield from check_models()


def accept_model() -> Steps[None]:
    yield from request("accept_downloads")
    yield from _use_fomm()


def _use_fomm() -> Steps[None]:
    preferences().model = FOMM.model
    context: Any = bpy.context
    context.preferences.is_dirty = True
    yield from refresh()


def check() -> Steps[None]:
    yield from refresh()
    for name, fact in facts.items():
        if fact.startswith(PROBLEM):
            raise FacecastError(f"The engine does not work. {name}: {fact.removeprefix(PROBLEM)}")


def refresh() -> Steps[None]:
    yield Status("Checking the engine")
    report = yield from request("doctor")
    facts.clear()
    facts.update(report)
    if not any(fact.startswith(PROBLEM) for fact in facts.values()):
        yield from check_models()


def check_models() -> Steps[None]:
    global lacks_fomm, lacks_speech_model
    lacks_fomm, lacks_speech_model, unverified[:] = yield from request("models")


def stop() -> None:
    if _worker:
        _worker.stop()


def stop_if_idle() -> None:
    if _worker and not _worker.stopped and time.monotonic() > _worker.last_used + IDLE_LIFE:
        _worker.stop()


def _set_up(command: str) -> Steps[Any]:
    return _ask(sys.executable, "engine.core.setup", command, {"environment": str(environment_folder())})


def _ask(python: str, module: str, command: str, arguments: dict[str, Any]) -> Steps[Any]:
    global _worker
    launch = python, module, _variables()
    if _worker and (_worker.launch != launch or _worker.busy):
        # A script that blocks has come in ahead of the interface's work, which cannot go on meanwhile.
        _worker.stop()
    while _worker and _worker.stopped and _worker.running:
        yield Status("Stopping the last job")
    if not (_worker and _worker.running):
        _worker = Worker(*launch)
    return (yield from _worker.request(command, **arguments))


def _variables() -> dict[str, str]:
    """The worker's environment, in which nothing points into Blender's Python."""
    variables = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")}
    variables["PYTHONPATH"] = str(ROOT)
    variables["FACECAST_BLENDER"] = json.dumps(_background_blender())
    if not bpy.app.online_access:
        variables["FACECAST_OFFLINE"] = "1"
    return variables


def _background_blender() -> list[str]:
    """The command that runs `lone_strip.serve` in this same Blender, be it the program or the module."""
    script = "import sys; sys.path.insert(0, sys.argv[-1]); from host.strips.lone_strip import serve; serve()"
    if not bpy.app.binary_path:
        return [sys.executable, "-P", "-c", script, str(ROOT)]
    options = ["--background", "--factory-startup", "--python-exit-code", "1", "--python-expr", script]
    return [bpy.app.binary_path, *options, "--", str(ROOT)]
