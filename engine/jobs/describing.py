"""What shot.json says of a shot."""

from .. import __version__
from ..core import provenance
from ..core.spec.ranges import to_pairs
from ..output import record
from ..output.choices import Choices
from ..output.record import Record
from ..render.shot import Shot
from ..system.cache import digest


def describe(shot: Shot) -> Record:
    """It covers the whole shot, so every chunk of a job arrives at the same one, and only the first need."""
    job, footage = shot.job, shot.footage
    fps = str(shot.rate)
    choices = Choices.of(shot.analysis.filmed or shot.analysis).to_data()
    names = [name for name in map(footage.file_name, shot.frames) if name]
    this_job = digest(
        record.settings(job), shot.key, shot.performances, choices, fps, names, len(shot.frames), __version__
    )
    for earlier in record.all_in(job.output):
        if earlier.get("job") == this_job:
            return earlier
    return {
        "format": record.FORMAT,
        "facecast": __version__,
        "digital_source_type": provenance.SOURCE_TYPE,
        "settings": record.settings(job),
        "inputs": shot.describe(),
        "size": list(shot.size),
        "fps": fps,
        "pixel_aspect": str(shot.tags.pixel_aspect),
        "colour": shot.tags.colour._asdict(),
        "audio": footage.has_audio,
        "notes": shot.notes,
        "cuts": shot.cuts,
        "people": [
            {"face": person.number, "replaced": person.replaced}
            | {name: to_pairs(getattr(person, name)) for name in ("exposed", "blurred", "absent")}
            for person in shot.people()
        ],
        "job": this_job,
        "key": shot.key,
        "choices": choices,
        "frames": {
            str(number): {"faces": shot.status(number), "signature": shot.signature(number)}
            | ({"file": name} if (name := footage.file_name(number)) else {})
            for number in shot.frames
        },
    }
