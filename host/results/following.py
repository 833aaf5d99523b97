"""Results follow the edit: they move, trim, split and go with their source."""

from collections.abc import Iterator
from contextlib import contextmanager

from .. import compat
from ..compat import Scene
from ..strips import channels, hiding, links
from . import placing, restyling, result_strips

_at_work = False
_met: set[tuple[str, str]] = set()
"""The scene and pair of every source seen in this file. A result that was pasted in alone never had one."""


def forget() -> None:
    _met.clear()


@contextmanager
def undisturbed() -> Iterator[None]:
    """For work on result strips. Blender's operators call the handlers, which would see it half done."""
    global _at_work
    was, _at_work = _at_work, True
    try:
        yield
    finally:
        _at_work = was


def catch_up(scene: Scene, restyle_all: bool = True) -> None:
    """Styling is slow to compare, so without `restyle_all` only the selected shots have theirs checked."""
    if _at_work or not scene.is_editable:
        return
    with undisturbed():
        links.separate(scene)
        _copy_results(scene)
        families = {pair: family for pair, family in links.families(scene).items() if _follows(family)}
        was_on = [(strip.name, strip.channel) for family in families.values() for strip in family.results]
        for pair, family in families.items():
            if family.sources:
                placing.follow(family.sources[0], family.results)
            elif (scene.name, pair) in _met:
                for result in family.results:
                    compat.remove(result)
        for pair, family in links.families(scene).items():
            for source in family.sources:
                _met.add((scene.name, pair))
                compat.note_cut(source)
                if _follows(family):
                    _tend(source, family, dict(was_on), restyle_all)


def _follows(family: links.Family) -> bool:
    """Results of Facecast 0.1 stay as they were saved until their next render."""
    return bool(family.results) and all("at" in links.memory(result) for result in family.results)


def _copy_results(scene: Scene) -> None:
    for twin in [source for family in links.families(scene).values() for source in family.sources]:
        if not (pair := links.memory(twin).get("copy_of")):
            continue
        links.remember(twin, copy_of=None)
        if (original := links.families(scene).get(pair)) and original.sources and _follows(original):
            (source,), results = original.sources, links.results_of(twin)
            placing.follow(source, original.results)
            placing.follow(twin, results)
            original = links.families(scene)[pair]
            result_strips.copy_for(twin, original)
            time, other = compat.timing(source), compat.timing(twin)
            if time.media_start == other.media_start and time.shown != other.shown:
                placing.share_transitions(original.composites + links.results_of(twin, links.COMPOSITE))


def _tend(source: compat.Strip, family: links.Family, was_on: dict[str, int], restyle: bool) -> None:
    if source.facecast.link.owner != source.name:
        source.facecast.link.owner = source.name
    for result in family.results:
        links.remember(result, name=result.name)
        # A result may have been pushed up by a neighbour's that had not moved yet.
        channel = was_on.get(result.name, result.channel)
        if source.channel < channel < result.channel:
            container, shown = compat.container_of(result), compat.timing(result).shown
            if channels.is_empty(container, shown, channel, result):
                result.channel = channel
    hiding.follow_mute(source)
    placing.take_effects(source, family.composites)
    if restyle or any(strip.select for strip in (source, *family.results)):
        restyling.follow(source, family)
