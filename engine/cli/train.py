"""`facecast train`"""

import argparse
import os
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from ..core.progress import silent
from .progress import progress_bar


def add_parser(subparsers: Any) -> None:
    parser = subparsers.add_parser("train", help="train RIA-Net, FOMM or the refiner on a folder of clips")
    parser.add_argument("config", type=Path, metavar="CONFIG.yaml", help="see docs/training.md")
    parser.add_argument(
        "--set",
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="replace a setting, such as clips=FOLDER or losses.mask=0",
    )
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    import torch

    from ..training.config import read_config
    from ..training.trainer import train

    config = read_config(args.config, args.set)
    # The tails of the heatmaps are denormal, which is slow on a CPU.
    torch.set_flush_denormal(True)
    speaks = os.environ.get("RANK", "0") == "0"
    with progress_bar() if speaks else nullcontext(silent) as progress:
        weights = train(config, progress)
    if speaks:
        print(weights)
