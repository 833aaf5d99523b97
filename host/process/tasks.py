"""Long work, written as generators that the main thread advances a little at a time.

A script runs one to its end with `finish`. The interface queues it and advances it from a timer. Either way
only the main thread touches bpy, and no step may keep a strip across a `yield`: undo would leave it dangling.
"""

import time
from collections.abc import Callable, Generator
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

import bpy

T = TypeVar("T")


class Status(NamedTuple):
    stage: str
    done: int = 0
    total: int = 0


Steps = Generator[Status | None, None, T]
SLICE = 0.02
"""The seconds after which a step with more to do should yield."""


@dataclass(eq=False)
class Task:
    steps: Steps[Any]
    status: Status = field(default=Status("Starting"))
    _stage_began: tuple[float, int] = (0.0, 0)

    def advance(self) -> None:
        """Take one step. It raises StopIteration, with the result, after the last."""
        if status := next(self.steps):
            if status.stage != self.status.stage or status.done < self.status.done or not self.status.done:
                self._stage_began = time.monotonic(), status.done
            self.status = status

    @property
    def fraction(self) -> float:
        return self.status.done / self.status.total if self.status.total else 0.0

    def __str__(self) -> str:
        stage, done, total = self.status
        text = f"{stage} {done}/{total}" if total else stage
        began, done_then = self._stage_began
        if done_then < done < total:
            seconds = round((time.monotonic() - began) / (done - done_then) * (total - done))
            text += f", {seconds // 60}:{seconds % 60:02} left"
        return text


queue: list[Task] = []
"""The first is running, and the others wait for it."""


_refreshes: dict[Callable[[], Steps[None]], bool] = {}


def request_refresh(refresh: Callable[[], Steps[None]]) -> None:
    """Have a panel's data fetched once, when the queue is empty. Drawing cannot wait for the engine."""
    _refreshes.setdefault(refresh, True)


def next_refresh() -> Task | None:
    for refresh in (refresh for refresh, pending in _refreshes.items() if pending):
        _refreshes[refresh] = False
        return Task(refresh())
    return None


def forget_refreshes() -> None:
    """What was fetched may have changed, so the panels' next requests count again."""
    _refreshes.clear()


def cancel(task: Task) -> None:
    if task in queue:
        queue.remove(task)
        task.steps.close()


def cancel_all() -> None:
    for task in queue[::-1]:
        cancel(task)


def finish(steps: Steps[T], show: Callable[[Task], None] | None = None) -> T:
    """Block until the work is done."""
    task = Task(steps)
    try:
        while True:
            task.advance()
            if show:
                show(task)
            time.sleep(0.004)
    except StopIteration as stop:
        return stop.value
    finally:
        steps.close()


def editor_is_busy() -> bool:
    """Strips must not be added or moved under a drag, nor while Blender is rendering them."""
    return _is_running("TRANSFORM_OT", "SEQUENCER_OT") or is_exporting()


def is_exporting() -> bool:
    return bpy.app.is_job_running("RENDER") or is_exporting_view()


def is_exporting_view() -> bool:
    """Whether Sequence Render Animation, of the View menu, is at work."""
    return _is_running("RENDER_OT_opengl")


def _is_running(*prefixes: str) -> bool:
    return any(
        each.bl_idname.startswith(prefixes) for window in _windows() for each in window.modal_operators
    )


def is_playing() -> bool:
    return any(window.screen.is_animation_playing and not window.screen.is_scrubbing for window in _windows())


def redraw() -> None:
    for area in (area for window in _windows() for area in window.screen.areas):
        for region in area.regions:
            if area.type == "PREFERENCES" or (
                area.type == "SEQUENCE_EDITOR" and region.type in ("UI", "HEADER")
            ):
                region.tag_redraw()


def _windows() -> list:
    return [window for manager in bpy.data.window_managers for window in manager.windows]
