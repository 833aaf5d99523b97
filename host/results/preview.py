"""The current frame of a shot, as a one-frame strip that follows the playhead and the settings.

The strip is never saved and never rendered: see `watchers`.
"""

import itertools
from contextlib import suppress
from pathlib import Path

import bpy

from ...engine.core.errors import FacecastError
from ...engine.core.spec.parameters import KEYABLE
from .. import compat
from ..compat import Strip
from ..process.tasks import Status, Steps
from ..settings.properties import keyable_name, session
from ..strips import channels, links, shots, styling
from ..strips.links import PREVIEW
from ..strips.shots import Handle
from . import plan, restyling, result_strips

following: Handle | None = None
error = ""
"""Why the latest preview failed."""
notes: list[str] = []
"""What the engine said of the latest one."""
_shown: tuple | None = None
_serial = itertools.count()


def strips() -> list[Strip]:
    everywhere = (strip for scene in bpy.data.scenes for strip in compat.all_strips(scene))
    return [strip for strip in everywhere if strip.facecast.link.role == PREVIEW]


def clear() -> None:
    refresh()
    for strip in strips():
        with suppress(OSError):  # It goes with Blender's temporary folder in any case.
            shots.absolute(strip.directory + strip.elements[0].filename).unlink()
        compat.remove(strip)


def end() -> None:
    global following, error
    following, error = None, ""
    notes.clear()
    clear()


def refresh() -> None:
    global _shown
    _shown = None


def _state(source: Strip) -> tuple:
    sliders = [getattr(source, keyable_name(parameter.name)) for parameter in KEYABLE]
    return (
        source.id_data.frame_current,
        compat.timing(source).origin,
        sliders,
        plan.digest(source),
        styling.digests(source),
        session().overlay,
    )


def is_due() -> bool:
    source = following and following.find()
    if following and not source:
        end()
    if not source or source.id_data.frame_current not in compat.timing(source).shown:
        return False
    return _state(source) != _shown


def show(handle: Handle) -> Steps[None]:
    """Preview the current frame, and follow the shot from now on."""
    global following, error, _shown
    source = handle.get()
    frame, time = source.id_data.frame_current, compat.timing(source)
    if frame not in time.shown:
        raise FacecastError(f"{source.name} is not at the current frame: move the playhead onto it")
    following, error = handle, ""
    state = _shown = _state(source)
    try:
        # A keyed slider that has been moved should show before it is keyed again.
        made = yield from plan.make(handle, animated=False)
        stem = Path(bpy.app.tempdir, f"facecast-preview-{next(_serial)}")
        yield Status("Previewing")
        reply = yield from made.request(
            "preview",
            frame=made.number(frame - time.origin),
            overlay=session().overlay,
            stem=str(stem),
        )
    except FacecastError as failure:
        error = str(failure)
        raise
    if following != handle:
        return
    clear()
    notes[:] = reply["notes"]
    source = handle.get()
    over = max(strip.channel for strip in (source, *links.results_of(source, links.COMPOSITE)))
    channel = channels.free(compat.container_of(source), range(frame, frame + 1), over + 1)
    strip = result_strips.new_strip(source, PREVIEW, PREVIEW, Path(reply["path"]), channel, frame)
    restyling.stand_in(strip, source, made.direct, made.in_plate, reply["size"])
    _shown = state
