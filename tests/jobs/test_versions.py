"""A finished render gives way only to a finished one, and nobody's work is lost on the way."""

import errno
import os
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from facecast.core.errors import FacecastError
from facecast.core.spec.job import Curve, Face
from facecast.jobs import history
from facecast.jobs.run import run
from facecast.media.opening import open_footage
from facecast.media.pictures import exr
from facecast.output import frame_files
from footage_kit import encode, ffmpeg
from job_rig import COUNT, contents, facecast, paint, picture, plates, stop_at, with_settings
from PIL import Image, ImageOps
from stand_in import Killed, killed_at, standing_in

pytestmark = pytest.mark.usefixtures("own_home")


@pytest.fixture
def job(job, finished_job):
    """Finished, in a folder of its own."""
    shutil.copytree(finished_job.output, job.output)
    return job


def frames(output):
    return {name: data for name, data in contents(output).items() if name != "shot.json"}


def mirrored(job, path):
    path.parent.mkdir(exist_ok=True)
    ImageOps.mirror(Image.open(job.faces[0].portrait)).save(path)
    return replace(job, faces=(Face(path),))


def render(job, *options):
    return facecast("render", job.faces[0].portrait, job.driving, "-o", job.output, *options)


def test_a_trial_of_one_frame_leaves_the_finished_render_whole(job, unbroken, capsys):
    assert render(job, "--frames", 10, "--set", "feather=4") == 0
    assert contents(job.output) == unbroken
    said = capsys.readouterr().out
    (trial,) = job.output.glob("versions/*/composite/*")
    assert str(trial.parents[1]) in said and "keeps its finished render" in said

    assert run(with_settings(job, feather=4.0)).rendered == COUNT - 1
    softer = contents(job.output)
    assert softer.keys() == unbroken.keys() and softer["mask/000010.png"] != unbroken["mask/000010.png"]
    for expected in (unbroken, softer, unbroken):
        assert facecast("restore", job.output) == 0
        assert contents(job.output) == expected


def test_an_unfinished_render_gives_way_at_once(job, tmp_path):
    job = replace(job, output=tmp_path / "trials", frames=range(3, 4))
    masks = [
        run(with_settings(job, feather=value)) and picture(job.output, "mask", 3) for value in (1.0, 9.0)
    ]
    assert not np.array_equal(*masks)
    assert facecast("restore", job.output) == 1


def test_a_shorter_span_keeps_every_frame(job, unbroken):
    before = frames(job.output)
    assert run(replace(job, span=range(10, 13))).rendered == 0
    assert frames(job.output) == before
    assert run(job).rendered == 0 and contents(job.output) == unbroken


def test_resuming_an_older_job_loses_neither_render(job, unbroken, tmp_path):
    older = replace(with_settings(job, opacity=0.5), span=range(1, 4))
    run(older)
    assert run(job).rendered == 0
    (job.output / "composite/000003 copy.png").write_text("mine")
    assert facecast("jobs", "resume", 1, "--overwrite") == 0
    assert len(list(job.output.glob("composite/*"))) == 3 + 1
    assert facecast("restore", job.output) == 0
    assert contents(job.output) == unbroken | {"composite/000003 copy.png": b"mine"}


def test_another_portrait_that_is_cancelled_changes_nothing(job, unbroken, tmp_path):
    other = mirrored(job, tmp_path / "other.png")
    with pytest.raises(KeyboardInterrupt):
        run(other, stop_at(4))
    assert contents(job.output) == unbroken
    assert run(other).rendered <= COUNT - 4
    assert contents(job.output)["composite/000001.png"] != unbroken["composite/000001.png"]


@pytest.mark.parametrize("fatal", range(14))
def test_a_restore_that_dies_at_any_step_leaves_one_render_whole_and_the_other_kept(job, unbroken, fatal):
    softer = job.output.with_name("softer")
    with standing_in():
        run(with_settings(job, feather=4.0))
    shutil.copytree(job.output, softer)
    with pytest.raises(Killed), killed_at(fatal + 1, "rename", "replace"):
        facecast("restore", job.output)
    seen = []
    for command in ("versions", "restore"):
        assert facecast(command, job.output) == 0
        seen.append(contents(job.output))
    assert seen in ([unbroken, contents(softer)], [contents(softer), unbroken])


