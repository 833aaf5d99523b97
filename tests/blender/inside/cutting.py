"""A rendered shot is one strip, which Blender's own tools edit. It never shows the actor."""

import subprocess
import sys
from pathlib import Path

import bpy
import numpy as np
from studio import (
    CLIPS,
    RENDERED,
    addon,
    changed,
    colour,
    effect,
    exported,
    key,
    meta_around,
    move,
    movie,
    names,
    outer,
    pixels,
    raises,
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
    with_portrait,
    written_by,
)

TAKE = 48
SPEED = 3
"""At 2, Blender 5.2 itself shows a wrong frame of any movie."""


def cut(first, last, at, name="shot", channel=2):
    """The take's frames from `first` to `last`, from the timeline's frame `at` on."""
    each = movie("take.mp4", name, 100, at - first + 1)
    trim(each, at, at + last - first + 1)
    each.channel = channel
    return each


def sources():
    return addon("host.strips.shots").shots_in(scene())


def results(source, role=None):
    return addon("host.strips.links").results_of(source, role)


def state(source):
    return addon("host.results.review").of(source).state


def file_at(result, frame):
    return Path(bpy.path.abspath(result.directory), result.strip_elem_from_frame(frame).filename)


def assert_in_step(source):
    start, shown = addon("host.compat").timing(source).media_start, timing(source).shown
    assert len(results(source)) == 4, names()
    for result in results(source):
        expected = [min(max(frame - start, 0), TAKE - 1) + 1 for frame in shown]
        assert [int(file_at(result, frame).stem) for frame in shown] == expected, result.name


def slip(source, frames):
    select(source)
    with sequencer():
        bpy.ops.sequencer.slip(offset=frames)


def duplicate(*chosen, by):
    select(*chosen)
    with sequencer():
        bpy.ops.sequencer.duplicate()
    for twin in [each for each in strips() if each.select]:
        move(twin, timing(twin).origin + by)


def unmeta(meta):
    select(meta)
    with sequencer():
        bpy.ops.sequencer.meta_separate()


def heard(frames):
    """The timeline's sound, from -1 to 1."""
    import aud  # It exists only once bpy is loaded.

    addon("host.strips.sound").mix_down(scene(), frames, path := scratch() / "heard.wav")
    return aud.Sound(str(path)).data()


def check_trim_slip_split_and_duplicate_make_only_new_frames():
    shot = cut(11, 22, at=1)
    key(shot, "facecast_expression", {-9: 0.5, 38: 1.5})
    assert len(render(shot)) == 12
    before = timeline(range(1, 13))
    trim(shot, 2, 13)
    assert (state(shot), render(shot)) == ("up to date", [])
    trim(shot, 1, 15)
    assert (state(shot), render(shot)) == ("out of date", ["000023.png", "000024.png"])

    split(7, shot)
    split(10, sources()[1], kind="HARD")
    trim(sources()[2], 10, 15)  # Blender lengthens the second half of any trimmed meta that is split hard.
    duplicate(sources()[0], by=29)
    twin = sources()[-1]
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


def check_a_shot_is_moved_slipped_and_deleted_as_one():
    first, second = cut(1, 4, at=1), cut(5, 8, at=5, name="second")
    second.facecast.handles = 2
    assert len(written_by(bpy.ops.facecast.render_all)) == 10
    key(outer(first), "blend_alpha", {1: 0.2, 4: 1})
    before = timeline(range(1, 9))
    for source in (second, first):
        move(source, timing(source).origin + 3)
    assert np.array_equal(timeline(range(4, 12)), before)
    slip(second, -1)
    assert state(first) == state(second) == "up to date"
    for _ in range(2):  # The edit holds through a render.
        assert np.array_equal(timeline(range(8, 11)), before[5:])
        assert [(timing(each).shown, each.channel) for each in strips()] == [
            (range(4, 8), 2),
            (range(8, 12), 2),
        ]
        render(second)
    select(first)
    with sequencer():
        bpy.ops.sequencer.delete()
    assert names() == [name.replace("shot", "second", 1) for name in RENDERED]


def check_a_little_is_rendered_past_each_cut_and_the_rest_is_empty():
    shot = cut(11, 12, at=11)
    shot.facecast.property_unset("handles")
    assert render(shot) == [f"{number:06}.png" for number in range(5, 19)]
    trim(shot, 3, 21)
    assert exported(range(3, 21))[..., :3].any(axis=(1, 2, 3)).tolist() == [5 <= n < 19 for n in range(3, 21)]
    assert addon("host.results.review").of(shot).reason == "Frames 3-4 are not rendered"


