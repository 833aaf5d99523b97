"""Blender's own export never shows an actor by accident, and says that it is synthetic."""

import shutil
from pathlib import Path
from unittest import SkipTest

import bpy
import numpy as np
from cutting import cut, file_at, state
from interface import draw
from studio import (
    addon,
    colour,
    effect,
    exported,
    meta_around,
    new_file,
    pixels,
    render,
    scene,
    scratch,
    sequence,
    set_up,
    shows_the_source,
    strip,
    strips,
    timeline,
    timing,
    with_portrait,
    written_by,
)

FRAMES = range(1, 4)


def is_black(frames=FRAMES):
    return not exported(frames)[..., :3].any()


def check_a_shot_that_is_not_rendered_or_is_uncovered():
    shot = cut(1, 3, at=1)
    assert is_black() and not shot.modifiers and timeline(FRAMES).any()
    assert "It is exported black" in draw()
    effect("CROSS", 4, FRAMES, shot, colour(3, (1, 0, 0), range(2, 5)))
    assert shows_the_source(FRAMES) == []
    render(shot)
    expected = exported(FRAMES)
    bpy.ops.facecast.show_source()
    assert np.array_equal(exported(FRAMES), expected)


def check_a_shot_inside_a_scene_strip():
    shot, edit = cut(1, 3, at=1), scene()
    reel = bpy.data.scenes.new("Reel")
    strips(set_up(reel)).new_scene("edit", edit, 1, 1).scene_input = "SEQUENCER"

    def through_the_reel():
        with bpy.context.temp_override(scene=reel):
            return exported(FRAMES)

    assert not through_the_reel()[..., :3].any()
    render(shot)
    bpy.ops.facecast.show_source()
    assert np.array_equal(through_the_reel(), [pixels(file_at(strip("shot.facecast"), n)) for n in FRAMES])


def check_a_render_from_before_the_face_had_a_portrait():
    shot = cut(1, 3, at=1)
    shot.facecast.mode = "retouch"
    assert not is_black(), "A retouch is of the actor's own face"
    render(shot)
    shot.facecast.mode = "face-replace"
    assert is_black()
    render(shot)
    shot.facecast_feather = 3
    assert state(shot) == "out of date" and not is_black()


def check_a_deleted_frame_is_made_again():
    shot = cut(1, 3, at=1)
    render(shot)
    expected = exported(FRAMES)
    file_at(strip("shot.facecast"), 2).unlink()
    assert state(shot) == "missing" and shows_the_source(FRAMES) == []
    assert written_by(bpy.ops.facecast.render_all) == ["000002.png"]
    assert state(shot) == "up to date" and np.array_equal(exported(FRAMES), expected)


def check_an_undo_past_save_as_says_where_it_looked():
    render(cut(1, 3, at=1))
    for _ in range(2):
        bpy.ops.ed.undo_push()
    bpy.ops.wm.save_as_mainfile(filepath=str((elsewhere := scratch()) / "edit.blend"))
    bpy.ops.ed.undo_push()
    bpy.ops.ed.undo()
    found = addon("host.results.review").of(strip("shot"))
    assert found.state == "missing" and str(elsewhere.resolve() / "facecast") in found.reason
    bpy.ops.facecast.render_all()
    assert state(strip("shot")) == "up to date" and not is_black()


def check_out_of_date_says_why():
    shot = cut(1, 2, at=1)
    portrait = Path(shutil.copy(shot.facecast.portrait, scratch() / "other.png"))
    render(shot)
    for owner, name, value, word in (
        (shot, "facecast_smile", 0.5, "setting"),
        (shot, "strobe", 2, "footage"),
        (shot.facecast, "portrait", str(portrait), "portrait"),
        (shot.facecast, "face", 1, "faces"),
    ):
        setattr(owner, name, value)
        found = addon("host.results.review").of(shot)
        assert found.state == "out of date" and word in found.reason and found.reason in draw()


def check_each_file_keeps_its_own_working_space():
    if bpy.app.version < (5, 0):
        raise SkipTest("This Blender has one working space")
    files = {}
    for space in ("Linear Rec.709", "ACEScg"):
        new_file()
        bpy.ops.wm.set_working_color_space(working_space=space)
        meta = with_portrait(meta_around(sequence("exr", "{}.exr", range(1, 3))))
        meta.name = "group"
        render(meta)
        bpy.ops.wm.save_mainfile()
        files[bpy.data.filepath] = space
    for file, space in files.items():
        bpy.ops.wm.open_mainfile(filepath=file)
        assert render(strip("group")) == [] and strip("group.facecast").colorspace_settings.name == space


def check_an_export_is_labelled_as_synthetic():
    shot, provenance, output = cut(1, 2, at=1), addon("engine.core.provenance"), scene().render

    def export(container, codec="H264"):
        is_movie = container in ("MPEG4", "MKV", "WEBM")
        if bpy.app.version >= (5, 0):
            output.image_settings.media_type = "VIDEO" if is_movie else "IMAGE"
        output.image_settings.file_format = "FFMPEG" if is_movie else container
        if is_movie:
            output.ffmpeg.format, output.ffmpeg.codec = container, codec
        output.filepath, scene().frame_end = f"{(folder := scratch())}/", 2
        bpy.ops.render.render(animation=True)
        return max(folder.iterdir())

    kinds = [("MPEG4",), ("PNG",), ("MKV",), ("WEBM", "WEBM"), ("JPEG",), ("OPEN_EXR",)]
    assert not any(provenance.SOURCE_TYPE.encode() in export(*kind).read_bytes() for kind in kinds)
    render(shot)
    video, picture, *others = files = [export(*kind) for kind in kinds]
    assert all(provenance.XMP.encode() in file.read_bytes() for file in (video, picture))
    assert all(provenance.SOURCE_TYPE.encode() in file.read_bytes() for file in others), files
    assert timing(strips().new_movie("export", str(video), 20, 1)).length == 2
    assert np.array_equal(pixels(picture), pixels(file_at(strip("shot.facecast"), 2)))
    assert not output.use_stamp_note
