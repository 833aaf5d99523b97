"""What is done around Blender's own render. In the interface this runs on the render's thread, on which no
strip may be added or removed.
"""

import sys
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import Any

import bpy

from ..compat import Scene
from ..process import tasks
from ..strips import muting
from . import blanking, labelling, preview, review, sharpening


@dataclass
class _Export:
    is_synthetic: bool = False
    has_written: bool = False
    whole: ExitStack = field(default_factory=ExitStack)
    """Takes back what was changed for the export."""
    frame: ExitStack = field(default_factory=ExitStack)
    """And for its present frame."""


_export = _Export()


def begin(scene: Scene, *_: Any) -> None:
    _export.whole.callback(blanking.unblank)
    preview.hide()
    blanked = blanking.blank()
    _export.is_synthetic, _export.has_written = labelling.is_synthetic(scene), False
    if _export.is_synthetic:
        labelling.add_note(scene, _export.whole)
    for source in (each for each in blanked if not muting.is_muted_by_editor(each)):
        print(f"Facecast: {source.name} is exported black: render it first", file=sys.stderr)
    for source, found in review.of_scene(scene):
        if found.is_due and source not in blanked:
            print(
                f"Facecast: {source.name} is {found.state}: render it first. {found.reason}", file=sys.stderr
            )


def before_any_frame(*_: Any) -> None:
    """The View menu's export calls no render handler, so it is noticed at its first change of frame."""
    if tasks.is_exporting_view() and not bpy.app.timers.is_registered(_after_view):
        preview.hide()
        blanking.blank()
        bpy.app.timers.register(_after_view)


def _after_view() -> float | None:
    if tasks.is_exporting_view():
        return 0.2
    blanking.unblank()
    return None


def before_frame(scene: Scene, *_: Any) -> None:
    _export.frame.close()
    sharpening.move_framing_in(scene, _export.frame)


def after_frame(*_: Any) -> None:
    _export.frame.close()


def after_writing(scene: Scene, *_: Any) -> None:
    _export.has_written = True
    if _export.is_synthetic:
        labelling.label_frame(scene)


def end(scene: Scene, *_: Any) -> None:
    _export.frame.close()
    _export.whole.close()
    # A still writes no movie, and one of that name is then someone else's.
    if _export.is_synthetic and _export.has_written:
        labelling.label_movie(scene)
