from dataclasses import replace

import numpy as np
import pytest
from facecast.jobs.run import run
from facecast.motion.speech import voice
from facecast.motion.speech.whisper import RATE, STEPS_PER_SECOND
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


class JawByLoudness:
    """In place of the speech network, to which a beep is no speech."""

    def curves(self, samples):
        jaw = abs(samples).reshape(-1, RATE // STEPS_PER_SECOND).max(1)
        return np.column_stack([jaw, 0 * jaw, 0 * jaw])


@pytest.fixture
def speech_by_loudness(monkeypatch):
    monkeypatch.setattr(voice.store, "speech_model", lambda: None)
    monkeypatch.setattr(voice, "load_model", lambda _: JawByLoudness())
