"""What runs by itself: the live preview, the review of the shots, and work around Blender's events."""

from collections.abc import Iterator
from typing import Any

import bpy
from bpy.app import handlers

from ..engine.core.errors import FacecastError
from .process import runtime, tasks
from .results import blanking, exporting, gathering, preview, review, storage
from .settings import faces
from .strips import shots

_background: tasks.Task | None = None
_to_review: Iterator[tuple[str, str]] = iter(())


def advance_background() -> float:
    """Advance the work that no operator is waiting for, and return the seconds until the next call."""
    global _background
    if tasks.editor_is_busy():
        return 0.1
    if not tasks.queue and (_background := _next_background()):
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
        return tasks.Task(preview.advance(preview.following))
    if not preview.following:
        runtime.stop_if_idle()
    return None if tasks.is_playing() else tasks.next_refresh()


def review_next_shot() -> float:
    """Review one shot, so that a long edit costs no more per tick than a short one."""
    global _to_review
    if tasks.editor_is_busy() or tasks.is_playing():
        return 0.5
    scenes: list[Any] = [scene for scene in bpy.data.scenes if scene.is_editable and scene.sequence_editor]
    if not (names := next(_to_review, None)):
        _to_review = iter([(scene.name, strip.name) for scene in scenes for strip in shots.shots_in(scene)])
        for scene in scenes:
            review.mark(scene)
        return 1.0
    for scene in (scene for scene in scenes if scene.name == names[0]):
        for strip in (strip for strip in shots.shots_in(scene) if strip.name == names[1]):
            review.tag(strip)
    return 0.1


def _before_load(*_: Any) -> None:
    tasks.cancel_all()
    preview.end()
    for module in (faces, review, storage):
        module.forget()
    tasks.forget_refreshes()


def _after_undo(*_: Any) -> None:
    preview.clear()
    review.forget()


def _after_load(*_: Any) -> None:
    _after_undo()
    blanking.unblank()
    for scene in (scene for scene in bpy.data.scenes if scene.is_editable):
        gathering.upgrade(scene)
    storage.enrol_file(bpy.data.filepath)


def _before_save(blend: str, *_: Any) -> None:
    if not tasks.is_exporting():
        preview.clear()
        preview.give_range_back()
        for scene in bpy.data.scenes:
            review.refresh(scene)
        blanking.blank()
    storage.keep_paths_good(blend)
    storage.enrol_file(blend)


def _after_save(*_: Any) -> None:
    if not tasks.is_exporting():
        blanking.unblank()
    storage.unused = None
    tasks.forget_refreshes()


_HANDLERS: tuple[tuple[Any, Any], ...] = (
    (handlers.load_pre, _before_load),
    (handlers.load_post, _after_load),
    (handlers.save_pre, _before_save),
    (handlers.save_post, _after_save),
    (handlers.save_post_fail, _after_save),
    (handlers.undo_post, _after_undo),
    (handlers.redo_post, _after_undo),
    (handlers.frame_change_pre, exporting.before_any_frame),
    (handlers.render_init, exporting.begin),
    (handlers.render_pre, exporting.before_frame),
    (handlers.render_post, exporting.after_frame),
    (handlers.render_write, exporting.after_writing),
    (handlers.render_complete, exporting.end),
    (handlers.render_cancel, exporting.end),
)
_TIMERS = (advance_background, review_next_shot)


def register() -> None:
    for event, handler in _HANDLERS:
        event.append(handlers.persistent(handler))
    for timer in () if bpy.app.background else _TIMERS:
        bpy.app.timers.register(timer, persistent=True)


def unregister() -> None:
    for timer in filter(bpy.app.timers.is_registered, _TIMERS):
        bpy.app.timers.unregister(timer)
    for event, handler in _HANDLERS:
        event.remove(handler)
    _before_load()
    runtime.stop()
