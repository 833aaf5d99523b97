"""Whatever the strip, the result lines up with it in time and in pixels."""

from unittest import SkipTest

import bpy
import numpy as np
from studio import (
    CLIPS,
    LENGTH,
    SIZE,
    START,
    addon,
    assert_only_the_face_changes,
    colour,
    effect,
    folder_of,
    half_mask,
    key,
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
    set_up,
    strip,
    strips,
    timeline,
    timing,
    trim,
    with_portrait,
)

END = START + LENGTH


def added_from_the_menu(file):
    """Unlike `new_movie`, the Add menu adapts a movie to the scene's rate."""
    options = bpy.ops.sequencer.movie_strip_add.get_rna_type().properties.keys()
    staying = {name: False for name in options if name.startswith("move_strips")}  # Headless, moving crashes.
    with sequencer():
        bpy.ops.sequencer.movie_strip_add(
            filepath=str(CLIPS / file),
            channel=2,
            sound=False,
            use_framerate=False,
            set_view_transform=False,
            **staying,
        )
    shot = with_portrait(strip(file))
    move(shot, START)
    return shot


def retime(shot, percent):
    select(shot)
    with sequencer():
        bpy.ops.sequencer.retiming_segment_speed_set(speed=percent)
    assert len(shot.retiming_keys)


def meta_around(*members):
    select(*members)
    with sequencer():
        bpy.ops.sequencer.meta_make()
    return members[0].parent_meta()


def check_the_sample_clip():
    scene().render.resolution_x, scene().render.resolution_y = 640, 360
    shot = movie("sample.mp4", start=-299)
    trim(shot, 1, 5)
    assert_only_the_face_changes(shot, direct=True)
    assert names() == ["shot", "shot.facecast", "shot.hull", "shot.mask", "shot.occlusion"]
    results = [strip(name) for name in names()[1:]]
    assert [result.mute for result in results] == [False, True, True, True]
    assert {timing(result).shown for result in results} == {range(1, 5)}
    assert len({each.channel for each in (shot, *results)}) == 5
    assert shot.mute


def check_trimmed_with_a_hold_offset():
    shot = movie()
    setattr(
        shot, "content_trim_start" if hasattr(shot, "content_trim_start") else "animation_offset_start", 2
    )
    trim(shot, timing(shot).left + 1, timing(shot).right - 2)
    assert_only_the_face_changes(shot, direct=True)


def check_held_past_both_ends():
    shot = movie()
    trim(shot, START - 2, END + 2)
    assert_only_the_face_changes(shot, direct=True)


def check_reversed_and_trimmed():
    shot = movie()
    shot.use_reverse_frames = True
    trim(shot, START + 3, END + 1)
    assert_only_the_face_changes(shot, direct=True)


def check_reversed_with_a_strobe():
    shot = movie()
    shot.strobe, shot.use_reverse_frames = 3, True
    assert_only_the_face_changes(shot, direct=True)


def check_another_rate_frame_for_frame():
    sound = strips().new_sound("sound", str(CLIPS / "plain.mp4"), 1, 30)
    adapted = added_from_the_menu("60fps.mp4")
    move(adapted, 30)
    trim(adapted, 31, 33)
    neighbours = sound, adapted, meta_around(sound, adapted)
    before = [*map(timing, neighbours)]
    assert_only_the_face_changes(movie("30fps.mp4"), direct=True)
    assert ([*map(timing, neighbours)], scene().render.fps) == (before, 24)


def check_60_fps_adapted_to_24():
    shot = added_from_the_menu("60fps.mp4")
    assert timing(shot).length == 4
    assert_only_the_face_changes(shot, direct=True)


def check_12_fps_adapted_to_24():
    """Blender 4.5 and 5.2 repeat different frames."""
    shot = added_from_the_menu("12fps.mp4")
    trim(shot, START + 3, START + 10)
    assert_only_the_face_changes(shot, direct=True)


def check_23_976_fps_adapted_to_24():
    """The lengths are the same, yet the frames need not be."""
    assert_only_the_face_changes(added_from_the_menu("ntsc.mp4"), direct=True)


def check_variable_rate():
    assert_only_the_face_changes(movie("variable.mp4"), direct=True)


def check_timestamps_a_tick_late():
    shot = movie("late.mp4")
    trim(shot, START, START + 4)
    assert_only_the_face_changes(shot, direct=True)


def check_29_97_in_matroskas_milliseconds():
    scene().render.fps, scene().render.fps_base = 30, 1.001
    shot = movie("ntsc.mkv")
    trim(shot, START + 12, START + 20)
    assert_only_the_face_changes(shot, direct=True)


