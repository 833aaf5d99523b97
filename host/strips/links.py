"""Which strips make up a shot.

A rendered shot is a meta strip, the *shot strip*, that holds its source and its results. They share a `pair`.
Splitting or duplicating copies that, and `shots.claim` then gives the copy a pair of its own. Sources that
came from one strip keep sharing a `shot`, and so a folder, an analysis and every frame that is in it.
"""

import json
from typing import Any

from ...engine.core.spec.ranges import overlap
from .. import compat, rna
from ..compat import Strip

SHOT, COMPOSITE, PREVIEW = "shot", "composite", "preview"
MATTES = ("mask", "hull", "occlusion")
RESULTS = (COMPOSITE, *MATTES)
"""The roles of a shot's image strips, which are also the names of their folders."""
_NAME_BYTES = 61


def memory(strip: Strip) -> dict[str, Any]:
    return json.loads(strip.facecast.link.memory)


def remember(strip: Strip, **facts: Any) -> None:
    """Store facts on the strip. None forgets one."""
    known = {name: fact for name, fact in (memory(strip) | facts).items() if fact is not None}
    if (text := json.dumps(known)) != strip.facecast.link.memory:
        strip.facecast.link.memory = text


def name_for(source: Strip, role: str) -> str:
    suffix = "facecast" if role == COMPOSITE else role
    return f"{source.name.encode()[: _NAME_BYTES - len(suffix) - 1].decode(errors='ignore')}.{suffix}"


def join(strip: Strip, source: Strip, role: str) -> None:
    """Make the strip one of the source's."""
    link, theirs = strip.facecast.link, source.facecast.link
    link.shot, link.pair, link.role = theirs.shot, theirs.pair, role


def shot_strip(member: Strip) -> Strip | None:
    """The shot strip that holds a source or a result."""
    parent = member.parent_meta()
    return parent if parent and parent.facecast.link.role == SHOT and _are_linked(parent, member) else None


def outermost(source: Strip) -> Strip:
    """The strip that the editor cuts with: the source until it is rendered, and then its shot strip."""
    return shot_strip(source) or source


def cut(source: Strip) -> range:
    """The timeline's frames on which the shot shows."""
    return compat.timing(outermost(source)).shown


def source_of(strip: Strip) -> Strip | None:
    """The strip itself, unless it is a shot strip or a result."""
    if not strip.facecast.link.role:
        return strip
    if meta := strip if strip.facecast.link.role == SHOT else shot_strip(strip):
        return next((each for each in _members(meta) if not each.facecast.link.role), None)
    return _loose_source(strip)


def results_of(source: Strip, role: str | None = None) -> list[Strip]:
    """Those in its shot strip."""
    members = _members(meta) if (meta := shot_strip(source)) else []
    return [each for each in members if each.facecast.link.role in ((role,) if role else RESULTS)]


def loose_results_of(source: Strip) -> list[Strip]:
    """Those that lie beside it, as after UnMeta, or in a file of Facecast 0.1 or 0.2."""
    linked = [] if shot_strip(source) else _loose(source)
    return [each for each in linked if each.facecast.link.role in RESULTS and source_of(each) == source]


def give_pair(source: Strip) -> None:
    """Link the shot's strips by a new pair, which every machine of a farm and every redo arrives at."""
    link, others = source.facecast.link, _others(source)
    taken = {strip.facecast.link.pair for strip in compat.all_strips(source.id_data)}
    pairs = (rna.digest([link.shot, link.pair, source.name, count]) for count in range(len(taken) + 1))
    link.pair = next(pair for pair in pairs if pair not in taken)
    for strip in others:
        join(strip, source, strip.facecast.link.role)


def name_after(source: Strip) -> None:
    """Name a copy's strips after it, where Blender has only numbered them. The editor's own names stay."""
    for strip in (each for each in _others(source) if stem(each.name) == stem(source.name)):
        strip.name = name_for(source, strip.facecast.link.role)


def stem(name: str) -> str:
    """What a strip's name shares with those of its copies."""
    return name.partition(".")[0]


def is_copy(source: Strip) -> bool:
    """Whether it was split off or duplicated since it was last claimed. The original keeps the name."""
    return source.facecast.link.owner not in ("", source.name)


def media_start(result: Strip) -> int:
    """Where its source's media would start, for the result to be in step with it."""
    return compat.timing(result).media_start - memory(result).get("first", 0)


def _others(source: Strip) -> list[Strip]:
    meta = shot_strip(source)
    return [meta, *results_of(source)] if meta else loose_results_of(source)


def _are_linked(one: Strip, other: Strip) -> bool:
    """Facecast 0.1 had no pairs, and left the halves of a split with one shot until the next render."""
    link, theirs = one.facecast.link, other.facecast.link
    return link.pair == theirs.pair if link.pair else bool(link.shot) and link.shot == theirs.shot


def _members(meta: Strip) -> list[Strip]:
    return [each for each in compat.strips_in(meta) if _are_linked(meta, each)]


def _loose(strip: Strip) -> list[Strip]:
    linked = (each for each in compat.all_strips(strip.id_data) if _are_linked(strip, each))
    return [each for each in linked if not shot_strip(each)]


def _loose_source(result: Strip) -> Strip | None:
    """The one that it is in step with. Of the two halves of a split, each takes one in the order of names."""
    role, start, shown = result.facecast.link.role, media_start(result), compat.timing(result).shown
    linked = sorted(_loose(result), key=lambda each: each.name)
    times = {each: compat.timing(each) for each in linked if not each.facecast.link.role}
    fits = {
        each: (time.media_start == start, len(overlap(shown, time.shown))) for each, time in times.items()
    }
    best = [source for source, fit in fits.items() if fit == max(fits.values())]
    alike = [each for each in linked if each.facecast.link.role == role and media_start(each) == start]
    return best[alike.index(result) % len(best)] if best else None
