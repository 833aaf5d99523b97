"""The half of blender.py that runs in the bpy module. Its last line of output is its figures, in seconds."""

import importlib
import json
import os
import sys
import time
from statistics import median

import bpy

measure, archive, clip, portrait, model, mode, checkpoint, output = sys.argv[1:]
bpy.ops.extensions.package_install_files(filepath=archive, repo="user_default", enable_on_install=True)
compat, rendering, review, shots, tasks = (
    importlib.import_module(f"bl_ext.user_default.facecast.host.{name}")
    for name in ("compat", "results.rendering", "results.review", "strips.shots", "process.tasks")
)
scene = bpy.context.scene
editor = scene.sequence_editor_create()
strip = editor.active_strip = compat.strips_in(editor).new_movie("shot", clip, 1, 1)
settings = strip.facecast
settings.portrait, settings.model, settings.checkpoint, settings.output = portrait, model, checkpoint, output
settings.mode = mode
length = compat.timing(strip).length


def timed(function):
    began = time.perf_counter()
    function()
    return time.perf_counter() - began


def preview(frame, feather):
    scene.frame_current, strip.facecast_feather = frame, feather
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


def interface():
    middle = length // 2
    preview(middle, 1)
    figures = {
        "Warm preview after a slider moves, median": median(preview(middle, 2 + n / 4) for n in range(9)),
        "Warm preview of the next frame, median": median(preview(middle + n, 1) for n in range(1, 10)),
        "Warm preview after a jump, median": median(preview(1 + n * 37 % length, 1) for n in range(9)),
    }
    for frame, opacity in ((1, 0.5), (length, 1)):
        strip.facecast_opacity = opacity
        strip.keyframe_insert("facecast_opacity", frame=frame)
    return figures | {"Longest tick during a render": max(ticks())}


print(
    json.dumps({"seconds": timed(bpy.ops.facecast.render)} if measure == "operator" else interface()),
    flush=True,
)
os._exit(0)  # The bpy module can hang in its own clean-up.
