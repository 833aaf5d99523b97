"""The facecast command, and the job history through it."""

import json
import os
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from facecast.cli import doctor
from facecast.compositing.stages.foreground import Foreground
from facecast.core.spec.job import Curve
from facecast.core.spec.job_data import job_to_data
from facecast.jobs import history
from facecast.jobs.job_file import load_jobs
from facecast.jobs.run import run
from facecast.media.opening import open_footage
from footage_kit import bars, describe, encode, save_frames
from job_rig import COUNT, contents, facecast, picture, plates, stop_at, with_settings
from PIL import Image

pytestmark = pytest.mark.usefixtures("own_home")


def test_render_takes_awkward_names_and_gives_the_same_frames(job, unbroken, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    portrait, clip = (
        shutil.copy(job.faces[0].portrait, "-顔 [1].png"),
        shutil.copy(job.driving, "-i %d é.mp4"),
    )
    options = ["--output=-out %03d [é]", "--video=-pipe:1 %d.mp4", "--frames", "3-4"]
    assert facecast("render", *options, "--", portrait, clip) == 0
    assert contents(Path("-out %03d [é]"))["composite/000004.png"] == unbroken["composite/000004.png"]
    assert open_footage(Path("-pipe:1 %d.mp4")).count == 2
    assert "2 rendered, 0 kept" in capsys.readouterr().out


def test_set_reaches_the_frames(job):
    assert (
        facecast(
            "render", job.faces[0].portrait, job.driving, "-o", job.output, "--span=2-2", "--set=opacity=0"
        )
        == 0
    )
    assert np.array_equal(
        picture(job.output, "composite", 2), next(open_footage(job.driving).read(range(2, 3)))
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("bars.png CLIP", "No face"),
        ("PORTRAIT bars.mp4", "No face"),
        ("absent.png CLIP", "no image file at"),
        ("PORTRAIT absent.mp4", "no video or folder of frames at"),
        ("page.pth.tar CLIP", "not an image"),
        ("PORTRAIT CLIP --model fomm --checkpoint page.pth.tar", "web page"),
        ("PORTRAIT CLIP --model fomm --checkpoint bars.png", "not a checkpoint"),
        ("PORTRAIT CLIP --set feathr=2", "did you mean feather?"),
        ("PORTRAIT CLIP --set feather", "NAME=VALUE"),
        ("PORTRAIT CLIP --mode animated", "did you mean animate?"),
        ("PORTRAIT CLIP --frames 5-99999999999999999999", "choose within 1-12"),
        ("PORTRAIT CLIP --video out.gif", "end its name in .mp4"),
        ("PORTRAIT CLIP -o bars.png", "is a file"),
        ("PORTRAIT CLIP -o bars.png/out", "check the path"),
    ],
)
def test_bad_input_gives_one_line(job, tmp_path, monkeypatch, capfd, arguments, message):
    monkeypatch.chdir(tmp_path)
    Image.fromarray(bars(128, 128)).save("bars.png")
    encode(tmp_path / "bars.mp4", np.stack([bars()] * 3))
    Path("page.pth.tar").write_text("<!DOCTYPE html><title>Sign in</title>")
    files = {"PORTRAIT": job.faces[0].portrait, "CLIP": job.driving}
    assert facecast("render", "-o", "out", *(files.get(word, word) for word in arguments.split())) == 1
    (line,) = capfd.readouterr().err.splitlines()
    assert message in line
    assert not contents(job.output)


def test_a_mistyped_command_gives_one_line(capsys):
    with pytest.raises(SystemExit, match="2"):
        facecast("render", "portrait.png")
    (line,) = capsys.readouterr().err.splitlines()
    assert "--output" in line


def save_jobs(path, *jobs):
    path.write_text("\n---\n".join(json.dumps(job_to_data(job)) for job in jobs))
    return path


def test_run_goes_on_past_a_job_that_fails(job, tmp_path, capsys):
    faulty = replace(job, driving=tmp_path / "absent.mp4", output=tmp_path / "first")
    jobs = save_jobs(tmp_path / "jobs.yaml", faulty, replace(job, video=tmp_path / "whole.mp4"))
    assert facecast("run", jobs, "--frames", "2-3") == 1
    assert capsys.readouterr().err.startswith("facecast: first: There is no video")
    assert len(list(job.output.glob("composite/*"))) == 2
    assert not (tmp_path / "whole.mp4").exists()
    failed = history.records()[1]
    assert (failed.state, "absent.mp4" in failed.error) == ("failed", True)


def test_run_refuses_jobs_that_would_undo_each_other(job, tmp_path, capsys):
    assert facecast("run", save_jobs(tmp_path / "jobs.yaml", job, replace(job, mode="animate"))) == 1
    assert "Two different jobs write to" in capsys.readouterr().err
    assert not job.output.exists()


