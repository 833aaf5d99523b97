"""Keyframes and drivers reach the job, and stay with their strip."""

import bpy
import numpy as np
from studio import (
    END,
    LENGTH,
    START,
    WHOLE,
    addon,
    changed,
    key,
    move,
    movie,
    planned,
    ramp,
    render,
    scene,
    select,
    sequencer,
    split,
    strips,
    timeline,
    timing,
    trim,
    values,
)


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
    shot.facecast.mode = "animate"  # Only there does every control apply.
    expected = {
        p.name: ramp(shot, f"facecast_{p.name}", *p.limits)
        for p in addon("engine.core.spec.parameters").KEYABLE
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
    assert len({planned(piece).job.output for piece in pieces}) == 1


def check_a_fade_over_a_held_frame():
    shot = movie()
    trim(shot, END - 2, END + 3)
    key(shot, "facecast_opacity", {END: 1, END + 2: 0})
    before = timeline(range(END, END + 3))
    render(shot)
    assert changed(before, timeline(range(END, END + 3))).any(axis=(1, 2)).tolist() == [True, True, False]
