import os
from pathlib import Path

import pytest
from facecast.core import catalogue
from facecast.models.checkpoints import fetching
from facecast.system import assets, store
from facecast.system.tuning import tune_process

tune_process()
USERS_HOME = assets.home()


@pytest.fixture(scope="session", autouse=True)
def facecast_home(tmp_path_factory):
    """Keep the tests' job history out of the user's, while sharing the downloads."""
    downloads = assets.home() / "assets"
    for asset in assets.ASSETS:
        assets.fetch(asset)
    home = tmp_path_factory.mktemp("home")
    (home / "assets").symlink_to(downloads, target_is_directory=True)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FACECAST_HOME", str(home))
        yield home


@pytest.fixture(scope="session")
def sample_portrait():
    return assets.fetch(assets.SAMPLE_PORTRAIT)


@pytest.fixture(scope="session")
def sample_clip():
    return assets.fetch(assets.SAMPLE_CLIP)


@pytest.fixture(scope="session")
def speech_model(facecast_home):
    """Installs the speech model in the tests' home, from a download that is kept in the user's."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FACECAST_HOME", str(USERS_HOME))
        downloaded = fetching.download(catalogue.SPEECH)
    installed = facecast_home / store.location(catalogue.SPEECH).relative_to(assets.home())
    installed.parent.mkdir(parents=True, exist_ok=True)
    installed.symlink_to(downloaded)
    return installed


@pytest.fixture(scope="session")
def media():
    """The folder of real clips and portraits, which not every machine has."""
    if "FACECAST_TEST_MEDIA" not in os.environ:
        pytest.skip("FACECAST_TEST_MEDIA is not set")
    return Path(os.environ["FACECAST_TEST_MEDIA"])


@pytest.fixture
def finite_pixels(monkeypatch):
    """Fail on a NaN or an infinity in a composite, which rounding to levels would hide."""
    from facecast.compositing.stages import alpha_blending

    def checked(image, depth, quantised=alpha_blending.quantised):
        assert image.isfinite().all()
        return quantised(image, depth)

    monkeypatch.setattr(alpha_blending, "quantised", checked)