def check_a_fade_comes_from_what_lies_below():
    colour(1, (0, 0, 1))
    shot = cut(1, 5, at=1)
    key(shot, "blend_alpha", {1: 0, 5: 1})
    render(shot)
    assert addon("host.strips.keyframes").animated(outer(shot)) == {"blend_alpha"}
    whole = pixels(file_at(strip("shot.facecast"), 3))[..., :3]
    start, _, middle = timeline(range(1, 4))[..., :3]
    assert (start == (0, 0, 255)).all()
    assert np.abs(middle - (whole + start) / 2).max() <= 2
    assert shows_the_source(range(1, 6)) == []


def check_a_dissolve_shows_the_results_whether_it_came_before_the_render_or_after():
    first, second = cut(1, 8, at=1), cut(21, 28, at=5, name="second", channel=8)
    render(first)
    cross = effect("CROSS", 20, range(5, 9), outer(first), second)
    render(second)
    assert shows_the_source(range(1, 13)) == []
    assert (cross.input_1.name, cross.input_2.name) == ("shot.shot", "second.shot")
    one, other = (pixels(file_at(strip(f"{name}.facecast"), 7)) for name in ("shot", "second"))
    assert np.abs(timeline(range(7, 8))[0] - (one + other) / 2).max() <= 2
    move(second, timing(second).origin + 1)
    assert timing(cross).shown == range(6, 9)


def check_a_dissolve_over_a_gap_gets_its_handles():
    first, second = cut(1, 4, at=1), cut(21, 24, at=9, name="second")
    bpy.ops.facecast.render_all()
    cross = effect("CROSS", 2, range(5, 9), outer(first), outer(second))
    assert state(first) == state(second) == "out of date"
    assert written_by(bpy.ops.facecast.render_all) == [f"{n:06}.png" for n in (5, 6, 7, 8, 17, 18, 19, 20)]
    assert timing(cross).shown == range(5, 9) and shows_the_source(range(1, 13)) == []
    one, other = (pixels(file_at(strip(f"{name}.facecast"), 7)) for name in ("shot", "second"))
    assert np.abs(timeline(range(7, 8))[0] - (one + other) / 2).max() <= 2


def check_a_rendered_speed_control_can_be_faded_and_shrunk():
    colour(1, (0, 0, 1))
    take = cut(41, 44, at=1, name="take")
    take.facecast.portrait = ""
    speed = with_portrait(effect("SPEED", 3, range(1, 5), take))
    render(speed)
    meta = outer(speed)
    key(meta, "blend_alpha", {1: 0, 4: 1})
    meta.transform.scale_x = 0.5
    assert len(strips()) == 2 and state(speed) == "up to date" and shows_the_source(range(1, 6)) == []
    assert changed(*exported(range(1, 5))[[0, -1]]).any() and render(speed) == []
    select(speed)
    bpy.ops.facecast.revert()
    assert names() == ["color", "speed", "take"] and not (speed.mute or take.mute)


def check_the_half_of_a_split_that_is_left_has_its_strips_named_after_it():
    shot = cut(1, 4, at=1)
    render(shot)
    split(3, shot)
    strips().remove(outer(shot))
    (tail,) = sources()
    assert render(tail) == [] and names() == [name.replace("shot", tail.name, 1) for name in RENDERED]


def check_retiming_a_shot_strip_does_not_reach_what_blender_reads_for_the_engine():
    shot = cut(11, 13, at=1)
    shot.use_deinterlace, shot.facecast_opacity = True, 0
    plain = timeline(range(1, 4))
    render(shot)
    select(shot)
    with sequencer():
        bpy.ops.sequencer.retiming_segment_speed_set(speed=50)
    shot.facecast_feather = 2
    render(shot)
    assert np.array_equal([pixels(file_at(strip("shot.facecast"), frame)) for frame in (1, 2, 3)], plain)


def check_a_shot_strip_that_is_sped_up_reversed_or_retimed_gets_the_frames_that_it_plays():
    shot = cut(41, 43, at=1)
    render(shot)
    speed = effect("SPEED", 3, range(1, 4), outer(shot))
    speed.speed_control, speed.speed_factor = "MULTIPLY", SPEED

    def assert_plays(*numbers):
        assert state(shot) == "out of date" and shows_the_source(range(1, 4)) == []
        render(shot)
        folder = file_at(strip("shot.facecast"), timing(strip("shot.facecast")).left).parent
        files = {int(file.stem): pixels(file) for file in folder.iterdir()}
        shown = [[n for n in files if np.array_equal(files[n], frame)] for frame in exported(range(1, 4))]
        assert shown == [[number] for number in numbers], shown

    assert_plays(41, 44, 47)
    strips().remove(speed)
    outer(shot).use_reverse_frames = True
    assert_plays(8, 7, 6)
    outer(shot).use_reverse_frames = False
    select(shot)
    with sequencer():
        bpy.ops.sequencer.retiming_segment_speed_set(speed=50)
    assert len(render(shot)) < TAKE / 3, "Not the whole take"
    assert state(shot) == "up to date" and exported(range(1, 7))[..., :3].any(axis=(1, 2, 3)).all()


