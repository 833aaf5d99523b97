"""`facecast faces`"""

import argparse
import tempfile
from pathlib import Path
from typing import Any

from ..core.errors import FacecastError
from ..core.files import not_ours
from ..core.spec.job import Job
from ..core.spec.values import frame_range
from .progress import progress_bar

FOLDER = Path("facecast-faces")


def add_parser(subparsers: Any) -> None:
    parser = subparsers.add_parser("faces", help="list the faces in a shot or a portrait, with thumbnails")
    add = parser.add_argument
    add("source", type=Path, metavar="SOURCE", help="a video, a folder of frames or a portrait")
    add("-o", "--output", type=Path, metavar="OUT", help="a render's folder, to keep the analysis in")
    add("--span", metavar="A-B", help="the part of the footage that is the shot")
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    from ..media.pictures import png, stills
    from ..output.cleaning import THUMBNAIL
    from ..render.faces import portrait_faces, shot_faces

    is_portrait = args.source.suffix.lower() in stills.SUFFIXES and not args.source.is_dir()
    if is_portrait:
        setting, choices = "portrait_face", portrait_faces(args.source)
    else:
        job = Job(args.source, args.output or FOLDER, (), span=args.span and frame_range("span", args.span))
        with progress_bar() as progress:
            setting, choices = "face", shot_faces(job, progress)
    if not choices:
        raise FacecastError(f"No face found in {args.source}: choose one that shows a face clearly")
    # An output is handed over, and must not show the real faces.
    folder = Path(tempfile.mkdtemp(prefix=f"{FOLDER}-")) if args.output else FOLDER
    folder.mkdir(exist_ok=True)
    for choice in choices:
        path = folder / f"{args.source.stem}.{setting}-{choice.number}.png"
        if path.exists() and png.read_stamp(path) is None:
            raise not_ours(path)
        png.write(path, choice.thumbnail, stamp=THUMBNAIL)
        seen = "" if is_portrait else f"  {choice.frames} frames"
        print(f"--set {setting}={choice.number}{seen}  {path}")
