"""Keyframes, rendering again, masks, holdouts, previews and faces."""

import shutil
from pathlib import Path

import bpy
import numpy as np
from studio import (
    CLIPS,
    LENGTH,
    START,
    addon,
    assert_only_the_face_changes,
    changed,
    colour,
    finish,
    folder_of,
    half_mask,
    key,
    mask_on_screen,
    move,
    movie,
    names,
    pixels,
    raises,
    render,
    scene,
    select,
    sequence,
    sequencer,
    split,
    strip,
    strips,
    timeline,
    timing,
    trim,
)

END = START + LENGTH
WHOLE = range(START, END)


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


def is_stale(shot):
    return addon("host.results.review").of(shot).is_due


def check_opacity_keyed_on_a_reversed_scaled_strip():
    shot = movie()
    shot.use_reverse_frames, shot.transform.scale_x, shot.transform.scale_y = True, 0.8, 0.8
    before = timeline(WHOLE)
    render(shot)
    full = timeline(WHOLE)
    key(shot, "facecast_opacity", {START: 0, END - 1: 1})
    render(shot)
    after = timeline(WHOLE)
    assert np.array_equal(after[0], before[0])
    assert np.array_equal(after[-1], full[-1])
    assert changed(before[-1], after[-1], 4).sum() > 100
    assert 0.2 < np.abs(after - before)[5].sum() / np.abs(full - before)[5].sum() < 0.8


def check_every_keyable_parameter_reaches_the_job():
    shot = movie()
    expected = {
        p.name: ramp(shot, f"facecast_{p.name}", *p.limits) for p in addon("engine.spec.parameters").KEYABLE
    }
    plan = planned(shot)
    for name, ramped in expected.items():
        np.testing.assert_allclose(
            [plan.job.faces[0].value(name, n) for n in plan.numbers], ramped, atol=1e-4
        )


def check_drivers_run_frame_by_frame_within_limits():
    shot = movie()
    shot.driver_add("facecast_expression").driver.expression = "(frame - 5) / 4"
    scene().frame_set(7)
    np.testing.assert_allclose(values(shot, "expression"), np.minimum(np.arange(LENGTH) / 4, 2))
    assert scene().frame_current == 7


def check_keys_in_an_nla_track():
    shot = movie()
    expected = ramp(shot, "facecast_head", 0, 1)
    animation = scene().animation_data
    animation.nla_tracks.new().strips.new("Pushed down", START, animation.action)
    animation.action = None
    np.testing.assert_allclose(values(shot, "head"), expected, atol=1e-4)


def check_keys_survive_move_rename_split_duplicate_and_reload():
    shot = movie()
    expected = ramp(shot, "facecast_opacity", 0, 0.9)
    move(shot, START + 20)
    shot.name = 'take "2"/b'
    split(START + 24, shot)
    (tail,) = (each for each in strips() if each != shot)
    select(tail)
    with sequencer():
        bpy.ops.sequencer.duplicate()
    bpy.ops.wm.save_mainfile()
    bpy.ops.wm.revert_mainfile()
    pieces = sorted(strips(), key=lambda each: timing(each).left)
    assert len(pieces) == 3
    for piece, part in zip(pieces, (expected[:4], expected[4:], expected[4:]), strict=True):
        np.testing.assert_allclose(values(piece, "opacity"), part, atol=1e-4)
    assert len({planned(piece).job.output for piece in pieces}) == 3


def check_a_fade_over_a_held_frame():
    shot = movie()
    trim(shot, END - 2, END + 3)
    key(shot, "facecast_opacity", {END: 1, END + 2: 0})
    before = timeline(range(END, END + 3))
    render(shot)
    assert changed(before, timeline(range(END, END + 3))).any(axis=(1, 2)).tolist() == [True, True, False]


