"""Runs in the bpy module: installs the zip, runs each case named on stdin, and holds their helpers."""

import importlib
import json
import os
import sys
import tempfile
import traceback
import warnings
from contextlib import contextmanager
from pathlib import Path
from unittest import SkipTest, mock

import bpy
import numpy as np

PACKAGE = "bl_ext.user_default.facecast"
CLIPS = Path(os.environ["STUDIO_CLIPS"])
PLAIN_VIEW = os.environ.get("STUDIO_VIEW", "Standard")
SIZE = (192, 108)
LENGTH = 10
START = 5
"""Where strips begin, so that timeline frames and source frames differ."""
END = START + LENGTH
WHOLE = range(START, END)
RENDERED = ["shot", "shot.facecast", "shot.hull", "shot.mask", "shot.occlusion", "shot.shot"]
"""The strips of a rendered shot."""


def addon(name):
    return importlib.import_module(f"{PACKAGE}.{name}")


def install():
    bpy.ops.extensions.package_install_files(
        filepath=os.environ["STUDIO_ZIP"], repo="user_default", enable_on_install=True
    )


def scratch():
    return Path(tempfile.mkdtemp(dir=os.environ["STUDIO_SCRATCH"]))


def new_file(saved=True):
    bpy.ops.wm.read_homefile(use_empty=True)
    set_up(scene())
    if saved:
        bpy.ops.wm.save_as_mainfile(filepath=str(scratch() / "edit.blend"))


def set_up(edit):
    edit.render.resolution_x, edit.render.resolution_y = SIZE
    edit.render.dither_intensity = 0
    edit.view_settings.view_transform = PLAIN_VIEW
    return edit.sequence_editor_create()


def scene():
    return bpy.context.scene


def strips(container=None):
    return addon("host.compat").strips_in(container or scene().sequence_editor)


def strip(name):
    return addon("host.compat").all_strips(scene())[name]


def names():
    return sorted(each.name for each in addon("host.compat").all_strips(scene()))


def outer(each):
    """The strip that an editor grabs: for a rendered source, its shot strip."""
    return each if each.facecast.link.role else addon("host.strips.links").outermost(each)


def timing(each):
    return addon("host.compat").timing(outer(each))


def trim(each, left, right):
    addon("host.compat").trim(outer(each), range(left, right))


def move(each, start):
    addon("host.compat").move(outer(each), start)


def select(*chosen):
    for each in addon("host.compat").all_strips(scene()):
        each.select = each in map(outer, chosen)
    scene().sequence_editor.active_strip = outer(chosen[0])


def with_portrait(each):
    each.facecast_shape = 0  # In so small a picture, the moved plate would leave little outside the mask.
    each.facecast.portrait, each.facecast.handles = str(CLIPS / "portrait.png"), 0
    select(each)
    return each


def movie(file="plain.mp4", name="shot", channel=2, start=START, container=None):
    return with_portrait(strips(container).new_movie(name, str(CLIPS / file), channel, start))


def sequence(folder="frames", pattern="{}.png", numbers=range(1, LENGTH + 1)):
    first, *rest = (pattern.format(number) for number in numbers)
    each = strips().new_image("shot", str(CLIPS / folder / first), 2, START)
    for name in rest:
        each.elements.append(name)
    return with_portrait(each)


def effect(kind, channel, frames, *inputs, name=None):
    end = {"length": len(frames)} if bpy.app.version >= (5, 0) else {"frame_end": frames.stop}
    sources = dict(
        zip(("input1", "input2") if bpy.app.version >= (4, 5) else ("seq1", "seq2"), inputs, strict=False)
    )
    return strips().new_effect(name or kind.lower(), kind, channel, frames.start, **end, **sources)


def meta_around(*members):
    select(*members)
    with sequencer():
        bpy.ops.sequencer.meta_make()
    return outer(members[0]).parent_meta()


def colour(channel, rgb, frames=range(40), name=None):
    each = effect("COLOR", channel, frames, name=name)
    each.color = rgb
    return each


def half_mask():
    mask = bpy.data.masks.new("Lower half")
    spline = mask.layers.new().splines.new()
    spline.points.add(3)
    for point, corner in zip(spline.points, ((0, 0), (1, 0), (1, 0.5), (0, 0.5)), strict=True):
        point.co, point.handle_type = corner, "VECTOR"
    spline.use_cyclic = True
    return mask


def key(owner, name, values):
    for frame, value in values.items():
        setattr(owner, name, value)
        owner.keyframe_insert(name, frame=frame)


@contextmanager
def sequencer():
    """The context that the sequencer's own operators need."""
    window = bpy.context.window_manager.windows[0]
    area = window.screen.areas[0]
    area.type = "SEQUENCE_EDITOR"
    if bpy.app.version >= (5, 0):
        window.workspace.sequencer_scene = scene()
    region = next(region for region in area.regions if region.type == "WINDOW")
    with bpy.context.temp_override(window=window, area=area, region=region):
        yield


def pixels(path):
    """(H, W, 4) levels from 0 to 255, top row first."""
    image = bpy.data.images.load(str(path))
    values = np.empty(len(image.pixels), np.float32)
    image.pixels.foreach_get(values)
    width, height = image.size
    bpy.data.images.remove(image)
    return np.rint(values.reshape(height, width, 4)[::-1] * 255).astype(int)


def timeline(frames):
    """(frames, H, W, 4): what the editor sees, which on a shot that is not rendered is the actor."""
    with mock.patch.object(addon("host.results.blanking"), "blank", list):
        return exported(frames)


