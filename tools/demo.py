"""Install everything, and have Blender replace a face and animate a portrait. The results are in demo/."""

import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import environments
from build import extension_files, write_zip
from environments import ROOT, call

FRAMES = ("241", "384")
"""Six seconds of the sample clip."""
FETCH = """
import shutil, sys
from facecast.system import assets
for asset in assets.ASSETS:
    assets.fetch(asset)
shutil.copy(assets.fetch(assets.SAMPLE_PORTRAIT), sys.argv[1])
shutil.copy(assets.fetch(assets.SAMPLE_CLIP), sys.argv[2])
"""
RENDER = """
import os, runpy, sys, bpy
archive, script = sys.argv[sys.argv.index("--") + 1 :][:2]
sys.argv.remove(archive), sys.argv.remove(script)
bpy.context.preferences.filepaths.save_version = 0
bpy.ops.extensions.package_install_files(filepath=archive, repo="user_default", enable_on_install=True)
runpy.run_path(script, run_name="__main__")
sys.stdout.flush()
os._exit(0)  # The bpy module can hang in its own clean-up.
"""


def blender() -> list[str | Path]:
    """The start of a command that runs Python code in the Blender on PATH, or else in the bpy wheel."""
    if program := shutil.which("blender"):
        banner = subprocess.run([program, "--version"], capture_output=True, text=True).stdout
        version = re.search(r"Blender (\d+)\.(\d+)", banner)
        if version and (int(version[1]), int(version[2])) >= (4, 2):
            return [program, "--background", "--python-exit-code", "1", "--python-expr"]
    return [environments.bpy("4.5"), "-c"]


def main() -> None:
    python, folder = environments.engine("--no-dev"), ROOT / "demo"
    folder.mkdir(exist_ok=True)
    portrait, clip = folder / "portrait.png", folder / "clip.mp4"
    call(python, "-c", FETCH, portrait, clip)
    command = blender()
    # A profile of its own leaves the user's Blender as it was.
    with tempfile.TemporaryDirectory() as profile:
        os.environ.update(BLENDER_USER_RESOURCES=profile, FACECAST_PYTHON=str(python))
        write_zip(archive := Path(profile, "facecast.zip"), extension_files())
        for example, arguments in (
            ("render_shot.py", (portrait, clip, folder, *FRAMES)),
            ("animate_portrait.py", (portrait, folder)),
        ):
            print(f"Running {example} in Blender", flush=True)
            call(*command, RENDER, "--", archive, ROOT / "examples" / example, *arguments)
    for name in ("shot", "portrait"):
        print(f"Open {folder / name}.blend or play {folder / name}.mp4")


if __name__ == "__main__":
    main()
