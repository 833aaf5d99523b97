"""Making one strip of a source and the results that lie beside it: after an UnMeta, or in an older file."""

from ...engine.core.spec.parameters import DIRECT
from ...engine.core.spec.ranges import spanning
from .. import compat
from ..compat import Scene, Strip
from ..settings import baked
from ..settings.properties import FORMAT, keyable_name
from ..strips import channels, effects, framing, keyframes, links, shot_strip, shots, styling
from . import rendered

_OLD_MODIFIERS = ("Hidden by Facecast", "Replaced by Facecast")
"""Facecast 0.2 put these on a source that it had rendered."""


def upgrade(scene: Scene) -> None:
    """Bring the shots of Facecast 0.1 and 0.2 up to date. They play as they did."""
    strips = [strip for strip in compat.all_strips(scene) if not strip.facecast.link.role]
    for source in (strip for strip in strips if strip.facecast.link.shot and strip.facecast.version < FORMAT):
        _gather(source)


def claim(source: Strip, needs_portrait: bool = True) -> shots.Handle:
    """`shots.claim`, of a shot that is one strip again."""
    if not shots.obstacle(source, needs_portrait):
        _gather(source)
    return shots.claim(source, needs_portrait)


def _gather(source: Strip) -> None:
    is_old = source.facecast.version < FORMAT
    if is_old:
        _upgrade_bake(source)
    results = links.loose_results_of(source)
    composites = [each for each in results if each.facecast.link.role == links.COMPOSITE]
    for name in (name for name in _OLD_MODIFIERS if name in source.modifiers):
        source.modifiers.remove(source.modifiers[name])
    if not composites:
        return
    shots.identify(source)
    for result in (each for each in results if "cut" in links.memory(each)):
        # Facecast 0.1 counted from the start of the content, and not of the media.
        links.remember(result, first=links.memory(result)["first"] + compat.timing(source).skipped, cut=None)
    # Facecast 0.1 left the source to be edited on its own. Since then the result is what the editor sees.
    leads = (made := rendered.of(composites[0])) is not None
    cut = spanning(*(compat.timing(each).shown for each in (*composites, *[source] * (not leads))))
    was_uncovered = not source.mute and all(each.mute for each in composites)
    meta = shot_strip.wrap(source, cut, _channel(source, composites[0], cut), results)
    if is_old:  # The composite has taken on the source's look.
        styling.clear_look(source)
        styling.clear_modifiers(source)
    shot_strip.take_look(source)
    for composite in composites if was_uncovered else ():
        composite.mute = False
    if len(composites) == 1:
        styling.move_look(composites[0], meta)
        if made and framing.is_whole_frame(composites[0], made.size):
            styling.move_modifiers(composites[0], meta)
    if leads and (lag := links.media_start(composites[0]) - compat.timing(source).media_start):
        for each in effects.inputs_of(source).values() or [source]:
            compat.move(each, compat.timing(each).start + lag)
        compat.trim(meta, cut)


def _channel(source: Strip, composite: Strip, cut: range) -> int:
    """The source's, unless the result would be hidden there."""
    container = compat.container_of(source)
    is_clear = channels.is_empty(container, cut, source.channel, source)
    stays = is_clear and not channels.has_picture(source, cut, composite.channel)
    return source.channel if stays or container != compat.container_of(composite) else composite.channel


def _upgrade_bake(source: Strip) -> None:
    """Facecast 0.2 baked every control, and remembered only the frames."""
    if frames := links.memory(source).get("baked"):
        paths = (keyable_name(each.name) for each in DIRECT if each.keyable and each.name != "idle")
        curves = {path: curve for path in paths if (curve := keyframes.keyed_curve(source, path))}
        start = compat.timing(source).media_start
        for curve in curves.values():  # Beyond the bake a control adds to the performance, so it must be 0.
            for frame in (start + frames[0] - 1, start + frames[1]):
                curve.keyframe_points.insert(frame, 0).interpolation = "LINEAR"
        baked.store(source, dict.fromkeys(curves, baked.Bake(*frames)))
        links.remember(source, baked=None)
