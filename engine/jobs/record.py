"""shot.json: what a folder's frames were made from. It names files without their folders."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .. import __version__
from ..errors import FacecastError
from ..files import not_ours, replacing
from ..media import provenance
from ..media.pictures import png
from ..spec.job import Face, Job
from ..spec.job_data import job_to_data
from ..spec.parameters import PARAMETERS

if TYPE_CHECKING:
    from ..render.shot import Shot

NAME = "shot.json"
FORMAT = 1
Record = dict[str, Any]


def describe(shot: "Shot") -> Record:
    """It covers the whole shot, so every chunk of a job arrives at the same one."""
    job, footage = shot.job, shot.footage
    return {
        "format": FORMAT,
        "facecast": __version__,
        "digital_source_type": provenance.SOURCE_TYPE,
        "settings": settings(job),
        "inputs": shot.describe(),
        "size": shot.size,
        "fps": str(job.fps if job.fps and not footage.timed else footage.fps),
        "pixel_aspect": str(colour_tags(shot).pixel_aspect),
        "colour": colour_tags(shot).colour._asdict(),
        "audio": footage.has_audio,
        "cuts": [int(cut) for cut in shot.cuts],
        "frames": {
            str(number): {"faces": shot.status(number), "signature": shot.signature(number)}
            for number in shot.frames
        },
    }


def colour_tags(shot: "Shot") -> png.ColourTags:
    footage = shot.footage
    return (
        png.PLAIN
        if not shot.job.in_plate
        else png.ColourTags(footage.colour, footage.profile, footage.pixel_aspect)
    )


def settings(job: Job) -> dict[str, Any]:
    """All that decides the pixels, with the defaults spelt out."""
    named = Job(
        Path(job.driving.name),
        Path(),
        tuple(map(_named, job.faces)),
        job.model,
        job.checkpoint and Path(job.checkpoint.name),
        job.mode,
        span=job.span,
    )
    return {
        key: value for key, value in job_to_data(named).items() if key not in ("format", "output", "device")
    }


def signatures(record: Record) -> dict[int, str]:
    return {int(number): frame["signature"] for number, frame in record["frames"].items()}


def read(folder: Path) -> Record | None:
    path = folder / NAME
    if not path.exists() or not path.stat().st_size:
        return None
    try:
        record = json.loads(path.read_bytes())
    except ValueError:
        record = None
    if not isinstance(record, dict) or not {"facecast", "format", "frames"} <= record.keys():
        raise not_ours(path)
    if record["format"] != FORMAT:
        raise FacecastError(f"{path} has format {record['format']}, newer than {FORMAT}: update Facecast")
    return record


def write(folder: Path, record: Record) -> None:
    with replacing(folder / NAME) as partial:
        partial.write_text(json.dumps(record, indent=1) + "\n")


def _named(face: Face) -> Face:
    options = {name: face.option(name) for name in PARAMETERS}
    return Face(Path(face.portrait.name), options | {"holdout": Path(options["holdout"]).name})
