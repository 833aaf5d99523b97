"""Build the extension's zip in dist/."""

import argparse
import re
import sys
import sysconfig
import tempfile
import zipfile
from pathlib import Path

from environments import ROOT, call, installer

from engine.core.catalogue import SPEECH
from engine.core.errors import FacecastError
from engine.core.progress import silent
from engine.core.setup import lock, machine
from engine.system import assets, store

CONTENTS = (
    *("__init__.py", "blender_manifest.toml", "pyproject.toml", "uv.lock", ".python-version"),
    *("LICENSE", "LICENSES/*", "NOTICES.md", "README.md", "CHANGELOG.md", "docs/*.md"),
    *(f"{folder}/**/*.py" for folder in ("engine", "host", "operators", "panels")),
    *(f"engine/**/*.{kind}" for kind in ("safetensors", "npy", "npz")),
)
LONGEST_NAME = 120
"""Windows allows 260 characters in a path, and Blender's extension folder can take the rest."""


def extension_files() -> dict[str, Path]:
    """Each file by its name in the zip."""
    return {file.relative_to(ROOT).as_posix(): file for pattern in CONTENTS for file in ROOT.glob(pattern)}


def offline_files(build: str, scratch: Path) -> dict[str, Path]:
    """Fill wheels/ for this platform, and fetch the tracker's models into `scratch`."""
    for file in _in_wheels():
        file.unlink()
    base = installer.own_python(scratch / "python", silent, installer.WHEELS)
    if not _in_wheels():
        print(
            f"Python could not be downloaded, so each machine needs its own {lock.python_version()}",
            file=sys.stderr,
        )
    call(base, "-m", "venv", scratch / "environment")
    python, action = (
        installer.interpreter(scratch / "environment"),
        ["download", "--dest", str(installer.WHEELS)],
    )
    installer.pip_torch(python, action, build, silent)
    libraries = [*installer.WHEELS.glob("torch-*.whl"), *lock.project()["dependencies"]]
    installer.pip("the libraries", python, [*action, *libraries, f"uv=={lock.version('uv')}"], silent)
    for source in {asset.source for asset in assets.FOR_SET_UP}:
        assets.unpack(source, scratch)
    bundled = assets.BUNDLED.relative_to(ROOT).as_posix()
    models = {f"{bundled}/{asset.name}": scratch / asset.name for asset in assets.FOR_SET_UP}
    return models | {f"wheels/{file.name}": file for file in _in_wheels()}


def _in_wheels() -> list[Path]:
    return [file for file in installer.WHEELS.iterdir() if file.name != "README.md"]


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
    parser.add_argument("--cuda", action="store_true", help="with --offline: torch for NVIDIA GPUs")
    parser.add_argument(
        "--speech", type=Path, metavar="FILE", help="include the speech model, from this copy"
    )
    options = parser.parse_args()

    name, files = f"facecast-{lock.project()['version']}", extension_files()
    files |= speech_files(options.speech) if options.speech else {}
    with tempfile.TemporaryDirectory() as scratch:
        if options.offline:
            files |= offline_files(machine.CUDA_BUILD if options.cuda else "cpu", Path(scratch))
            # The name says which build was had, since PyPI's stands in for one that cannot be reached.
            local = re.search(r"torch-[\d.]+\+(\w+)", " ".join(files))
            build = local[1] if local else installer.PYPI_BUILDS[sys.platform]
            name += f"-offline-{re.sub(r'\W', '_', sysconfig.get_platform())}-{build}"
        write_zip(target := options.output / f"{name}.zip", files)
    print(target)


if __name__ == "__main__":
    try:
        main()
    except FacecastError as error:
        sys.exit(str(error))
