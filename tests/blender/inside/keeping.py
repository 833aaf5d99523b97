"""Finished renders, painted frames and people stay as they were, until the editor says otherwise."""

import shutil
from pathlib import Path

import bpy
import numpy as np
from cutting import cut, file_at, state
from interface import draw
from studio import (
    CLIPS,
    START,
    addon,
    changed,
    finish,
    folder_of,
    key,
    meta_around,
    movie,
    new_file,
    outer,
    pixels,
    raises,
    render,
    scene,
    scratch,
    select,
    sequence,
    strip,
    strips,
    timeline,
    timing,
    trim,
    with_portrait,
)

FRAMES = range(1, 4)


def project():
    return Path(bpy.data.filepath).parent


def paint(file):
    image = bpy.data.images.load(str(file))
    image.pixels[:4] = 1, 0, 1, 1
    image.save()
    bpy.data.images.remove(image)


def check_a_render_after_save_as_leaves_the_first_file_as_it_was():
    shot = cut(1, 3, at=1)
    render(shot)
    first, expected = bpy.data.filepath, timeline(FRAMES)
    bpy.ops.wm.save_mainfile()
    bpy.ops.wm.save_as_mainfile(filepath=str(project() / "second.blend"))
    shot.facecast.portrait = str(CLIPS / "group.png")
    trim(shot, 2, 4)
    assert len(render(shot)) == 2
    assert changed(timeline(FRAMES), expected).any(axis=(1, 2)).all()
    bpy.ops.facecast.clean_up()
    bpy.ops.wm.open_mainfile(filepath=first)
    assert np.array_equal(timeline(FRAMES), expected)
    assert state(strip("shot")) == "up to date"


def check_frames_come_along_from_an_unsaved_file_and_into_another_folder():
    new_file(saved=False)
    render(cut(1, 3, at=1))
    made = file_at(strip("shot.facecast"), 1).stat()
    first, second = scratch(), scratch()
    shutil.copy2(CLIPS / "portrait.png", first)
    for folder in (first, second):
        bpy.ops.wm.save_as_mainfile(filepath=str(folder / "edit.blend"))
        if folder == first:
            strip("shot").facecast.portrait = "//portrait.png"
        render(strip("shot"))
        assert folder.resolve() in folder_of(strip("shot")).parents
        assert file_at(strip("shot.facecast"), 1).stat().st_mtime_ns == made.st_mtime_ns


def check_a_cancel_keeps_the_result_and_restore_brings_back_the_one_before():
    shot = cut(1, 3, at=1)
    render(shot)
    first = timeline(FRAMES)
    with raises("no earlier render"):
        bpy.ops.facecast.restore()
    shot.facecast_opacity = 0.5
    task = addon("host.process.tasks").Task(
        addon("host.results.rendering").render(addon("host.strips.shots").claim(shot))
    )
    while task.status.stage != "Rendering":
        task.advance()
    task.steps.close()
    assert np.array_equal(timeline(FRAMES), first)
    render(shot)
    second = timeline(FRAMES)
    assert changed(first, second).any()
    for expected, standing in ((first, "out of date"), (second, "up to date")):
        bpy.ops.facecast.restore()
        assert np.array_equal(timeline(FRAMES), expected) and state(shot) == standing
    shot.facecast_opacity = 1
    assert render(shot) == [] and np.array_equal(timeline(FRAMES), first)


def check_a_painted_frame_is_kept_and_listed_and_stays_with_its_render():
    shot = cut(1, 3, at=1)
    render(shot)
    paint(file_at(strip("shot.facecast"), 2))
    painted = timeline(FRAMES)
    assert render(shot) == []
    assert addon("host.results.review").of(shot).painted == [range(2, 3)] and "Painted" in draw()
    key(shot, "facecast_opacity", {2: 1, 3: 0.5})
    assert render(shot) == ["000003.png"]
    assert np.array_equal(timeline(FRAMES)[1], painted[1])
    shot.facecast.portrait = str(CLIPS / "group.png")
    assert len(render(shot)) == 3
    assert changed(timeline(FRAMES), painted, 4)[1].sum() > 30
    assert "stays with the version" in " ".join(filter(None, draw()))
    bpy.ops.facecast.restore()
    assert np.array_equal(timeline(FRAMES)[1], painted[1])