def test_another_take_needs_overwrite_for_the_folder_and_for_the_video(job, unbroken, tmp_path, capsys):
    video = tmp_path / "cut.mp4"
    assert render(job, "--video", video) == 0
    made = video.read_bytes()
    (tmp_path / "take 2").mkdir()
    other = replace(
        job, driving=encode(tmp_path / "take 2" / job.driving.name, plates(3), "-pix_fmt", "yuv420p")
    )
    elsewhere = replace(other, output=tmp_path / "elsewhere")
    capsys.readouterr()
    assert (render(other), render(elsewhere, "--video", video)) == (1, 1)
    assert ["--overwrite" in line for line in capsys.readouterr().err.splitlines()] == [True, True]
    assert (contents(job.output), video.read_bytes()) == (unbroken, made) and not elsewhere.output.exists()

    assert render(replace(job, output=tmp_path / "same take"), "--video", video) == 0
    assert render(other, "--video", video, "--overwrite") == 0
    assert open_footage(video).count == len(list(job.output.glob("composite/*"))) == 3
    assert facecast("restore", job.output) == 0 and contents(job.output) == unbroken


def test_a_trial_does_not_replace_a_finished_video(job, tmp_path, capsys):
    video = tmp_path / "o.mp4"
    assert render(job, "--video", video) == 0
    made = video.read_bytes()
    for part in (("--frames", 10), ("--span", "1-11")):
        assert render(job, "--video", video, "--set", "feather=4", *part) == 1
        (line,) = capsys.readouterr().err.splitlines()
        assert "--overwrite" in line and video.read_bytes() == made
    assert render(job, "--video", video, "--set", "opacity=0.5") == 0
    assert video.read_bytes() != made and open_footage(video).count == COUNT
    assert render(job, "--video", video, "--frames", 10, "--overwrite") == 0
    assert open_footage(video).count == 1
    assert render(job, "--video", video, "--frames", 11) == 1
    assert render(job, "--video", video) == 0 and open_footage(video).count == COUNT


@pytest.mark.usefixtures("speech_model")
def test_another_voice_on_the_same_portrait_does_not_replace_a_video(
    job, tmp_path, facecast_home, monkeypatch
):
    monkeypatch.setenv("FACECAST_HOME", str(facecast_home))
    video, voice = tmp_path / "o.mp4", tmp_path / "line.wav"

    def say(pitch, *options):
        ffmpeg("-f", "lavfi", "-i", f"sine={pitch}:duration=0.125", voice)
        return facecast(
            "render", job.faces[0].portrait, voice, "-o", tmp_path / str(pitch), "--video", video, *options
        )

    assert say(200) == say(200) == 0
    made = video.read_bytes()
    assert say(300) == 1 and video.read_bytes() == made
    assert say(300, "--overwrite") == 0 and video.read_bytes() != made


def test_of_two_jobs_at_once_with_one_video_one_is_refused(job, tmp_path):
    job = replace(job, video=tmp_path / "o.mp4")
    rival, stages = replace(job, output=tmp_path / "rival"), set()

    def meanwhile(stage, done, total):
        with pytest.raises(FacecastError, match=r"Another job is writing .*o\.mp4"):
            run(rival)
        stages.add(stage)

    run(job, meanwhile)
    assert {"Rendering", "Encoding"} <= stages and not rival.output.exists()
    assert len([*open_footage(job.video).read(range(1, COUNT + 1))]) == COUNT
    assert [path.name for path in tmp_path.glob("*o.mp4*")] == ["o.mp4"]


@pytest.mark.parametrize("cut_short_by", ["a range", "a full disk"])
def test_clean_keeps_a_newer_unfinished_render(job, tmp_path, monkeypatch, capsys, cut_short_by):
    other, write = mirrored(job, tmp_path / "other.png"), frame_files.write

    def fill_up(folder, frame, *rest):
        if frame.number == COUNT:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        write(folder, frame, *rest)

    with monkeypatch.context() as patch:
        patch.setattr(frame_files, "write", fill_up)
        options = ("--frames", f"1-{COUNT - 1}") if cut_short_by == "a range" else ()
        assert render(other, *options) == (0 if options else 1)
    assert render(job) == facecast("clean", job.output) == 0
    assert "Kept v2 of out, which is unfinished" in capsys.readouterr().out
    assert run(other).rendered == 1


