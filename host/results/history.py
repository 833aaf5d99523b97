"""The engine's job history, mirrored into the window manager for the sidebar's list."""

from pathlib import Path
from typing import Any

import bpy

from .. import compat
from ..compat import Strip
from ..process import runtime
from ..process.tasks import Steps
from ..settings.properties import session
from ..strips import links, shots
from ..strips.sound import mix_down
from . import gathering, rendered, rendering


def selected() -> Any:
    jobs, index = session().jobs, session().job_index
    return jobs[index] if 0 <= index < len(jobs) else None


def refresh() -> Steps[None]:
    records = yield from runtime.request("history")
    jobs = session().jobs
    jobs.clear()
    for record in records:
        job = jobs.add()
        for name, value in record.items():
            setattr(job, name, value)


def _shots_of(output: Path) -> list[Strip]:
    """The source strips of this file that keep their frames in `output`."""
    strips = (strip for scene in bpy.data.scenes for strip in shots.shots_in(scene))
    return [strip for strip in strips if strip.facecast.link.shot == output.name]


def export(job: Any, video: Path, overwrite: bool) -> Steps[str]:
    """Frames that Blender supplied have no sound of their own, so they get the timeline's."""
    sources, sound, number = _shots_of(Path(job.output)), None, job.number
    composites = (each for source in sources for each in links.results_of(source, links.COMPOSITE))
    for composite in composites:
        if not sound and (frames := _frames_without_sound(composite, job.first, job.last)):
            sound = str(Path(bpy.app.tempdir, "facecast-sound.wav"))
            mix_down(composite.id_data, frames, Path(sound))
    arguments = {"number": number, "video": str(video), "sound": sound, "overwrite": overwrite}
    return (yield from runtime.request("export", **arguments))


def _frames_without_sound(composite: Strip, first: int, last: int) -> range | None:
    """Where the job's frames from `first` to `last` lie on the timeline, if Blender supplied them."""
    if (made := rendered.of(composite)) is None:
        return None if links.memory(composite)["direct"] else compat.timing(composite).reach
    if made.direct or not {first, last} <= {*made.numbers}:
        return None
    start = links.media_start(composite) + made.first + made.numbers.index(first)
    return range(start, start + last - first + 1)


def resume(number: int, output: Path) -> Steps[str]:
    """Carry on with a job. If it is a shot of this file, its strips are added or updated too."""
    if handles := [*map(gathering.claim, _shots_of(output))]:
        return (yield from rendering.render_each(handles))
    return (yield from runtime.request("resume", number=number))