def check_paint_on_a_frame_that_two_renders_share_changes_only_one():
    shot = cut(1, 3, at=1)
    render(shot)
    first = timeline(FRAMES)
    key(shot, "facecast_opacity", {2: 1, 3: 0.5})
    assert render(shot) == ["000003.png"]
    paint(file_at(strip("shot.facecast"), 1))
    bpy.ops.facecast.restore()
    assert np.array_equal(timeline(FRAMES), first)


def check_clean_up_keeps_a_farms_chunks():
    shot = cut(1, 3, at=1)
    for opacity, chunk, left in ((1, "1-2", ["000003.png"]), (0.5, "1-2", ["000003.png"]), (0.7, "1-3", [])):
        shot.facecast_opacity = opacity
        bpy.ops.wm.save_mainfile()
        assert addon("operators.command").main(["--frames", chunk]) == 0
        bpy.ops.wm.revert_mainfile()
        bpy.ops.facecast.clean_up()
        shot = strip("shot")
        assert render(shot) == left
    bpy.ops.wm.save_mainfile()
    bpy.ops.facecast.clean_up()
    assert len([*project().glob("**/composite/*")]) == 3


def check_clean_up_keeps_the_frames_of_a_file_that_has_been_renamed():
    render(cut(1, 3, at=1))
    bpy.ops.wm.save_mainfile()
    first, approved, frames = bpy.data.filepath, project() / "approved/cut.blend", []
    approved.parent.mkdir()
    for turn, opacity in enumerate((0.5, 0.7)):  # The second takes the name that the first had.
        frames.append(timeline(FRAMES))
        bpy.ops.wm.save_as_mainfile(filepath=str(approved))
        approved.rename(approved.with_stem(f"final {turn}"))
        bpy.ops.wm.open_mainfile(filepath=first)
        strip("shot").facecast_opacity = opacity
        render(strip("shot"))
        bpy.ops.wm.save_mainfile()
        bpy.ops.facecast.clean_up()
    spared = addon("host.results.storage").unused.spared
    assert len(spared) == 2 and "cut.blend, now missing" in spared[1]
    assert "2 more: unfinished, or in a missing file" in draw()

    latest = timeline(FRAMES)
    bpy.ops.wm.open_mainfile(filepath=str(approved.with_stem("final 0")))
    assert np.array_equal(timeline(FRAMES), frames[0])
    bpy.ops.wm.open_mainfile(filepath=first)
    assert len([*project().glob("**/composite/*")]) == 9
    bpy.ops.facecast.clean_up(everything=True)
    assert len([*project().glob("**/composite/*")]) == 6, "The file that was opened is accounted for"
    assert np.array_equal(timeline(FRAMES), latest)


def check_a_metas_folder_holds_no_copy_of_the_scene():
    meta = with_portrait(meta_around(cut(1, 3, at=1, name="inner")))
    strip("inner").facecast.portrait = ""
    assert len(render(meta)) == 3
    files = [file for file in (project() / "facecast").rglob("*") if file.is_file()]
    assert not [file for file in files if file.suffix == ".blend" or str(CLIPS).encode() in file.read_bytes()]

    (left := folder_of(meta) / ".facecast/strips").mkdir()  # Where Facecast 0.2 put it.
    (left / "scene.blend").touch()
    bpy.ops.facecast.clean_up()
    assert not [*(project() / "facecast").rglob("*.blend")] and render(meta) == []