def check_a_camera_under_a_multicam_strip():
    other, shot = cut(31, 33, at=1, name="other", channel=1), cut(1, 3, at=1)
    other.facecast.portrait = ""
    colour(3, (1, 0, 0))
    effect("MULTICAM", 4, range(1, 4)).multicam_source = 2
    render(shot)
    assert np.array_equal(
        exported(range(1, 4)), [pixels(file_at(strip("shot.facecast"), n)) for n in (1, 2, 3)]
    )


def check_a_meta_with_sound_keeps_it_and_hides_its_picture_through_unmeta():
    inner = cut(1, 8, at=1, name="inner")
    inner.facecast.portrait = ""
    meta = with_portrait(meta_around(inner, strips().new_sound("sound", str(CLIPS / "plain.mp4"), 1, 1)))
    meta.blend_type = "CROSS"
    trim(meta, 1, 4)
    sound = heard(range(1, 9))
    render(meta)
    assert sound.any() and np.array_equal(heard(range(1, 9)), sound) and state(meta) == "up to date"
    expected, result = exported(range(1, 4)), results(meta, "composite")[0]
    for group in (outer(meta), meta):
        unmeta(group)
        result.blend_alpha = 1
        assert np.array_equal(exported(range(1, 4)), expected)
        result.blend_alpha = 0.5
        assert shows_the_source(range(1, 9)) == []


def check_a_shot_that_is_grouped_or_ungrouped():
    shot = cut(11, 14, at=1)
    render(shot)
    expected = exported(range(1, 7))
    group = meta_around(shot)
    trim(group, 2, 4)
    assert np.array_equal(exported(range(2, 4)), expected[1:3]) and not exported(range(4, 5))[..., :3].any()
    unmeta(group)
    unmeta(outer(shot))
    assert np.array_equal(exported(range(1, 7)), expected) and state(shot) == "out of date"
    move(strip("shot.facecast"), 3)
    assert render(shot) == [] and names() == RENDERED and state(shot) == "up to date"
    assert np.array_equal(exported(range(3, 9)), expected)


def check_keyed_mutes_and_copied_modifiers_uncover_and_spoil_nothing():
    shot, other = cut(1, 3, at=1), colour(5, (0, 1, 0), range(10, 12))
    key(shot, "mute", {1: False, 2: True, 3: False})
    render(shot)
    trim(shot, 1, 6)
    assert exported(range(1, 6))[..., :3].any(axis=(1, 2, 3)).tolist() == [True, False, True, False, False]
    key(shot, "mute", {1: True, 2: False})
    assert shows_the_source(range(1, 6)) == []
    assert len(shot.modifiers) == len(outer(shot).modifiers) == 0
    select(shot, other)
    with sequencer():
        bpy.ops.sequencer.strip_modifier_copy()
    assert (exported(range(10, 11))[..., :3] == (0, 255, 0)).all()


def check_a_push_in_stays_sharp():
    scene().render.resolution_x, scene().render.resolution_y = 96, 54
    shot = cut(1, 3, at=1)
    shot.transform.scale_x = shot.transform.scale_y = 0.5
    render(shot)
    wide, placed = exported(range(1, 2)), outer(shot).transform
    for name, value in (("scale_x", 2), ("scale_y", 2), ("offset_x", -20)):
        key(placed, name, {1: getattr(placed, name), 3: value})
    first, _, last = exported(range(1, 4))
    assert np.array_equal(first, wide[0])
    assert np.array_equal(last, pixels(file_at(strip("shot.facecast"), 3))[27:81, 68:164])
    assert strip("shot.facecast").transform.scale_x == 0.5 and state(shot) == "up to date"


