import subprocess
import sys
import tomllib
import zipfile
from importlib import metadata
from pathlib import Path, PureWindowsPath

import psutil
import pytest
from facecast import __version__
from facecast.core.errors import FacecastError
from facecast.core.progress import silent
from facecast.core.setup import installer, lock, machine
from facecast.core.setup.lock import ROOT
from facecast.core.setup.steps import run_step

WEIGHT_SUFFIXES = (".npy", ".npz", ".safetensors")
TORCH = f"torch==={metadata.version('torch').partition('+')[0]}"


@pytest.mark.parametrize(
    ("platform", "build", "local"),
    [
        *(("linux", "cpu", "+cpu"), ("linux", "cu132", "")),
        *(("win32", "cpu", ""), ("win32", "cu132", "+cu132")),
        ("darwin", "cpu", ""),
    ],
)
def test_each_machine_gets_its_own_torch(platform, build, local, monkeypatch):
    """PyPI's torch is a CUDA build on Linux alone."""
    monkeypatch.delenv("FACECAST_TORCH_INDEX", raising=False)
    sources = installer.torch_sources(platform, build)
    assert sources[0] == [TORCH + local], "pip's configured sources come first"
    assert not local or sources[1][-1].endswith(f"/whl/{build}")
    assert sources[-1] == [TORCH]


def test_a_step_reports_pips_download_and_a_cancel_kills_it():
    code = "import time; print('Progress 3145728 of 10485760', flush=True); time.sleep(60)"
    before = psutil.Process().children()

    def cancel(stage, done, total):
        if total:
            raise KeyboardInterrupt((done, total))

    with pytest.raises(KeyboardInterrupt, match=r"\(3, 10\)"):
        run_step("PyTorch", [sys.executable, "-c", code], cancel)
    assert psutil.Process().children() == before


@pytest.mark.parametrize(
    ("output", "message"),
    [
        ("ERROR: No space left on device\nCleaning up", r"PyTorch \(ERROR: No space left on device\)$"),
        ("WARNING: Retrying\nERROR: No matching distribution found for torch", "check the network"),
        ("ERROR: No matching distribution found for torch", "no build for this system and Python"),
        (
            "Libraries   Problem: DLL load failed: mend it\nLibraries will not work",
            r"\(DLL load failed: mend it\)",
        ),
    ],
)
def test_a_failed_step_names_its_cause(output, message):
    with pytest.raises(FacecastError, match=message):
        run_step("PyTorch", [sys.executable, "-c", f"raise SystemExit({output!r})"], silent)


@pytest.fixture
def steps(monkeypatch):
    """Set-up with a real virtual environment, and a list of the other commands in place of running them."""
    commands = []

    def recorded(stage, command, progress, *verb, **variables):
        if "venv" in command:
            run_step(stage, [*command[:-1], "--without-pip", command[-1]], progress)
        words = [Path(word).read_text() if str(word).endswith("pins.txt") else str(word) for word in command]
        commands.append(" ".join(words))
        return sys.executable

    monkeypatch.setattr(installer, "run_step", recorded)
    monkeypatch.setattr(installer, "has_wheels", lambda: False)
    monkeypatch.setattr(machine, "nvidia_card", lambda: None)
    return commands


def failing_on(monkeypatch, *words):
    working = installer.run_step

    def step(stage, command, *arguments, **variables):
        if any(word in map(str, command) or word in str(command[-2]) for word in words):
            raise FacecastError(f"No {stage}")
        return working(stage, command, *arguments, **variables)

    monkeypatch.setattr(installer, "run_step", step)


def test_set_up_installs_the_pins_and_is_ready_only_after_a_render(tmp_path, steps, monkeypatch):
    assert not installer.is_ready(tmp_path)
    installer.install(tmp_path, silent)
    assert installer.is_ready(tmp_path)
    assert [f"numpy=={metadata.version('numpy')}" in step for step in steps if "--no-compile" in step] == [
        True
    ] * 2
    assert "'--benchmark', 'mesh'" in steps[-1]

    failing_on(monkeypatch, "--benchmark")
    with pytest.raises(FacecastError, match="No the engine"):
        installer.install(tmp_path, silent)
    assert not installer.is_ready(tmp_path)


def test_new_pins_keep_what_is_installed_and_a_new_python_does_not(tmp_path, steps, monkeypatch):
    installer.install(tmp_path, silent)
    (tmp_path / "gigabytes").touch()
    for name, value, is_kept in (
        ("pins", [*lock.pins(), "novelty==1"], True),
        ("python_version", "3.99", False),
    ):
        monkeypatch.setattr(lock, name, lambda value=value: value)
        assert not installer.is_ready(tmp_path)
        installer.install(tmp_path, silent)
        assert installer.is_ready(tmp_path) and (tmp_path / "gigabytes").exists() == is_kept


@pytest.mark.skipif(sys.platform != "linux", reason="the builds are those of Linux")
@pytest.mark.parametrize(
    ("card", "local"),
    [(("RTX 4070", 581, 8.9), ""), (("GTX 1080", 581, 6.1), "+cpu"), (("RTX 3060", 560, 8.6), "+cpu")],
)
def test_a_card_or_driver_that_torch_has_dropped_gets_the_cpu(tmp_path, steps, monkeypatch, card, local):
    monkeypatch.setattr(machine, "nvidia_card", lambda: machine.Card(*card))
    installer.install(tmp_path, silent)
    assert [f"{TORCH}{local} " in step for step in steps if "torch===" in step] == [True]
    assert installer.is_ready(tmp_path)


def test_a_blocked_download_of_python_takes_the_machines_or_names_the_remedies(tmp_path, steps, monkeypatch):
    failing_on(monkeypatch, "--no-registry")
    assert installer.own_python(tmp_path, silent) == Path(sys.executable)
    failing_on(monkeypatch, "find")
    with pytest.raises(FacecastError, match=r"UV_PYTHON_INSTALL_MIRROR, or Python 3\.14"):
        installer.own_python(tmp_path, silent)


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
    assert {"uv.lock", ".python-version", "LICENSE", "NOTICES.md", "LICENSES/ICT-FaceKit.txt"} <= names
    assert not any(name.endswith((".whl", ".tflite")) for name in names)
    assert manifest["version"] == __version__
    assert "wheels" not in manifest, "Blender would add them to its own Python"


def test_the_notices_name_every_file_of_weights_that_ships():
    weights = [path.name for path in (ROOT / "engine").rglob("*") if path.suffix in WEIGHT_SUFFIXES]
    notices = (ROOT / "NOTICES.md").read_text("utf-8")
    assert len(weights) > 5 and [name for name in weights if f"`{name}`" not in notices] == []
