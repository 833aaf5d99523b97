"""What the operators share: finding the shot, running long work, and reporting how it ended."""

import textwrap
from typing import Any

import bpy
from bpy.props import IntProperty, StringProperty

from ..engine.core.errors import FacecastError
from ..host import compat
from ..host.compat import Context, Strip
from ..host.process import tasks
from ..host.process.tasks import Steps
from ..host.strips import shots

TICK = 0.05
POPUP_WIDTH = 110
"""Letters. Blender does not wrap a report, and cannot draw a very wide one."""
STRIP = StringProperty(name="Strip", description="The source strip's name", options={"SKIP_SAVE", "HIDDEN"})
INDEX = IntProperty(
    name="Face", description="0 is the shot's first face", min=0, options={"SKIP_SAVE", "HIDDEN"}
)


def chosen(context: Context, name: str = "") -> Strip:
    """The source strip of that name, or the active one."""
    strip = shots.named(compat.edit_scene(context), name) if name else shots.active_source(context)
    if strip is None:
        raise FacecastError(
            shots.ORPHAN if shots.active_strip(context) else "No strip is active: select one, or name it"
        )
    return strip


def face_of(strip: Strip, index: int) -> Any:
    """The settings of one of the shot's faces."""
    if index >= len(faces := shots.faces_of(strip)):
        raise FacecastError(f"{strip.name} has {len(faces)} face(s), and they count from 0: lower the index")
    return faces[index]


def queue(caller: Any, name: str, **options: Any) -> None:
    """Start another of Facecast's operators as a click would, and have the caller report why it cannot."""
    operators: Any = bpy.ops
    try:
        getattr(operators.facecast, name)("INVOKE_DEFAULT", True, **options)
    except RuntimeError as error:
        caller.report({"ERROR"}, str(error).removeprefix("Error: ").strip())


class _Reporting(bpy.types.Operator):
    def _done(self, message: str | None) -> set[str]:
        if message:
            self.report({"INFO"}, message)
        return {"FINISHED"}

    def _failed(self, error: object) -> set[str]:
        self.report({"ERROR"}, str(error))
        return {"CANCELLED"}


class ShotOperator(_Reporting):
    """Acts at once on the active shot."""

    bl_options = {"UNDO"}  # noqa: RUF012

    @classmethod
    def poll(cls, context: Context) -> bool:
        return shots.active_source(context) is not None

    def act(self, context: Context, source: Strip) -> str | None:
        """The change, which may return a line for the editor or raise FacecastError."""
        raise NotImplementedError

    def execute(self, context: Context) -> Any:
        try:
            return self._done(self.act(context, chosen(context)))
        except (FacecastError, OSError) as error:
            return self._failed(error)


class TaskOperator(_Reporting):
    """Blocks when a script calls it. From the interface it joins the queue, and Esc cancels it."""

    def steps(self, context: Context) -> Steps[str | None]:
        """The work, which returns a line for the editor. It may raise FacecastError now or at any step."""
        raise NotImplementedError

    def execute(self, context: Context) -> Any:
        try:
            return self._done(tasks.finish(self.steps(context)))
        except (FacecastError, OSError) as error:
            return self._failed(error)

    def invoke(self, context: Context, event: Any) -> Any:
        try:
            self._task = tasks.Task(self.steps(context))
        except (FacecastError, OSError) as error:
            return self._failed(error)
        tasks.queue.append(self._task)
        # In the main window, so that closing the preferences does not cancel the work.
        manager = context.window_manager
        with context.temp_override(window=manager.windows[0]):
            self._timer = manager.event_timer_add(TICK, window=context.window)
            manager.modal_handler_add(self)
        return {"RUNNING_MODAL"}

    def modal(self, context: Context, event: Any) -> Any:
        if (event.type, event.value) == ("ESC", "PRESS") and not tasks.is_playing():
            tasks.cancel_all()
        if self._task not in tasks.queue:
            self.cancel(context)
            self.report({"WARNING"}, f"{self.bl_label} cancelled")
            return {"CANCELLED", "PASS_THROUGH"}
        if event.type != "TIMER" or tasks.queue[0] is not self._task or tasks.editor_is_busy():
            return {"PASS_THROUGH"}
        before = self._task.status
        try:
            self._task.advance()
        except StopIteration as stop:
            self.cancel(context)
            return self._done(stop.value)
        except (FacecastError, OSError) as error:
            self.cancel(context)
            return self._failed(textwrap.fill(str(error), POPUP_WIDTH))
        except Exception:
            self.cancel(context)
            raise
        if self._task.status != before:
            context.workspace.status_text_set(f"Facecast: {self._task}  (Esc cancels)")
            tasks.redraw()
        return {"PASS_THROUGH"}

    def cancel(self, context: Context) -> None:
        tasks.cancel(self._task)
        tasks.forget_refreshes()
        context.window_manager.event_timer_remove(self._timer)
        if context.workspace:
            context.workspace.status_text_set(None)
        tasks.redraw()


class Cancel(bpy.types.Operator):
    """Stop the work, and drop what is waiting. Finished frames are kept"""

    bl_idname = "facecast.cancel"
    bl_label = "Cancel"

    def execute(self, context: Context) -> Any:
        tasks.cancel_all()
        return {"FINISHED"}
