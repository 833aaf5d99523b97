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
    """The record of the whole shot. Every chunk of a job would make the same, so only the first does."""
    job, footage = shot.job, shot.inputs.footage
    fps = str(shot.inputs.rate)
    choices = Choices.of(shot.inputs.analysis.filmed or shot.inputs.analysis).to_data()
    names = [name for name in map(footage.file_name, shot.frames) if name]
    this_job = digest(
        record.settings(job),
        shot.signatures.key,
        shot.signatures.performances,
        choices,
        fps,
        names,
        len(shot.frames),
        __version__,
    )
    for earlier in record.all_in(job.output):
        if earlier.get("job") == this_job:
            return earlier
    return {
        "format": record.FORMAT,
        "facecast": __version__,
        "digital_source_type": provenance.SOURCE_TYPE,
        "settings": record.settings(job),
        "inputs": shot.signatures.describe(),
        "size": list(shot.renderer.size),
        "fps": fps,
        "pixel_aspect": str(shot.renderer.tags.pixel_aspect),
        "colour": shot.renderer.tags.colour._asdict(),
        "audio": footage.has_audio,
        "notes": shot.renderer.notes,
        "cuts": shot.inputs.analysis.cuts_in(shot.frames),
        "people": [
            {"face": person.number, "replaced": person.replaced}
            | {name: to_pairs(getattr(person, name)) for name in ("exposed", "blurred", "absent")}
            for person in shot.renderer.people()
        ],
        "job": this_job,
        "key": shot.signatures.key,
        "choices": choices,
        "frames": {
            str(number): {"faces": shot.status(number), "signature": shot.signature(number)}
            | ({"file": name} if (name := footage.file_name(number)) else {})
            for number in shot.frames
        },
    }
