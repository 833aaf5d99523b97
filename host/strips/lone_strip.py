"""Runs in a background Blender: renders one strip or mask alone, a frame at a time, for `engine.media.blend`.

It reads one request from stdin. After each frame it prints a line and waits for one, so that its scratch
folder never holds more than two frames.
"""

import json
import os
import struct
import sys
from fractions import Fraction
from pathlib import Path
from typing import Any

import bpy

from .. import compat
from ..compat import Scene, Strip
from . import effects, keyframes, muting, styling

TGA_GREY = 3


def isolate(strip: Strip, frames: range, keep_look: bool) -> None:
    """Leave nothing in the scene's picture but the strip, as if it stood outside any meta."""
    if strip.parent_meta():
        # Python can neither take a strip out of every meta, nor reset a meta's retiming.
        plain = compat.strips_in(strip.id_data.sequence_editor).new_meta(
            "plain", compat.TOP_CHANNEL, frames.start
        )
        strip.move_to_meta(plain)
    muting.unmute(strip)
    if not keep_look:
        styling.neutralise(strip)
        if strip.type != "SPEED":  # Its length is its input's, and sets its speed.
            compat.trim(strip, frames)
    _solo(strip)
    if meta := strip.parent_meta():
        effects.refit(strip)
        compat.trim(meta, compat.timing(strip).shown)
        _solo(meta)


def _solo(strip: Strip) -> None:
    container = compat.container_of(strip)
    for neighbour in compat.strips_in(container):
        keyframes.clear(neighbour, "mute")
        neighbour.mute = neighbour != strip
    container.channels[strip.channel].mute = False


def add_mask_strip(scene: Scene, mask: Any, frames: range) -> Strip:
    mask.frame_start, mask.frame_end = 0, max(frames.stop, 1)
    return compat.strips_in(scene.sequence_editor).new_mask(mask.name, mask, compat.TOP_CHANNEL, 0)


def show_indices(strip: Strip, folder: Path) -> None:
    """Give the strip media of the same rate and length, whose frames spell their index in 32 x 4 pixels."""

    def spelt(index: int) -> bytes:
        return f"{index:032b}".encode().translate(bytes.maketrans(b"01", b"\x00\xff")) * 4

    if strip.type == "IMAGE":
        for index, element in enumerate(strip.elements):
            element.filename = f"index-{index}.tga"
            (folder / element.filename).write_bytes(
                struct.pack("<2xB9xHHBx", TGA_GREY, 32, 4, 8) + spelt(index)
            )
        strip.directory = f"{folder}/"
        return
    strips = compat.strips_in(strip.id_data.sequence_editor)
    plain = strips.new_movie("plain", strip.filepath, compat.TOP_CHANNEL, 0)
    length, rate = (
        compat.timing(plain).length,
        Fraction(plain.elements[0].orig_fps).limit_denominator(1 << 20),
    )
    strips.remove(plain)
    with (path := folder / "indices.y4m").open("wb") as file:
        file.write(f"YUV4MPEG2 W32 H4 F{rate.numerator}:{rate.denominator} Cmono\n".encode())
        file.writelines(b"FRAME\n" + spelt(index) for index in range(length))
    strip.stream_index, strip.filepath = 0, str(path)


def set_output(scene: Scene, request: dict[str, Any]) -> None:
    """Write the sequencer's pixels as they are: no view transform, dither, stamp or border."""
    render = scene.render
    render.resolution_x, render.resolution_y = request["size"]
    render.resolution_percentage, render.dither_intensity = 100, 0
    render.use_sequencer = render.use_file_extension = render.use_overwrite = True
    render.use_stamp = render.use_border = render.use_multiview = render.use_placeholder = False
    render.filepath = request["pattern"]
    settings, deep = render.image_settings, request["deep"] or not _show_plainly(scene)
    compat.set_image_format(settings, "OPEN_EXR" if deep else "TIFF")
    settings.color_management = "OVERRIDE" if deep else "FOLLOW_SCENE"
    settings.linear_colorspace_settings.name = request["space"]
    settings.color_mode, settings.color_depth = "RGBA" if request["alpha"] else "RGB", "16" if deep else "8"
    settings.exr_codec = settings.tiff_codec = "NONE"


def _show_plainly(scene: Scene) -> bool:
    """8 bits always pass through a view. No role names one that changes nothing, so it may not be found."""
    view = scene.view_settings
    try:
        scene.display_settings.display_device = "sRGB"
        view.view_transform, view.look, view.exposure, view.gamma = "Standard", "None", 0, 1
    except TypeError:
        return False
    for switch in ("use_curve_mapping", "use_white_balance"):
        if hasattr(view, switch):
            setattr(view, switch, False)
    for curve in compat.action_curves(scene):
        curve.mute |= curve.data_path.startswith("view_settings")
    return True


def serve() -> None:
    request = json.loads(sys.stdin.readline())
    bpy.ops.wm.open_mainfile(filepath=request["blend"], load_ui=False, use_scripts=request["scripts"])
    scene = bpy.data.scenes[request["scene"]]
    frames = range(*request["frames"])
    if request["kind"] == "mask":
        strip = add_mask_strip(scene, bpy.data.masks[request["name"]], frames)
    else:
        strip = compat.all_strips(scene)[request["name"]]
    if request["kind"] == "indices":
        show_indices(strip, Path(request["pattern"]).parent)
    isolate(strip, frames, keep_look=request["kind"] in ("strip", "mask"))
    # Blender renders no frame before 0.
    shift = max(0, -frames[0])
    if shift:
        strip = strip.parent_meta() or strip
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