def test_a_job_is_listed_resumed_and_exported(job, unbroken, tmp_path, capsys):
    with pytest.raises(KeyboardInterrupt):
        run(job, stop_at(4))
    assert facecast("jobs") == 0
    listing = capsys.readouterr().out
    assert "cancelled, rendering 4/12" in listing and "portrait.png on clip.mp4" in listing
    assert facecast("jobs", "export", 1, tmp_path / "cut.mp4") == 1
    assert "resume the job" in capsys.readouterr().err

    assert facecast("jobs", "resume", 1) == 0
    assert contents(job.output) == unbroken
    (entry,) = history.records()
    assert (entry.job, entry.state, entry.done, entry.total) == (job, "done", COUNT, COUNT)
    assert entry.seconds > 0
    for _ in range(2):
        assert facecast("jobs", "export", 1, tmp_path / "cut.mp4") == 0
    assert open_footage(tmp_path / "cut.mp4").count == COUNT

    capsys.readouterr()
    assert facecast("jobs", "show", 1) == 0
    (tmp_path / "again.yaml").write_text(capsys.readouterr().out)
    assert load_jobs(tmp_path / "again.yaml") == [job]
    assert facecast("jobs", "resume", 2) == 1


@pytest.mark.skipif(sys.platform != "linux", reason="stands in for xdg-open")
def test_open_hands_the_folder_to_the_desktop(job, tmp_path, monkeypatch):
    with history.Attempt(job, print):
        job.output.mkdir()
    (tmp_path / "xdg-open").write_text('#!/bin/sh\nprintf %s "$1" > "$0.asked"')
    (tmp_path / "xdg-open").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert facecast("jobs", "open", 1) == 0
    assert (tmp_path / "xdg-open.asked").read_text() == str(job.output)


def test_another_process_tells_running_from_interrupted(job, own_home):
    script = """
import os
from engine.jobs import history
(entry,) = history.records()
attempt = history.Attempt(entry.job, print)
print(entry.state, flush=True)
os._exit(0)
"""
    with history.Attempt(job, print):
        root = Path(__file__).parents[2]
        assert subprocess.check_output([sys.executable, "-c", script], cwd=root).strip() == b"running"
    assert [entry.state for entry in history.records()] == ["interrupted", "done"]


def test_a_damaged_history_does_not_stop_a_render(job, own_home, capsys):
    (own_home / "history.sqlite").write_text("not a database" * 100)
    assert run(replace(job, span=range(1, 2))).rendered == 1
    assert facecast("jobs") == 1
    assert "move it aside" in capsys.readouterr().err


def test_faces_lists_a_shots_people_and_a_portraits(job, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    pair = [np.hstack([frame, frame[:, ::-1]]) for frame in plates(8)]
    assert facecast("faces", save_frames(tmp_path / "pair", pair), "-o", job.output) == 0
    assert facecast("faces", job.faces[0].portrait, "-o", job.output) == 0
    lines = [line.split() for line in capsys.readouterr().out.splitlines()]
    assert [words[1] for words in lines] == ["face=1", "face=2", "portrait_face=1"]
    assert [Image.open(words[-1]).mode for words in lines] == ["RGB"] * 3


def test_doctor_passes_here_and_names_what_is_broken(monkeypatch, capsys):
    assert facecast("doctor") == 0
    monkeypatch.setitem(sys.modules, "OpenEXR", None)
    assert facecast("doctor") == 1
    assert "Libraries will not work" in capsys.readouterr().err
    assert doctor.report()["Libraries"].startswith(doctor.PROBLEM)


def test_starting_up_does_not_import_torch():
    script = """
import sys, facecast.cli
assert "numpy" not in sys.modules
import facecast.jobs.run
assert "torch" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_the_demo_shows_its_progress_and_leaves_a_video_with_sound(tmp_path):
    import termios

    screen, terminal = os.openpty()
    termios.tcsetwinsize(terminal, (24, 80))
    command = [sys.executable, "-m", "facecast", "demo", "--span", "150-153"]
    subprocess.run(command, cwd=tmp_path, stdin=subprocess.DEVNULL, stderr=terminal, check=True)
    shown = os.read(screen, 1 << 16).decode()
    os.close(screen), os.close(terminal)
    assert all(f"{stage}: 100%" in shown for stage in ("Analysing", "Rendering", "Encoding"))
    assert "Audio: aac" in describe(tmp_path / "facecast-demo/demo.mp4")


def test_a_portrait_that_is_too_small_for_the_shot_is_named(job, finished_job, tmp_path, capsys):
    Image.open(job.faces[0].portrait).resize((100, 100)).save(small := tmp_path / "small.png")
    assert facecast("render", small, job.driving, "-o", job.output, "--span", "1-2") == 0
    (note,) = json.loads((job.output / "shot.json").read_text())["notes"]
    assert "small.png" in note and note in capsys.readouterr().out
    assert json.loads((finished_job.output / "shot.json").read_text())["notes"] == []


def test_a_nearly_empty_mask_is_never_called_tracked(job, monkeypatch):
    find = Foreground.find
    monkeypatch.setattr(Foreground, "find", lambda *given: find(*given) * 0 + 1)

    def states():
        frames = json.loads((job.output / "shot.json").read_text())["frames"]
        return [frames[number]["faces"] for number in "123"]

    hidden = with_settings(job, keep_occluders=Curve((1, 2), (0, 1)), opacity=Curve((2, 3), (1, 0)))
    for span, rendered in ((range(1, 4), 3), (range(1, 4), 0), (range(1, 5), 1)):
        summary = run(replace(hidden, span=span))
        assert (summary.rendered, summary.people[0].exposed) == (rendered, [range(2, 3)])
        assert states() == [["tracked"], ["covered"], ["tracked"]]
