"""Set Up as an editor presses it, in real Blender, and then a render on the engine that it made."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from blender_rig import ROOT, VERSIONS, bpy_python
from facecast.core.setup import installer
from facecast.media.opening import open_footage
from python_mirror import mirror

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the mirror's archive is laid out for Linux")

SCRIPT = """
import os, runpy, sys, bpy
archive, example, *arguments = sys.argv[1:]
bpy.ops.extensions.package_install_files(filepath=archive, repo="user_default", enable_on_install=True)
bpy.context.preferences.system.use_online_access = True
assert not sys.modules["bl_ext.user_default.facecast"].host.process.runtime.is_ready()
assert bpy.ops.facecast.setup() == {"FINISHED"}
sys.argv = [example, "--", *arguments]
runpy.run_path(example, run_name="__main__")
os._exit(0)
"""


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    with mirror(tmp_path_factory.mktemp("mirror")) as variables_and_requests:
        yield variables_and_requests


def engine_of_0_2(folder, python):
    """It borrowed Blender's Python."""
    subprocess.run([python, "-m", "venv", "--without-pip", folder], check=True)
    receipt = {"python": "3.11", "base": [str(python), 0, 0], "torch": ["cpu", "torch==2.13.0+cpu"]}
    (folder / installer.RECEIPT).write_text(json.dumps(receipt | {"libraries": ["torch>=2.6"]}))
    (next(folder.glob("lib/*/site-packages")) / "torch.py").write_text("raise ImportError")


@pytest.mark.parametrize(
    ("version", "over_old"), [*((version, False) for version in VERSIONS), (VERSIONS[0], True)]
)
def test_set_up_gives_the_engine_a_python_of_its_own(tmp_path, served, sample_portrait, version, over_old):
    (variables, asked), python = served, bpy_python(version)
    runtime = tmp_path / "profile/extensions/.user/user_default/facecast/runtime"
    if over_old:
        engine_of_0_2(runtime, python)
    subprocess.run([sys.executable, ROOT / "tools/build.py", "--output", tmp_path], check=True)
    environment = os.environ | variables | {"BLENDER_USER_RESOURCES": str(tmp_path / "profile")}
    environment.pop("FACECAST_PYTHON", None)
    (smi := tmp_path / "nvidia-smi").write_text("#!/bin/sh\necho GTX 1080, 581.15, 6.1\n")
    smi.chmod(0o755)
    environment |= {"PATH": f"{tmp_path}:{os.environ['PATH']}", "CUDA_VISIBLE_DEVICES": ""}
    asked.clear()
    example = ROOT / "examples/animate_portrait.py", sample_portrait, tmp_path / "out", "2"
    command = [python, "-u", "-c", SCRIPT, *tmp_path.glob("*.zip"), *example]
    printed = subprocess.check_output(command, env=environment, text=True)

    assert re.search("Facecast is ready, on cpu.*no build for the GTX 1080", printed)
    assert "/1/python.tar.gz" in asked
    base = subprocess.check_output([installer.interpreter(runtime), "-c", "import os; print(os.__file__)"])
    assert Path(os.fsdecode(base)).is_relative_to(runtime / "python")
    assert installer.is_ready(runtime) and len([*runtime.glob("lib/python3.*")]) == 1
    assert (
        len([*tmp_path.glob("out/**/composite/*.png")])
        == open_footage(tmp_path / "out/portrait.mp4").count
        == 2
    )