def check_other_containers():
    for place, file in enumerate(("disc.mpg", "broadcast.ts", "camera.mxf", "mjpeg.avi", "h264.avi")):
        shot = movie(file, file, start=START + 15 * place)
        trim(shot, timing(shot).left + 5, timing(shot).right)
        assert_only_the_face_changes(shot, direct=file != "h264.avi")


def check_a_keyed_webm():
    colour(1, (0.1, 0.6, 0.2))
    assert_only_the_face_changes(movie("keyed.webm"), direct=True)


def check_a_mirroring_tag_which_blender_ignores():
    shot = movie("mirrored.mp4")
    trim(shot, START, START + 3)
    assert_only_the_face_changes(shot, direct=False)


def check_a_speed_ramp():
    shot = added_from_the_menu("plain.mp4")
    select(shot)
    with sequencer():
        scene().frame_current = START + 3
        bpy.ops.sequencer.retiming_key_add(timeline_frame=START + 3)
        bpy.ops.sequencer.retiming_key_add(timeline_frame=START + 7)
    shot.retiming_keys[1].timeline_frame += 2
    assert len(shot.retiming_keys) == 4
    assert_only_the_face_changes(shot, direct=True)


def check_a_keyed_strobe():
    shot = movie()
    key(shot, "strobe", {START: 1, END: 4})
    assert_only_the_face_changes(shot, direct=True)


def check_retimed_before_frame_zero():
    shot = added_from_the_menu("30fps.mp4")
    retime(shot, 150)
    move(shot, -2)
    assert_only_the_face_changes(shot, range(timing(shot).right), direct=True)


def check_rotation_tags():
    if bpy.app.version < (4, 4):
        raise SkipTest("This Blender shows such movies on their side")
    assert_only_the_face_changes(movie("turned.mp4"), direct=True)
    assert_only_the_face_changes(movie("inverted.mp4", "inverted", start=20), direct=True)


def check_rotated_scaled_cropped_and_flipped():
    colour(1, (0.1, 0.6, 0.2))
    shot = movie()
    shot.transform.rotation, shot.transform.scale_x, shot.transform.scale_y = 0.3, 0.83, 0.7
    shot.transform.origin, shot.crop.max_x, shot.crop.min_y, shot.use_flip_x = (0.4, 0.6), 6, 3, True
    key(shot.transform, "offset_x", {START: -6, END: 9})
    assert_only_the_face_changes(shot, direct=True)


def check_scaled_to_fill_the_frame():
    scene().render.resolution_x, scene().render.resolution_y = 288, 162
    colour(1, (1, 1, 1))
    shot = movie()
    trim(shot, START, START + 3)
    shot.transform.scale_x = shot.transform.scale_y = 1.5
    assert_only_the_face_changes(shot, direct=True)


def check_faded():
    colour(1, (0.1, 0.6, 0.2))
    shot = movie()
    key(shot, "blend_alpha", {START: 0.4, END: 1})
    assert_only_the_face_changes(shot, direct=True)


def check_graded_with_modifiers():
    shot = movie()
    shot.color_saturation, shot.color_multiply = 1.4, 0.9
    shot.modifiers.new("Warm", "COLOR_BALANCE").color_balance.gain = (1.3, 1, 0.8)
    curves = shot.modifiers.new('An "S" curve', "CURVES").curve_mapping
    curves.curves[3].points.new(0.3, 0.45)
    curves.update()
    key(shot.modifiers.new("Flash", "BRIGHT_CONTRAST"), "bright", {START: 0, END: 15})
    assert_only_the_face_changes(shot, direct=True)


def check_an_animated_mask_modifier_on_a_trimmed_strip():
    mask = half_mask()
    key(mask.layers[0], "alpha", {1: 0.5, LENGTH: 1})
    shot = movie()
    trim(shot, START + 4, START + 7)
    modifier = shot.modifiers.new("Wipe", "MASK")
    modifier.input_mask_type, modifier.input_mask_id = "ID", mask
    assert_only_the_face_changes(shot, direct=True)


def check_under_a_title():
    shot = movie()
    title = colour(3, (1, 1, 0))
    title.transform.scale_x = title.transform.scale_y = 0.15
    title.blend_type = "ALPHA_OVER"
    colour(4, (1, 0, 0))
    scene().sequence_editor.channels[4].mute = True
    assert_only_the_face_changes(shot)
    sizes = {(element.orig_width, element.orig_height) for element in strip("shot.hull").elements}
    assert sizes <= {(0, 0), SIZE}, "With any other size, Blender may skip a frame as hidden behind the title"