def check_rendering_again_keeps_frames_strips_and_the_editors_changes():
    shot = movie()
    key(shot, "facecast_opacity", {START: 1, END - 2: 1, END - 1: 0.5})
    assert len(render(shot)) == LENGTH
    result = strip("shot.facecast")
    result.name, result.channel, result.blend_alpha, result.transform.offset_x = "mine", 9, 0.7, 3
    result.modifiers.new("Mine", "BRIGHT_CONTRAST")
    trim(result, START + 2, END)
    strip("shot.hull").mute = False
    assert render(shot) == []

    key(shot, "facecast_opacity", {END - 1: 0.2})
    shot.transform.scale_x = 0.9
    shot.modifiers.new("Theirs", "WHITE_BALANCE")
    move(shot, START + 3)
    redone = render(shot)
    assert "000010.png" in redone and "000001.png" not in redone and len(redone) <= 4
    assert names() == ["mine", "shot", "shot.hull", "shot.mask", "shot.occlusion"]
    assert (result.channel, round(result.blend_alpha, 3), result.transform.offset_x) == (9, 0.7, 3)
    assert [modifier.name for modifier in result.modifiers] == ["Mine", "Theirs"]
    assert timing(result).shown == range(START + 5, END + 3)
    assert result.transform.scale_x == strip("shot.mask").transform.scale_x == shot.transform.scale_x
    assert not strip("shot.hull").mute


def check_a_moved_meta_keeps_its_frames():
    select(movie())
    with sequencer():
        bpy.ops.sequencer.meta_make()
    (meta,) = strips()
    key(strip("shot"), "color_multiply", {START: 1, END: 1.2})
    meta.facecast.portrait = str(CLIPS / "portrait.png")
    trim(meta, START, START + 3)
    assert len(render(meta)) == 3
    move(meta, START + 7)
    meta.transform.offset_x = 4
    scene().frame_set(START + 9)
    assert render(meta) == []
    strip("shot").use_flip_x = True
    assert len(render(meta)) == 3


def check_handles_and_a_longer_cut():
    shot = movie()
    trim(shot, START + 3, START + 6)
    shot.facecast.handles = 2
    assert render(shot) == [f"{number:06}.png" for number in range(2, 9)]
    result = strip("shot.facecast")
    assert (timing(result).shown, timing(result).reach) == (timing(shot).shown, range(START + 1, START + 8))
    trim(shot, START, START + 9)
    bpy.ops.facecast.show_source()
    before = timeline(WHOLE)
    bpy.ops.facecast.show_source()
    render(shot)
    assert timing(result).shown == timing(shot).shown
    difference = changed(before, timeline(WHOLE))
    assert not (difference & ~mask_on_screen("shot", WHOLE)).any()
    assert difference[:9].any(axis=(1, 2)).all()


def check_a_split_shot_takes_its_own_half_of_the_result():
    shot = movie()
    render(shot)
    split(START + 4, *strips())
    count = len(names())
    (tail,) = (each for each in strips() if each.type == "MOVIE" and each != shot)
    rest = timeline(range(START + 4, END))
    render(shot)
    assert np.array_equal(timeline(range(START + 4, END)), rest), "The tail must keep its frames"
    head = timeline(range(START, START + 4))
    tail.facecast_opacity = 0
    render(tail)
    assert len(names()) == count == 10
    assert np.array_equal(timeline(range(START, START + 4)), head)
    after = timeline(range(START + 4, END))
    for each in strips():
        each.mute = each.type != "MOVIE"
    assert np.array_equal(timeline(range(START + 4, END)), after)


def check_an_out_of_date_result_is_marked():
    shot = movie()
    key(shot, "facecast_head", {START: 1, END: 0.5})
    key(shot, "blend_alpha", {START: 1, END: 0.5})
    render(shot)
    scene().frame_set(START + 4)
    for each in list(strips()):
        move(each, START + 2)
    bpy.ops.wm.save_mainfile()
    bpy.ops.wm.revert_mainfile()
    shot = strip("shot")
    assert not is_stale(shot)
    for owner, name, value in (
        (shot, "facecast_feather", 4),
        (shot.facecast, "mode", "animate"),
        (shot.facecast, "portrait", str(CLIPS / "group.png")),
        (shot, "use_reverse_frames", True),
    ):
        original = getattr(owner, name)
        setattr(owner, name, value)
        assert is_stale(shot), name
        setattr(owner, name, original)
        assert not is_stale(shot), name
    key(shot, "facecast_head", {END + 2: 0})
    addon("host.results.review").tag(shot)
    assert strip("shot.facecast").color_tag == addon("host.results.result_strips").STALE


def check_one_click_makes_a_mask_that_follows_the_transform():
    shot = movie()
    shot.transform.offset_x, shot.transform.scale_y = -30, 0.8
    render(shot)
    before, face = timeline(WHOLE), mask_on_screen("shot", WHOLE)
    red = colour(10, (1, 0, 0))
    red.blend_type = "ALPHA_OVER"
    select(shot, red)
    assert bpy.ops.facecast.use_mask(role="mask") == {"FINISHED"}
    painted = changed(before, timeline(WHOLE))
    assert not (painted & ~face).any()
    assert painted.sum() > 0.7 * face.sum()


