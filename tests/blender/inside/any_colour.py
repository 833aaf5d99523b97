"""Whatever the depth and colour space, the result matches its source outside the mask."""

from unittest import SkipTest

import bpy
import numpy as np
from any_styling import check_animate_shows_the_portrait_fitted_to_the_frame
from studio import (
    CLIPS,
    END,
    START,
    assert_only_the_face_changes,
    colour,
    folder_of,
    meta_around,
    movie,
    pixels,
    render,
    scene,
    sequence,
    strip,
    strips,
    timeline,
    timing,
    trim,
    with_portrait,
)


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
    assert not (meta.mute or sound.mute or strip(f"{meta.name}.shot").mute), "Its sound must go on playing"


def check_filmic_and_agx():
    for transform, start in (("Filmic", START), ("AgX", 20)):
        scene().view_settings.view_transform = transform
        assert_only_the_face_changes(movie(name=transform, start=start), direct=True)


def check_a_still_with_a_colour_profile_cuts_against_its_animation():
    shot = movie()
    trim(shot, START, START + 1)
    still = strips().new_image("still", str(CLIPS / "profiled/1.png"), 1, START + 1)
    shot.facecast.portrait, shot.facecast.mode = still.directory + "/1.png", "animate"
    render(shot)
    animated, plain = timeline(range(START, START + 2))
    assert np.array_equal(animated[:, :64], plain[:, :64]) and np.abs(animated - plain).mean() < 1
