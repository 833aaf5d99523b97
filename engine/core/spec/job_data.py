"""A job as plain data, the same in job files, the history and worker messages."""

import os
import re
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import Any

from ..errors import FacecastError
from . import values
from .checking import check_job
from .job import Curve, Face, Job, PerformanceFile, is_named_as_sound
from .models import MODELS
from .modes import MODES
from .parameters import DEVICES, PARAMETERS, Value

FORMAT = 1
ESCAPED = re.compile("[\0\ud800-\udc7f\udd00-\udfff]")
"""What a stray backslash can make, and no file's name holds. The other surrogates stand for its raw bytes."""
PLACING_KEYS = ("performance_start", "performance_span")
FACE_KEYS = ("portrait", "settings", "performance", *PLACING_KEYS)
JOB_KEYS = (
    *("format", "driving", "output", *FACE_KEYS, "faces", "model", "checkpoint", "mode", "device"),
    *("span", "frames", "video", "fps"),
)


def job_to_data(job: Job) -> dict[str, Any]:
    """JSON-ready data that `job_from_data` turns back into `job`."""
    data = {
        "format": FORMAT,
        "driving": job.driving and str(job.driving),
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


def job_from_data(data: object, base: Path, is_voice: Callable[[Path], bool] = is_named_as_sound) -> Job:
    """Check `data`, in which any value may be text. Relative paths start from `base`.

    `is_voice` tells a sound from footage. Reading a file's streams takes more than the standard library.
    """
    if isinstance(data, Mapping) and (stated := values.whole("format", data.get("format", FORMAT))) > FORMAT:
        raise FacecastError(f"The job has format {stated}, newer than {FORMAT}: update Facecast")
    fields = _fields("A job", data, JOB_KEYS)
    if "driving" in fields and is_voice(_path(fields, "driving", base)):
        fields = _with_sound_as_performance(fields)
    mode = values.choice("mode", fields.get("mode", Job.mode), MODES)
    job = Job(
        driving=_path(fields, "driving", base) if "driving" in fields else None,
        output=_path(fields, "output", base),
        faces=_faces(fields, mode, base),
        model=values.choice("model", fields.get("model", Job.model), MODELS),
        checkpoint=_path(fields, "checkpoint", base) if "checkpoint" in fields else None,
        mode=mode,
        device=values.choice("device", fields.get("device", Job.device), DEVICES),
        span=values.frame_range("span", fields["span"]) if "span" in fields else None,
        frames=values.frame_range("frames", fields["frames"]) if "frames" in fields else None,
        video=_path(fields, "video", base) if "video" in fields else None,
        fps=values.frame_rate(fields["fps"]) if "fps" in fields else None,
    )
    check_job(job)
    return job


def _with_sound_as_performance(fields: dict[str, Any]) -> dict[str, Any]:
    """A sound that drives is the performance of a portrait with no footage."""
    mode = MODES[values.choice("mode", fields.get("mode", "animate"), MODES)]
    if mode.in_plate or "performance" in fields:
        raise FacecastError(
            f"{str(fields['driving'])!r} is a sound, which can only animate a portrait by itself: "
            "give footage in its place, and the sound as the performance"
        )
    rest = {key: value for key, value in fields.items() if key != "driving"}
    return rest | {"performance": fields["driving"], "mode": mode.name}


def _face_to_data(face: Face) -> dict[str, Any]:
    settings = {
        name: dict(zip(map(str, value.frames), value.values, strict=True))
        if isinstance(value, Curve)
        else value
        for name, value in face.settings.items()
    }
    data: dict[str, Any] = {"portrait": face.portrait and str(face.portrait), "settings": settings}
    if performance := face.performance:
        data |= {
            "performance": str(performance.path),
            "performance_start": performance.start,
            "performance_span": performance.span and values.range_text(performance.span),
        }
    return {key: value for key, value in data.items() if value is not None}


def _faces(fields: dict[str, Any], mode: str, base: Path) -> tuple[Face, ...]:
    """The job's own `portrait`, `settings` and `performance` are the defaults of each entry in `faces`."""
    entries = fields.get("faces", [{}])
    if not isinstance(entries, list) or not entries:
        raise FacecastError("faces must be a list: start each face on its own line with '- portrait:'")
    shared = _settings(fields, base)
    faces = (_fields("A face", entry, FACE_KEYS) for entry in entries)
    return tuple(
        Face(
            _portrait(fields | face, mode, base),
            shared | _settings(face, base),
            _performance(fields | face, base),
        )
        for face in faces
    )


def _portrait(fields: dict[str, Any], mode: str, base: Path) -> Path | None:
    if MODES[mode].has_portrait:
        return _path(fields, "portrait", base)
    if "portrait" in fields:
        raise FacecastError(f"{mode} works on the actor's own face: leave out the portrait")
    return None


def _performance(fields: dict[str, Any], base: Path) -> PerformanceFile | None:
    if "performance" not in fields:
        for key in (key for key in PLACING_KEYS if key in fields):
            raise FacecastError(f"{key} places a performance, and there is none: add one, or leave it out")
        return None
    span = fields.get("performance_span")
    return PerformanceFile(
        _path(fields, "performance", base),
        values.moment("performance_start", fields.get("performance_start", PerformanceFile.start)),
        None if span is None else values.frame_range("performance_span", span),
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
    if ESCAPED.search(str(text)):
        raise FacecastError(
            f"The path for {key} has a control character: put a Windows path in single quotes"
        )
    # Unlike Path.expanduser, this leaves a name such as ~draft.png as it is.
    return base.absolute() / os.path.expanduser(text)  # noqa: PTH111
