import subprocess
import sys
import tomllib
import zipfile
from importlib import metadata
from pathlib import PureWindowsPath

import psutil
import pytest
from blender_rig import ROOT
from facecast import __version__
from facecast.errors import FacecastError
from facecast.install import installer
from facecast.progress import silent


@pytest.mark.parametrize(
    ("platform", "cuda", "build"),
    [
        ("linux", False, "+cpu"),
        ("linux", True, ""),
        ("win32", False, ""),
        ("win32", True, f"+{installer.CUDA}"),
        ("darwin", False, ""),
    ],
)
def test_each_machine_gets_its_own_torch(platform, cuda, build, monkeypatch):
    """PyPI's torch is a CUDA build on Linux alone."""
    monkeypatch.delenv("FACECAST_TORCH_INDEX", raising=False)
    version = metadata.version("torch").partition("+")[0]
    sources = installer.torch_sources(platform, cuda)
    assert {source[0] for source in sources} == {f"torch=={version}{build}"}
    assert len(sources[0]) == 1, "pip's configured sources come first"
    assert not build or sources[-1][-1].endswith(f"/whl/{build[1:]}")


def test_a_step_reports_pips_download_and_a_cancel_kills_it():
    code = "import time; print('Progress 3145728 of 10485760', flush=True); time.sleep(60)"
    before = psutil.Process().children()

    def cancel(stage, done, total):
        if total:
            raise KeyboardInterrupt((done, total))

    with pytest.raises(KeyboardInterrupt, match=r"\(3, 10\)"):
        installer.run_step("PyTorch", [sys.executable, "-c", code], cancel)
    assert psutil.Process().children() == before


def test_a_failed_step_names_pips_error():
    code = "import sys; print('ERROR: No space left on device'); sys.exit('Cleaning up')"
    with pytest.raises(FacecastError, match=r"Could not install PyTorch \(ERROR: No space left"):
        installer.run_step("PyTorch", [sys.executable, "-c", code], silent)


def test_an_unfinished_or_outdated_environment_is_not_ready(tmp_path):
    installer.interpreter(tmp_path).parent.mkdir()
    installer.interpreter(tmp_path).touch()
    dependencies = installer.project()["dependencies"]
    assert not installer.is_ready(tmp_path)
    (tmp_path / installer.RECEIPT).write_text("\n".join(dependencies[1:]))
    assert not installer.is_ready(tmp_path)
    (tmp_path / installer.RECEIPT).write_text("\n".join(dependencies))
    assert installer.is_ready(tmp_path)


def test_the_runtimes_longest_path_fits_on_windows():
    profile = PureWindowsPath("C:/Users", "n" * 20, "AppData/Local")
    packages = profile / installer.WINDOWS_FOLDER / "Lib/site-packages"
    files = (file for name in ("torch", "ai-edge-litert", "numpy") for file in metadata.files(name))
    assert max(len(str(packages / file.as_posix())) for file in files) < 260


def test_the_zip_holds_every_file_of_the_engine_and_no_wheel(tmp_path):
    subprocess.run([sys.executable, ROOT / "tools" / "build.py", "--output", tmp_path], check=True)
    with zipfile.ZipFile(tmp_path / f"facecast-{__version__}.zip") as archive:
        names = set(archive.namelist())
        manifest = tomllib.loads(archive.read("blender_manifest.toml").decode())
    files = (path.relative_to(ROOT) for path in (ROOT / "engine").rglob("*") if path.is_file())
    assert {file.as_posix() for file in files if "__pycache__" not in file.parts} <= names
    assert not any(name.endswith((".whl", ".tflite")) for name in names)
    assert manifest["version"] == __version__
    assert "wheels" not in manifest, "Blender would add them to its own Python"
