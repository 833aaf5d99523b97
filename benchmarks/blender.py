"""Each feature through the command line, the operator and the preview.

    .venv/bin/python benchmarks/blender.py PORTRAIT CLIP [FEATURE...] [--voice SOUND] [--fomm CHECKPOINT]

With no features named, it takes all that it has the files for. It needs the bpy wheels of tools/test.py.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from facecast.core.setup import installer

ROOT = Path(__file__).resolve().parent.parent


class Feature(NamedTuple):
    model: str = "mesh"
    mode: str = "face-replace"
    slider: str = "feather"
    """What is moved between previews."""
    smile: float = 0.0
    speaks: bool = False


FEATURES = {
    "face-replace": Feature(),
    "motion-transfer": Feature(mode="motion-transfer"),
    "animate": Feature(mode="animate", slider="expression"),
    "directed": Feature(slider="jaw", smile=0.6),
    "retouch": Feature(mode="retouch", slider="jaw", smile=0.6),
    "dub": Feature(mode="retouch", slider="jaw", speaks=True),
    "ria-net": Feature("ria-net"),
    "ria-net-animate": Feature("ria-net", "animate", "expression"),
    "fomm": Feature("fomm"),
    "fomm-animate": Feature("fomm", "animate", "expression"),
}


def command_line(shot: dict, output: str) -> float:
    command = [sys.executable, "-m", "facecast"]
    if shot["mode"] == "retouch":
        command += ["retouch", shot["clip"]]
    else:
        command += [
            "render",
            shot["portrait"],
            shot["clip"],
            "--model",
            shot["model"],
            "--mode",
            shot["mode"],
        ]
    command += [f"--{name}={shot[name]}" for name in ("checkpoint", "performance") if shot[name]]
    began = time.perf_counter()
    subprocess.run([*command, f"--set=smile={shot['smile']}", "-o", output], check=True, capture_output=True)
    return time.perf_counter() - began


def in_blender(shot: dict, output: str, archive: Path, bpy: str) -> list[float]:
    python = installer.interpreter(ROOT / ".venvs" / f"bpy-{bpy}")
    command = [python, Path(__file__).with_name("blender_session.py"), archive, json.dumps(shot), output]
    return json.loads(subprocess.check_output(command, text=True).splitlines()[-1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("portrait", type=os.path.abspath)
    parser.add_argument("clip", type=os.path.abspath)
    parser.add_argument("features", nargs="*", metavar="feature", help=", ".join(FEATURES))
    parser.add_argument("--voice", type=os.path.abspath)
    parser.add_argument("--fomm", type=os.path.abspath)
    parser.add_argument("--ticks", action="store_true", help="also time the interface's steps in a render")
    parser.add_argument("--bpy", default="4.5", help="which of the environments in .venvs to use")
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch:
        build = [sys.executable, ROOT / "tools/build.py", "--output", scratch]
        subprocess.run(build, check=True, capture_output=True)
        (archive,) = Path(scratch).glob("*.zip")
        os.environ.update(BLENDER_USER_RESOURCES=f"{scratch}/profile", FACECAST_PYTHON=sys.executable)
        print("| | Command line, s | Operator, s | Preview, ms: slider | Next frame | Jump | Longest tick |")
        for name in options.features or FEATURES:
            feature = FEATURES[name]
            checkpoint = options.fomm if feature.model == "fomm" else ""
            performance = options.voice if feature.speaks else ""
            if None in (checkpoint, performance):
                continue
            shot = vars(options) | feature._asdict() | {"checkpoint": checkpoint, "performance": performance}
            direct = command_line(shot, tempfile.mkdtemp(dir=scratch))
            operator, *delays = in_blender(shot, tempfile.mkdtemp(dir=scratch), archive, options.bpy)
            cells = [name, f"{direct:.1f}", f"{operator:.1f}", *(f"{1000 * each:.0f}" for each in delays)]
            print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
