"""A job as plain data, the same in job files, the history and worker messages. Standard library only."""

import os
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from ..errors import FacecastError
from . import values
from .job import Curve, Face, Job
from .models import MODELS, NETWORKS
from .modes import MODES
from .parameters import DEVICES, PARAMETERS, Value

FORMAT = 1
FACE_KEYS = ("portrait", "settings")
JOB_KEYS = (
    *("format", "driving", "output", *FACE_KEYS, "faces", "model", "checkpoint", "mode", "device"),
    *("span", "frames", "video", "fps"),
)


def job_to_data(job: Job) -> dict[str, Any]:
    """JSON-ready data that `job_from_data` turns back into `job`."""
    data = {
        "format": FORMAT,
        "driving": str(job.driving),
        "output": str(job.output),
        "faces": [_face_to_data(face) for face in job.faces],
        "model": job.model,
        "checkpoint": job.checkpoint and str(job.checkpoint),
        "mode": job.mode,
        "device": job.device,
        "span": job.span and values.range_text(job.span),
        "frames": job.frames and values.range_text(job.frames),
        "video": job.video and str(job.video),
        "fps": job.fps and str(job.fps),
    }
    return {key: value for key, value in data.items() if value}


def job_from_data(data: object, base: Path) -> Job:
    """Check `data`, in which any value may be text. Relative paths start from `base`."""
    if isinstance(data, Mapping) and values.whole("format", data.get("format", FORMAT)) > FORMAT:
        raise FacecastError(f"The job has format {data['format']}, newer than {FORMAT}: update Facecast")
    fields = _fields("A job", data, JOB_KEYS)
    job = Job(
        driving=_path(fields, "driving", base),
        output=_path(fields, "output", base),
        faces=_faces(fields, base),
        model=values.choice("model", fields.get("model", Job.model), MODELS),
        checkpoint=_path(fields, "checkpoint", base) if "checkpoint" in fields else None,
        mode=values.choice("mode", fields.get("mode", Job.mode), MODES),
        device=values.choice("device", fields.get("device", Job.device), DEVICES),
        span=values.frame_range("span", fields["span"]) if "span" in fields else None,
        frames=values.frame_range("frames", fields["frames"]) if "frames" in fields else None,
        video=_path(fields, "video", base) if "video" in fields else None,
        fps=values.frame_rate(fields["fps"]) if "fps" in fields else None,
    )
    if job.checkpoint and job.model not in NETWORKS:
        raise FacecastError(
            f"The {job.model} model takes no checkpoint: set the model to {' or '.join(NETWORKS)}"
        )
    if job.span and job.frames and not (job.frames[0] in job.span and job.frames[-1] in job.span):
        raise FacecastError(
            f"Frames {values.range_text(job.frames)} are not all in the span: "
            f"choose within {values.range_text(job.span)}"
        )
    return job


def _face_to_data(face: Face) -> dict[str, Any]:
    settings = {
        name: dict(zip(map(str, value.frames), value.values, strict=True))
        if isinstance(value, Curve)
        else value
        for name, value in face.settings.items()
    }
    return {"portrait": str(face.portrait), "settings": settings}


def _faces(fields: dict[str, Any], base: Path) -> tuple[Face, ...]:
    """The job's own `portrait` and `settings` are the defaults of each entry in `faces`."""
    entries = fields.get("faces", [{}])
    if not isinstance(entries, list) or not entries:
        raise FacecastError("faces must be a list: start each face on its own line with '- portrait:'")
    shared = _settings(fields, base)
    faces = (_fields("A face", entry, FACE_KEYS) for entry in entries)
    return tuple(
        Face(_path(fields | face, "portrait", base), shared | _settings(face, base)) for face in faces
    )


def _settings(fields: dict[str, Any], base: Path) -> dict[str, Value | Curve]:
    given = _fields("settings", fields.get("settings", {}), PARAMETERS, "setting")
    settings = dict(values.setting(name, value) for name, value in given.items())
    if settings.get("holdout"):
        settings["holdout"] = str(_path(given, "holdout", base))
    return settings


def _fields(what: str, data: object, keys: Collection[str], noun: str = "key") -> dict[str, Any]:
    """`data` under its proper keys, without those left empty."""
    if not isinstance(data, Mapping):
        raise FacecastError(f"{what} must be a set of 'name: value' lines: check the colons and the indents")
    fields = {}
    for key, value in data.items():
        if key in PARAMETERS and key not in keys:
            raise FacecastError(f"{key} is a setting: indent it under 'settings:'")
        name = values.choice(noun, key, keys)
        if name in fields:
            raise FacecastError(f"{name} is given twice: remove one")
        fields[name] = value
    return {name: value for name, value in fields.items() if value is not None}


def _path(fields: Mapping[str, Any], key: str, base: Path) -> Path:
    text = fields.get(key)
    if not isinstance(text, str | Path) or not text:
        raise FacecastError(
            f"The job needs a path for {key}: add one, in quotes if it has brackets or colons"
        )
    if "\0" in str(text):
        raise FacecastError(f"The path for {key} has a null character: put a Windows path in single quotes")
    # Unlike Path.expanduser, this leaves a name such as ~draft.png as it is.
    return base.absolute() / os.path.expanduser(text)  # noqa: PTH111