def assert_held_out(shot, held):
    """`held` is where the holdout covers the screen, well inside its edge, and `~held` far outside it."""
    frames = timing(shot).shown
    before = timeline(frames)
    render(shot)
    difference = changed(before, timeline(frames), 1)
    assert not (difference & held).any(), (difference & held).sum(axis=(1, 2))
    assert difference.sum(axis=(1, 2)).min() > 30


def check_a_strip_as_the_holdout():
    shot = movie()
    trim(shot, START + 2, START + 5)
    shot.use_flip_x, shot.transform.rotation, shot.transform.offset_x = True, 0.2, -12
    shot.transform.scale_x, shot.transform.origin = 0.9, (0.3, 0.5)
    bar = colour(1, (1, 1, 1), name="bar")
    bar.transform.scale_x, bar.blend_type = 0.1, "ALPHA_OVER"
    key(bar.transform, "offset_x", {START + 2: -26, START + 4: -6})
    shot.mute = True
    white = timeline(timing(shot).shown)[..., 0] == 255
    shot.mute, bar.mute, shot.facecast.holdout = False, True, "bar"
    held = white & np.roll(white, 3, axis=2) & np.roll(white, -3, axis=2)
    assert_held_out(shot, held)
    face = mask_on_screen("shot", timing(shot).shown)
    shot.facecast.holdout = ""
    render(shot)
    assert (mask_on_screen("shot", timing(shot).shown) & ~face & held).sum(axis=(1, 2)).min() > 50


def check_a_blender_mask_as_the_holdout():
    shot = movie()
    trim(shot, START, START + 2)
    shot.facecast.holdout = half_mask().name
    assert_held_out(shot, np.arange(108)[:, None] > 57)
    shot.facecast.holdout = "Nothing"
    with raises('no strip, mask or file is called "Nothing"'):
        render(shot)


def check_the_preview_is_the_frame_that_renders():
    shot = movie()
    shot.use_reverse_frames, shot.transform.rotation = True, 0.1
    frame = range(START + 3, START + 4)
    scene().frame_set(frame[0])
    plain = timeline(frame)
    assert bpy.ops.facecast.preview() == {"FINISHED"}
    preview = addon("host.results.preview")
    assert not preview.is_due()
    shown = strip("shot.preview")
    assert (timing(shown).shown, shown.transform.rotation) == (frame, shot.transform.rotation)
    clean = pixels(shown.directory + shown.elements[0].filename)
    assert np.array_equal(timeline(frame), plain), "A preview must never reach Blender's own render"

    for overlay in ("landmarks", "mask", "none"):
        bpy.context.window_manager.facecast.overlay = overlay
        bpy.ops.facecast.preview()
        assert names() == ["shot", "shot.preview"]
        shown = strip("shot.preview")
        marked = changed(clean, pixels(shown.directory + shown.elements[0].filename))
        assert (marked.sum() > 300) == (overlay != "none") and not marked[:, :64].any()
    shot.facecast_feather += 1
    assert preview.is_due()
    shot.facecast_feather -= 1

    bpy.ops.wm.save_mainfile()
    assert names() == ["shot"]
    render(shot)
    assert np.array_equal(pixels(folder_of(shot) / "composite/000007.png"), clean)


def check_the_current_frame_as_reference_even_after_it_is_cut_out():
    shot = movie()
    shot.use_reverse_frames = True
    scene().frame_set(START + 1)
    bpy.ops.facecast.set_reference()
    trim(shot, START + 4, END)
    job = planned(shot).job
    assert (job.faces[0].option("reference"), job.span, job.frames) == (9, range(1, 10), range(1, 7))
    assert len(render(shot)) == 6


