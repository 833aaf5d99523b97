"""Cold renders through the command line: against ffmpeg, and as the shot grows.

python benchmarks/render.py speed PORTRAIT CLIP
python benchmarks/render.py scaling PORTRAIT CLIP
"""

import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import imageio_ffmpeg
import psutil
from facecast.media.opening import open_footage

FFMPEG = imageio_ffmpeg.get_ffmpeg_exe()
QUIETLY = ("-nostdin", "-v", "error")


def measure(*command: object) -> tuple[float, float]:
    """Seconds, and the peak megabytes of the process and its children together."""
    start, peak = time.perf_counter(), 0
    process = psutil.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    while True:
        with suppress(psutil.Error):
            peak = max(
                peak, sum(each.memory_info().rss for each in (process, *process.children(recursive=True)))
            )
        with suppress(subprocess.TimeoutExpired):
            _, errors = process.communicate(timeout=0.2)
            break
    if process.returncode:
        sys.exit(errors.decode())
    return time.perf_counter() - start, peak / 1e6


def render(portrait: Path, clip: Path, *options: object) -> tuple[float, float]:
    with tempfile.TemporaryDirectory() as output:
        return measure(sys.executable, "-m", "facecast", "render", portrait, clip, "-o", output, *options)


def extract(ffmpeg: str, clip: Path) -> float:
    with tempfile.TemporaryDirectory() as output:
        return measure(ffmpeg, *QUIETLY, "-i", clip, Path(output, "%06d.png"))[0]


def speed(portrait: Path, clip: Path) -> None:
    ours = min(render(portrait, clip)[0] for _ in range(3))
    print(f"facecast render: {ours:.2f} s, {open_footage(clip).count / ours:.1f} frames a second")
    for ffmpeg in filter(None, (FFMPEG, shutil.which("ffmpeg"))):
        version = subprocess.check_output([ffmpeg, "-version"], text=True).split()[2]
        theirs = min(extract(ffmpeg, clip) for _ in range(3))
        print(f"ffmpeg {version} to PNG: {theirs:.2f} s, {theirs / ours:.2f} times as long")


def scaling(portrait: Path, clip: Path) -> None:
    encode = ("-an", "-c:v", "libx264", "-preset", "ultrafast", "-g", "50")
    variants = {
        "as it is": ((), ()),
        "ten times": (("-stream_loop", "9"), ()),
        "4K": ((), ("-vf", "scale=3840:-2")),
    }
    with tempfile.TemporaryDirectory() as scratch:
        for name, (before, after) in variants.items():
            video = Path(scratch, f"{name}.mp4")
            subprocess.run([FFMPEG, *QUIETLY, *before, "-i", clip, *after, *encode, video], check=True)
            seconds, megabytes = render(portrait, video)
            print(
                f"| {name} | {open_footage(video).count} | {seconds:.1f} s | {megabytes:.0f} MB |", flush=True
            )


if __name__ == "__main__":
    {"speed": speed, "scaling": scaling}[sys.argv[1]](*map(Path, sys.argv[2:]))
