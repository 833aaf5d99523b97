"""Keeping a result in step with its source on the timeline.

A result remembers where its source was (`at`), and which frame of the source's media its own first is.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from ...engine.core.spec.ranges import overlap
from .. import compat
from ..compat import Strip
from ..strips import channels, keyframes, links, shots
from ..strips.links import COMPOSITE


def position(source: Strip) -> list[int]:
    time = compat.timing(source)
    return [time.media_start, time.left, time.right, source.channel]


def follow(source: Strip, results: list[Strip]) -> None:
    """Do to the results what has been done to the source."""
    for result in results:
        known = links.memory(result)
        if known["at"] == position(source):
            continue
        parts = [other for other in links.results_of(source, result.facecast.link.role) if other != result]
        if parts and not _edges(result, source, known):
            compat.remove(result)  # The editor split the result, and this part has been trimmed away.
            continue
        with lined_up(result, source, known["first"], keeps_files=True):
            pass


@contextmanager
def lined_up(result: Strip, source: Strip, first: int, keeps_files: bool = False) -> Iterator[None]:
    """Line the result up after the block, which may give it new files, from the media's frame `first` on."""
    time, known, channel = compat.timing(source), _upgraded(result, source), result.channel
    edges = (known and _edges(result, source, known)) or time.shown
    start, left, right, source_channel = known.get("at") or position(source)
    # A fade on the result goes with a move, but stays at the cut through a slip.
    travel = time.media_start - links.media_start(result) if known else 0
    travel = 0 if (left, right) == (time.left, time.right) and start != time.media_start else travel

    result.channel = channels.TOP  # Nothing pushes it aside there while its length is in flux.
    yield
    mine = compat.timing(result)
    target = time.media_start + first + (mine.skipped if keeps_files else 0)
    compat.move(result, target)
    keyframes.shift(result, travel - (target - mine.start))
    compat.trim(result, edges)

    container, moved = (
        compat.container_of(result),
        (start, source_channel) != (time.media_start, source.channel),
    )
    stays = source.channel < channel < channels.TOP and channels.is_empty(container, edges, channel, result)
    if result.facecast.link.role != COMPOSITE:
        result.channel = channel if stays else channels.free(container, edges, source.channel + 1)
    elif stays and not (moved and channels.has_picture(source, edges, channel)):
        result.channel = channel
    else:
        result.channel = channels.just_above(source, edges)
    _update_effects(result)
    links.remember(result, first=first, at=position(source), name=result.name, cut=None)


def take_effects(source: Strip, composites: list[Strip]) -> None:
    """Make a composite the input of whatever takes the source, and keep such effects above it."""
    for effect, name in shots.effects_on(source):
        if composites and not shots.is_shot(effect):
            _connect(effect, name, _nearest(composites, effect, name))
    for composite in composites:
        shown, container = compat.timing(composite).shown, compat.container_of(composite)
        for effect, _ in shots.effects_on(composite):
            during = compat.timing(effect).shown
            # One that bridges a gap leaves the source's channel too, where it would block a drag.
            lowest = composite.channel + bool(overlap(during, shown))
            if effect.channel < lowest:
                effect.channel = channels.free(container, during, lowest)


def share_transitions(composites: list[Strip]) -> None:
    """After a split, a transition belongs to the half that is next to it."""
    for composite in composites:
        for effect, name in shots.effects_on(composite):
            if (
                len(shots.inputs_of(effect)) == 2
                and (nearest := _nearest(composites, effect, name)) != composite
            ):
                _connect(effect, name, nearest)


def _connect(effect: Strip, name: str, composite: Strip) -> None:
    setattr(effect, name, composite)
    # Blender notes an effect's inputs anew only when a strip is renamed, and fits it to them only on a trim.
    effect.name = effect.name
    compat.trim(composite, compat.timing(composite).shown)
    _update_effects(composite)


def _update_effects(result: Strip) -> None:
    for effect, _ in shots.effects_on(result):
        effect.invalidate_cache("RAW")


def _nearest(composites: list[Strip], effect: Strip, name: str) -> Strip:
    """The one that should be the effect's input called `name`."""
    others = [strip for other, strip in shots.inputs_of(effect).items() if other != name]
    goal = compat.timing(others[0] if others else effect)

    def distance(strip: Strip) -> tuple[bool, int]:
        time = compat.timing(strip)
        return strip in others, max(time.left, goal.left) - min(time.right, goal.right)

    return min(composites, key=distance)


def _edges(result: Strip, source: Strip, known: dict[str, Any]) -> range:
    """The source's cut. But a handle of the result that the editor has moved stays on the same picture."""
    time, mine = compat.timing(source), compat.timing(result)
    start, old_left, old_right, _ = known["at"]
    left, right = (edge - links.media_start(result) + time.media_start for edge in (mine.left, mine.right))
    old_left, old_right = (edge - start + time.media_start for edge in (old_left, old_right))
    return range(
        time.left if left == old_left else max(left, time.left) if left > old_left else min(left, time.left),
        time.right
        if right == old_right
        else min(right, time.right)
        if right < old_right
        else max(right, time.right),
    )


def _upgraded(result: Strip, source: Strip) -> dict[str, Any]:
    """The result's memory. Facecast 0.1 counted from the start of the content, and stored only the cut."""
    known, time = links.memory(result), compat.timing(source)
    if "cut" in known:
        at = [time.media_start, *(time.origin + edge for edge in known["cut"]), source.channel]
        links.remember(result, first=known["first"] + time.skipped, at=at, cut=None)
    return links.memory(result)
