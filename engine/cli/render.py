"""`facecast render` and `facecast retouch`"""

import argparse
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..core.errors import FacecastError
from ..core.spec.job import Job
from ..core.spec.job_data import JOB_KEYS, job_from_data
from ..core.spec.models import MODELS
from ..core.spec.modes import MODES
from ..core.spec.parameters import DEVICES, PARAMETERS
from ..core.spec.values import choice
from .report import add_overwrite, run_and_report


def add_parser(subparsers: Any) -> None:
    render = subparsers.add_parser("render", help="make a portrait's face perform, in a shot or by itself")
    add = render.add_argument
    add("portrait", metavar="PORTRAIT", help="a photograph of the new face, a folder of them, or a clip")
    # With nargs="?", argparse would refuse a DRIVING that comes after an option.
    add(
        "driving",
        metavar="[DRIVING]",
        help="a video, a folder of numbered frames or a sound; with none, use --mode animate and --span",
    ).required = False
    add_picture_options(render)
    _add_shot_options(render)

    retouch = subparsers.add_parser("retouch", help="direct the actor's own face, with no portrait")
    retouch.add_argument("driving", metavar="FOOTAGE", help="a video, a folder of numbered frames or a still")
    retouch.set_defaults(mode="retouch")
    _add_settings(retouch)
    _add_shot_options(retouch)


def _add_shot_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("-o", "--output", required=True, metavar="OUT", help="the folder for the frames")
    add("--performance", metavar="FILE", help="a sound or another take, to perform in the footage's place")
    add("--performance-start", metavar="FRAME", help="the footage's frame on which it begins (default: 1)")
    add("--performance-span", metavar="A-B", help="the footage's frames on which it performs")
    add("--span", metavar="A-B", help="the part of the footage that is the shot, or the length of a still")
    add("--frames", metavar="A-B", help="write only these frames, as they would be in the whole shot")
    add("--video", metavar="FILE.mp4", help="also write a video, with the driving rate and sound")
    add("--fps", metavar="RATE", help="the rate of a folder of frames or a still (default: 24)")
    add_overwrite(parser)
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    from ..jobs.run import rate_is_its_own
    from ..media.opening import open_footage

    job = job_from_arguments(args)
    if job.fps and job.driving and (footage := open_footage(job.driving)).timed and job.fps != footage.fps:
        raise FacecastError(rate_is_its_own(job, footage))
    run_and_report(job)


def add_picture_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--model", metavar="|".join(MODELS), help=f"default: {Job.model}")
    add("--checkpoint", metavar="FILE", help="a neural model's weights")
    add("--mode", metavar="|".join(MODES), help=f"default: {Job.mode}")
    _add_settings(parser)


def _add_settings(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--device", metavar="|".join(DEVICES), help=f"default: {Job.device}")
    add("--set", action="append", default=[], metavar="NAME=VALUE", help=f"any of: {', '.join(PARAMETERS)}")


def job_from_arguments(args: argparse.Namespace, **more: object) -> Job:
    from ..media.audio import is_voice

    data = {key: value for key, value in vars(args).items() if key in JOB_KEYS}
    job = job_from_data(data | more | {"settings": dict(map(_assignment, args.set))}, Path(), is_voice)
    return replace(job, overwrite=args.overwrite)


def _assignment(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals:
        raise FacecastError(f"--set {text} has no value: write it as NAME=VALUE, as in opacity=0.5")
    return choice("setting", name, PARAMETERS), value
