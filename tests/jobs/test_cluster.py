"""A real Dask cluster on this machine."""

import json
import socket
from dataclasses import replace

import psutil
import pytest
from facecast.core.errors import FacecastError
from facecast.core.spec.job_data import job_to_data
from facecast.jobs import cluster, history
from facecast.jobs.run import run
from facecast.media.opening import open_footage
from job_rig import SEQUENCES, contents, facecast, picture, small_job

distributed = pytest.importorskip("distributed")


def test_two_workers_finish_when_one_is_killed_midway(tmp_path, own_home, capsys):
    job = replace(small_job(tmp_path, 64), video=tmp_path / "out.mp4")
    faulty = replace(job, driving=tmp_path / "absent.mp4", output=tmp_path / "faulty", video=None)
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "local_directory": str(tmp_path)}
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **options) as machines,
        machines.get_client() as client,
    ):
        killed = []

        def kill_a_busy_worker(stage, done, total):
            if 0 < done < total and not killed:
                busy = {worker for worker, tasks in client.processing().items() if tasks}
                victim = next(nanny for nanny in machines.workers.values() if nanny.worker_address in busy)
                psutil.Process(victim.pid).kill()
                killed.append(done)

        summary, fault = cluster.run_on_cluster([job, faulty], machines.scheduler_address, kill_a_busy_worker)
        assert killed and summary.frames == range(1, 65)
        assert isinstance(fault, FacecastError) and "absent.mp4" in str(fault)
        assert sorted(entry.state for entry in history.records()) == ["done", "failed"]

        (tmp_path / "job.yaml").write_text(
            json.dumps(job_to_data(replace(job, frames=range(1, 9), video=None)))
        )
        assert facecast("run", tmp_path / "job.yaml", "--scheduler", machines.scheduler_address) == 0
        assert "0 rendered, 8 kept" in capsys.readouterr().out

    run(alone := replace(job, output=tmp_path / "alone", video=None))
    assert contents(job.output).keys() == contents(alone.output).keys()
    for sequence in SEQUENCES:
        for number in summary.frames:
            assert (
                abs(picture(job.output, sequence, number) - picture(alone.output, sequence, number)).max()
                <= 1
            )
    assert open_footage(job.video).count == 64


def test_an_address_without_a_scheduler_is_named(job, monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.2)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(FacecastError, match="No Dask scheduler answers"):
            cluster.run_on_cluster([job], f"tcp://127.0.0.1:{deaf.getsockname()[1]}")


def test_a_cancelled_chunk_is_a_fault_with_a_remedy(tmp_path, own_home, monkeypatch):
    def cancelled(client, function, chunks, pure):
        futures = [client.submit(len, "", pure=False, workers="nobody") for _ in chunks]
        client.cancel(futures)
        return futures

    monkeypatch.setattr(cluster, "_analyse", lambda job: range(1, 17))
    monkeypatch.setattr(distributed.Client, "map", cancelled)
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "local_directory": str(tmp_path)}
    with distributed.LocalCluster(n_workers=1, processes=False, protocol="tcp", **options) as machines:
        (fault,) = cluster.run_on_cluster([small_job(tmp_path, 1)], machines.scheduler_address)
    assert "The cluster dropped this job" in str(fault)
