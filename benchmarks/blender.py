"""What Blender adds: the preview's delay, the longest tick, and the operator against the command line.

    .venv/bin/python benchmarks/blender.py [--clip FILE] [--model NAME] [--mode NAME] [--checkpoint FILE]

The default clip is four seconds of the sample, enlarged to 1080p. It needs the bpy wheels of tools/test.py.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import imageio_ffmpeg
from facecast.install import assets, installer

ROOT = Path(__file__).resolve().parent.parent


def enlarged_sample(folder: Path) -> Path:
    source = ["-ss", "11", "-i", str(assets.fetch(assets.SAMPLE_CLIP)), "-frames:v", "96"]
    encoding = ["-vf", "scale=1920:1080", "-g", "24", "-an", str(folder / "clip.mp4")]
    subprocess.run([imageio_ffmpeg.get_ffmpeg_exe(), "-v", "error", *source, *encoding], check=True)
    return folder / "clip.mp4"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--clip", type=Path)
    parser.add_argument("--portrait", type=Path, default=assets.fetch(assets.SAMPLE_PORTRAIT))
    parser.add_argument("--model", default="mesh")
    parser.add_argument("--mode", default="face-replace")
    parser.add_argument("--no-preview", action="store_true", help="time the renders alone")
    parser.add_argument("--checkpoint", type=Path)
    parser.add_argument("--bpy", default="4.5", help="which of the environments in .venvs to use")
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        clip, portrait = (options.clip or enlarged_sample(folder)).resolve(), options.portrait.resolve()
        checkpoint = str(options.checkpoint.resolve()) if options.checkpoint else ""
        subprocess.run(
            [sys.executable, ROOT / "tools/build.py", "--output", folder], check=True, capture_output=True
        )
        os.environ.update(BLENDER_USER_RESOURCES=str(folder / "profile"), FACECAST_PYTHON=sys.executable)

        def in_blender(measure: str) -> dict:
            python = installer.interpreter(ROOT / ".venvs" / f"bpy-{options.bpy}")
            arguments = [
                measure,
                next(folder.glob("*.zip")),
                clip,
                portrait,
                options.model,
                options.mode,
                checkpoint,
            ]
            script = Path(__file__).with_name("blender_session.py")
            command = [python, script, *arguments, tempfile.mkdtemp(dir=folder)]
            output = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
            return json.loads(output.splitlines()[-1])

        def command_line() -> float:
            command = [sys.executable, "-m", "facecast", "render", portrait, clip, "--model", options.model]
            command += [
                f"--mode={options.mode}",
                "-o",
                tempfile.mkdtemp(dir=folder),
                *(["--checkpoint", checkpoint] if checkpoint else []),
            ]
            began = time.perf_counter()
            subprocess.run(command, check=True, capture_output=True)
            return time.perf_counter() - began

        pairs = [(command_line(), in_blender("operator")["seconds"]) for _ in range(options.runs)]
        direct, operator = map(median, zip(*pairs, strict=True))
        delays = {} if options.no_preview else in_blender("interface")
        rows = {name: f"{1000 * seconds:.0f} ms" for name, seconds in delays.items()}
        rows["Command line, start to exit"] = f"{direct:.2f} s"
        rows["Operator, with its worker's start"] = f"{operator:.2f} s ({operator / direct - 1:+.0%})"

    print(f"| {clip.name}, {options.model}, {options.mode}, bpy {options.bpy} | |\n|---|---|")
    for name, figure in rows.items():
        print(f"| {name} | {figure} |")


if __name__ == "__main__":
    main()