def test_trials_never_outrank_the_whole_and_each_can_be_listed_and_restored(job, unbroken, capsys):
    for feather in (4, 8):
        assert render(job, "--span", "10-12", "--set", f"feather={feather}") == 0
    assert "facecast restore OUT v3" in capsys.readouterr().out
    assert facecast("clean", job.output) == 0 and contents(job.output) == unbroken
    capsys.readouterr()
    assert facecast("versions", job.output) == 0
    lines = [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]
    assert lines[::2] == [
        f"v1 finished, frames 1-12, in {job.output}",
        f"v2 trial, frames 10-12, in {job.output / 'versions/v2'}",
        f"v3 trial, frames 10-12, in {job.output / 'versions/v3'}",
    ]
    assert lines[1::4] == [
        f"portrait.png on clip.mp4 (mesh, face-replace{more})" for more in ("", ", feather=8.0")
    ]

    kept = {name: contents(job.output / "versions" / name) for name in ("v2", "v3")} | {"1": unbroken}
    for name in ("v2", "v3", "1", "v2"):
        assert facecast("restore", job.output, name) == facecast("clean", job.output) == 0
        assert contents(job.output) == kept[name]
    assert facecast("restore", job.output) == 0 and contents(job.output) == unbroken
    assert facecast("clean", job.output, "--all") == 0 and not (job.output / "versions").exists()
    assert facecast("restore", job.output, "v2") == 1
    assert "no version v2: `facecast versions`" in capsys.readouterr().err


def test_another_part_of_the_footage_is_no_trial(job, tmp_path):
    job = replace(job, output=tmp_path / "parts")
    run(replace(job, span=range(1, 4)))
    assert run(replace(with_settings(job, feather=4.0), span=range(8, 10))).folder == job.output


def test_a_folder_of_the_users_own_among_the_versions_is_left_alone(job, unbroken):
    shutil.copytree(job.output / "composite", (own := job.output / "versions/v1") / "composite")
    archived = contents(own)
    with standing_in():
        run(with_settings(job, feather=4.0))
    assert facecast("restore", job.output) == facecast("clean", job.output, "--all") == 0
    assert contents(job.output) == unbroken and contents(own) == archived


def test_paint_on_a_frame_that_two_versions_share_changes_only_one(job, unbroken):
    assert run(with_settings(job, opacity=Curve((11, 12), (1.0, 0.0)))).rendered == 1
    paint(job.output / "composite/000005.png")
    assert facecast("restore", job.output) == 0 and contents(job.output) == unbroken


@pytest.mark.parametrize("numbers", [[5], range(1, COUNT + 1)], ids=["one", "all"])
def test_painted_frames_stay_with_the_version_they_were_painted_on(job, tmp_path, capsys, numbers):
    for file in (job.output / f"composite/{number:06}.png" for number in numbers):
        Image.open(file).copy().save(file)
    painted, other = contents(job.output), mirrored(job, tmp_path / "other.png")
    assert render(job) == 0 and contents(job.output) == painted
    assert f"Painted frames are kept as they are: {numbers[0]}" in capsys.readouterr().out

    assert render(other) == render(fresh := replace(other, output=tmp_path / "fresh")) == 0
    assert contents(job.output) == contents(fresh.output)
    assert "stays with the version that it was painted on" in capsys.readouterr().out

    assert facecast("clean", job.output, "--all") == 0
    assert len([*job.output.glob("versions/v1/*/*.png")]) == len(numbers)
    assert render(job) == 0 and contents(job.output) == painted


def test_paint_goes_on_showing_where_a_change_does_not_reach_until_it_is_deleted(job, unbroken):
    painted, fading = (
        paint(file := job.output / "composite/000005.png"),
        with_settings(job, opacity=Curve((11, 12), (1.0, 0.0))),
    )
    assert run(fading).painted == [5] and file.read_bytes() == painted
    file.unlink()
    assert run(fading).painted == [] and file.read_bytes() == unbroken["composite/000005.png"]
    assert facecast("restore", job.output) == 0 and file.read_bytes() == painted


