"""Results follow the edit: they keep their frames, and never show the actor."""

import subprocess
import sys
from pathlib import Path

import bpy
import numpy as np
from studio import (
    CLIPS,
    addon,
    colour,
    effect,
    key,
    move,
    movie,
    names,
    pixels,
    render,
    scene,
    scratch,
    select,
    sequencer,
    shows_the_source,
    split,
    strip,
    strips,
    timeline,
    timing,
    trim,
    written_by,
)

TAKE = 48


def cut(first, last, at, name="shot", channel=2):
    """The take's frames from `first` to `last`, from the timeline's frame `at` on."""
    each = movie("take.mp4", name, 100, at - first + 1)
    trim(each, at, at + last - first + 1)
    each.channel = channel
    return each


def settle():
    """What Blender does between any two things that the editor does."""
    bpy.context.view_layer.update()
    scene().update_tag()
    bpy.context.view_layer.update()


def sources():
    return sorted(
        (each for each in strips() if each.type == "MOVIE"), key=lambda each: (timing(each).left, each.name)
    )


def results(source, role=None):
    return addon("host.strips.links").results_of(source, role)


def state(source):
    return addon("host.results.review").of(source).state


def file_at(result, frame):
    return Path(bpy.path.abspath(result.directory), result.strip_elem_from_frame(frame).filename)


def assert_in_step(source):
    time = timing(source)
    assert len(results(source)) == 4, names()
    for result in results(source):
        assert timing(result).shown == time.shown, (result.name, timing(result), time)
        expected = [min(max(frame - time.media_start, 0), TAKE - 1) + 1 for frame in time.shown]
        assert [int(file_at(result, frame).stem) for frame in time.shown] == expected, result.name


def slip(source, frames):
    select(source)
    with sequencer():
        bpy.ops.sequencer.slip(offset=frames)


def duplicate(source, to):
    known = names()
    select(source)
    with sequencer():
        bpy.ops.sequencer.duplicate()
    (twin,) = (each for each in sources() if each.name not in known)
    move(twin, timing(twin).origin + to - timing(twin).left)
    return twin


def check_trim_slip_split_and_duplicate_make_only_new_frames():
    shot = cut(11, 22, at=1)
    key(shot, "facecast_expression", {-9: 0.5, 38: 1.5})
    assert len(render(shot)) == 12
    before = timeline(range(1, 13))
    trim(shot, 2, 13)
    settle()
    assert (state(shot), render(shot)) == ("up to date", [])
    trim(shot, 1, 15)
    assert (state(shot), render(shot)) == ("out of date", ["000023.png", "000024.png"])

    split(7, shot)
    split(10, sources()[1], kind="HARD")
    twin = duplicate(sources()[0], to=30)
    settle()
    assert len(sources()) == 4
    for _ in range(2):
        assert np.array_equal(timeline(range(1, 13)), before)
        assert np.array_equal(timeline(range(30, 36)), before[:6])
        for source in sources():
            assert_in_step(source)
            assert (again := render(source)) == [], again

    scene().animation_data_clear()
    twin.facecast_expression = 1
    render(twin)
    slip(twin, 2)
    assert render(twin) == ["000009.png", "000010.png"]
    assert_in_step(twin)


def check_results_move_and_go_with_their_source():
    first, second = cut(1, 4, at=1), cut(5, 8, at=5, name="second")
    assert len(written_by(bpy.ops.facecast.render_all)) == 8
    key(strip("shot.facecast"), "blend_alpha", {1: 0.2, 4: 1})
    before, channels = timeline(range(1, 9)), {each.name: each.channel for each in strips()}
    for source in (second, first):
        move(source, timing(source).origin + 3)
    settle()
    assert np.array_equal(timeline(range(4, 12)), before)
    assert {each.name: each.channel for each in strips()} == channels
    assert state(first) == state(second) == "up to date"
    select(first)
    with sequencer():
        bpy.ops.sequencer.delete()
    settle()
    assert names() == ["second", "second.facecast", "second.hull", "second.mask", "second.occlusion"]


def check_a_fade_comes_from_what_lies_below():
    colour(1, (0, 0, 1))
    shot = cut(1, 5, at=1)
    render(shot)
    whole = timeline(range(3, 4))[0, ..., :3]
    for faded in (strip("shot.facecast"), shot):
        scene().animation_data_clear()
        key(faded, "blend_alpha", {1: 0, 5: 1})
        start, _, middle = timeline(range(1, 4))[..., :3]
        assert (start == (0, 0, 255)).all()
        assert np.abs(middle - (whole + start) / 2).max() <= 2
        assert shows_the_source(range(1, 6)) == []


def check_a_dissolve_added_after_the_render_shows_the_results():
    first, second = cut(1, 8, at=1), cut(21, 28, at=5, name="second", channel=8)
    bpy.ops.facecast.render_all()
    cross = effect("CROSS", 20, range(5, 9), first, second)
    assert shows_the_source(range(1, 13)) == []
    assert (cross.input_1.name, cross.input_2.name) == ("shot.facecast", "second.facecast")
    one, other = (pixels(file_at(result, 7)) for result in (cross.input_1, cross.input_2))
    assert np.abs(timeline(range(7, 8))[0] - (one + other) / 2).max() <= 2

    split(3, first)
    settle()
    assert timing(cross).shown == range(5, 9) and cross.input_1 in results(sources()[1])
    assert np.abs(timeline(range(7, 8))[0] - (one + other) / 2).max() <= 2


