"""A second render makes only what has changed, and keeps the editor's changes."""

import shutil
from pathlib import Path

import bpy
import numpy as np
from cutting import sources
from studio import (
    CLIPS,
    END,
    LENGTH,
    START,
    WHOLE,
    addon,
    changed,
    key,
    mask_on_screen,
    move,
    movie,
    names,
    outer,
    render,
    scene,
    select,
    sequencer,
    split,
    strip,
    strips,
    timeline,
    timing,
    trim,
)


def is_stale(shot):
    return addon("host.results.review").of(shot).is_due


def check_rendering_again_keeps_frames_strips_and_the_editors_changes():
    shot = movie()
    key(shot, "facecast_opacity", {START: 1, END - 2: 1, END - 1: 0.5})
    assert len(render(shot)) == LENGTH
    meta, result = outer(shot), strip("shot.facecast")
    meta.name, meta.channel, meta.blend_alpha, result.transform.offset_x = "mine", 9, 0.7, 3
    meta.modifiers.new("Mine", "BRIGHT_CONTRAST")
    trim(meta, START + 2, END)
    strip("shot.hull").mute = False
    assert render(shot) == []

    key(shot, "facecast_opacity", {END - 1: 0.2})
    shot.transform.scale_x = 0.9
    shot.modifiers.new("Theirs", "WHITE_BALANCE")
    move(shot, START + 3)
    redone = render(shot)
    assert "000010.png" in redone and "000001.png" not in redone and len(redone) <= 4
    assert names() == ["mine", "shot", "shot.facecast", "shot.hull", "shot.mask", "shot.occlusion"]
    assert (meta.channel, round(meta.blend_alpha, 3), result.transform.offset_x) == (9, 0.7, 3)
    assert [[modifier.name for modifier in each.modifiers] for each in (meta, result)] == [
        ["Mine"],
        ["Theirs"],
    ]
    assert timing(meta).shown == range(START + 5, END + 3)
    assert result.transform.scale_x == strip("shot.mask").transform.scale_x == shot.transform.scale_x
    assert not strip("shot.hull").mute


def check_a_moved_meta_keeps_its_frames():
    select(movie())
    with sequencer():
        bpy.ops.sequencer.meta_make()
    (meta,) = strips()
    key(strip("shot"), "color_multiply", {START: 1, END: 1.2})
    meta.facecast.portrait, meta.facecast.handles = str(CLIPS / "portrait.png"), 0
    trim(meta, START, START + 3)
    assert len(render(meta)) == 3
    move(meta, START + 7)
    outer(meta).transform.offset_x = 4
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
    assert (timing(shot).shown, timing(result).shown) == (
        range(START + 3, START + 6),
        range(START + 1, START + 8),
    )
    trim(shot, START + 1, START + 8)
    assert not is_stale(shot), "A cut can be nudged within its handles"
    trim(shot, START, START + 9)
    bpy.ops.facecast.show_source()
    before = timeline(WHOLE)
    render(shot)
    assert timing(result).shown == WHOLE
    difference = changed(before, timeline(WHOLE))
    assert not (difference & ~mask_on_screen("shot", WHOLE)).any()
    assert difference[:9].any(axis=(1, 2)).all()


def check_a_split_shot_takes_its_own_half_of_the_result():
    shot = movie()
    render(shot)
    split(START + 4, *strips())
    count = len(names())
    _, tail = sources()
    rest = timeline(range(START + 4, END))
    render(shot)
    assert np.array_equal(timeline(range(START + 4, END)), rest), "The tail must keep its frames"
    head = timeline(range(START, START + 4))
    tail.facecast_opacity = 0
    render(tail)
    assert len(names()) == count == 12
    assert np.array_equal(timeline(range(START, START + 4)), head)
    after = timeline(range(START + 4, END))
    select(tail)
    bpy.ops.facecast.revert()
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
    assert outer(shot).color_tag == addon("host.results.review").STALE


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
