"""The README's install command, away from the checkout. uv links the libraries from its cache."""

import re
import shlex
import shutil
import subprocess
import sys

import pytest
from facecast.core.setup import lock
from facecast.core.setup.lock import ROOT
from facecast.media.opening import open_footage

UV = [sys.executable, "-m", "uv", "--quiet", "--system-certs"]


def call(*command, cwd=None):
    subprocess.run(command, cwd=cwd, stdin=subprocess.DEVNULL, check=True)


@pytest.fixture
def source(tmp_path):
    """A copy, so that building leaves nothing in the checkout."""
    for name in ("engine", "LICENSES"):
        shutil.copytree(ROOT / name, tmp_path / "source" / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE", "NOTICES.md", ".gitignore"):
        shutil.copy(ROOT / name, tmp_path / "source")
    return tmp_path / "source"


def wheel(source):
    call(*UV, "build", "--wheel", source)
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
    (shown,) = re.findall(
        r"(?m)^python -m uv (tool install .*) \.(?: +#.*)?$", (ROOT / "README.md").read_text("utf-8")
    )
    (pins := tmp_path / "pins.txt").write_text("\n".join(lock.pins()))
    monkeypatch.setenv("UV_TOOL_DIR", str(tmp_path / "tools"))
    monkeypatch.setenv("UV_TOOL_BIN_DIR", str(tmp_path / "bin"))
    monkeypatch.delenv("PYTHONPATH", raising=False)
    call(*UV, *shlex.split(shown), "--constraints", pins, requirement(source), cwd=tmp_path)

    (packages,) = tmp_path.glob("tools/facecast/[Ll]ib/**/site-packages")
    assert files(packages / "facecast") == files(source / "engine")
    assert [*packages.glob("facecast-*.dist-info/licenses/NOTICES.md")]
    call(tmp_path / "bin/facecast", "demo", "--span", "150-152", cwd=tmp_path)
    assert open_footage(tmp_path / "facecast-demo/demo.mp4").count == 3
