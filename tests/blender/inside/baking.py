"""A performance as keyframes: the chosen channels and frames, in step with the picture, and taken back."""

import bpy
import numpy as np
from cutting import cut, slip, sources, state
from directing import still
from studio import (
    START,
    addon,
    finish,
    key,
    movie,
    raises,
    render,
    scene,
    select,
    split,
    timeline,
    timing,
    trim,
    values,
)

KEYFRAMES = "host.strips.keyframes"


def curve(shot, name):
    return addon(KEYFRAMES).keyed_curve(shot, f"facecast_{name}")


def keys(shot, name):
    return addon(KEYFRAMES).keys_of(curve(shot, name), 0)


def check_a_bake_renders_alike_and_can_be_edited_and_taken_back():
    shot = movie()
    shot.facecast_brows, frames = 0.2, timing(shot).shown
    render(shot)
    before = timeline(frames)
    bpy.ops.facecast.bake(tolerance=0)
    assert shot.facecast.baked and np.ptp([curve(shot, "jaw").evaluate(frame) for frame in frames]) > 0
    render(shot)
    assert np.abs(timeline(frames) - before).mean() < 0.02

    key(shot, "facecast_jaw", {START + 3: curve(shot, "jaw").evaluate(START + 3) + 0.3})
    for operator in (bpy.ops.facecast.unbake, lambda: None):
        np.testing.assert_allclose(values(shot, "jaw"), 0.3 * (np.arange(10) == 3), atol=1e-3)
        np.testing.assert_allclose(values(shot, "brows"), 0.2, atol=1e-3)
        operator()
    assert addon(KEYFRAMES).animated(shot) == {"facecast_jaw"} and not shot.facecast.baked


def check_the_chosen_channels_and_frames_are_thinned_and_grouped():
    shot = cut(1, 48, at=1)
    bpy.ops.facecast.bake(channels={"Mouth"}, use_range=True, frame_start=11, frame_end=40)
    assert not curve(shot, "blink")
    mouth = [curve(shot, name) for name in ("smile", "jaw", "pucker")]
    assert {each.group.name for each in mouth} == {"shot: Mouth"}
    assert sum(len(each.keyframe_points) for each in mouth) < 3 * 30 / 2
    assert [mouth[1].evaluate(frame) for frame in (1, 10, 41, 48)] == [0] * 4
    assert max(abs(mouth[1].evaluate(frame)) for frame in range(11, 41)) > 0.1
    assert np.abs(values(shot, "jaw")).max() <= 0.031, "The face does what it did, to within the thinning"
    split(25, shot)
    assert all(np.abs(values(piece, "jaw")).max() <= 0.031 and curve(piece, "jaw") for piece in sources())
    select(shot)
    with raises("does not play on those frames"):
        bpy.ops.facecast.bake(use_range=True, frame_start=100, frame_end=101)
    with raises("None of the chosen channels"):
        bpy.ops.facecast.bake(channels={"Head"})


def check_a_bake_stays_in_step_through_a_slip_and_a_longer_cut():
    shot = cut(11, 16, at=1)
    bpy.ops.facecast.bake(tolerance=0)
    for _ in ("before a render", "and after"):
        slip(shot, 2)
        trim(shot, 1, timing(shot).right + 3)
        assert all(np.abs(values(shot, name)).max() < 0.02 for name in ("jaw", "smile", "blink"))
        assert state(shot) != "up to date"
        render(shot)
    start = addon("host.compat").timing(shot).media_start
    assert keys(shot, "jaw")["co"][0] == start + 9


def check_unbake_gives_back_the_editors_own_keys_and_driver():
    shot = movie()
    key(shot, "facecast_gaze_x", {START: 0, START + 2: 0.4, START + 6: 0.4, START + 8: 0})
    shot.driver_add("facecast_brows").driver.expression = "frame / 100"
    before, brows = keys(shot, "gaze_x"), values(shot, "brows")
    for _ in range(2):
        bpy.ops.facecast.bake()
    assert keys(shot, "gaze_x") != before
    np.testing.assert_allclose(values(shot, "brows"), brows, atol=0.031)
    bpy.ops.facecast.unbake()
    assert keys(shot, "gaze_x") == before and len(before["co"]) == 8
    assert values(shot, "brows") == brows and len(addon("host.compat").action_curves(scene())) == 1


def check_a_bake_says_what_it_cuts_off_and_unbake_brings_that_back():
    shot = still(2)
    shot.facecast_smile = 1  # The portrait smiles already.
    handle = addon("host.strips.shots").claim(shot)
    assert "smile is cut off" in finish(addon("host.settings.baking").bake(handle, 0, ["Mouth"], None, 0))
    bpy.ops.facecast.unbake()
    assert values(shot, "smile") == [1, 1]
