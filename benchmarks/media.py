"""Reading footage, side by side with another checkout of Facecast, and the plumbing against a plain library.

    python benchmarks/media.py jump PORTRAIT CLIP OTHER     a preview after a jump, in long-GOP 1080p H.264
    python benchmarks/media.py read CLIP OTHER              every frame, for the plate and for the analysis
    python benchmarks/media.py plumbing CLIP                mattes and fingerprints

OTHER holds the other version as `facecast`: mkdir OTHER; ln -s CHECKOUT/engine OTHER/facecast
"""

import json
import os
import random
import subprocess
import sys
import tempfile
import time
from importlib.util import find_spec
from pathlib import Path
from statistics import mean, median

import psutil

GOP, LENGTH, JUMPS = 250, 500, 20


def timed(action, *arguments) -> list[float]:
    """Milliseconds on the clock, and of processor time with that of child processes."""
    start, used = time.perf_counter(), sum(psutil.Process().cpu_times()[:4])
    action(*arguments)
    return [1000 * (time.perf_counter() - start), 1000 * (sum(psutil.Process().cpu_times()[:4]) - used)]


def serve(scratch: str) -> None:
    """Runs in each version, and times what it is asked to."""
    if find_spec("facecast.worker_commands"):  # The layout of 0.1.0.
        from facecast.media.footage import open_footage
        from facecast.pipeline.tuning import tune_process
        from facecast.worker_commands import Commands
    else:
        from facecast.media.opening import open_footage
        from facecast.system.tuning import tune_process
        from facecast.worker.commands import Commands
    tune_process()
    commands = Commands(lambda *_: None)

    def preview(portrait: str, clip: str, frame: int) -> None:
        job = {"portrait": portrait, "driving": clip, "output": f"{scratch}/out"}
        commands.preview(job, frame, "none", f"{scratch}/preview")

    def read(clip: str, side: int | None) -> None:
        footage = open_footage(Path(clip))
        for _ in footage.read(range(1, footage.count + 1), side):
            pass

    for line in sys.stdin:
        name, *arguments = json.loads(line)
        print(json.dumps(timed({"preview": preview, "read": read}[name], *arguments)), flush=True)


def compare(other: str, title: str, warm_up: list, requests: list[list]) -> None:
    """The two versions take turns, so that a busy machine slows both."""
    with tempfile.TemporaryDirectory() as ours, tempfile.TemporaryDirectory() as theirs:
        servers = [
            subprocess.Popen(
                [sys.executable, __file__, "serve", scratch],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                text=True,
                env=os.environ | variables,
            )
            for scratch, variables in ((ours, {}), (theirs, {"PYTHONPATH": other}))
        ]
        times = [[], []]
        for request in [warm_up, *requests]:
            for server, taken in zip(servers, times, strict=True):
                print(json.dumps(request), file=server.stdin, flush=True)
                taken.append(json.loads(server.stdout.readline()))
        for server in servers:
            server.communicate()
    print(title)
    for column, kind in enumerate(("clock", "processor")):
        new, old = ([row[column] for row in taken[1:]] for taken in times)
        print(
            f"  {kind:<10} mean {mean(new):.0f} ms against {mean(old):.0f}, "
            f"{mean(new) / mean(old):.2f} of it; median {median(new):.0f} against {median(old):.0f}"
        )


def jump(portrait: str, clip: str, other: str) -> None:
    import imageio_ffmpeg

    with tempfile.TemporaryDirectory() as scratch:
        source = ["-v", "error", "-stream_loop", "-1", "-i", clip, "-frames:v", str(LENGTH), "-an"]
        encoding = ["-vf", "scale=1920:1080", "-preset", "veryfast", "-crf", "18", "-g", str(GOP)]
        encoding += ["-sc_threshold", "0", long := f"{scratch}/long.mp4"]
        subprocess.run([imageio_ffmpeg.get_ffmpeg_exe(), *source, *encoding], check=True)
        frames = random.Random(0).sample(range(1, LENGTH + 1), JUMPS)
        requests = [["preview", str(Path(portrait).absolute()), long, frame] for frame in [1, *frames]]
        compare(other, f"A preview after a jump, with a keyframe in {GOP}", requests[0], requests[1:])


def read(clip: str, other: str) -> None:
    for title, side in (("The plate", None), ("For the analysis", 1280)):
        compare(other, title, ["read", clip, side], [["read", clip, side]] * 3)


def plumbing(clip: str) -> None:
    import cv2
    import numpy as np
    from facecast.media import fingerprints
    from facecast.media.pictures import png
    from facecast.media.video.index import Index

    def best(action, runs: int = 20) -> float:
        return min(timed(action)[0] for _ in range(runs))

    with tempfile.TemporaryDirectory() as scratch:
        os.environ["FACECAST_HOME"], path = scratch, Path(scratch, "matte.png")
        box, whole = np.s_[300:800, 700:1100], np.zeros((1080, 1920), np.uint8)
        whole[box] = cv2.GaussianBlur(cv2.circle(whole[box].copy(), (200, 250), 170, 255, -1), (0, 0), 9)
        ours = best(lambda: png.write_matte(path, whole[box], box, (1920, 1080), ""))
        library = best(lambda: cv2.imwrite(str(path), whole))
        print(f"A 1080p matte: {ours:.2f} ms; by OpenCV {library:.2f} ms")
        megabytes, fingerprints.LARGE = Path(clip).stat().st_size / 1e6, 0
        first, again = best(lambda: Index(Path(clip)), 1), best(lambda: Index(Path(clip)), 3)
        print(f"Indexing {megabytes:.0f} MB of video: {first:.0f} ms, and {again:.0f} ms from then on")


if __name__ == "__main__":
    actions = {"jump": jump, "read": read, "plumbing": plumbing, "serve": serve}
    if len(sys.argv) < 3 or sys.argv[1] not in actions:
        sys.exit(__doc__)
    actions[sys.argv[1]](*sys.argv[2:])
