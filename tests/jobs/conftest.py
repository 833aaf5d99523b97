from dataclasses import replace

import pytest
from facecast.jobs.run import run
from job_rig import contents, small_job


@pytest.fixture(scope="session")
def finished_job(tmp_path_factory):
    """Its folder is shared, so leave it as it is."""
    job = small_job(tmp_path_factory.mktemp("shot"))
    run(job)
    return job


@pytest.fixture(scope="session")
def unbroken(finished_job):
    return contents(finished_job.output)


@pytest.fixture
def job(finished_job, tmp_path):
    """The same job, not yet begun."""
    return replace(finished_job, output=tmp_path / "out")


@pytest.fixture
def own_home(tmp_path, facecast_home, monkeypatch):
    """An empty history."""
    home = tmp_path / "home"
    home.mkdir()
    (home / "assets").symlink_to(facecast_home / "assets", target_is_directory=True)
    monkeypatch.setenv("FACECAST_HOME", str(home))
    return home
