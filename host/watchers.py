"""What runs by itself: the live preview, results that follow the edit, and work around Blender's events."""

import sys
import threading
from collections.abc import Iterator
from typing import Any

import bpy
from bpy.app import handlers

from ..engine.core.errors import FacecastError
from .process import runtime, tasks
from .results import following, labelling, preview, restyling, review, storage
from .settings import faces
from .strips import links, shots

_background: tasks.Task | None = None
_to_review: Iterator[tuple[str, str]] = iter(())
_edited: set[str] = set()
"""The scenes that have changed since their results last caught up."""
_has_written = False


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


def follow_edits() -> float:
    """Bring edited scenes' results up to date, once the editor lets go of the mouse."""
    if _edited and not tasks.editor_is_busy():
        for scene in (scene for scene in bpy.data.scenes if scene.name in _edited):
            _catch_up(scene, everything=False)
        _edited.clear()
        tasks.redraw()
    return 0.1


def review_next_shot() -> float:
    """Review one shot, so that a long edit costs no more per tick than a short one."""
    global _to_review
    if tasks.editor_is_busy() or tasks.is_playing():
        return 0.5
    scenes: list[Any] = [scene for scene in bpy.data.scenes if scene.is_editable and scene.sequence_editor]
    if not (names := next(_to_review, None)):
        _to_review = iter([(scene.name, strip.name) for scene in scenes for strip in shots.shots_in(scene)])
        for scene in scenes:
            _edited.add(scene.name)  # Not every change is announced.
            review.mark(scene)
        return 1.0
    for scene in (scene for scene in scenes if scene.name == names[0] and scene.name not in _edited):
        for strip in (strip for strip in shots.shots_in(scene) if strip.name == names[1]):
            review.tag(strip)
            if family := links.families(scene).get(strip.facecast.link.pair):
                restyling.follow(strip, family)
    return 0.1


def _catch_up(scene: Any, everything: bool) -> None:
    try:
        following.catch_up(scene, restyle_all=everything)
    except FacecastError as error:  # The source stays hidden, and the shot is listed as out of date.
        print(f"Facecast: {error}", file=sys.stderr)
    if everything:
        review.refresh(scene)


def _after_change(scene: Any, *_: Any) -> None:
    """A script has no timers, and no mouse to wait for."""
    if bpy.app.background:
        _catch_up(scene.original, everything=False)
    else:
        _edited.add(scene.name)


def _before_load(*_: Any) -> None:
    tasks.cancel_all()
    preview.end()
    for module in (faces, following, review, storage):
        module.forget()
    tasks.forget_refreshes()


def _after_undo(*_: Any) -> None:
    preview.clear()
    review.forget()
    for scene in bpy.data.scenes:
        _catch_up(scene, everything=False)


def _after_load(*_: Any) -> None:
    _after_undo()
    storage.enrol_file(bpy.data.filepath)


def _before_save(blend: str, *_: Any) -> None:
    preview.clear()
    for scene in bpy.data.scenes:
        _catch_up(scene, everything=True)
    storage.keep_paths_good(blend)
    storage.enrol_file(blend)


def _after_save(*_: Any) -> None:
    storage.unused = None
    tasks.forget_refreshes()


def _before_render(scene: Any, *_: Any) -> None:
    """In the interface, Blender renders on a thread of its own, on which no strip may be added or removed."""
    global _has_written
    _has_written = False
    for strip in preview.strips():
        strip.mute = True
    preview.refresh()
    if threading.current_thread() is threading.main_thread():
        for each in bpy.data.scenes:
            _catch_up(each, everything=True)
        for strip, found in review.of_scene(scene):
            if found.is_due:
                print(f"Facecast: {strip.name} is {found.state}: render it first", file=sys.stderr)


def _after_frame(*_: Any) -> None:
    global _has_written
    _has_written = True


def _after_render(scene: Any, *_: Any) -> None:
    """A still writes no movie, and one of that name is then someone else's."""
    if _has_written:
        labelling.label_export(scene)


_HANDLERS: tuple[tuple[Any, Any], ...] = (
    (handlers.load_pre, _before_load),
    (handlers.load_post, _after_load),
    (handlers.save_pre, _before_save),
    (handlers.save_post, _after_save),
    (handlers.undo_post, _after_undo),
    (handlers.redo_post, _after_undo),
    (handlers.depsgraph_update_post, _after_change),
    (handlers.render_init, _before_render),
    (handlers.render_write, _after_frame),
    (handlers.render_complete, _after_render),
    (handlers.render_cancel, _after_render),
)
_TIMERS = (advance_background, follow_edits, review_next_shot)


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
