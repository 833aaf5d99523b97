import os
from pathlib import Path

import pytest
from facecast.core import catalogue
from facecast.models.checkpoints import fetching
from facecast.system import assets, store
from facecast.system.tuning import tune_process

tune_process()
USERS_HOME = assets.home()
QUICK = """
    test_any_order test_audio test_checkpoints test_devices test_files test_installer test_job_file_limits
    test_job_files test_job_properties test_layout test_lock test_machines test_manual test_rianet
    test_sequences test_stills test_store test_video test_writers
"""
"""The modules of the quick tier, which needs no network, no download and no Blender."""
DOWNLOADED = {"sample_clip", "sample_portrait", "speech_model"}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if item.path.stem in QUICK.split() and DOWNLOADED.isdisjoint(item.fixturenames):
            item.add_marker("quick")


@pytest.fixture(scope="session", autouse=True)
def facecast_home(tmp_path_factory, request):
    """Keep the tests' job history out of the user's, while sharing the downloads."""
    downloads = assets.home() / "assets"
    is_quick = all(item.get_closest_marker("quick") for item in request.session.items)
    for asset in () if is_quick else assets.ASSETS:
        assets.fetch(asset)
    home = tmp_path_factory.mktemp("home")
    (home / "assets").symlink_to(tmp_path_factory.mktemp("none") if is_quick else downloads, True)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FACECAST_HOME", str(home))
        if is_quick:
            patch.setenv("FACECAST_OFFLINE", "1")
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
