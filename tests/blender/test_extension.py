"""Runs each case under inside/ in each version of real Blender."""

import subprocess
import sys
from contextlib import closing

import blender_rig
import pytest
from any_clips import add_clips
from blender_rig import ROOT, VERSIONS, Blender


@pytest.fixture(scope="session")
def extension(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    subprocess.run([sys.executable, ROOT / "tools" / "build.py", "--output", folder], check=True)
    (archive,) = folder.glob("facecast-*.zip")
    return archive


@pytest.fixture(scope="session")
def clips(tmp_path_factory, sample_clip, sample_portrait):
    folder = tmp_path_factory.mktemp("clips")
    blender_rig.make_clips(folder, sample_clip, sample_portrait)
    add_clips(folder)
    return folder


@pytest.fixture(
    scope="session", params=[pytest.param(v, marks=pytest.mark.xdist_group(f"bpy-{v}")) for v in VERSIONS]
)
def blender(request, extension, clips, tmp_path_factory):
    blender = Blender(request.param, extension, clips, tmp_path_factory.mktemp("blender"))
    yield blender
    blender.close()


@pytest.mark.parametrize("case", list(blender_rig.cases()))
def test_in_blender(blender, case, request):
    if case.startswith("directing."):
        request.getfixturevalue("speech_model")
    blender.run(case)


def test_blenders_validator_accepts_the_zip(blender, extension):
    (validator,) = blender.python.parents[1].glob("**/bl_pkg/cli/blender_ext.py")
    result = subprocess.run(
        [blender.python, validator, "validate", extension], capture_output=True, text=True
    )
    assert (result.returncode, result.stderr) == (0, "")
    assert "Success" in result.stdout


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize(
    ("configuration", "view"),
    [("ocio://studio-config-latest", "Un-tone-mapped"), (ROOT / "tests/blender/show.ocio", "Plain")],
    ids=["aces", "show"],
)
def test_another_colour_configuration(version, configuration, view, extension, clips, tmp_path):
    with closing(Blender(version, extension, clips, tmp_path)) as blender:
        blender.environment |= {"OCIO": str(configuration), "STUDIO_VIEW": view}
        blender.run("any_colour.check_colour_on_each_route")
