"""Runs in a background Blender: renders one strip or mask alone, a frame at a time, for `engine.media.blend`.

It reads one request from stdin. After each frame it prints a line and waits for one, so that its scratch
folder never holds more than two frames.
"""

import json
import os
import sys
from typing import Any

import bpy

from .. import compat
from ..compat import Scene, Strip
from . import keyframes, styling


def isolate(strip: Strip, frames: range, keep_look: bool) -> None:
    """Leave nothing in the scene's picture but the strip, as if it stood outside any meta."""
    if not keep_look:
        styling.neutralise(strip)
        if strip.type != "SPEED":  # Its length is its input's, and sets its speed.
            compat.trim(strip, frames)
    while True:
        container = compat.container_of(strip)
        for neighbour in compat.strips_in(container):
            keyframes.clear(neighbour, "mute")
            neighbour.mute = neighbour != strip
        container.channels[strip.channel].mute = False
        if (strip := strip.parent_meta()) is None:
            return
        styling.neutralise(strip)
        strip.use_reverse_frames, strip.strobe = False, 1
        compat.trim(strip, frames)


def add_mask_strip(scene: Scene, mask: Any, frames: range) -> Strip:
    mask.frame_start, mask.frame_end = 0, max(frames.stop, 1)
    return compat.strips_in(scene.sequence_editor).new_mask(mask.name, mask, 128, 0)


def set_output(scene: Scene, request: dict[str, Any]) -> None:
    """Write the sequencer's pixels as they are: no view transform, dither, stamp or border."""
    render, view = scene.render, scene.view_settings
    render.resolution_x, render.resolution_y = request["size"]
    render.resolution_percentage, render.dither_intensity = 100, 0
    render.use_sequencer = render.use_file_extension = render.use_overwrite = True
    render.use_stamp = render.use_border = render.use_multiview = render.use_placeholder = False
    view.view_transform, view.look, view.exposure, view.gamma = "Standard", "None", 0, 1
    for switch in ("use_curve_mapping", "use_white_balance"):
        if hasattr(view, switch):
            setattr(view, switch, False)
    for curve in compat.action_curves(scene):
        curve.mute |= curve.data_path.startswith("view_settings")
    scene.display_settings.display_device = "sRGB"
    render.filepath = request["pattern"]
    settings = render.image_settings
    compat.set_image_format(settings, "OPEN_EXR" if request["deep"] else "TIFF")
    settings.color_management, settings.color_mode = "FOLLOW_SCENE", "RGBA" if request["alpha"] else "RGB"
    settings.color_depth = "16" if request["deep"] else "8"
    settings.exr_codec = settings.tiff_codec = "NONE"


def serve() -> None:
    request = json.loads(sys.stdin.readline())
    bpy.ops.wm.open_mainfile(filepath=request["blend"], load_ui=False, use_scripts=request["scripts"])
    scene = bpy.data.scenes[request["scene"]]
    frames = range(*request["frames"])
    if request["kind"] == "mask":
        strip = add_mask_strip(scene, bpy.data.masks[request["name"]], frames)
    else:
        strip = compat.all_strips(scene)[request["name"]]
    isolate(strip, frames, keep_look=request["kind"] != "picture")
    # Blender renders no frame before 0.
    shift = max(0, -frames[0])
    if shift:
        while strip.parent_meta():
            strip = strip.parent_meta()
        compat.move(strip, compat.timing(strip).start + shift)
    set_output(scene, request)
    scene.frame_start, scene.frame_end, scene.frame_step = frames[0] + shift, frames[-1] + shift, frames.step

    def hand_over(*_: Any) -> None:
        print(f"\n{request['marker']}{json.dumps(scene.render.frame_path())}", flush=True)
        if not sys.stdin.readline():
            os._exit(0)

    bpy.app.handlers.render_write.append(hand_over)
    bpy.ops.render.render(animation=True, scene=scene.name)
    os._exit(0)  # The bpy module can hang in its own clean-up.
