"""What Facecast 0.1.0 stored opens, shows its frames and renders again."""

import json

import numpy as np
import pytest
import stored_project
from facecast.jobs import history
from facecast.jobs.job_file import load_jobs
from facecast.media.opening import open_footage
from job_rig import contents, facecast, picture

LEFT = slice(0, 84)
"""The columns of face 2."""


@pytest.fixture
def project(tmp_path, facecast_home, monkeypatch):
    stored_project.unpack(tmp_path)
    (tmp_path / "home/assets").symlink_to(facecast_home / "assets", target_is_directory=True)
    monkeypatch.setenv("FACECAST_HOME", str(tmp_path / "home"))
    return tmp_path


def test_the_history_lists_its_jobs_and_exports_their_frames(project):
    from_blender, from_file = history.records()
    assert [from_file.job] == load_jobs(project / "job.yaml")
    assert (from_file.state, from_blender.state) == ("done", "done")
    for entry in (from_blender, from_file):
        assert facecast("jobs", "export", entry.number, project / "again.mp4") == 0
        video = open_footage(project / "again.mp4")
        (last,) = video.read(range(3, 4))
        assert video.count == 3 and abs(last - picture(entry.job.output, "composite", 3)).mean() < 3


@pytest.mark.parametrize("command", [("run", "job.yaml"), ("jobs", "resume", 1)])
def test_the_job_renders_again_on_the_same_face(project, monkeypatch, command):
    monkeypatch.chdir(project)
    before = picture(project / "out", "mask", 3) > 127
    assert facecast(*command) == 0
    after = picture(project / "out", "mask", 3) > 127
    assert after[:, LEFT].sum() == after.sum() and (before & after).sum() > 0.6 * before.sum()
    assert list(json.loads((project / "out/shot.json").read_text())["frames"]) == ["1", "2", "3"]
    assert open_footage(project / "out.mp4").count == 3


def test_its_frames_can_be_restored_and_its_pictures_of_people_go(project):
    stored = contents(project / "out")
    assert facecast("run", project / "job.yaml") == 0
    assert not [*project.glob("out/.facecast/faces-*.npz")]
    assert facecast("restore", project / "out") == 0
    assert contents(project / "out") == stored


def test_a_stored_number_stays_with_its_person_though_they_would_rank_otherwise_now(project):
    (path,) = project.glob("out/.facecast/faces-*.npz")
    with np.load(path) as arrays:
        swapped = dict(arrays) | {"owners": arrays["owners"][::-1]}
    np.savez(path, **swapped)
    assert facecast("run", project / "job.yaml") == 0
    mask = picture(project / "out", "mask", 2)
    assert mask.any() and not mask[:, LEFT].any()


def test_the_command_line_never_moves_frames_that_a_blend_shows(project):
    (folder,) = project.glob("facecast/*")
    stored = contents(folder)
    assert facecast("jobs", "resume", 2) == facecast("clean", folder) == 0
    assert facecast("restore", folder) == 1
    assert contents(folder) == stored and len([*folder.glob("versions/v2/composite/*")]) == 3
