"""Giving a result its source's styling, and the masks their composite's framing.

Each remembers what it took, and takes a setting again only if that changes, so the editor's own changes stay.
"""

from collections.abc import Sequence
from typing import Any

from ...engine.core.spec.ranges import overlap
from .. import compat
from ..compat import Strip
from ..strips import keyframes, links, styling
from . import rendered


def follow(source: Strip, family: links.Family) -> None:
    composites = [strip for strip in family.composites if rendered.of(strip)]
    for strip in composites:
        made = rendered.of(strip)
        assert made
        stand_in(strip, source, made.direct, made.in_plate, made.size)
    for mask in (strip for strip in family.results if composites and strip not in family.composites):
        shown = compat.timing(mask).shown
        composite = max(composites, key=lambda strip: len(overlap(compat.timing(strip).shown, shown)))
        _take(mask, composite, (*styling.FRAMING, styling.FILTER), {})


def stand_in(strip: Strip, source: Strip, direct: bool, in_plate: bool, size: Sequence[int]) -> None:
    """Style a composite or a preview. For `direct`, see `Rendered`."""
    own = {} if in_plate else styling.fitted((size[0], size[1]), source.id_data)
    if direct and in_plate:
        _take(strip, source, styling.STYLING + styling.ENCODING, own)
    else:
        _take(strip, source, styling.STYLING, own | styling.encoding_of(strip.elements[0].filename))


def copy(model: Strip, strip: Strip) -> None:
    """Make one result look like another, with all that the editor has done to it."""
    for path in (*styling.STYLING, *styling.ENCODING, "mute", "color_tag"):
        if path == styling.MODIFIERS:
            styling.copy_modifiers(model, strip, replaced=[])
        elif styling.has(model, path):
            styling.copy_value(model, strip, path)
    known = links.memory(model)
    links.remember(strip, look=known.get("look"), modifiers=known.get("modifiers"))


def _take(strip: Strip, source: Strip, paths: tuple[str, ...], own: dict[str, Any]) -> None:
    """`own` are values that the strip has in place of the source's."""
    before = links.memory(strip)
    taken = styling.digests(source, paths) | {path: repr(value) for path, value in own.items()}
    modifiers = before.get("modifiers", [])
    for path, digest in taken.items():
        if digest == before.get("look", {}).get(path):
            continue
        if path in own:
            keyframes.clear(strip, path)
            styling.assign(strip, path, own[path])
        elif path == styling.MODIFIERS:
            modifiers = styling.copy_modifiers(source, strip, replaced=modifiers)
        else:
            styling.copy_value(source, strip, path)
    links.remember(strip, look=taken, modifiers=modifiers)
