"""The engine's job history, mirrored into the window manager for the sidebar's list."""

from pathlib import Path
from typing import Any

import bpy

from . import compat, rendering, runtime, shots
from .tasks import Steps


def session() -> Any:
    manager: Any = bpy.data.window_managers[0]
    return manager.facecast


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


def resume(number: int, output: Path) -> Steps[str]:
    """Carry on with a job. If it is a shot of this file, its strips are added or updated too."""
    for strip in (strip for scene in bpy.data.scenes for strip in compat.all_strips(scene)):
        if shots.is_shot(strip) and strip.facecast.link.shot == output.name:
            message = yield from rendering.render(shots.claim(strip))
            break
    else:
        message = yield from runtime.request("resume", number=number)
    yield from refresh()
    return message