def check_clean_up_deletes_what_no_file_shows():
    shot, gone = cut(1, 3, at=1), cut(5, 6, at=5, name="gone")
    gone.facecast.face = 1  # So that it has a folder of its own.
    bpy.ops.facecast.render_all()
    abandoned, old = folder_of(gone), folder_of(shot)
    (old / "composite/notes.txt").write_text("mine")
    strips().remove(outer(gone))
    for opacity in (0.5, 0.7):
        shot.facecast_opacity = opacity
        render(shot)
        if opacity == 0.5:
            (project() / "copies").mkdir()
            copy, middle = project() / "copies/middle.blend", timeline(FRAMES)
            bpy.ops.wm.save_as_mainfile(filepath=str(copy), copy=True)
    latest = timeline(FRAMES)
    bpy.ops.wm.save_mainfile()

    def size():
        return sum(file.stat().st_size for file in (project() / "facecast").rglob("*") if file.is_file())

    storage, before = addon("host.results.storage"), size()
    finish(storage.measure())
    unused = storage.unused
    assert size() == before and unused.versions == 2
    bpy.ops.facecast.clean_up()
    assert 0 <= before - size() - unused.size < 1000
    assert not abandoned.exists() and [*(old / "composite").iterdir()] == [old / "composite/notes.txt"]
    assert np.array_equal(timeline(FRAMES), latest) and render(shot) == []
    bpy.ops.wm.open_mainfile(filepath=str(copy))
    assert np.array_equal(timeline(FRAMES), middle)

    (project().parent / "broken.blend").write_text("BLENDER")
    bpy.ops.wm.open_mainfile(filepath=str(project().parent / "edit.blend"))
    with raises("broken.blend cannot be read"):
        bpy.ops.facecast.clean_up()


def sides(shot):
    """Whether the result changes the left half, and the right."""
    mask = pixels(file_at(strip(f"{shot.name}.mask"), timing(shot).left))[..., 0]
    return [bool(half.any()) for half in np.split(mask, 2, axis=1)]


def check_a_person_keeps_their_number_through_a_trim_a_retime_and_in_other_strips():
    shot = sequence("entrance", numbers=range(1, 21))
    shot.facecast.face = 1
    render(shot)
    assert sides(shot) == [True, False]
    (others,) = addon("host.results.review").of(shot).others
    assert others.stop == START + 20 and any(
        "other face" in marker.name for marker in scene().timeline_markers
    )
    trim(shot, START + 14, START + 20)
    assert render(shot) == [] and sides(shot) == [True, False]
    shot.use_deinterlace = True  # Now Blender supplies the frames, and they are new footage to the engine.
    assert len(render(shot)) == 6 and sides(shot) == [True, False]

    shot.name, shot.use_deinterlace = "first", False
    other = sequence("entrance", numbers=range(15, 21))
    other.facecast.portrait = ""
    select(shot)
    bpy.ops.facecast.cast_on_same_file()
    assert render(other) == [] and sides(other) == [True, False]


def check_small_things_are_said_plainly():
    shot = movie()
    trim(shot, START, START + 2)
    render(shot)
    shot.facecast.portrait = str(CLIPS) + "-gone"
    with raises("is missing: choose it again"):
        render(shot)
    strips(outer(shot)).remove(shot)
    select(strip("shot.shot"))
    assert any("source strip has gone" in (text or "") for text in draw())

    reason = "CUDA out of memory. " + "Tried to allocate more. " * 20 + "\nSee the documentation."
    log = f'A warning\nTraceback (most recent call last):\n  File "x.py"\n    go()\nRuntimeError: {reason}'
    assert addon("host.process.worker")._cause(log, 1).split() == f"RuntimeError: {reason}".split()
    remark = "objc[812]: Class AVFFrameReceiver is implemented in both av and cv2."
    assert addon("host.process.worker")._cause(f"Abort trap\n{remark}", 1) == "Abort trap"
    assert addon("host.process.worker")._cause(f"{remark}\n{remark}", 3) == "exit status 3"
    endless = addon("host.process.worker")._cause(log + " And more." * 500, 1)
    assert endless.startswith("RuntimeError: CUDA") and endless.endswith("console") and len(endless) < 1000
