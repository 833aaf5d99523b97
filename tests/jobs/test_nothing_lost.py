"""Resuming, chunks, changed inputs, and other people's files."""

import errno
import json
import multiprocessing
import os
import random
import shutil
import signal
import sys
import threading
import weakref
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import pytest
from facecast.core.errors import FacecastError
from facecast.core.spec.job import Curve, Face
from facecast.jobs import history
from facecast.jobs.run import WRITERS, run
from facecast.media.pictures import png
from facecast.output import record
from facecast.output.folder import Output
from facecast.render.shot import Shot
from job_rig import COUNT, SEQUENCES, contents, picture, stop_at, with_settings

STORED = Path(__file__).parent / "stored"


def test_the_folder_has_four_sequences_and_a_record(finished_job, unbroken):
    frames = {f"{name}/{number:06}.png" for name in SEQUENCES for number in range(1, COUNT + 1)}
    assert unbroken.keys() == frames | {"shot.json"}
    shot = json.loads(unbroken["shot.json"])
    assert (shot["format"], shot["size"], shot["fps"]) == (1, [320, 180], "25")
    assert [frame["faces"] for frame in shot["frames"].values()] == [["tracked"]] * COUNT
    assert not any(finished_job.driving.parent.name.encode() in data for data in unbroken.values())


def test_a_cancel_keeps_its_frames(job, unbroken):
    with pytest.raises(KeyboardInterrupt):
        run(job, stop_at(5))
    kept = {path: path.stat().st_mtime_ns for path in job.output.glob("composite/*")}
    assert 5 <= len(kept) < COUNT
    assert run(job).rendered == COUNT - len(kept)
    assert {path: path.stat().st_mtime_ns for path in kept} == kept
    assert contents(job.output) == unbroken


def run_until_killed(job, home, steps, delay):
    """Die `delay` seconds after so many operations on the output, and otherwise exit with their count."""
    os.environ["FACECAST_HOME"] = str(home)
    taken = []

    def count(event, arguments):
        if event in ("open", "os.rename", "os.mkdir") and str(job.output) in str(arguments[0]):
            taken.append(event)
            if len(taken) == steps:
                threading.Timer(delay, signal.raise_signal, [signal.SIGKILL]).start()

    sys.addaudithook(count)
    run(job)
    (home / "steps").write_text(str(len(taken)))


@pytest.mark.skipif(sys.platform == "win32", reason="needs fork")
def test_killed_at_20_random_moments_it_resumes_to_the_same_frames(job, unbroken, own_home, tmp_path):
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["facecast.jobs.run", "facecast.render.building", "pytest"])

    def attempt(job, *moment):
        process = context.Process(target=run_until_killed, args=(job, own_home, *moment))
        process.start()
        process.join()
        return process.exitcode

    assert attempt(job, 0, 0) == 0
    steps, chance, kept = int((own_home / "steps").read_text()), random.Random(7), []
    for trial in range(20):
        job = replace(job, output=tmp_path / f"trial {trial}")
        assert attempt(job, chance.randrange(1, steps), chance.uniform(0, 0.002)) == -signal.SIGKILL
        left = {name: data for name, data in contents(job.output).items() if not name.endswith(".partial")}
        assert left.items() <= unbroken.items()
        kept.append(COUNT - run(job).rendered)
        assert kept[-1] == sum(name.startswith("composite") for name in left)
        assert contents(job.output) == unbroken
    assert 0 in kept and len(set(kept)) > 4
    assert {entry.state for entry in history.records()} == {"done"}


def test_a_full_disk_is_named_and_loses_nothing(job, unbroken, monkeypatch):
    write = png.write

    def fill_up(path, *arguments):
        write(path, *arguments)
        if path.name >= ".000006":
            os.truncate(path, 100)
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch, pytest.raises(FacecastError, match=r"000006\.png: free some space"):
        patch.setattr(png, "write", fill_up)
        run(job)
    assert contents(job.output).items() <= unbroken.items()
    assert run(job).rendered == COUNT - 5
    assert contents(job.output) == unbroken


