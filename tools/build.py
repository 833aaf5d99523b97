"""Build the extension's zip in dist/."""

import argparse
import re
import sys
import sysconfig
import tempfile
import zipfile
from pathlib import Path

from environments import ROOT, installer

from engine.core.catalogue import SPEECH
from engine.core.errors import FacecastError
from engine.core.progress import silent
from engine.core.setup import machine
from engine.system import assets, store

CONTENTS = (
    *("__init__.py", "blender_manifest.toml", "pyproject.toml", "LICENSE", "README.md", "docs/*.md"),
    *(f"{folder}/**/*.py" for folder in ("engine", "host", "operators", "panels")),
    *(f"engine/**/*.{kind}" for kind in ("safetensors", "npy", "npz")),
)
LONGEST_NAME = 120
"""Windows allows 260 characters in a path, and Blender's extension folder can take the rest."""


def extension_files() -> dict[str, Path]:
    """Each file by its name in the zip."""
    return {file.relative_to(ROOT).as_posix(): file for pattern in CONTENTS for file in ROOT.glob(pattern)}


def offline_files(python: Path, build: str, scratch: Path) -> dict[str, Path]:
    """Fill wheels/ for this platform and that Python, and fetch the tracker's models into `scratch`."""
    for wheel in installer.WHEELS.glob("*.whl"):
        wheel.unlink()
    action = ["download", "--only-binary=:all:", "--dest", str(installer.WHEELS)]
    installer.pip_torch(python, action, build, silent)
    torch = next(installer.WHEELS.glob("torch-*.whl"))
    installer.pip("the libraries", python, [*action, torch, *installer.project()["dependencies"]], silent)
    for source in {asset.wheel for asset in assets.FOR_SET_UP}:
        assets.unpack(source, scratch)
    bundled = assets.BUNDLED.relative_to(ROOT).as_posix()
    models = {f"{bundled}/{asset.name}": scratch / asset.name for asset in assets.FOR_SET_UP}
    return models | {f"wheels/{wheel.name}": wheel for wheel in installer.WHEELS.glob("*.whl")}


def speech_files(path: Path) -> dict[str, Path]:
    if not (model := store.speech_model_in(path)):
        raise FacecastError(
            f"{path} is not the speech model: `facecast models download speech` prints its path"
        )
    return {(assets.BUNDLED / SPEECH.filename).relative_to(ROOT).as_posix(): model}


def write_zip(target: Path, files: dict[str, Path]) -> None:
    if len(longest := max(files, key=len)) > LONGEST_NAME:
        raise FacecastError(f"{longest} is too long a path to install on Windows: shorten it")
    target.parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(target, "w") as archive:
        for name, file in sorted(files.items()):
            archive.write(file, name, zipfile.ZIP_STORED if file.suffix == ".whl" else zipfile.ZIP_DEFLATED)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--output", type=Path, default=ROOT / "dist", help="the folder for the zip")
    parser.add_argument(
        "--offline", action="store_true", help="include all that set-up needs on this platform"
    )
    parser.add_argument(
        "--python", default="3.11", help="with --offline: Blender's Python (3.13 from 5.1 on)"
    )
    builds = [build.name for build in machine.CUDA_BUILDS]
    parser.add_argument(
        "--cuda", nargs="?", const=builds[0], choices=builds, help="with --offline: torch for NVIDIA GPUs"
    )
    parser.add_argument(
        "--speech", type=Path, metavar="FILE", help="include the speech model, from this copy"
    )
    options = parser.parse_args()

    name, files = f"facecast-{installer.project()['version']}", extension_files()
    files |= speech_files(options.speech) if options.speech else {}
    with tempfile.TemporaryDirectory() as scratch:
        if options.offline:
            python = installer.find_python(options.python)
            if python is None:
                raise FacecastError(f"Python {options.python} was not found: put it on PATH")
            files |= offline_files(python, options.cuda or "cpu", Path(scratch))
            platform = re.sub(r"\W", "_", sysconfig.get_platform())
            name += f"-offline-{platform}-py{options.python}" + (f"-{options.cuda}" if options.cuda else "")
        write_zip(target := options.output / f"{name}.zip", files)
    print(target)


if __name__ == "__main__":
    try:
        main()
    except FacecastError as error:
        sys.exit(str(error))
