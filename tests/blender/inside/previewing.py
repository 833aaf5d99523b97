"""The preview fills ahead of the playhead, plays, and wipes to the original."""

from unittest import mock

import bpy
import numpy as np
from cutting import cut, file_at, state
from interface import draw
from studio import (
    RENDERED,
    addon,
    fill_preview,
    key,
    names,
    pixels,
    previewed,
    render,
    scene,
    strip,
    timeline,
)


def on_screen(frames):
    """What the editor sees, the preview included."""
    with mock.patch.object(addon("host.results.preview"), "hide"):
        return timeline(frames)


def check_the_preview_fills_ahead_and_plays_what_a_render_gives():
    shot, frames = cut(1, 6, at=1), range(1, 7)
    key(shot, "facecast_smile", {1: 0, 6: 1})
    scene().frame_set(4)
    bpy.ops.facecast.preview()
    assert all(np.array_equal(previewed(frame), previewed(4)) for frame in frames), (
        "Never the untouched picture"
    )
    fill_preview(2)
    assert not np.array_equal(previewed(6), previewed(5)) and np.array_equal(previewed(1), previewed(4))
    assert {"3 of 6 frames ready", "facecast.loop", "wipe"} <= draw().keys()
    assert fill_preview() == 3
    scene().frame_set(2)
    assert fill_preview() == 0, "Moving the playhead makes nothing again"
    playing = on_screen(frames)

    before, shot.facecast_smile = previewed(2), -1
    assert fill_preview() == 1 and not np.array_equal(previewed(2), before), (
        "A slider shows before it is keyed"
    )
    scene().frame_set(3)
    assert fill_preview() == 1 and np.array_equal(previewed(2), before), "It springs back, and costs no frame"
    render(shot)
    assert names() == RENDERED and np.array_equal(timeline(frames), playing)


def check_the_preview_keeps_to_the_scenes_preview_range():
    cut(1, 8, at=1)
    scene().use_preview_range, scene().frame_preview_start, scene().frame_preview_end = True, 3, 5
    scene().frame_set(3)
    bpy.ops.facecast.preview()
    assert fill_preview() == 2 and "3 of 3 frames ready" in draw()
    bpy.ops.facecast.end_preview()
    assert scene().use_preview_range and names() == ["shot"]


def check_the_wipe_shows_the_original_on_the_left():
    shot, frames, session = cut(1, 2, at=1), range(1, 3), bpy.context.window_manager.facecast
    plain, session.wipe = timeline(frames), 0.7
    edge, seen = round(0.7 * 192), []
    for _ in ("before a render", "and after"):
        bpy.ops.facecast.preview()
        fill_preview()
        seen.append(on_screen(frames))
        assert state(shot) != "uncovered"
        render(shot)
    result = np.stack([pixels(file_at(strip("shot.facecast"), frame)) for frame in frames])
    assert (result != plain)[:, :, :edge].any() and (result != plain)[:, :, edge:].any()
    for picture in seen:
        assert np.array_equal(picture, np.concatenate([plain[:, :, :edge], result[:, :, edge:]], axis=2))
    bpy.ops.facecast.preview()
    bpy.ops.wm.save_mainfile()
    assert names() == RENDERED and state(shot) == "up to date"