def check_one_button_gives_back_the_original_with_the_edit():
    def edit(each):
        trim(each, 3, 7)
        key(each, "blend_alpha", {3: 0.5, 6: 1})
        each.modifiers.new("Warm", "COLOR_BALANCE").color_balance.gain = (1.3, 1, 0.8)
        key(each.transform, "offset_x", {3: 0, 6: 12})
        each.transform.rotation, each.use_flip_x = 0.1, True
        effect("CROSS", 9, range(6, 7), each, colour(8, (0, 0, 1), range(6, 9)))

    edit(cut(11, 14, at=1))
    expected = timeline(range(1, 9))
    for each in list(strips())[::-1]:
        strips().remove(each)
    scene().animation_data_clear()
    shot = cut(11, 14, at=1)
    with raises("has no result yet"):
        bpy.ops.facecast.revert()
    key(shot, "facecast_smile", {1: 0, 4: 1})
    render(shot)
    edit(outer(shot))
    bpy.ops.facecast.revert()
    assert names() == ["color", "cross", "shot"] and (shot.channel, state(shot)) == (2, "original")
    assert not changed(exported(range(1, 9)), expected, 1).any()
    assert written_by(bpy.ops.facecast.render_all) == []
    assert render(shot) == ["000015.png", "000016.png"] and shows_the_source(range(1, 9)) == []


def check_a_movie_stays_connected_to_its_sound():
    shot, sound = movie(), strips().new_sound("sound", str(CLIPS / "plain.mp4"), 1, 5)
    trim(shot, 5, 9)
    trim(sound, 5, 9)
    select(shot, sound)
    with sequencer():
        bpy.ops.sequencer.connect()
    render(shot)
    select(sound)
    with sequencer():
        assert bpy.ops.sequencer.disconnect() == {"FINISHED"}, "There was a connection to undo"
    if bpy.app.version >= (5, 0):
        assert not shot.connections


WITHOUT_THE_EXTENSION = """
import os, sys, bpy
bpy.ops.wm.open_mainfile(filepath=sys.argv[1])
assert not hasattr(bpy.context.window_manager, "facecast")
scene = bpy.context.scene
for name in ("shot", "unrendered"):
    scene.sequence_editor.strips_all[name].filepath = sys.argv[2]
bpy.ops.render.render(animation=True)
os._exit(0)
"""


def check_a_longer_cut_and_an_unrendered_shot_export_no_real_face_even_without_the_extension():
    shot = cut(1, 3, at=1)
    render(shot)
    trim(shot, 1, 7)
    cut(1, 2, at=7, name="unrendered")
    expected = exported(range(1, 9))
    assert not expected[3:, ..., :3].any()
    folder = scratch()
    scene().render.filepath = str(folder / "#")
    bpy.ops.wm.save_mainfile()
    assert [marker.frame for marker in scene().timeline_markers] == [4, 7]
    arguments = [WITHOUT_THE_EXTENSION, bpy.data.filepath, str(CLIPS / "negative.mp4")]
    subprocess.run(
        [sys.executable, "-c", *arguments], check=True, env={"BLENDER_USER_RESOURCES": str(folder)}
    )
    assert np.array_equal([pixels(folder / f"{frame}.tga") for frame in range(1, 9)], expected)
    bpy.ops.wm.revert_mainfile()
    assert not strip("unrendered").modifiers
    bpy.ops.facecast.render_all()
    assert not scene().timeline_markers


def check_the_editor_can_look_at_the_source():
    shot = cut(1, 2, at=1)
    plain = timeline(range(1, 3))
    render(shot)
    treated = timeline(range(1, 3))
    for _ in range(2):
        bpy.ops.facecast.show_source()
        assert np.array_equal(timeline(range(1, 3)), plain) == (state(shot) == "uncovered")
    assert np.array_equal(timeline(range(1, 3)), treated)
    bpy.ops.facecast.show_source()
    assert np.array_equal(timeline(range(1, 3)), plain)
    shot.facecast_opacity = 0.9
    render(shot)
    assert state(shot) == "up to date" and changed(timeline(range(1, 3)), plain, 4).any()
    assert not changed(timeline(range(1, 3)), treated, 40).any()


def check_masks_follow_an_animated_portrait_that_is_scaled_and_moved():
    shot = cut(1, 2, at=1)
    shot.facecast.mode = "animate"
    render(shot)
    assert shows_the_source(range(1, 3)) == []
    placed = strip("shot.facecast").transform
    placed.scale_x = placed.scale_y = 0.25
    key(placed, "offset_x", {1: 40, 2: -40})
    render(shot)
    for role in ("mask", "hull", "occlusion"):
        scene().frame_set(2)
        transform = strip(f"shot.{role}").transform
        assert (transform.scale_x, transform.offset_x) == (0.25, -40)


def check_mask_strips_can_be_left_out():
    shot = cut(1, 2, at=1)
    shot.facecast.mask_strips = False
    render(shot)
    assert names() == ["shot", "shot.facecast", "shot.shot"]
    bpy.ops.facecast.mask_strips()
    assert_in_step(shot)
    bpy.ops.facecast.use_mask(role="hull")
    bpy.ops.facecast.mask_strips()
    assert names() == ["shot", "shot.facecast", "shot.hull", "shot.shot"]