def check_in_a_dissolve():
    shot = movie()
    effect("CROSS", 3, range(END - 3, END), shot, colour(1, (0, 0, 0.5), range(END - 3, END + 3)))
    assert_only_the_face_changes(shot, range(START, END - 1))


def check_a_speed_effect():
    shot = movie()
    trim(shot, START + 1, END - 4)
    speed = with_portrait(effect("SPEED", 3, timing(shot).shown, shot))
    with raises("put the portrait on that"):
        render(shot)
    assert_only_the_face_changes(speed, direct=False)


def check_filmic_and_agx():
    for transform, start in (("Filmic", START), ("AgX", 20)):
        scene().view_settings.view_transform = transform
        assert_only_the_face_changes(movie(name=transform, start=start), direct=True)


def check_part_of_an_image_sequence_reversed_and_held():
    shot = sequence(numbers=range(2, 10))
    shot.use_reverse_frames = True
    trim(shot, START + 1, END)
    assert_only_the_face_changes(shot, direct=True)


def check_a_retimed_image_sequence():
    shot = sequence(numbers=range(1, 7))
    setattr(
        shot, "content_trim_start" if hasattr(shot, "content_trim_start") else "animation_offset_start", 1
    )
    retime(shot, 75)
    assert_only_the_face_changes(shot, direct=True)


def check_a_folder_with_two_sequences():
    assert_only_the_face_changes(sequence("mixed", "b{}.png", range(1, 5)), direct=False)


def check_a_single_still():
    shot = sequence(numbers=[3])
    trim(shot, START, START + 4)
    assert_only_the_face_changes(shot, direct=True)


def check_frames_with_alpha():
    colour(1, (0.1, 0.6, 0.2))
    assert_only_the_face_changes(sequence("alpha"), direct=True)


def check_frames_with_a_colour_profile():
    assert_only_the_face_changes(sequence("profiled", numbers=range(1, 5)))


def check_full_range_bt709():
    assert_only_the_face_changes(movie("bt709-full.mp4"), direct=True)


def check_10_bit_keeps_its_depth_and_look():
    shot = movie("10bit.mp4")
    assert_only_the_face_changes(shot, direct=True, tolerance=2)
    (first,) = folder_of(shot).glob("composite/000001.*")
    assert bpy.data.images.load(str(first)).is_float


def check_hdr_keeps_its_look():
    assert_only_the_face_changes(movie("hlg.mp4"), tolerance=2)


def check_exr_keeps_its_highlights():
    scene().view_settings.view_transform, scene().view_settings.exposure = "AgX", -1
    shot = sequence("exr", "{}.exr")
    assert_only_the_face_changes(shot, direct=True)
    assert max(bpy.data.images.load(str(folder_of(shot) / "composite/000001.exr")).pixels) == 6


def check_exr_in_a_meta_keeps_its_highlights():
    scene().view_settings.view_transform, scene().view_settings.exposure = "AgX", -1
    meta = with_portrait(meta_around(sequence("exr", "{}.exr", range(1, 4))))
    assert_only_the_face_changes(meta, direct=False, tolerance=1)


def assert_the_mask_keeps_its_values(shot):
    frames = range(timing(shot).left, timing(shot).left + 1)
    white = colour(20, (1, 1, 1), frames)
    white.blend_type = "REPLACE"
    modifier = white.modifiers.new("Face", "MASK")
    modifier.input_mask_type, modifier.input_mask_strip = "STRIP", strip(f"{shot.name}.mask")
    stored = pixels(min(folder_of(shot).glob("mask/*.png")))[..., 0]
    assert ((stored > 60) & (stored < 200)).any()
    assert np.abs(timeline(frames)[0, ..., 3] - stored)[1:].max() <= 1
    strips().remove(white)


def check_colour_on_each_route():
    """It also runs under other colour configurations."""
    for place, file in enumerate(("plain.mp4", "10bit.mp4", "30fps.mp4")):
        shot = movie(file, file, start=20 + 10 * place)
        trim(shot, timing(shot).left, timing(shot).left + 2)
        deep = file == "10bit.mp4"  # Blender 5 may take it for linear light, and then renders it itself.
        assert_only_the_face_changes(shot, direct=None if deep else True, tolerance=2 * deep)
    assert_the_mask_keeps_its_values(shot)
    meta = with_portrait(meta_around(movie(name="inner", start=50)))
    trim(meta, 50, 52)
    assert_only_the_face_changes(meta, direct=False, tolerance=1)
    check_animate_shows_the_portrait_fitted_to_the_frame()


