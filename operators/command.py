"""`blender [FILE.blend] -c facecast ...`"""

import argparse
import re
import sys
import time
from typing import Any

import bpy

from ..engine.core.errors import FacecastError
from ..host import compat
from ..host.process import runtime, tasks
from ..host.process.tasks import Steps, Task
from ..host.results import gathering, rendering
from ..host.strips import shots

REPORT_EVERY = 2.0
UPKEEP = {
    "setup": runtime.install,
    "speech": runtime.download_speech_model,
    "doctor": runtime.check,
    "remove": runtime.remove,
}


def frame_range(text: str) -> range:
    found = re.fullmatch(r"(-?\d+)(?:-(-?\d+))?", text)
    if not found or int(found[2] or found[1]) < int(found[1]):
        raise argparse.ArgumentTypeError(
            f"{text!r} is not a range: give the first and last frame, as in 1-100"
        )
    return range(int(found[1]), int(found[2] or found[1]) + 1)


def parser() -> argparse.ArgumentParser:
    result = argparse.ArgumentParser(prog="blender [FILE.blend] -c facecast")
    result.add_argument(
        "action",
        nargs="?",
        default="render",
        choices=("render", *UPKEEP),
        help="render the shots (the default), set up, fetch the speech model, describe or delete the engine",
    )
    result.add_argument("--strip", action="append", default=[], help="a shot to render; all by default")
    result.add_argument("--scene", help="the scene to look in; every scene by default")
    either = result.add_mutually_exclusive_group()
    either.add_argument(
        "--frames", type=frame_range, help="write only timeline frames A-B, and add no strips"
    )
    either.add_argument("--save", action="store_true", help="save the .blend with the result strips")
    return result


def main(arguments: list[str]) -> int:
    try:
        options = parser().parse_args(arguments)
    except SystemExit as stop:
        return int(stop.code or 0)
    try:
        if options.action == "render":
            return _render(options)
        _finish(UPKEEP[options.action]())
    except (FacecastError, OSError) as error:
        print(error, file=sys.stderr)
        return 1
    for name, fact in runtime.facts.items():
        print(f"{name}: {fact}")
    return 0


def _render(options: argparse.Namespace) -> int:
    """A shot that fails does not stop the others."""
    if options.save and not bpy.data.filepath:
        raise FacecastError("There is no file to save: name a .blend before -c")
    status = 0
    for scene, name in _shots(options):
        try:
            handle = gathering.claim(shots.named(scene, name))
            print(
                _finish(
                    rendering.render_part(handle, options.frames)
                    if options.frames
                    else rendering.render(handle)
                )
            )
        except (FacecastError, OSError) as error:
            print(error, file=sys.stderr)
            status = 1
    if options.save:
        bpy.ops.wm.save_mainfile()
    return status


def _shots(options: argparse.Namespace) -> list[tuple[compat.Scene, str]]:
    scenes = [scene for scene in bpy.data.scenes if options.scene in (None, scene.name)]
    if not scenes:
        raise FacecastError(f'There is no scene called "{options.scene}": check the name')
    found = [(scene, strip.name) for scene in scenes for strip in shots.shots_in(scene)]
    for name in set(options.strip) - {name for _, name in found}:
        raise FacecastError(f'No strip called "{name}" is a shot: check the name, or give it a portrait')
    if not found:
        raise FacecastError("No strip is a Facecast shot: name a .blend that has one before -c")
    return [(scene, name) for scene, name in found if not options.strip or name in options.strip]


def _finish(steps: Steps[Any]) -> Any:
    """Block, and print the progress now and then, for a farm's log."""
    last = time.monotonic()

    def show(task: Task) -> None:
        nonlocal last
        if time.monotonic() > last + REPORT_EVERY:
            last = time.monotonic()
            print(task, flush=True)

    return tasks.finish(steps, show)
