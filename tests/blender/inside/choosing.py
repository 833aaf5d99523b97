"""Previewing, and choosing the reference, the faces, the portrait, a preset and the model."""

import shutil
from pathlib import Path

import bpy
import numpy as np
from studio import (
    CLIPS,
    END,
    START,
    addon,
    assert_only_the_face_changes,
    changed,
    fill_preview,
    folder_of,
    movie,
    names,
    pixels,
    planned,
    previewed,
    ramp,
    render,
    scene,
    select,
    sequence,
    split,
    strip,
    strips,
    timeline,
    timing,
    trim,
    values,
)


def check_the_preview_is_the_frame_that_renders():
    shot = movie()
    shot.use_reverse_frames, shot.transform.rotation = True, 0.1
    frame = range(START + 3, START + 4)
    scene().frame_set(frame[0])
    plain = timeline(frame)
    assert bpy.ops.facecast.preview() == {"FINISHED"}
    preview = addon("host.results.preview")
    assert strip("shot.preview").transform.rotation == shot.transform.rotation
    clean = previewed(frame[0])
    assert np.array_equal(timeline(frame), plain), "A preview must never reach Blender's own render"

    for overlay in ("landmarks", "mask", "none"):
        bpy.context.window_manager.facecast.overlay = overlay
        bpy.ops.facecast.preview()
        assert names() == ["shot", "shot.preview"]
        marked = changed(clean, previewed(frame[0]))
        assert (marked.sum() > 300) == (overlay != "none") and not marked[:, :64].any()
    fill_preview()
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
    found = addon("host.results.review").of(shot)
    assert (found.exposed, found.blurred) == ([], [range(START, START + 5)]), found
    shot.facecast.when_lost = "plate"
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


def check_a_portrait_that_is_a_folder_or_a_clip():
    shot = movie()
    trim(shot, START, START + 2)
    shot.property_unset("facecast_shape")
    folder = Path(bpy.data.filepath).with_name("person")
    folder.mkdir()
    shutil.copy(CLIPS / "portrait.png", folder / "a.png")
    for portrait in (CLIPS / "plain.mp4", "//person/"):
        shot.facecast.portrait = str(portrait)
        assert len(render(shot)) == 2
    review = addon("host.results.review")
    assert review.of(shot).state == review.UP_TO_DATE
    shutil.copy(CLIPS / "group.png", folder / "a.png")
    assert (
        addon("host.results.digests").of(shot)
        != addon("host.results.rendered").of(strip("shot.facecast")).digest
    )


def check_pieces_that_were_split_before_any_render_agree_on_one_person():
    shot = movie("reverse.mp4")
    split(START + 8, shot)
    lesser, lead = sorted(strips(), key=lambda piece: timing(piece).left)
    shown = [timing(piece).shown for piece in (lesser, lead)]
    before = [*map(timeline, shown)]
    scene().frame_set(START)
    bpy.ops.facecast.preview(strip=lesser.name)
    shutil.rmtree(bpy.path.abspath("//facecast"))  # What was learnt of the pieces goes with the folder.
    for piece in (lesser, lead):
        render(piece)
    assert [
        bool(changed(old, timeline(frames), 4).any()) for old, frames in zip(before, shown, strict=True)
    ] == [False, True]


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