def check_a_dissolve_over_a_gap_gets_its_handles():
    first, second = cut(1, 4, at=1), cut(21, 24, at=9, name="second")
    bpy.ops.facecast.render_all()
    cross = effect("CROSS", 2, range(5, 9), first, second)
    settle()
    assert state(first) == state(second) == "out of date"
    assert written_by(bpy.ops.facecast.render_all) == [f"{n:06}.png" for n in (5, 6, 7, 8, 17, 18, 19, 20)]
    assert timing(cross).shown == range(5, 9) and shows_the_source(range(1, 13)) == []
    folders = [Path(bpy.path.abspath(result.directory)) for result in (cross.input_1, cross.input_2)]
    one, other = pixels(folders[0] / "000007.png"), pixels(folders[1] / "000019.png")
    assert np.abs(timeline(range(7, 8))[0] - (one + other) / 2).max() <= 2

    move(second, timing(second).origin - 2)
    settle()
    assert (timing(cross).shown, first.channel, second.channel) == (range(5, 7), 2, 2)
    assert cross.channel == cross.input_1.channel == cross.input_2.channel == 3


WITHOUT_THE_EXTENSION = """
import os, sys, bpy
bpy.ops.wm.open_mainfile(filepath=sys.argv[1])
assert not hasattr(bpy.context.window_manager, "facecast")
scene = bpy.context.scene
scene.sequence_editor.strips["shot"].filepath = sys.argv[2]
bpy.ops.render.render(animation=True)
os._exit(0)
"""


def check_a_longer_cut_exports_no_real_face_even_without_the_extension():
    shot = cut(1, 3, at=1)
    render(shot)
    trim(shot, 1, 7)
    expected = timeline(range(1, 7))
    assert [marker.frame for marker in scene().timeline_markers] == [4]
    folder = scratch()
    scene().render.filepath = str(folder / "#")
    bpy.ops.wm.save_mainfile()
    arguments = [WITHOUT_THE_EXTENSION, bpy.data.filepath, str(CLIPS / "negative.mp4")]
    subprocess.run(
        [sys.executable, "-c", *arguments], check=True, env={"BLENDER_USER_RESOURCES": str(folder)}
    )
    assert np.array_equal([pixels(folder / f"{frame}.tga") for frame in range(1, 7)], expected)
    render(shot)
    assert not scene().timeline_markers


def check_a_source_with_sound_is_hidden_too():
    inner = cut(1, 3, at=1)
    select(inner, strips().new_sound("sound", str(CLIPS / "plain.mp4"), 1, 1))
    with sequencer():
        bpy.ops.sequencer.meta_make()
    meta = inner.parent_meta()
    meta.facecast.portrait, inner.facecast.portrait, meta.blend_type = inner.facecast.portrait, "", "CROSS"
    trim(meta, 1, 4)
    render(meta)
    results(meta, "composite")[0].blend_alpha = 0.5
    assert not meta.mute and shows_the_source(range(1, 4)) == []


def check_the_editor_can_ask_for_the_source():
    shot = cut(1, 2, at=1)
    plain = timeline(range(1, 3))
    render(shot)
    treated = timeline(range(1, 3))
    bpy.ops.facecast.show_source()
    assert np.array_equal(timeline(range(1, 3)), plain) and shows_the_source(range(1, 3)) == [1, 2]
    assert state(shot) == "uncovered"
    bpy.ops.facecast.show_source()
    assert np.array_equal(timeline(range(1, 3)), treated)
    shot.mute, strip("shot.facecast").mute = False, True
    assert np.array_equal(timeline(range(1, 3)), plain)


def check_masks_follow_an_animated_portrait_that_is_scaled_and_moved():
    shot = cut(1, 2, at=1)
    shot.facecast.mode = "animate"
    render(shot)
    assert shows_the_source(range(1, 3)) == []
    placed = strip("shot.facecast").transform
    placed.scale_x = placed.scale_y = 0.25
    key(placed, "offset_x", {1: 40, 2: -40})
    for role in ("mask", "hull", "occlusion"):
        timeline(range(2, 3))
        scene().frame_set(2)
        transform = strip(f"shot.{role}").transform
        assert (transform.scale_x, transform.offset_x) == (0.25, -40)


def check_mask_strips_can_be_left_out():
    shot = cut(1, 2, at=1)
    shot.facecast.mask_strips = False
    render(shot)
    assert names() == ["shot", "shot.facecast"]
    bpy.ops.facecast.mask_strips()
    assert_in_step(shot)
    bpy.ops.facecast.use_mask(role="hull")
    bpy.ops.facecast.mask_strips()
    assert names() == ["shot", "shot.facecast", "shot.hull"]
