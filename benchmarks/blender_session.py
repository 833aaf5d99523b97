"""The half of blender.py that runs in the bpy module. Its last line of output is its figures, in seconds."""

import importlib
import json
import os
import sys
import time
from statistics import median

import bpy

CHANGED = 0.95
"""A slider's value that was not rendered. The preview of a finished frame is only a copy."""
archive, shot, output = sys.argv[1], json.loads(sys.argv[2]), sys.argv[3]
bpy.ops.extensions.package_install_files(filepath=archive, repo="user_default", enable_on_install=True)
compat, rendering, review, shots, tasks = (
    importlib.import_module(f"bl_ext.user_default.facecast.host.{name}")
    for name in ("compat", "results.rendering", "results.review", "strips.shots", "process.tasks")
)
scene = bpy.context.scene
editor = scene.sequence_editor_create()
strip = editor.active_strip = compat.strips_in(editor).new_movie("shot", shot["clip"], 1, 1)
settings = strip.facecast
for name in ("portrait", "model", "checkpoint", "mode"):
    setattr(settings, name, shot[name])
settings.output, strip.facecast_smile = output, shot["smile"]
scene.render.fps, scene.render.fps_base = round(strip.fps), round(strip.fps) / strip.fps
if shot["performance"]:
    settings.performance = compat.strips_in(editor).new_sound("voice", shot["performance"], 2, 1).name
length = compat.timing(strip).length


def timed(function):
    began = time.perf_counter()
    function()
    return time.perf_counter() - began


def preview(frame, value):
    scene.frame_current = frame
    setattr(strip, f"facecast_{shot['slider']}", value)
    return timed(bpy.ops.facecast.preview)


def ticks():
    """Each step of a render as the interface's timer takes it, with the panel's check of the result."""
    task = tasks.Task(rendering.render(shots.claim(strip)))
    finished = False

    def tick():
        nonlocal finished
        try:
            task.advance()
        except StopIteration:
            finished = True
        review.tag(strip)

    while not finished:
        yield timed(tick)
        time.sleep(0.05)


figures, middle = [timed(bpy.ops.facecast.render)], length // 2
preview(middle, CHANGED)
figures += [
    median(preview(middle, 0.5 + n / 20) for n in range(9)),
    median(preview(middle + n, CHANGED) for n in range(1, 10)),
    median(preview(1 + n * round(0.37 * length) % length, CHANGED) for n in range(9)),
]
if shot["ticks"]:
    for frame, opacity in ((1, 0.5), (length, 1)):
        strip.facecast_opacity = opacity
        strip.keyframe_insert("facecast_opacity", frame=frame)
    figures.append(max(ticks()))
print(json.dumps(figures), flush=True)
os._exit(0)  # The bpy module can hang in its own clean-up.
