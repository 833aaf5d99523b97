"""What runs by itself: the live preview, the out-of-date marks, and tidying up around Blender's events."""

from collections.abc import Iterator
from typing import Any

import bpy
from bpy.app import handlers

from ..engine.errors import FacecastError
from .process import runtime, tasks
from .results import preview, result_strips
from .settings import faces
from .strips import shots

_background: tasks.Task | None = None
_to_mark: Iterator[tuple[str, str]] = iter(())


def advance_background() -> float:
    """Advance the work that no operator is waiting for, and return the seconds until the next call."""
    global _background
    if tasks.editor_is_busy():
        return 0.1
    if not (tasks.queue or tasks.is_playing()) and (_background := _next_background()):
        tasks.queue.append(_background)
    if not (_background and tasks.queue and tasks.queue[0] is _background):
        return 0.05 if preview.following else 0.3
    before = _background.status
    try:
        _background.advance()
    except (StopIteration, FacecastError):  # The panel shows a preview's error.
        tasks.cancel(_background)
    if _background.status != before or _background not in tasks.queue:
        tasks.redraw()
    return 0.01


def _next_background() -> tasks.Task | None:
    if preview.is_due() and preview.following:
        return tasks.Task(preview.show(preview.following))
    if not preview.following:
        runtime.stop_if_idle()
    return tasks.next_refresh()


def mark_next_shot() -> float:
    """One shot at a time, so that a long edit costs no more per tick than a short one."""
    global _to_mark
    if not (names := next(_to_mark, None)):
        _to_mark = iter(
            [(scene.name, strip.name) for scene in bpy.data.scenes for strip in shots.shots_in(scene)]
        )
        return 1.0
    scene: Any = bpy.data.scenes.get(names[0])
    if scene and scene.is_editable and not tasks.editor_is_busy():
        for strip in shots.shots_in(scene):
            if strip.name == names[1]:
                result_strips.mark(strip)
    return 0.1


def _before_load(*_: Any) -> None:
    tasks.cancel_all()
    preview.end()
    faces.forget()
    tasks.forget_refreshes()


def _drop_preview(*_: Any) -> None:
    preview.clear()


def _mute_preview(*_: Any) -> None:
    """Blender's render has a thread of its own, on which no strip may be removed."""
    for strip in preview.strips():
        strip.mute = True
    preview.refresh()


_HANDLERS = (
    (handlers.load_pre, _before_load),
    *((event, _drop_preview) for event in (handlers.save_pre, handlers.load_post)),
    *((event, _drop_preview) for event in (handlers.undo_post, handlers.redo_post)),
    (handlers.render_init, _mute_preview),
)


def register() -> None:
    for event, handler in _HANDLERS:
        event.append(handlers.persistent(handler))
    if not bpy.app.background:
        for timer in (advance_background, mark_next_shot):
            bpy.app.timers.register(timer, persistent=True)


def unregister() -> None:
    for timer in (advance_background, mark_next_shot):
        if bpy.app.timers.is_registered(timer):
            bpy.app.timers.unregister(timer)
    for event, handler in _HANDLERS:
        event.remove(handler)
    _before_load()
    runtime.stop()
