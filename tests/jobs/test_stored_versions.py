"""What Facecast 0.2.0 stored opens, shows its frames, restores and renders again."""

import numpy as np
import pytest
import stored_project
from facecast.jobs import history
from facecast.jobs.job_file import load_jobs
from facecast.media.opening import open_footage
from facecast.media.pictures import png
from facecast.media.video import mp4
from job_rig import contents, facecast, paint, picture

HIDDEN = ".facecast/versions"


@pytest.fixture
def project(tmp_path, facecast_home, monkeypatch):
    stored_project.unpack(tmp_path, "0.2.0")
    (tmp_path / "home/assets").symlink_to(facecast_home / "assets", target_is_directory=True)
    monkeypatch.setenv("FACECAST_HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)
    return tmp_path


def listed(output, capsys):
    capsys.readouterr()
    assert facecast("versions", output) == 0
    return [" ".join(line.split()[:2]) for line in capsys.readouterr().out.splitlines()[::2]]


def test_every_version_is_listed_and_can_be_restored(project, capsys):
    out = project / "out"
    stored = {path.name: contents(path) for path in out.glob(f"{HIDDEN}/*")} | {"v1": contents(out)}
    assert listed(out, capsys) == ["v1 finished,", "v3 finished,", "v5 finished,", "v6 unfinished,"]
    assert contents(out) == stored["v1"]
    for name in ("v5", "v1"):
        assert facecast("restore", out) == 0 and contents(out) == stored[name]
    for name in ("v3", "v6", "v1"):
        assert facecast("restore", out, name) == 0 and contents(out) == stored[name]


def test_clean_keeps_the_unfinished_version_and_deletes_thumbnails(project, capsys):
    out = project / "out"
    stored = contents(out)
    png.write(out / "take.face-1.png", np.zeros((2, 2, 3), np.uint8), stamp="thumbnail")
    assert facecast("clean", out) == 0
    assert listed(out, capsys) == ["v1 finished,", "v6 unfinished,"] and contents(out) == stored


@pytest.mark.parametrize("name", ["killed-early", "killed-late"])
def test_a_swap_that_was_killed_leaves_both_renders_whole(project, name):
    half, whole = (contents(project / "out" / HIDDEN / version) for version in ("v3", "v5"))
    assert facecast("versions", name) == 0
    seen = [contents(project / name)]
    assert facecast("restore", name) == 0
    seen.append(contents(project / name))
    assert seen == ([whole, half] if name == "killed-early" else [half, whole])
    assert facecast("render", "portrait.png", "take.mp4", "-o", name, "--set", "face=2") == 0
    new, stored = picture(project / name, "mask", 3) > 127, picture(project / "out", "mask", 1) > 127
    assert new[stored].mean() > 0.9 and new.sum() < 1.5 * stored.sum()  # It reaches further down the neck.


def test_the_history_exports_each_jobs_own_frames(project, monkeypatch):
    (folder,) = project.glob("facecast/*")
    homes = {
        1: f"out/{HIDDEN}/v3",
        2: f"out/{HIDDEN}/v5",
        3: "out",
        5: folder,
        6: folder / "v2",
        7: folder / "v3",
    }
    stored = {number: picture(project / home, "composite", 3) for number, home in homes.items()}
    assert [entry.state for entry in history.records()] == ["done"] * 7
    assert [history.record(3).job] == load_jobs(project / "job.yaml")
    encoded, read = [], mp4.read_frame
    monkeypatch.setattr(mp4, "read_frame", lambda path: encoded.append(read(path)) or encoded[-1])
    for number, frame in stored.items():
        assert facecast("jobs", "export", number, f"{number}.mp4") == 0
        assert open_footage(project / f"{number}.mp4").count == 3 and np.array_equal(encoded[-1], frame)


@pytest.mark.parametrize("command", [("run", "job.yaml"), ("jobs", "resume", 3)])
def test_the_job_renders_again_on_the_same_face_and_to_its_video(project, command):
    before, video = picture(project / "out", "mask", 1) > 127, (project / "out.mp4").read_bytes()
    trial = ("render", "portrait.png", "take.mp4", "-o", "out", "--video", "out.mp4", "--frames", 1)
    assert facecast(*trial) == 1 and (project / "out.mp4").read_bytes() == video
    (project / "out/mask/000001.png").unlink()
    assert facecast(*command) == 0
    after = picture(project / "out", "mask", 1) > 127
    assert (before & after).sum() > 0.6 * max(before.sum(), after.sum())
    assert open_footage(project / "out.mp4").count == 3


def test_frames_that_were_hard_links_are_parted_by_the_next_render(project):
    shared = project / "out/composite/000001.png"
    assert shared.samefile(project / "out" / HIDDEN / "v5/composite/000001.png")
    before = shared.read_bytes()
    assert facecast("run", "job.yaml") == facecast("restore", "out", "v5") == 0
    paint(shared)
    assert (project / "out/versions/v1/composite/000001.png").read_bytes() == before


def test_the_versions_of_a_blend_are_listed_and_never_move(project, capsys):
    (folder,) = project.glob("facecast/*")
    stored = contents(folder)
    assert listed(folder, capsys) == ["v1 finished,", "v2 finished,", "v3 finished,"]
    assert facecast("jobs", "resume", 6) == facecast("clean", folder, "--all") == 0
    assert facecast("restore", folder, "v2") == 1
    frames = {name: data for name, data in stored.items() if name.endswith(".png")}
    assert contents(folder).items() >= frames.items()
