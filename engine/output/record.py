"""Reading and writing shot.json, which says what a version's frames were made from."""

import json
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from ..core import folders
from ..core.errors import FacecastError
from ..core.files import not_ours, replacing
from ..core.spec.job import Face, Job
from ..core.spec.job_data import job_to_data
from ..core.spec.parameters import PARAMETERS

FORMAT = 1
Record = dict[str, Any]


def settings(job: Job) -> dict[str, Any]:
    """All that decides the pixels, with the defaults spelt out. It names files without their folders."""
    named = Job(
        job.driving and Path(job.driving.name),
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


def has_settings(record: Record, job: Job) -> bool:
    """A setting that is newer than the record counts as its default."""
    stored = record["settings"]
    defaults = {name: parameter.default for name, parameter in PARAMETERS.items()}
    faces = [face | {"settings": defaults | face["settings"]} for face in stored["faces"]]
    return stored | {"faces": faces} == settings(job)


def signatures(record: Record) -> dict[int, str]:
    return {int(number): frame["signature"] for number, frame in record["frames"].items()}


def sources(record: Record) -> list[str]:
    """The fingerprints of the footage and of each performance."""
    inputs = record["inputs"]
    return [inputs["driving"], *filter(None, (face.get("performance") for face in inputs["faces"]))]


def in_words(stored: dict[str, Any]) -> str:
    """A line for some `settings`: the inputs' names, and what is not at its default."""
    faces = stored["faces"]
    portraits = ", ".join(face["portrait"] for face in faces if "portrait" in face)
    subject = " on ".join(filter(None, (portraits, stored.get("driving"))))
    inputs = dict.fromkeys([subject, *(face["performance"] for face in faces if "performance" in face)])
    changed = [
        f"{name}={'keyed' if isinstance(value, dict) else value}"
        for face in faces
        for name, value in face["settings"].items()
        if name in PARAMETERS and value != PARAMETERS[name].default
    ]
    return f"{' with '.join(inputs)} ({', '.join([stored['model'], stored['mode'], *changed])})"


def footage_of(record: Record) -> str | None:
    """Its fingerprint. Facecast 0.1, which stored no choices, took fingerprints in another way."""
    return record["inputs"]["driving"] if "choices" in record else None


def is_of(record: Record, job: Job, fingerprint: str) -> bool:
    """Whether the record is of this footage."""
    by_name = footage_of(record) is None and record["settings"]["driving"] == job.subject.name
    return by_name or record["inputs"]["driving"] == fingerprint


def read(folder: Path) -> Record | None:
    """A version's record, or None if it is missing or damaged. It is shared, so leave it as it is."""
    path = folder / folders.RECORD
    if not path.exists():
        return None
    stat = path.stat()
    return _parse(path, stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)


def all_in(output: Path) -> Iterator[Record]:
    return filter(None, map(read, folders.versions(output)))


def write(folder: Path, record: Record) -> None:
    with replacing(folder / folders.RECORD) as partial, partial.open("w", newline="\n") as file:
        json.dump(record, file, indent=1)
        file.write("\n")


@lru_cache(2)
def _parse(path: Path, *state: int) -> Record | None:
    try:
        record = json.loads(path.read_bytes())
    except ValueError:
        if (path.parent / folders.WORKING).exists():
            return None
        raise not_ours(path) from None
    if not isinstance(record, dict) or not {"facecast", "format", "frames"} <= record.keys():
        raise not_ours(path)
    if record["format"] != FORMAT:
        raise FacecastError(f"{path} has format {record['format']}, newer than {FORMAT}: update Facecast")
    return record


def _named(face: Face) -> Face:
    options = {name: face.option(name) for name in PARAMETERS}
    return Face(
        face.portrait and Path(face.portrait.name),
        options | {"holdout": Path(options["holdout"]).name},
        face.performance and replace(face.performance, path=Path(face.performance.path.name)),
    )
