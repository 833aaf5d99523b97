"""Keeping a push-in sharp in an export.

Blender draws what a meta holds at the scene's size, and only then scales the meta. So for the length of each
exported frame, a shot strip's framing is moved in to its results, which have the footage's own pixels.
"""

from contextlib import ExitStack

from .. import compat
from ..compat import Scene, Strip
from ..strips import framing, links
from ..strips.framing import Placement
from . import rendered


def move_framing_in(scene: Scene, undo: ExitStack) -> None:
    """The mask strips always get it, since a modifier reads them from outside their shot strip."""
    for meta in (strip for strip in compat.all_strips(scene) if strip.facecast.link.role == links.SHOT):
        outer, source = framing.placement(meta), links.source_of(meta)
        composites = links.results_of(source, links.COMPOSITE) if source and outer != Placement() else []
        if not (composites and (made := rendered.of(composites[0]))):
            continue
        results = links.results_of(source)
        if not all(framing.can_combine(meta, result) for result in results):
            continue
        holds_more = any(
            not (each.mute or each in results) for each in compat.strips_in(meta) if each != source
        )
        is_pushed_in = min(outer.scale_x, outer.scale_y) > 1 and not holds_more
        for result in (each for each in results if is_pushed_in or each not in composites):
            _place(result, framing.combined(meta, outer, result, framing.placement(result), made.size), undo)
        if is_pushed_in:
            _place(meta, Placement(), undo)


def _place(strip: Strip, placement: Placement, undo: ExitStack) -> None:
    undo.callback(framing.place, strip, framing.placement(strip))
    framing.place(strip, placement)
