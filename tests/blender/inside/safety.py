"""Errors, interruptions, the job history, the command line and stored files."""

import contextlib
import io
import os
import runpy
import sys
from pathlib import Path
from unittest import mock

import bpy
from studio import (
    CLIPS,
    LENGTH,
    PACKAGE,
    RENDERED,
    START,
    addon,
    changed,
    finish,
    folder_of,
    key,
    movie,
    names,
    new_file,
    pixels,
    raises,
    render,
    scene,
    scratch,
    sequence,
    strip,
    strips,
    timeline,
    timing,
    trim,
)

HERE = Path(__file__).parent


def started(shot):
    """A render as the interface runs it, taken as far as the engine's first report."""
    tasks = addon("host.process.tasks")
    task = tasks.Task(addon("host.results.rendering").render(addon("host.strips.shots").claim(shot)))
    tasks.queue.append(task)
    while not addon("host.process.runtime")._worker or not task.status.total:
        task.advance()
    return task


def completed(task):
    try:
        return finish(task.steps)
    except addon("engine.core.errors").FacecastError as error:
        return str(error)
    finally:
        addon("host.process.tasks").cancel(task)


def command(*arguments):
    with contextlib.redirect_stderr(io.StringIO()) as errors:
        return addon("operators.command").main(list(arguments)), errors.getvalue()


def check_each_fault_is_one_clear_error():
    shot = movie()
    with raises('no strip called "typo"'):
        bpy.ops.facecast.render(strip="typo")
    for name, value, text in (
        ("portrait", "", "Choose a portrait"),
        ("portrait", "//gone.png", "//gone.png is missing"),
        ("portrait", str(CLIPS / "gap/9.png"), "face"),
        ("version", 99, "A newer Facecast"),
    ):
        original = getattr(shot.facecast, name)
        setattr(shot.facecast, name, value)
        with raises(text):
            render(shot)
        setattr(shot.facecast, name, original)
    shot.filepath = "//gone.mp4"
    with raises("gone.mp4 is missing"):
        render(shot)
    strips().remove(shot)
    with raises("No face found in shot"):
        render(sequence("gap", numbers=range(7, 10)))
    assert names() == ["shot"]


def check_odd_strip_names_stay_text():
    for start, name in enumerate(('../../a "b" \\ %04d #1', "顔" * 21)):
        shot = movie(name=name, start=20 * start)
        trim(shot, 20 * start, 20 * start + 2)
        key(shot, "blend_alpha", {0: 0.5, 30: 1})
        assert len(render(shot)) == 2
        results = addon("host.strips.links").results_of(shot)
        assert sorted(each.name.rpartition(".")[2] for each in results) == [
            "facecast",
            "hull",
            "mask",
            "occlusion",
        ]
        (composite,) = addon("host.strips.links").results_of(shot, "composite")
        assert (
            addon("host.results.rendered").shot_folder(composite).parent
            == Path(bpy.path.abspath("//facecast")).resolve()
        )
        assert addon("host.strips.keyframes").animated(composite.parent_meta()) == {"blend_alpha"}


def check_an_unsaved_file():
    new_file(saved=False)
    shot = movie()
    trim(shot, START, START + 2)
    render(shot)
    assert Path(os.environ["FACECAST_HOME"]).resolve() in folder_of(shot).parents
    assert timeline(timing(shot).shown)[..., 3].all()


def check_one_undo_removes_the_result():
    shot = movie()
    trim(shot, START, START + 2)
    bpy.ops.ed.undo_push()
    bpy.ops.facecast.render("EXEC_DEFAULT", True, strip="shot")
    assert names() == RENDERED
    bpy.ops.ed.undo()
    assert names() == ["shot"]


def check_undo_rename_and_delete_during_a_render():
    movie()
    bpy.ops.ed.undo_push()
    task = started(strip("shot"))
    bpy.ops.ed.undo_push()
    bpy.ops.ed.undo()
    assert not strip("shot").facecast.link.shot
    completed(task)
    assert names() == RENDERED

    task = started(movie(name="second", start=30))
    strip("second").name = "renamed"
    completed(task)
    assert "renamed.facecast" in names()

    task = started(movie(name="third", start=50))
    strips().remove(strip("third"))
    assert '"third" has gone' in completed(task)
    assert len(names()) == 12