def test_missing_and_shortened_files_are_made_again(job, finished_job, unbroken):
    shutil.copytree(finished_job.output, job.output)
    (job.output / "hull/000002.png").unlink()
    os.truncate(job.output / "composite/000007.png", 2000)
    os.truncate(job.output / "mask/000009.png", 0)
    shutil.copy(job.output / "composite/000001.png", job.output / "composite/000011.png")
    assert run(job).rendered == 4
    assert contents(job.output) == unbroken


def test_chunks_in_any_order_make_the_whole(job, finished_job):
    for frames in (range(9, 13), range(1, 2), range(2, 9)):
        assert run(replace(job, frames=frames)).rendered == len(frames)
    for sequence in SEQUENCES:
        for number in range(1, COUNT + 1):
            whole = picture(finished_job.output, sequence, number)
            assert abs(picture(job.output, sequence, number) - whole).max() <= 1


def test_only_other_frames_of_the_same_shot_can_be_written_at_once(job, finished_job):
    with ExitStack() as held:
        Output(job.output).claim(range(1, 7), record.read(finished_job.output), job.output, held)
        assert run(replace(job, frames=range(7, 9))).rendered == 2
        with pytest.raises(FacecastError, match="Another job is writing frames 1-6"):
            run(replace(job, frames=range(6, 8)))
        with pytest.raises(FacecastError, match="from other inputs or settings"):
            run(replace(with_settings(job, opacity=0.5), frames=range(9, 10)))
    assert run(replace(job, frames=range(6, 9))).rendered == 1


def test_a_changed_keyframe_redoes_only_its_frames(job, finished_job):
    shutil.copytree(finished_job.output, job.output)
    fading = with_settings(job, opacity=Curve((9, 12), (1.0, 0.0)))
    assert run(fading).rendered == 3
    run(fresh := replace(fading, output=job.output.with_name("fresh")))
    assert contents(job.output) == contents(fresh.output)


@pytest.mark.parametrize(
    "name", ["composite/000003.png", "composite/000003.exr", "mask/000012.png", "shot.json", "cut.mp4"]
)
def test_a_file_that_we_did_not_write_stops_the_job_before_any_work(job, name):
    (job.output / name).parent.mkdir(parents=True)
    (job.output / name).write_text('{"theirs": 1}')
    with pytest.raises(FacecastError, match="Facecast did not write it"):
        run(replace(job, video=job.output / "cut.mp4"))
    assert contents(job.output) == {name: b'{"theirs": 1}'}
    assert not (job.output / ".facecast").exists()


def test_a_faulty_job_leaves_an_earlier_result_whole(job, finished_job, unbroken):
    shutil.copytree(finished_job.output, job.output)
    for faulty, cause in [
        (replace(job, driving=job.output / "composite"), "its own input"),
        (replace(job, faces=(Face(job.output / "composite/000001.png"),)), "its own input"),
        (replace(job, video=job.driving), "its own footage"),
        (replace(job, faces=(Face(job.output / "absent.png"),)), "no image file"),
        (replace(with_settings(job, opacity=0.5), frames=range(10, 14)), "choose within 1-12"),
    ]:
        with pytest.raises(FacecastError, match=cause):
            run(faulty)
    assert contents(job.output) == unbroken


def test_frames_are_let_go_as_they_are_written(job, monkeypatch):
    render, alive, counts = Shot.render, [], []

    def watched(shot, numbers):
        for frame in render(shot, numbers):
            alive.append(weakref.ref(frame.composite))
            counts.append(sum(image() is not None for image in alive))
            yield frame

    monkeypatch.setattr(Shot, "render", watched)
    run(job)
    assert len(counts) == COUNT and max(counts) <= 2 * WRITERS + 1


def test_a_stored_record_is_read_and_a_newer_one_refused(job):
    job.output.mkdir()
    text = (STORED / "shot-1.json").read_text()
    (job.output / "shot.json").write_text(text.replace('"format": 1', '"format": 2'))
    with pytest.raises(FacecastError, match="format 2, newer than 1"):
        run(job)
    (job.output / "shot.json").write_text(text)
    stored = record.read(job.output)
    assert list(record.signatures(stored)) == [1, 2]
    run(replace(job, frames=range(1, 2)))
    assert record.read(job.output).keys() >= stored.keys()
