"""A finished render gives way only to a finished one, and nobody's work is lost on the way."""

import json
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
from footage_kit import encode
from job_rig import COUNT, contents, facecast, picture, plates, stop_at, with_settings
from PIL import Image, ImageOps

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
    (trial,) = job.output.glob(".facecast/versions/*/composite/*")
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
    assert facecast("jobs", "resume", 1) == 0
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


def test_a_switch_that_dies_at_any_step_is_finished_by_the_next_command(job, unbroken, monkeypatch):
    run(softer := replace(with_settings(job, feather=4.0), span=range(1, 3)))
    wanted, rename = contents(job.output), Path.rename
    for fatal in range(12):
        steps = iter(range(100))

        def dying(path, target, steps=steps, fatal=fatal):
            if next(steps) == fatal:
                raise SystemExit
            return rename(path, target)

        with monkeypatch.context() as patch, pytest.raises(SystemExit):
            patch.setattr(Path, "rename", dying)
            facecast("restore", job.output)
        assert run(softer).rendered == 0 and contents(job.output) == wanted
    assert run(job).rendered == 0 and contents(job.output) == unbroken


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

    assert render(replace(job, output=tmp_path / "same take"), "--video", video, "--span", "1-1") == 0
    assert render(other, "--video", video, "--overwrite") == 0
    assert open_footage(video).count == len(list(job.output.glob("composite/*"))) == 3
    assert facecast("restore", job.output) == 0 and contents(job.output) == unbroken


def test_a_painted_png_is_kept_and_listed_and_the_rest_renders(job, capsys):
    file = job.output / "composite/000005.png"
    ImageOps.invert(Image.open(file)).save(file)
    painted, mask = file.read_bytes(), picture(job.output, "mask", 5)
    for options in ((), ("--set", "opacity=0.5")):
        assert render(job, *options) == 0
        assert (
            file.read_bytes() == painted
            and "Painted frames are kept as they are: 5" in capsys.readouterr().out
        )
    assert picture(job.output, "mask", 5).max() < mask.max()

    file.unlink()  # The editor gives it up here, but the version before still has it.
    assert facecast("clean", job.output) == 0
    assert [path.read_bytes() for path in job.output.glob(".facecast/versions/*/*/*")] == [painted]


def test_an_exr_is_known_to_be_painted_though_it_kept_its_header(job, tmp_path):
    (folder := tmp_path / "exr").mkdir()
    for number, plate in enumerate(plates(2), 1):
        exr.write(folder / f"{number}.exr", (plate / np.float32(255)) ** 2.2, "")
    job = replace(job, driving=folder, output=tmp_path / "floats")
    file, other = run(job).first, job.output / "composite/000002.exr"
    exr.write(file, exr.read(file)[0][::-1].copy(), exr.read_stamp(file))
    painted, before = file.read_bytes(), other.read_bytes()
    summary = run(with_settings(job, opacity=0.5))
    assert (summary.painted, file.read_bytes()) == ([1], painted) and other.read_bytes() != before
    os.truncate(other, other.stat().st_size // 2)
    assert run(with_settings(job, opacity=0.5)).rendered == 1


def test_a_job_exports_its_own_frames_whatever_has_been_rendered_since(job, tmp_path):
    (tmp_path / "v1").mkdir()
    first = replace(job, faces=(Face(Path(shutil.copy(job.faces[0].portrait, tmp_path / "v1/face.png"))),))
    videos = []
    for each in (first, mirrored(job, tmp_path / "v2/face.png")):
        run(replace(each, span=range(1, 4), video=(video := tmp_path / f"{len(videos)}.mp4")))
        videos.append(np.array([*open_footage(video).read(range(1, 4))]))
    assert not np.array_equal(*videos)
    assert facecast("jobs", "export", 1, tmp_path / "again.mp4") == 0
    assert np.array_equal([*open_footage(tmp_path / "again.mp4").read(range(1, 4))], videos[0])
    assert facecast("clean", job.output) == 0
    assert facecast("jobs", "export", 1, tmp_path / "again.mp4") == 1
    assert history.record(1).result != history.record(2).result


def test_the_working_folder_holds_no_picture(job):
    """Nothing in it could: an array of 8-bit values is only ever a flat block of packed landmarks."""
    (scan,) = (job.output / ".facecast").rglob("*.npz")
    with np.load(scan) as arrays:
        assert max(array.ndim for name, array in arrays.items() if name != "hands") <= 2
    assert sum(path.stat().st_size for path in (job.output / ".facecast").rglob("*.*")) < 3000 * COUNT


def test_clean_deletes_versions_caches_and_thumbnails_and_nothing_else(job, capsys):
    assert facecast("faces", job.driving, "-o", job.output) == 0
    run(softer := replace(with_settings(job, feather=4.0), span=range(5, 8)))
    (job.output / "poster.png").write_bytes((job.output / "mask/000005.png").read_bytes())
    kept = {name: data for name, data in contents(job.output).items() if "face-1" not in name}
    assert facecast("clean", job.output) == 0
    assert "Deleted 1 earlier version" in capsys.readouterr().out
    assert contents(job.output) == kept and not [*(job.output / ".facecast").rglob("*.[pn][np][gz]")]
    assert facecast("restore", job.output) == 1
    assert run(softer).rendered == 0, "What was first chosen must outlast the analysis"
    shutil.rmtree(job.output / ".facecast")
    assert run(softer).rendered == 0
    assert facecast("clean", job.output.parent) == facecast("restore", job.output / "absent") == 1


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
    run(replace(with_settings(job, opacity=0.5), span=range(1, 2)))
    assert facecast("restore", job.output) == 0 and frames(job.output) == before


def test_damage_that_keeps_a_files_date_is_found_by_the_export(job, unbroken, tmp_path):
    file, job = job.output / "composite/000004.png", replace(job, video=tmp_path / "cut.mp4")
    stat = file.stat()
    zero_the_middle(file)
    os.utime(file, ns=(stat.st_atime_ns, stat.st_mtime_ns))
    with pytest.raises(FacecastError, match=r"Frame 4 .* is damaged: resume"):
        run(job)
    assert run(job).rendered == 1 and contents(job.output) == unbroken


def test_frames_are_copied_on_a_disk_without_links(job, monkeypatch):
    def refuse(*_):
        raise PermissionError

    monkeypatch.setattr(frame_files.os, "link", refuse)
    assert run(with_settings(job, opacity=Curve((11, 12), (1.0, 0.0)))).rendered == 1
    assert list(json.loads((job.output / "shot.json").read_text())["frames"]) == [
        *map(str, range(1, COUNT + 1))
    ]