def check_opening_a_file_cancels_and_the_job_resumes_from_the_history():
    shot = movie("sample.mp4", start=-299)
    trim(shot, 1, 25)
    file = bpy.data.filepath
    started(shot)
    bpy.ops.wm.save_mainfile()
    worker = addon("host.process.runtime")._worker.process
    bpy.ops.wm.open_mainfile(filepath=file)
    assert addon("host.process.tasks").queue == []
    worker.wait(10)

    bpy.ops.facecast.refresh_jobs()
    session = bpy.context.window_manager.facecast
    (session.job_index,) = (
        n for n, job in enumerate(session.jobs) if job.output.startswith(str(Path(file).parent))
    )
    assert session.jobs[session.job_index].state == "cancelled"
    bpy.ops.facecast.resume_job()
    assert "shot.facecast" in names()
    bpy.ops.facecast.refresh_jobs()
    session.job_index = 0
    assert addon("host.results.history").selected().state == "done"

    video = scratch() / "out.mp4"
    bpy.ops.facecast.export_job(filepath=str(video))
    assert timing(strips().new_movie("picture", str(video), 10, 1)).length == 24
    assert abs(timing(strips().new_sound("sound", str(video), 11, 1)).length - 24) <= 2


def check_an_export_through_blender_has_the_timelines_sound():
    shot = movie()
    shot.use_deinterlace = True
    trim(shot, START, START + 6)
    strips().new_sound("sound", str(CLIPS / "plain.mp4"), 1, START)
    render(shot)
    bpy.ops.facecast.refresh_jobs()
    bpy.context.window_manager.facecast.job_index = 0
    video = scratch() / "out.mp4"
    bpy.ops.facecast.export_job(filepath=str(video))
    assert timing(strips().new_movie("picture", str(video), 10, 1)).length == 6
    import aud  # It exists only once bpy is loaded.

    assert abs(aud.Sound(str(video)).data()).max() > 0.05
    assert (scene().frame_start, scene().frame_end) == (1, 250)


def check_a_farm_renders_ranges_that_the_last_pass_only_gathers():
    shot = movie()
    shot.use_reverse_frames = True
    movie(name="other", start=40)
    bpy.ops.wm.save_mainfile()
    output = Path(bpy.path.abspath("//facecast"))
    for frames, written in (("1-7", [8, 9, 10]), ("8-30", range(1, LENGTH + 1))):
        bpy.ops.wm.revert_mainfile()
        assert command("--frames", frames) == (0, "")
        assert sorted(int(path.stem) for path in output.glob("*/composite/*.png")) == list(written)
        assert names() == ["other", "shot"]
    stamps = {path: path.stat().st_mtime_ns for path in output.glob("*/composite/*.png")}
    bpy.ops.wm.revert_mainfile()
    assert command("render", "--strip", "shot", "--save") == (0, "")
    assert stamps == {path: path.stat().st_mtime_ns for path in output.glob("*/composite/*.png")}
    bpy.ops.wm.revert_mainfile()
    assert len(names()) == 7


def check_the_command_returns_a_true_exit_code():
    assert command()[0] == 1
    broken, sound = movie(name="broken"), movie(name="sound", start=20)
    trim(sound, 20, 22)
    broken.facecast.portrait = "//gone.png"
    status, errors = command()
    assert (status, len(errors.splitlines())) == (1, 1)
    assert "sound.facecast" in names()
    assert command("--strip", "typo")[0] == 1
    assert command("--frames", "9-3")[0] == 2
    assert command("doctor") == (0, "")
    assert "torch" in str(addon("host.process.runtime").facts).lower()


def run_example(name, *arguments):
    with mock.patch.object(sys, "argv", ["blender", "--", *map(str, arguments)]):
        runpy.run_path(str(HERE.parents[2] / "examples" / name), run_name="__main__")


def check_the_example_that_animates_a_portrait():
    run_example("animate_portrait.py", CLIPS / "portrait.png", folder := scratch(), 8)
    assert timing(strips().new_movie("video", str(folder / "portrait.mp4"), 20, 1)).length == 8
    first, *_, shut = map(pixels, sorted(folder.glob("facecast/*/composite/*")))
    assert changed(first, shut, 20).sum() > 30


def check_the_example_script():
    run_example("render_shot.py", CLIPS / "portrait.png", CLIPS / "plain.mp4", folder := scratch())
    bpy.ops.wm.open_mainfile(filepath=str(folder / "shot.blend"))
    assert "shot.facecast" in names()
    assert timing(strips().new_movie("video", str(folder / "shot.mp4"), 20, 1)).length == LENGTH


