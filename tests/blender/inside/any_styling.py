"""However the strip is framed, graded or layered, the result lines up with it in pixels."""

from unittest import SkipTest

import bpy
import numpy as np
from studio import (
    END,
    LENGTH,
    SIZE,
    START,
    addon,
    assert_only_the_face_changes,
    colour,
    effect,
    half_mask,
    key,
    movie,
    render,
    scene,
    strip,
    timeline,
    trim,
)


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
    assert len(strip("shot.shot").modifiers) == 3 and not shot.modifiers


def check_graded_and_masked_where_it_does_not_fill_the_frame():
    mask = half_mask()
    key(mask.layers[0], "alpha", {1: 0.5, LENGTH: 1})
    shot = movie()
    trim(shot, START + 4, START + 7)
    shot.transform.scale_x, shot.transform.offset_y = 0.8, -4
    modifier = shot.modifiers.new("Lift", "BRIGHT_CONTRAST")
    modifier.bright, modifier.input_mask_type, modifier.input_mask_id = 20, "ID", mask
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
