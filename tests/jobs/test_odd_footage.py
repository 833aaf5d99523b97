"""What is odd about the footage or the request is said before the work, and reaches the output."""

import json
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest
from facecast.core.errors import FacecastError
from facecast.jobs import run
from facecast.media.pictures import exr
from footage_kit import linear, save_frames
from job_rig import facecast, plates, small_job


@pytest.fixture
def job(tmp_path):
    return small_job(tmp_path, 4)


def render(job, *options):
    return facecast("render", job.faces[0].portrait, job.driving, "-o", job.output, *options)


def test_a_gap_is_named_and_the_record_names_each_frames_file(job, tmp_path, caplog):
    folder = save_frames(tmp_path / "plate", plates(4), "plate.100{}.png")
    (folder / "plate.1003.png").unlink()
    assert render(replace(job, driving=folder)) == 0
    assert "lacks 1 frame(s), between plate.1002.png and plate.1004.png" in caplog.text
    frames = json.loads((job.output / "shot.json").read_text())["frames"]
    assert [frame["file"] for frame in frames.values()] == [
        f"plate.100{number}.png" for number in (1, 2, 2, 4)
    ]


@pytest.mark.parametrize("video", ["portrait.png/cut.mp4", "portrait.png/deeper/cut.mp4", "n" * 250 + ".mp4"])
def test_an_impossible_video_is_refused_before_any_work(job, tmp_path, capsys, video):
    assert render(job, "--video", tmp_path / video) == 1
    assert "cannot be written" in capsys.readouterr().err
    assert not job.output.exists()


def test_a_rate_for_a_video_is_refused_as_an_option_and_noted_in_a_stored_job(job, capsys, caplog):
    assert render(job, "--fps", "30") == 1
    assert "clip.mp4 has a rate of its own, 25" in capsys.readouterr().err
    assert not job.output.exists()
    run.check(replace(job, fps=Fraction(25)))
    assert not caplog.text
    run.check(replace(job, fps=Fraction(30)))
    assert "a rate of its own" in caplog.text


def test_damage_stops_the_render_and_names_the_frames(tmp_path):
    job = small_job(tmp_path, 20)
    data = bytearray(job.driving.read_bytes())
    data[len(data) // 2 : len(data) // 2 + 3000] = bytes(3000)
    job.driving.write_bytes(data)
    with pytest.raises(FacecastError, match=r"clip\.mp4 is damaged in frames \d+-\d+"):
        run.run(job)


def test_an_aces_plates_result_says_that_it_is_aces(job, tmp_path):
    ap1 = (0.713, 0.293, 0.165, 0.83, 0.128, 0.044, 0.32168, 0.33767)
    exr.write(tmp_path / "1.exr", light := linear(plates(1)[0] / 255).astype(np.float32), "", ap1)
    pixels, chromaticities = exr.read(run.run(replace(job, driving=tmp_path / "1.exr")).first)
    assert chromaticities == pytest.approx(ap1)
    assert np.array_equal(pixels[:, :40], light[:, :40]) and not np.array_equal(pixels, light)