def check_each_track_gets_its_own_portrait():
    shot = sequence("pair", numbers=range(1, 5))
    shot.facecast.portrait = str(CLIPS / "group.png")
    bpy.ops.facecast.find_faces()
    faces = addon("host.settings.faces")
    tracks, sitters = faces.tracks[shot.facecast.link.shot], faces.sitters[(CLIPS / "group.png").resolve()]
    assert [(track.number, track.frames) for track in tracks] == [(1, 4), (2, 4)]
    assert [pixels(choice.thumbnail).std() > 10 for choice in (*tracks, *sitters)] == [True] * 4

    def halves():
        render(shot)
        difference = changed(before, timeline(timing(shot).shown), 4)
        return [bool(half.any()) for half in np.split(difference, 2, axis=2)]

    before = timeline(timing(shot).shown)
    bpy.ops.facecast.pick_face(number=2)
    bpy.ops.facecast.pick_face(number=2, in_portrait=True)
    assert sorted(halves()) == [False, True]
    bpy.ops.facecast.add_face()
    shot.facecast.more_faces[0].portrait = str(CLIPS / "portrait.png")
    assert halves() == [True, True]
    picked = [(f.portrait.name, f.option("face"), f.option("portrait_face")) for f in planned(shot).job.faces]
    assert picked == [("group.png", 2, 2), ("portrait.png", 1, 0)]


def check_lost_frames_are_listed_on_the_timelines_own_numbers():
    shot = sequence("covered")
    shot.use_reverse_frames = True
    render(shot)
    (lost,) = addon("host.results.review").of(shot).exposed
    assert lost == range(START, START + 7), lost


def check_a_portrait_from_a_strip_or_an_image():
    shot = movie()
    other = movie("30fps.mp4", "other", 3)
    shot.mute = True
    scene().frame_set(START + 2)
    expected = timeline(range(START + 2, START + 3))[0]
    other.transform.scale_x = 0.5
    select(shot)
    bpy.ops.facecast.take_portrait(strip="other")
    assert shot.facecast.portrait.startswith("//facecast/portraits/")
    assert np.array_equal(pixels(bpy.path.abspath(shot.facecast.portrait)), expected)

    image = bpy.data.images.load(str(CLIPS / "group.png"))
    bpy.ops.facecast.take_portrait(image=image.name)
    assert Path(shot.facecast.portrait) == (CLIPS / "group.png").resolve()
    image.pack()
    bpy.ops.facecast.take_portrait(image=image.name)
    assert np.array_equal(pixels(bpy.path.abspath(shot.facecast.portrait)), pixels(CLIPS / "group.png"))
    assert "portraits" in shot.facecast.portrait


def check_presets_and_copy_to_selected():
    shot = movie()
    bpy.ops.facecast.apply_preset(name="Subtle")
    shot.facecast.smoothing, shot.facecast.reference = "causal", 3
    bpy.ops.facecast.save_preset(name="Mine / yours")
    bpy.ops.facecast.apply_preset(name="Default")
    assert (shot.facecast_expression, shot.facecast.smoothing, shot.facecast.reference) == (1, "centred", 3)
    bpy.ops.facecast.apply_preset(name="Mine / yours")
    assert (round(shot.facecast_expression, 3), shot.facecast.smoothing) == (0.7, "causal")
    bpy.ops.facecast.remove_preset(name="Mine / yours")
    assert addon("host.settings.presets").saved() == {}

    expected = ramp(shot, "facecast_opacity", 0, 0.9)
    other = strips().new_movie("other", str(CLIPS / "plain.mp4"), 2, 30)
    select(shot, other)
    bpy.ops.facecast.copy_to_selected()
    assert (other.facecast.portrait, other.facecast.reference) == (shot.facecast.portrait, 0)
    np.testing.assert_allclose(values(other, "opacity"), expected, atol=1e-4)
    assert bpy.ops.facecast.render() == {"FINISHED"}
    assert {"shot.facecast", "other.facecast"} <= set(names())


def check_ria_net_renders():
    shot = movie()
    trim(shot, START, START + 3)
    shot.facecast.model = "ria-net"
    assert_only_the_face_changes(shot)
    assert "ria-net" in (folder_of(shot) / "shot.json").read_text().lower()


def check_a_project_folder_can_move():
    project = Path(bpy.data.filepath).parent
    for name in ("plain.mp4", "portrait.png"):
        shutil.copy(CLIPS / name, project)
    shot = movie()
    shot.filepath, shot.facecast.portrait = "//plain.mp4", "//portrait.png"
    render(shot)
    expected = timeline(WHOLE)
    bpy.ops.wm.save_mainfile()
    moved = project.rename(project.with_name(project.name + " 100% [é]"))
    bpy.ops.wm.open_mainfile(filepath=str(moved / "edit.blend"))
    assert np.array_equal(timeline(WHOLE), expected)
    assert not is_stale(strip("shot"))
    assert render(strip("shot")) == []
