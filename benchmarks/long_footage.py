"""The size of the analysis, and a resume with nothing to do, for 2 and 20 minutes with a cut every 3 s.

python benchmarks/long_footage.py PORTRAIT CLIP CLIP CLIP CLIP

Each clip shows another person. One round of them is analysed, and stands for every later round; the frames on
disk are 16 px stand-ins with true signatures. The resume that is timed is the plain command.
"""

import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from unittest import mock

import numpy as np
from facecast.core.spec.job import Face, Job
from facecast.core.spec.job_data import job_to_data
from facecast.jobs.run import run
from facecast.media.opening import open_footage
from facecast.output import analysing
from facecast.output.frame import MATTES, RenderedFrame
from facecast.render.shot import Shot
from facecast.tracking.scan import Scan, scan
from render import FFMPEG, QUIETLY, measure

RATE, SHOT_SECONDS, SIZE = 25, 3, (640, 360)


def one_round(clips: Sequence[Path], video: Path) -> Scan:
    width, height = SIZE
    fit = f"fps={RATE},scale={width}:{height}:force_original_aspect_ratio=decrease,pad={width}:{height}:-1:-1"
    each = f"{fit},setsar=1,tpad=stop_mode=clone:stop=-1,trim=end_frame={RATE * SHOT_SECONDS}"
    graph = "".join(f"[{n}:v]{each}[s{n}];" for n in range(len(clips)))
    graph += "".join(f"[s{n}]" for n in range(len(clips))) + f"concat={len(clips)}"
    inputs = [part for clip in clips for part in ("-i", clip)]
    encode = ("-an", "-r", str(RATE), "-preset", "veryfast")
    subprocess.run([FFMPEG, *QUIETLY, *inputs, "-filter_complex", graph, *encode, video], check=True)
    footage = open_footage(video)
    frames = range(1, footage.count + 1)
    return scan(footage.read(frames, width), frames, frames, SIZE)


def repeated(once: Scan, rounds: int) -> Scan:
    shifts = range(0, rounds * len(once.frames), len(once.frames))
    return Scan(
        range(1, shifts.stop + 1),
        [cut + shift for shift in shifts for cut in (1, *once.cuts)][1:],
        [frame + shift for shift in shifts for frame in once.dissolves],
        [replace(each, first=each.first + shift) for shift in shifts for each in once.tracklets],
        np.concatenate([once.hand_frames + shift for shift in shifts]),
        np.concatenate([once.hands] * rounds),
    )


def stand_ins(shot: Shot, numbers: Sequence[int]) -> Iterator[RenderedFrame]:
    mattes = dict.fromkeys(MATTES, np.zeros((0, 0), np.uint8))
    return (RenderedFrame(n, np.zeros((16, 16, 3), np.uint8), (slice(0, 0),) * 2, mattes) for n in numbers)


def main(portrait: Path, *clips: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        once, resumes = one_round(clips, first := Path(scratch, "round.mp4")), {}
        for minutes in (2, 20):
            rounds, video = minutes * 60 * RATE // len(once.frames), Path(scratch, f"{minutes}.mp4")
            loop = ("-stream_loop", str(rounds - 1), "-i", first, "-c", "copy", video)
            subprocess.run([FFMPEG, *QUIETLY, *loop], check=True)
            faces = tuple(Face(portrait.absolute(), {"face": n + 1}) for n in range(len(clips)))
            job = Job(video, Path(scratch, str(minutes)), faces, device="cpu")
            with (
                mock.patch.object(analysing, "scan", return_value=repeated(once, rounds)),
                mock.patch.object(Shot, "render", stand_ins),
            ):
                count = len(run(job).frames)
            (file := video.with_suffix(".json")).write_text(json.dumps(job_to_data(job)))
            kept = sum(path.stat().st_size for path in job.output.glob(".facecast/*") if path.is_file())
            resumes[minutes] = file, count, kept / count / 1000
        # In turns, so that other work on the machine falls on both alike.
        tries = [
            [measure(sys.executable, "-m", "facecast", "run", file) for file, *_ in resumes.values()]
            for _ in range(3)
        ]
        for (minutes, (_, count, size)), (seconds, megabytes) in zip(
            resumes.items(), np.min(tries, axis=0), strict=True
        ):
            print(f"| {minutes} min | {count} | {size:.1f} kB | {seconds:.1f} s | {megabytes:.0f} MB |")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
