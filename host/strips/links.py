"""Which result strips belong to which source.

A source and its results share a `pair`, which no other source in the scene has for long. Splitting or
duplicating a strip copies it, and `separate` then gives the copy a pair of its own. Sources that came from
one strip keep sharing a `shot`, and so a folder, an analysis and every frame that is in it.
"""

import json
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

from ...engine.core.spec.ranges import overlap
from .. import compat, rna
from ..compat import Scene, Strip

COMPOSITE, PREVIEW = "composite", "preview"


@dataclass
class Family:
    sources: list[Strip] = field(default_factory=list)
    results: list[Strip] = field(default_factory=list)

    @property
    def composites(self) -> list[Strip]:
        return [strip for strip in self.results if strip.facecast.link.role == COMPOSITE]


def memory(strip: Strip) -> dict[str, Any]:
    return json.loads(strip.facecast.link.memory)


def remember(strip: Strip, **facts: Any) -> None:
    """Store facts on the strip. None forgets one."""
    known = {name: fact for name, fact in (memory(strip) | facts).items() if fact is not None}
    if (text := json.dumps(known)) != strip.facecast.link.memory:
        strip.facecast.link.memory = text


def families(scene: Scene) -> dict[str, Family]:
    """The scene's sources and results, by their pairs."""
    found: dict[str, Family] = defaultdict(Family)
    for strip in compat.all_strips(scene):
        link = strip.facecast.link
        if link.pair and link.role != PREVIEW:
            (found[link.pair].results if link.role else found[link.pair].sources).append(strip)
    return dict(found)


def source_of(strip: Strip) -> Strip | None:
    """The strip itself, unless it is a result."""
    if not strip.facecast.link.role:
        return strip
    sources = [other for other in _linked(strip) if not other.facecast.link.role]
    return _owner(strip, sources) if sources else None


def results_of(source: Strip, role: str | None = None) -> list[Strip]:
    linked = _linked(source)
    sources = [strip for strip in linked if not strip.facecast.link.role]
    results = (
        strip for strip in linked if strip.facecast.link.role and role in (None, strip.facecast.link.role)
    )
    return [strip for strip in results if _owner(strip, sources) == source]


def give_pair(source: Strip, results: list[Strip]) -> None:
    """Link them by a new pair, which every machine of a farm, and every redo, arrives at alike."""
    link, taken = source.facecast.link, families(source.id_data)
    pairs = (rna.digest([link.shot, link.pair, source.name, count]) for count in range(len(taken) + 1))
    pair = next(pair for pair in pairs if pair not in taken)
    for strip in (source, *results):
        strip.facecast.link.pair, strip.facecast.link.owner = pair, source.name


def separate(scene: Scene) -> None:
    """Give each copy of a source its own pair, and the results that were copied with it."""
    for pair, family in families(scene).items():
        if len(family.sources) < 2:
            continue
        original = max(family.sources, key=_is_original)
        owners = [_owner(result, family.sources) for result in family.results]
        for twin in (source for source in family.sources if source != original):
            give_pair(
                twin, [result for result, owner in zip(family.results, owners, strict=True) if owner == twin]
            )
            remember(twin, copy_of=pair)


def media_start(result: Strip) -> int:
    """Where its source's media would start, for the result to be in step with it."""
    return compat.timing(result).media_start - memory(result).get("first", 0)


def _linked(strip: Strip) -> list[Strip]:
    """Facecast 0.1 had no pairs, and left the halves of a split with one shot until the next render."""
    link = strip.facecast.link
    others = compat.all_strips(strip.id_data) if link.shot else ()
    alike = (other for other in others if other.facecast.link.pair == link.pair)
    return [other for other in alike if link.pair or other.facecast.link.shot == link.shot]


def _is_original(source: Strip) -> bool:
    """Blender leaves the name to the original, and numbers the copy."""
    return source.name == source.facecast.link.owner


def _owner(result: Strip, sources: list[Strip]) -> Strip:
    if len(sources) == 1:
        return sources[0]
    shown, known = compat.timing(result).shown, memory(result)
    is_original = result.name == known.get("name", result.name)

    def claim(source: Strip) -> tuple[bool, bool, int]:
        time = compat.timing(source)
        shared = len(overlap(shown, time.shown))
        in_step = shared > 0 and time.media_start == media_start(result)
        if not (in_step and result.facecast.link.pair):
            return False, bool(result.facecast.link.pair) and _is_original(source) == is_original, shared
        return True, _is_original(source) == is_original, shared

    return max(sources, key=claim)