def test_an_exr_is_known_to_be_painted_though_it_kept_its_header(job, tmp_path):
    (folder := tmp_path / "exr").mkdir()
    for number, plate in enumerate(plates(2), 1):
        exr.write(folder / f"{number}.exr", (plate / np.float32(255)) ** 2.2, "")
    job = replace(job, driving=folder, output=tmp_path / "floats")
    file, other = run(job).first, job.output / "composite/000002.exr"
    exr.write(file, exr.read(file)[0][::-1].copy(), exr.read_stamp(file))
    painted = file.read_bytes()
    os.truncate(other, other.stat().st_size // 2)
    summary = run(job)
    assert (summary.painted, summary.rendered, file.read_bytes()) == ([1], 1, painted)


def test_a_job_exports_its_own_frames_whatever_has_been_rendered_since(job, tmp_path):
    (tmp_path / "v1").mkdir()
    first = replace(job, faces=(Face(Path(shutil.copy(job.faces[0].portrait, tmp_path / "v1/face.png"))),))
    videos = []
    for each in (first, mirrored(job, tmp_path / "v2/face.png")):
        run(replace(each, span=range(1, 4), overwrite=True, video=(video := tmp_path / f"{len(videos)}.mp4")))
        videos.append(np.array([*open_footage(video).read(range(1, 4))]))
    assert not np.array_equal(*videos)
    assert facecast("jobs", "export", 1, tmp_path / "again.mp4") == 0
    assert np.array_equal([*open_footage(tmp_path / "again.mp4").read(range(1, 4))], videos[0])
    assert facecast("clean", job.output, "--all") == 0
    assert facecast("jobs", "export", 1, tmp_path / "again.mp4") == 1
    assert history.record(1).result != history.record(2).result


def test_the_working_folder_holds_no_picture(job):
    """Nothing in it could: an array of 8-bit values is only ever a flat block of packed landmarks."""
    (scan,) = (job.output / ".facecast").rglob("*.npz")
    with np.load(scan) as arrays:
        assert max(array.ndim for name, array in arrays.items() if name != "hands") <= 2
    assert sum(path.stat().st_size for path in (job.output / ".facecast").rglob("*.*")) < 3000 * COUNT


def test_the_thumbnails_of_real_faces_are_not_put_in_an_output(job, unbroken, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    assert facecast("faces", job.driving, "-o", job.output) == 0
    thumbnail = Path(capsys.readouterr().out.split()[-1])
    assert thumbnail.is_file() and job.output not in thumbnail.parents
    assert contents(job.output) == unbroken and not [*job.output.glob(".facecast/**/*.png")]
    monkeypatch.chdir(tmp_path)
    assert facecast("faces", job.faces[0].portrait) == 0
    assert Path("facecast-faces/portrait.portrait_face-1.png").is_file()


def test_clean_deletes_versions_and_caches_and_nothing_else(job, capsys):
    run(softer := with_settings(job, feather=4.0))
    (job.output / "poster.png").write_bytes((job.output / "mask/000005.png").read_bytes())
    kept = contents(job.output)
    assert facecast("clean", job.output) == 0
    assert "Deleted 1 earlier version" in capsys.readouterr().out
    assert contents(job.output) == kept and not [*(job.output / ".facecast").rglob("*.npz")]
    assert not (job.output / "versions").exists()
    assert facecast("restore", job.output) == 1
    assert run(softer).rendered == 0, "What was first chosen must outlast the analysis"
    shutil.rmtree(job.output / ".facecast")
    assert run(softer).rendered == 0
    for command in ("clean", "restore", "versions"):
        assert facecast(command, job.output.parent) == facecast(command, job.output / "absent") == 1


def zero_the_middle(path):
    with path.open("r+b") as file:
        file.seek(path.stat().st_size // 2)
        file.write(bytes(64))


@pytest.mark.parametrize(
    "damage", [lambda path: os.truncate(path, path.stat().st_size // 2), zero_the_middle]
)
@pytest.mark.parametrize(
    ("pattern", "made_again"),
    [(".facecast/*.npz", 0), (".facecast/*.json", 0), ("shot.json", 0), ("composite/000004.png", 1)],
)
def test_a_damaged_file_is_made_again(job, unbroken, tmp_path, damage, pattern, made_again):
    (path,) = job.output.glob(pattern)
    damage(path)
    assert run(replace(job, video=tmp_path / "cut.mp4")).rendered == made_again
    assert contents(job.output) == unbroken


def test_a_damaged_record_does_not_cost_the_frames_that_it_listed(job, unbroken):
    before = frames(job.output)
    os.truncate(job.output / "shot.json", 100)
    run(replace(with_settings(job, opacity=0.5), span=range(1, 2), overwrite=True))
    assert facecast("restore", job.output) == 0 and frames(job.output) == before


def test_damage_that_keeps_a_files_date_is_found_by_the_export(job, unbroken, tmp_path):
    file, job = job.output / "composite/000004.png", replace(job, video=tmp_path / "cut.mp4")
    stat = file.stat()
    zero_the_middle(file)
    os.utime(file, ns=(stat.st_atime_ns, stat.st_mtime_ns))
    with pytest.raises(FacecastError, match=r"Frame 4 .* is damaged: resume"):
        run(job)
    assert run(job).rendered == 1 and contents(job.output) == unbroken
