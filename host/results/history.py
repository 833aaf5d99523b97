"""The engine's job history, mirrored into the window manager for the sidebar's list."""

from pathlib import Path
from typing import Any

import bpy

from .. import compat
from ..compat import Strip
from ..process import runtime
from ..process.tasks import Steps
from ..settings.properties import session
from ..strips import shots
from . import rendering, result_strips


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


def _shot_of(output: Path) -> Strip | None:
    """The source strip, if the job that wrote `output` is a shot of this file."""
    strips = (strip for scene in bpy.data.scenes for strip in shots.shots_in(scene))
    return next((strip for strip in strips if strip.facecast.link.shot == output.name), None)


def export(number: int, output: Path, video: Path) -> Steps[str]:
    """Frames that Blender supplied have no sound of their own, so they get the timeline's."""
    source, sound = _shot_of(output), None
    for composite in shots.results_of(source, shots.COMPOSITE)[:1] if source else ():
        if not result_strips.memory(composite)["direct"]:
            sound = str(Path(bpy.app.tempdir, "facecast-sound.wav"))
            _mix_down(composite.id_data, compat.timing(composite).reach, sound)
    return (yield from runtime.request("export", number=number, video=str(video), sound=sound))


def _mix_down(scene: compat.Scene, frames: range, path: str) -> None:
    context: Any = bpy.context
    kept = scene.frame_start, scene.frame_end
    scene.frame_start, scene.frame_end = frames[0], frames[-1]
    try:
        with context.temp_override(scene=scene, sequencer_scene=scene):
            bpy.ops.sound.mixdown(filepath=path, container="WAV", codec="PCM")
    finally:
        scene.frame_start, scene.frame_end = kept


def resume(number: int, output: Path) -> Steps[str]:
    """Carry on with a job. If it is a shot of this file, its strips are added or updated too."""
    if source := _shot_of(output):
        return (yield from rendering.render(shots.claim(source)))
    return (yield from runtime.request("resume", number=number))
