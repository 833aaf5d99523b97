"""`facecast demo`"""

import argparse
from pathlib import Path
from typing import Any

from ..system import assets
from .render import add_picture_options, job_from_arguments
from .report import add_overwrite, run_and_report

SPAN = "150-330"
"""A hand passes the face, and then comes a smile."""


def add_parser(subparsers: Any) -> None:
    parser = subparsers.add_parser("demo", help="render a few seconds of the sample clip, with a video")
    parser.add_argument("-o", "--output", default="facecast-demo", metavar="OUT", help="default: %(default)s")
    add_picture_options(parser)
    parser.add_argument(
        "--span", default=SPAN, metavar="A-B", help="the clip's frames (default: %(default)s)"
    )
    add_overwrite(parser)
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    portrait, clip = assets.fetch(assets.SAMPLE_PORTRAIT), assets.fetch(assets.SAMPLE_CLIP)
    video = Path(args.output, "demo.mp4")
    run_and_report(job_from_arguments(args, portrait=portrait, driving=clip, video=video))