def check_a_wide_working_space():
    if bpy.app.version < (5, 0):
        raise SkipTest("This Blender has one working space")
    bpy.ops.wm.set_working_color_space(working_space="ACEScg")
    meta = with_portrait(meta_around(sequence("exr", "{}.exr", range(1, 3))))
    assert_only_the_face_changes(meta, direct=False, tolerance=1)


def check_a_meta_under_agx():
    scene().view_settings.view_transform = "AgX"
    colour(1, (0.1, 0.6, 0.2))
    inner = movie()
    inner.use_reverse_frames, inner.use_flip_x = True, True
    sound = strips().new_sound("sound", str(CLIPS / "plain.mp4"), 3, START)
    meta = with_portrait(meta_around(inner, sound))
    trim(meta, START + 2, END - 3)
    # Downwards, because Blender 4.5 leaves the top right pixel of any mask uninitialised.
    meta.blend_alpha, meta.transform.offset_y = 0.8, -7
    assert_only_the_face_changes(meta, direct=False)
    assert not meta.mute, "Its sound must go on playing"


def check_inside_a_meta():
    retimed = added_from_the_menu("plain.mp4")
    retime(retimed, 200)
    plain = movie(start=timing(retimed).right)
    meta = meta_around(retimed, plain)
    meta.transform.scale_x, meta.use_flip_x = 0.9, True
    trim(meta, START + 1, timing(meta).right)
    assert_only_the_face_changes(retimed, range(START + 1, timing(retimed).right), direct=True)
    assert_only_the_face_changes(plain, direct=True)
    assert strip("shot.facecast").parent_meta() == meta


def check_a_movie_clip_strip():
    clip = bpy.data.movieclips.load(str(CLIPS / "plain.mp4"))
    shot = with_portrait(strips().new_clip("shot", clip, 2, START))
    trim(shot, START + 2, START + 5)
    assert_only_the_face_changes(shot, direct=False)


def check_a_scene_strip_of_another_edit():
    other = bpy.data.scenes.new("Other")
    movie(start=1, container=set_up(other))
    other.frame_end = 5
    shot = with_portrait(strips().new_scene("nested", other, 2, START))
    shot.scene_input = "SEQUENCER"
    assert_only_the_face_changes(shot, direct=False)


def check_a_scene_strip_through_its_camera():
    """The set is a backdrop that plays the footage."""
    stage = bpy.data.scenes.new("Stage")
    set_up(stage)
    stage.render.engine, stage.frame_end = "CYCLES", 2
    stage.cycles.samples, stage.cycles.use_denoising, stage.cycles.filter_width = 1, False, 0.01
    stage.camera = bpy.data.objects.new("Camera", bpy.data.cameras.new("Camera"))
    stage.collection.objects.link(stage.camera)
    stage.world = bpy.data.worlds.new("Backdrop")
    stage.world.cycles.sampling_method = "NONE"
    if bpy.app.version < (5, 0):
        stage.world.use_nodes = True
    tree = stage.world.node_tree
    texture, window = tree.nodes.new("ShaderNodeTexImage"), tree.nodes.new("ShaderNodeTexCoord")
    texture.image = bpy.data.images.load(str(CLIPS / "plain.mp4"))
    texture.image_user.frame_duration, texture.image_user.use_auto_refresh = LENGTH, True
    tree.links.new(window.outputs["Window"], texture.inputs["Vector"])
    tree.links.new(texture.outputs["Color"], tree.nodes["Background"].inputs["Color"])
    shot = with_portrait(strips().new_scene("filmed", stage, 2, START))
    assert_only_the_face_changes(shot, direct=False, tolerance=1)
    describe = addon("host.strips.picture").describe_scenery
    before = describe(stage)
    assert describe(stage) == before
    tree.nodes["Background"].inputs["Strength"].default_value = 0.5
    assert describe(stage) != before


def check_animate_shows_the_portrait_fitted_to_the_frame():
    shot = movie()
    shot.facecast.mode, shot.use_flip_x, shot.transform.rotation = "animate", True, 0.5
    render(shot)
    result = strip("shot.facecast")
    assert (result.transform.scale_y, result.transform.rotation, result.use_flip_x) == (108 / 256, 0, False)
    shown = timeline(range(START, START + 1))[0, :, 42:150, :3]
    portrait = addon("host.strips.shots").absolute(shot.facecast.portrait)
    expected = np.reshape(bpy.data.images.load(str(portrait)).pixels, (-1, 4))[:, :3].mean(axis=0) * 255
    assert np.abs(shown.mean(axis=(0, 1)) - expected).max() < 6