def exported(frames):
    """(frames, H, W, 4): what Blender renders."""
    edit, folder = scene(), scratch()
    addon("host.compat").set_image_format(edit.render.image_settings, "TARGA_RAW")
    edit.render.image_settings.color_mode = "RGBA"
    edit.render.filepath, edit.frame_start, edit.frame_end = str(folder / "#"), frames[0], frames[-1]
    bpy.ops.render.render(animation=True)
    return np.stack([pixels(folder / f"{frame}.tga") for frame in frames])


def shows_the_source(frames):
    """The frames on which take.mp4 itself shows: those that change when it is swapped for another."""
    takes = [each for each in addon("host.compat").all_strips(scene()) if each.type == "MOVIE"]
    real, paths = exported(frames), [each.filepath for each in takes]
    for each in takes:
        each.filepath = str(CLIPS / "negative.mp4")
    swapped = exported(frames)
    for each, path in zip(takes, paths, strict=True):
        each.filepath = path
    differences = changed(real, swapped)
    return [frame for frame, differs in zip(frames, differences, strict=True) if differs.any()]


def split(frame, *chosen, kind="SOFT"):
    select(*chosen)
    with sequencer():
        bpy.ops.sequencer.split(frame=frame, side="BOTH", type=kind)


def changed(before, after, tolerance=0):
    differences = np.abs(before - after).max(axis=-1) > tolerance
    if bpy.app.version < (5, 0) and bpy.data.masks:
        differences[..., 0, -1] = False  # Blender 4.5 leaves the top right pixel of any mask uninitialised.
    return differences


def mask_on_screen(name, frames):
    """Where the mask strip is not black, through whatever lies over it, and a pixel more for resampling."""
    mask, view = strip(f"{name}.mask"), scene().view_settings
    look, view.view_transform = view.view_transform, PLAIN_VIEW
    mask.mute, mask.blend_type, mask.color_multiply = False, "REPLACE", 20
    lit = timeline(frames)
    mask.color_multiply = 0
    area = np.pad(changed(lit, timeline(frames)), [(0, 0), (1, 1), (1, 1)])
    mask.mute, mask.color_multiply, view.view_transform = True, 1, look
    return np.lib.stride_tricks.sliding_window_view(area, (3, 3), (1, 2)).any(axis=(-2, -1))


def render(each):
    """Run the operator, and return the names of the composites that it wrote anew. A copy keeps its date."""

    return written_by(lambda: bpy.ops.facecast.render(strip=each.name))


def written_by(operator):
    def files():
        found = Path(bpy.data.filepath).parent.glob("**/composite/*")
        return {(path.name, path.stat().st_mtime_ns) for path in found}

    before = files()
    assert operator() == {"FINISHED"}
    return sorted(name for name, _ in files() - before)


def assert_only_the_face_changes(each, frames=None, *, direct=None, tolerance=0):
    """A frame's number is in its pixels, so one that is off by one shows as a change outside the mask."""
    frames = frames or timing(each).shown
    around = range(max(0, frames.start - 1), frames.stop + 1)
    before = timeline(around)
    render(each)
    after = timeline(around)
    face = mask_on_screen(each.name, around)
    stray = changed(before, after, tolerance) & ~face
    worst = np.abs(before - after)[~face].max()
    assert not stray.any(), f"Pixels changed outside the mask, by up to {worst}: {stray.sum(axis=(1, 2))}"
    inside = [around.index(frame) for frame in frames]
    counts = changed(before, after, 4)[inside].sum(axis=(1, 2))
    assert counts.min() >= 30, f"The face did not change on every frame: {counts}"
    assert face.mean(axis=(1, 2)).max() < 0.35
    if direct is not None and addon("host.compat").DECODES_LIKE_THE_ENGINE:
        assert direct == addon("host.results.rendered").of(strip(f"{each.name}.facecast")).direct


def folder_of(each):
    return addon("host.results.rendered").shot_folder(strip(f"{each.name}.facecast"))


def finish(steps):
    return addon("host.process.tasks").finish(steps)


def previewed(frame):
    """The picture that the preview's strip has for a frame."""
    (shown,) = addon("host.results.preview_strip").everywhere()
    return pixels(Path(shown.directory, shown.strip_elem_from_frame(frame).filename))


def fill_preview(steps=1000):
    """What the interface's timer does. Returns how many steps it took."""
    preview = addon("host.results.preview")
    for done in range(steps):
        if not preview.is_due():
            return done
        finish(preview.advance(preview.following))
    return steps


def planned(shot):
    return finish(addon("host.results.plan").make(addon("host.strips.shots").claim(shot)))


def values(shot, name):
    """What the engine is told for each frame that the strip shows."""
    plan = planned(shot)
    return [plan.job.faces[0].value(name, number) for number in plan.numbers]


def ramp(shot, name, low, high):
    key(shot, name, {START: low, END - 1: high})
    for curve in addon("host.compat").action_curves(scene()):
        for point in curve.keyframe_points:
            point.interpolation = "LINEAR"
    return np.linspace(low, high, LENGTH)


@contextmanager
def raises(text):
    try:
        yield
    except RuntimeError as error:
        assert text in str(error) and "Traceback" not in str(error), str(error)
    else:
        raise AssertionError(f"No error that says {text!r}")


def serve():
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    warnings.filterwarnings("always", category=DeprecationWarning, module=PACKAGE)
    install()
    for line in sys.stdin:
        module, name = line.strip().split(".")
        outcome = {}
        try:
            new_file()
            getattr(importlib.import_module(module), name)()
        except SkipTest as reason:
            outcome = {"skip": str(reason)}
        except Exception:
            outcome = {"failure": traceback.format_exc()}
        print(json.dumps(outcome), file=replies, flush=True)
    os._exit(0)


if __name__ == "__main__":
    serve()
