"""The mask strips, and holdouts."""

import bpy
import numpy as np
from studio import (
    START,
    WHOLE,
    changed,
    colour,
    half_mask,
    key,
    mask_on_screen,
    movie,
    outer,
    raises,
    render,
    select,
    timeline,
    timing,
    trim,
)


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
    held[:, [0, -1]] = False  # These rows are mixed with what lies beyond the screen, and the bar.
    assert_held_out(shot, held)
    face = mask_on_screen("shot", timing(shot).shown)
    shot.facecast.holdout = ""
    render(shot)
    assert (mask_on_screen("shot", timing(shot).shown) & ~face & held).sum(axis=(1, 2)).min() > 50


def check_a_holdout_is_drawn_over_a_shot_strip_as_it_is_seen():
    shot = movie()
    trim(shot, START, START + 1)
    render(shot)
    outer(shot).transform.offset_y, shot.facecast.holdout = -20, half_mask().name
    bpy.ops.facecast.show_source()
    assert_held_out(shot, np.arange(108)[:, None] > 57)


def check_a_blender_mask_as_the_holdout():
    shot = movie()
    trim(shot, START, START + 2)
    shot.facecast.holdout = half_mask().name
    assert_held_out(shot, np.arange(108)[:, None] > 57)
    shot.facecast.holdout = "Nothing"
    with raises('no strip, mask or file is called "Nothing"'):
        render(shot)
