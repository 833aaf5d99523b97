"""`facecast evaluate`"""

import argparse
import json
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from ..core.errors import FacecastError
from ..core.spec.models import MODELS
from ..core.spec.parameters import DEVICES
from .progress import progress_bar


def add_parser(subparsers: Any) -> None:
    parser = subparsers.add_parser(
        "evaluate", help="score a model by rebuilding clips from their first frames"
    )
    add = parser.add_argument
    add("clips", type=Path, metavar="CLIPS", help="a folder of clips, or a data set with a test folder")
    add("--model", choices=(*MODELS, "refiner"), default="ria-net")
    add("--checkpoint", type=Path, action="append", metavar="FILE", help="repeat it to compare several")
    add("--crop", choices=("face", "none"), help="default: none if CLIPS has a test folder, else face")
    add("--size", type=_at_least(64), default=256, help="the side of the frames that are compared")
    add("--frames", type=_at_least(2), metavar="N", help="read only the first N frames of each clip")
    add(
        "--every", type=_at_least(1), default=1, metavar="N", help="measure faces and LPIPS on one frame in N"
    )
    add("--no-faces", action="store_true", help="leave out AKD, MKR and AED, which need dlib")
    add("--lpips", type=Path, metavar="FILE", help="LPIPS from torch.export; it is run as code")
    add("--fvd", type=Path, metavar="FILE", help="I3D from torch.export; it is run as code")
    add("--device", choices=DEVICES, default="auto")
    add("--json", action="store_true", help="print every clip's scores as JSON")
    parser.set_defaults(run=run)


def _at_least(least: int) -> Any:
    def number(text: str) -> int:
        if int(text) < least:
            raise argparse.ArgumentTypeError(f"must be at least {least}")
        return int(text)

    return number


def run(args: argparse.Namespace) -> None:
    from ..compositing.stages.refiner import load_refiner
    from ..system.device import pick_device
    from ..training.data.clips import Clip, find_clips
    from ..training.evaluation import metrics, scores

    device, paths = pick_device(args.device), find_clips(args.clips, "test")
    crop = args.crop or ("none" if (args.clips / "test").is_dir() else "face")
    most = {"mesh": 0, "refiner": 1}.get(args.model)
    if most is not None and len(args.checkpoint or ()) > most:
        raise FacecastError(f"{args.model} takes {'one' if most else 'no'} checkpoint: leave the rest out")

    with progress_bar() as progress:

        def clips() -> Iterator[tuple[str, Clip]]:
            for done, path in enumerate(paths, 1):
                yield (
                    str(path.relative_to(args.clips)),
                    scores.read_clip(path, crop, args.size, args.frames),
                )
                progress("Evaluating", done, len(paths))

        if args.model == "refiner":
            report = scores.evaluate_refiner(clips(), load_refiner(device, *args.checkpoint or ()))
        else:
            lpips, fvd = (path and metrics.SuppliedNetwork(path, device) for path in (args.lpips, args.fvd))
            meters = scores.Meters(None if args.no_faces else metrics.FaceMeter(), lpips, fvd, args.every)
            report = scores.evaluate(clips(), _models(args, device), meters)
    print(json.dumps(report, indent=2) if args.json else _table(report))


def _models(args: argparse.Namespace, device: Any) -> dict[str, Any]:
    from ..models.checkpoints.loading import load_network
    from ..training.evaluation.rebuild import with_mesh, with_network

    if args.model == "mesh":
        return {"mesh": partial(with_mesh, device)}
    return {
        str(path or args.model): partial(with_network, load_network(args.model, path, device), device)
        for path in args.checkpoint or [None]
    }


def _table(report: dict[str, Any]) -> str:
    rows = report["mean"]
    columns = list(dict.fromkeys(metric for scores in rows.values() for metric in scores))
    title = f"mean of {len(report['clips'])} clip(s)"
    width = max(map(len, [title, *rows]))
    lines = [title.ljust(width) + "".join(f"{column:>10}" for column in columns)]
    for name, scores in rows.items():
        cells = (f"{scores[column]:10.4f}" if column in scores else f"{'-':>10}" for column in columns)
        lines.append(name.ljust(width) + "".join(cells))
    return "\n".join([*lines, *(f"Skipped {name}: {reason}" for name, reason in report["skipped"].items())])
