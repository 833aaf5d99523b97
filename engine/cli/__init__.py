"""The facecast command. Each subcommand imports what it needs when it runs."""

import argparse
import atexit
import gc
import io
import sys
from collections.abc import Sequence
from typing import NoReturn

from .. import __version__
from ..core.errors import FacecastError
from ..core.files import explained
from ..system.tuning import tune_process
from . import demo, doctor, evaluate, faces, jobs, models, render, run, train, versions
from .report import complain

COMMANDS = (render, run, demo, faces, jobs, versions, models, doctor, train, evaluate)
INTERRUPTED = 130


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message}: see `{self.prog} --help`\n")


def build_parser() -> Parser:
    parser = Parser(
        prog="facecast",
        description="Animate a portrait with a video's performance and composite it into the shot.",
    )
    parser.add_argument("--version", action="version", version=f"facecast {__version__}")
    parser.set_defaults(run=lambda args: parser.print_help())
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND")
    for command in COMMANDS:
        command.add_parser(subparsers)
    return parser


def _skip_last_collection() -> None:
    """Collecting torch's objects delays the exit. If Triton is loaded, it reports leaks without that."""
    if "triton" not in sys.modules:
        gc.freeze()


def main(argv: Sequence[str] | None = None) -> int:
    args = build_parser().parse_args(argv)
    atexit.register(_skip_last_collection)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # A path may be in any script, unlike a console.
    try:
        if args.run is not doctor.run:  # The doctor must run where the libraries are broken.
            tune_process()
        with explained():
            return args.run(args) or 0
    except FacecastError as error:
        complain(error)
    except BrokenPipeError:
        pass
    except KeyboardInterrupt:
        complain("Stopped: the same command carries on from here")
        return INTERRUPTED
    return 1
