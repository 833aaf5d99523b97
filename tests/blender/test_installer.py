import subprocess
import sys
import tomllib
import zipfile
from importlib import metadata
from pathlib import Path, PureWindowsPath

import psutil
import pytest
from blender_rig import ROOT
from facecast import __version__
from facecast.core.errors import FacecastError
from facecast.core.progress import silent
from facecast.core.setup import installer, machine
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name


@pytest.mark.parametrize(
    ("platform", "build", "local"),
    [
        *(("linux", "cpu", "+cpu"), ("linux", "cu130", ""), ("linux", "cu126", "+cu126")),
        *(("win32", "cpu", ""), ("win32", "cu130", "+cu130"), ("win32", "cu126", "+cu126")),
        ("darwin", "cpu", ""),
    ],
)
def test_each_machine_gets_its_own_torch(platform, build, local, monkeypatch):
    """PyPI's torch is a CUDA build on Linux alone."""
    monkeypatch.delenv("FACECAST_TORCH_INDEX", raising=False)
    version = metadata.version("torch").partition("+")[0]
    sources = installer.torch_sources(platform, build)
    assert {source[0] for source in sources} == {f"torch=={version}{local}"}
    assert len(sources[0]) == 1, "pip's configured sources come first"
    assert not local or sources[-1][-1].endswith(f"/whl/{build}")


def test_all_that_set_up_installs_is_pinned_to_what_the_tests_run_on():
    pinned = {canonicalize_name(pin.name): pin.specifier for pin in map(Requirement, installer.pins())}
    waiting, needed = [*installer.project()["dependencies"]], set()
    for requirement in map(Requirement, waiting):
        name, marker = canonicalize_name(requirement.name), requirement.marker
        if (
            name not in needed
            and not name.startswith(("nvidia", "cuda", "triton"))
            and (not marker or marker.evaluate())
        ):
            needed.add(name)
            waiting += metadata.requires(name) or ()
    assert len(needed) > 25
    for name in needed - {"pip"}:
        assert metadata.version(name) in pinned[name], name


def test_a_step_reports_pips_download_and_a_cancel_kills_it():
    code = "import time; print('Progress 3145728 of 10485760', flush=True); time.sleep(60)"
    before = psutil.Process().children()

    def cancel(stage, done, total):
        if total:
            raise KeyboardInterrupt((done, total))

    with pytest.raises(KeyboardInterrupt, match=r"\(3, 10\)"):
        installer.run_step("PyTorch", [sys.executable, "-c", code], cancel)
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
        installer.run_step("PyTorch", [sys.executable, "-c", f"raise SystemExit({output!r})"], silent)


@pytest.fixture
def steps(monkeypatch):
    """Set-up with a real virtual environment, and a list of the other commands in place of running them."""
    commands, run_step = [], installer.run_step

    def recorded(stage, command, progress, *verb):
        if "venv" in command:
            run_step(stage, [*command[:-1], "--without-pip", command[-1]], progress)
        words = [Path(word).read_text() if str(word).endswith("pins.txt") else str(word) for word in command]
        commands.append(" ".join(words))

    monkeypatch.setattr(installer, "run_step", recorded)
    monkeypatch.setattr(machine, "nvidia_card", lambda: None)
    return commands


def test_set_up_installs_the_pins_and_is_ready_only_after_a_render(tmp_path, steps, monkeypatch):
    assert not installer.is_ready(tmp_path)
    installer.install(tmp_path, silent)
    assert installer.is_ready(tmp_path)
    assert all(f"numpy=={metadata.version('numpy')}" in step for step in steps if " pip install" in step)
    assert "'--benchmark', 'mesh'" in steps[-1]

    def failing(stage, command, progress, *verb):
        if "--benchmark" in str(command):
            raise FacecastError("DLL load failed")

    monkeypatch.setattr(installer, "run_step", failing)
    with pytest.raises(FacecastError, match="DLL load failed"):
        installer.install(tmp_path, silent)
    assert not installer.is_ready(tmp_path)


def test_new_pins_keep_torch_and_a_new_card_replaces_it(tmp_path, steps, monkeypatch):
    installer.install(tmp_path, silent)
    pins = installer.pins()
    monkeypatch.setattr(installer, "pins", lambda: [*pins, "novelty==1"])
    assert not installer.is_ready(tmp_path)
    steps.clear()
    installer.install(tmp_path, silent)
    assert installer.is_ready(tmp_path) and not any("--clear" in step for step in steps)
    monkeypatch.setattr(machine, "nvidia_card", lambda: machine.Card("GTX 1080", 581, 6.1))
    installer.install(tmp_path, silent)
    assert any("--clear" in step for step in steps) and any("+cu126" in step for step in steps)


@pytest.mark.skipif(sys.platform == "win32", reason="it stands in for Blender's Python with a symbolic link")
@pytest.mark.parametrize("version", ["same", "3.99"])
def test_an_environment_outlasts_the_blender_that_made_it(tmp_path, steps, monkeypatch, version):
    (old := tmp_path / "blender-4.5.1/python").parent.mkdir()
    old.symlink_to(Path(sys.executable).resolve())
    monkeypatch.setattr(installer, "find_python", lambda version: old)
    installer.install(environment := tmp_path / "env", silent)
    (library := next(environment.glob("lib/*/site-packages")) / "library.py").touch()
    old.unlink()
    assert not installer.interpreter(environment).exists()
    if version == "same":
        assert installer.is_ready(environment)
        installer.relink(environment)
        subprocess.run([installer.interpreter(environment), "-c", f"import {library.stem}"], check=True)
    monkeypatch.setattr(installer, "_own_version", lambda: "3.99")
    assert installer.is_ready(environment) == (version == "same")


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
