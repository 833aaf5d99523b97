"""The engine as pip installs it, away from the checkout.

Its dependencies are lent by this environment. With FACECAST_TEST_DEPENDENCIES=1 it gets its own, in minutes.
"""

import os
import shutil
import subprocess
import sys
import sysconfig
import venv
from importlib import metadata
from pathlib import Path

import pytest
from facecast.media.opening import open_footage

ROOT = Path(__file__).parents[2]
PIP = [sys.executable, "-m", "pip", "--quiet"]


def call(*command, cwd=None):
    subprocess.run(command, cwd=cwd, stdin=subprocess.DEVNULL, check=True)


@pytest.fixture
def source(tmp_path):
    """A copy, so that building leaves nothing in the checkout."""
    shutil.copytree(ROOT / "engine", tmp_path / "source/engine", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, tmp_path / "source")
    return tmp_path / "source"


def wheel(source):
    call(*PIP, "wheel", "--no-deps", "--wheel-dir", source / "dist", source)
    return next(source.glob("dist/*.whl"))


def git_url(source):
    if not shutil.which("git"):
        pytest.skip("git is not installed")
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false"]
    for step in (["init", "-q"], ["add", "."], [*identity, "commit", "-qm", "Source"]):
        call("git", *step, cwd=source)
    return f"git+{source.as_uri()}"


def files(package):
    return {path.relative_to(package) for path in package.rglob("*.*") if "__pycache__" not in path.parts}


@pytest.mark.parametrize("requirement", [wheel, git_url])
def test_an_install_is_complete_and_runs_the_demo(tmp_path, source, requirement, monkeypatch):
    venv.create(tmp_path / "env", symlinks=sys.platform != "win32")
    paths = sysconfig.get_paths("venv", {"base": tmp_path / "env", "platbase": tmp_path / "env"})
    install = [*PIP, "--python", tmp_path / "env", "install", "--no-compile", requirement(source)]
    if os.environ.get("FACECAST_TEST_DEPENDENCIES"):
        call(*install, f"torch=={metadata.version('torch').partition('+')[0]}")
    else:
        call(*install, "--no-deps")
        # Python reads no .pth file in a folder that is added this way, so the editable install stays unseen.
        Path(paths["purelib"], "lent.pth").write_text(sysconfig.get_path("purelib"))

    monkeypatch.delenv("PYTHONPATH", raising=False)
    assert files(Path(paths["purelib"], "facecast")) == files(source / "engine")
    call(Path(paths["scripts"], "facecast"), "demo", "--span", "150-152", cwd=tmp_path)
    assert open_footage(tmp_path / "facecast-demo/demo.mp4").count == 3