def check_a_stored_file_of_format_1():
    bpy.ops.wm.open_mainfile(filepath=str(HERE.parent / "format-1.blend"))
    project = scratch()
    bpy.ops.wm.save_as_mainfile(filepath=str(project / "edit.blend"), relative_remap=False)
    for name in ("plain.mp4", "portrait.png", "group.png"):
        (project / name).write_bytes((CLIPS / name).read_bytes())
    shot = strip("shot")
    assert shot.facecast.version == 1
    job = finish(addon("host.results.plan").make(addon("host.strips.shots").claim(shot))).job
    first, second = job.faces
    assert (job.model, job.mode, job.span) == ("ria-net", "motion-transfer", range(2, 10))
    assert job.output.parent == project.resolve() / "renders"
    assert (first.portrait.name, first.option("smoothing"), first.option("reference")) == (
        "portrait.png",
        "causal",
        4,
    )
    assert (first.value("opacity", 3), first.value("opacity", 8), first.value("feather", 3)) == (0, 1, 2.5)
    assert (second.portrait.name, second.option("face"), second.option("portrait_face")) == (
        "group.png",
        2,
        1,
    )


def check_a_project_of_0_1_0_shows_its_frames_and_renders_again():
    project = runpy.run_path(str(HERE.parents[1] / "stored_project.py"))["unpack"](scratch())
    (stored,) = (pixels(path) for path in project.glob("facecast/*/composite/000002.png"))
    frame = range(START + 1, START + 2)
    bpy.ops.wm.open_mainfile(filepath=str(project / "edit.blend"))
    assert not changed(timeline(frame)[0], stored).any()
    shot = strip("shot")
    assert (shot.facecast.face, shot.facecast_feather) == (2, 2.5)
    shot.facecast_feather = 1
    assert len(render(shot)) == 3
    assert names() == RENDERED
    difference = changed(timeline(frame)[0], stored)
    assert difference[:, :84].any() and not difference[:, 84:].any(), "Face 2 is on the left"


def check_a_project_of_0_2_0_shows_its_frames_restores_and_renders_again():
    project = runpy.run_path(str(HERE.parents[1] / "stored_project.py"))["unpack"](scratch(), "0.2.0")
    (folder,), frame = project.glob("facecast/*"), range(START + 1, START + 2)
    first, second, third = (pixels(folder / name / "composite/000002.png") for name in ("", "v2", "v3"))

    def shows(picture):
        return not changed(timeline(frame)[0], picture).any()

    bpy.ops.wm.open_mainfile(filepath=str(project / "edit.blend"))
    assert shows(third) and not shows(second)
    for expected in (second, third):
        bpy.ops.facecast.restore()
        assert shows(expected)
    shot = strip("shot")
    assert (shot.facecast.face, shot.facecast_opacity) == (2, 1)
    shot.facecast_opacity = 0.1
    assert len(render(shot)) == 3 and (folder / "versions/v4/composite").is_dir()
    assert names() == RENDERED
    difference = changed(timeline(frame)[0], third)
    assert difference[:, :84].any() and not difference[:, 84:].any(), "Face 2 is on the left"
    bpy.ops.facecast.restore()
    assert shows(third)

    moved = (project / "first.blend").rename(scratch() / "first.blend")
    bpy.ops.facecast.clean_up()
    assert (folder / "v2").is_dir(), "Facecast 0.2 did not note which renders the missing file shows"
    moved.rename(project / "first.blend")
    bpy.ops.facecast.clean_up()
    assert not (folder / "v2").exists() and shows(third)
    bpy.ops.wm.open_mainfile(filepath=str(project / "first.blend"))
    assert shows(first)


def check_blenders_python_is_left_alone():
    shot = movie()
    trim(shot, START, START + 2)
    render(shot)
    assert not {"torch", "cv2", "PIL"} & sys.modules.keys()
    assert not any("facecast" in Path(entry).parts[-1:] for entry in sys.path)
    assert scene().frame_current == 1


def check_set_up_respects_online_access():
    python = os.environ.pop("FACECAST_PYTHON")
    try:
        with raises("The engine is not set up"):
            render(movie())
        for operator in (bpy.ops.facecast.setup, bpy.ops.facecast.download_model):
            with raises("Online access is off"):
                operator()
        assert not addon("host.process.runtime").environment_folder().exists()
    finally:
        os.environ["FACECAST_PYTHON"] = python


def check_disabling_the_extension_ends_the_worker():
    bpy.ops.facecast.refresh_jobs()
    worker = addon("host.process.runtime")._worker.process
    bpy.ops.preferences.addon_disable(module=PACKAGE)
    assert worker.wait(10) == 0
    assert not hasattr(bpy.context.window_manager, "facecast")
    bpy.ops.preferences.addon_enable(module=PACKAGE)
    assert bpy.ops.facecast.refresh_jobs() == {"FINISHED"}
